"""Runs a group's calls one at a time and in order, whichever thread gets to them first."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

# Most asynchronous calls, such as DTensor's, are waited for at once. The background thread leaves
# them to the waiting thread for this long, which saves two switches of thread.
_HEAD_START_SECONDS = 0.002


class Work(dist.Work):  # type: ignore[misc]
    """A call in a queue. Waiting for it runs it, unless another thread does so already."""

    def __init__(self, queue: Queue, task: Callable[[], None], outputs: list[Any]) -> None:
        super().__init__()
        self._queue, self._outputs = queue, outputs
        self._task: Callable[[], None] | None = task
        self._error: BaseException | None = None
        self._future = None
        self._unfinished = threading.Lock()  # an Event, at a tenth of the cost
        self._unfinished.acquire()

    def run(self) -> None:
        assert self._task
        try:
            self._task()
        except BaseException as error:
            self._error = error
            if not isinstance(error, Exception):  # Ctrl-C
                raise
        finally:
            self._task = None
            self._unfinished.release()

    def wait(self, timeout: timedelta | None = None) -> bool:
        if not timeout:
            self._queue.run_until(self)
        if self._task:
            if not self._unfinished.acquire(timeout=timeout.total_seconds() if timeout else -1):
                raise dist.DistBackendError(f"qcoll's call timed out: not done after {timeout}")
            self._unfinished.release()
        if self._error:
            raise self._error
        return True

    def is_completed(self) -> bool:
        return self._task is None

    def is_success(self) -> bool:
        return self._error is None

    def exception(self) -> BaseException | None:
        return self._error

    def result(self) -> list[Any]:
        self.wait()
        return self._outputs

    def get_future(self) -> Any:
        if self._future is None:
            # C++ callers, such as DDP, see an error only if a callback raised it.
            start = torch.futures.Future()
            self._future = start.then(lambda _: self.result())
            self._queue.notify(lambda: start.set_result(None))
        return self._future


class Queue:
    def __init__(self) -> None:
        self._pending: deque[Work] = deque()
        self._turn = threading.Lock()
        self._scheduled = False
        # Threads start at their first job. get_num_threads() gives one torch's OpenMP settings.
        self._runner = ThreadPoolExecutor(1, "qcoll", torch.get_num_threads)
        self._notifier = ThreadPoolExecutor(1, "qcoll-futures", self._become_notifier)
        self._notifier_id = 0
        self._done = Work(self, lambda: None, [])
        self._done.run()

    def run(self, task: Callable[[], None]) -> Work:
        """Returns when the task, and all before it, are done."""
        if self._pending:
            self.submit(task, []).wait()
        else:
            with self._turn:
                task()
        return self._done

    def submit(self, task: Callable[[], None], outputs: list[Any]) -> Work:
        work = Work(self, task, outputs)
        self._pending.append(work)
        if not self._scheduled:
            self._scheduled = True
            self._runner.submit(self._run_all)
        return work

    def run_until(self, work: Work) -> None:
        """Gives up if another thread is in a call; the background thread then gets to `work`."""
        if self._turn.acquire(blocking=False):
            try:
                while not work.is_completed():
                    self._pending.popleft().run()
            finally:
                self._turn.release()

    def notify(self, complete_future: Callable[[], None]) -> None:
        """Completes futures in order. A callback of one may make a call and wait for its future."""
        if threading.get_ident() == self._notifier_id:
            complete_future()
        else:
            self._notifier.submit(complete_future)

    def close(self) -> None:
        """Finishes the calls that were made."""
        self._notifier.shutdown()
        self._runner.shutdown()

    def _become_notifier(self) -> None:
        self._notifier_id = threading.get_ident()
        torch.get_num_threads()

    def _run_all(self) -> None:
        time.sleep(_HEAD_START_SECONDS)
        self._scheduled = False
        while self._pending:
            with self._turn:
                if self._pending:
                    self._pending.popleft().run()
