"""Runs a group's calls one at a time and in order, whichever thread gets to them first."""

from __future__ import annotations

import atexit
import threading
import time
from collections import deque
from collections.abc import Callable
from datetime import timedelta
from queue import SimpleQueue
from typing import Any

import torch
import torch.distributed as dist

# Most asynchronous calls, such as DTensor's, are waited for at once. The background thread leaves
# them to the waiting thread for this long, which saves two switches of thread.
_HEAD_START_SECONDS = 0.002
# At exit, calls that nobody here waited for get this long, since other ranks may want the results.
_EXIT_SECONDS = 2
_LEAVE_SECONDS = 10  # then to fail; only a future's callback that is stuck takes it all
_NESTED = "a signal handler cannot use a qcoll process group while it interrupts a call of it"

# Gloo's threads take the interpreter's lock to let go of a call's tensors, after its wait() has
# returned. Once Python is exiting that aborts the process, and nothing tells when they are done.
# Registered first, this runs after the exit handlers that may make calls.
atexit.register(time.sleep, 0.05)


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
        if self._task:
            self._queue.block(self._wait, timeout)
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
            self._queue.refuse_nesting()
            # C++ callers, such as DDP, see an error only if a callback raised it.
            start = torch.futures.Future()
            self._future = start.then(lambda _: self.result())
            self._queue.notify(lambda: start.set_result(None))
        return self._future

    def _wait(self, timeout: timedelta | None) -> None:
        if not timeout:
            self._queue.run_until(self)
        if self._task:
            if not self._unfinished.acquire(timeout=timeout.total_seconds() if timeout else -1):
                raise dist.DistBackendError(f"qcoll's call timed out: not done after {timeout}")
            self._unfinished.release()


class _Thread(threading.Thread):
    """Runs jobs until it gets None. Python would shut an executor down with the main thread."""

    def __init__(self, name: str) -> None:
        super().__init__(name=name, daemon=True)
        self.jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()

    def run(self) -> None:
        torch.get_num_threads()  # gives this thread torch's OpenMP settings
        while job := self.jobs.get():
            job()
            del job  # it may hold tensors


class Queue:
    """`leave` makes the call under way fail, and all later ones."""

    def __init__(self, leave: Callable[[], None]) -> None:
        self._leave = leave
        self._pending: deque[Work] = deque()
        self._turn, self._starting = threading.Lock(), threading.Lock()
        # The threads that run or await a call. If one comes again, it is in a signal handler,
        # and would wait for itself.
        self._blocked: set[int] = set()
        self._started = self._scheduled = self._stopped = False
        self._runner, self._notifier = _Thread("qcoll"), _Thread("qcoll-futures")
        self._done = Work(self, lambda: None, [])
        self._done.run()

    def run(self, task: Callable[[], None]) -> Work:
        """Returns when the task, and all before it, are done."""
        if self._pending:
            self.submit(task, []).wait()
            return self._done
        # block(), written out for speed
        if (thread := threading.get_ident()) in self._blocked:
            raise RuntimeError(_NESTED)
        try:
            self._blocked.add(thread)
            with self._turn:
                task()
        finally:
            self._blocked.discard(thread)
        return self._done

    def submit(self, task: Callable[[], None], outputs: list[Any]) -> Work:
        self.refuse_nesting()
        if not self._started:
            self.block(self._start)
        work = Work(self, task, outputs)
        self._pending.append(work)
        if self._stopped:
            self.block(self._run_all)
        elif not self._scheduled:
            self._scheduled = True
            self._runner.jobs.put(self._run_soon)
        return work

    def refuse_nesting(self) -> None:
        if threading.get_ident() in self._blocked:
            raise RuntimeError(_NESTED)

    def block(self, wait: Callable[..., None], *arguments: Any) -> None:
        self.refuse_nesting()
        thread = threading.get_ident()
        try:
            self._blocked.add(thread)
            wait(*arguments)
        finally:
            self._blocked.discard(thread)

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
        if self._stopped or not self._started or threading.current_thread() is self._notifier:
            complete_future()
        else:
            self._notifier.jobs.put(complete_future)

    def close(self) -> None:
        """Finishes the calls that were made, unless it interrupts one, and leaves."""
        if threading.get_ident() not in self._blocked:
            self.block(self._finish, None)
            atexit.unregister(self._exit)
        self.abort()

    def abort(self) -> None:
        self._leave()
        self._stop()

    def _start(self) -> None:
        atexit.register(self._exit)
        with self._starting:
            for thread in (self._runner, self._notifier):
                if thread.ident is None:
                    thread.start()
        self._started = True

    def _stop(self) -> None:
        """The threads end after their jobs. Callers then do the work themselves."""
        self._stopped = self._started = True
        self._runner.jobs.put(self._run_all)
        for thread in (self._runner, self._notifier):
            thread.jobs.put(None)

    def _finish(self, seconds: float | None) -> None:
        """Waits this long for each thread."""
        self._stop()
        for thread in (self._runner, self._notifier):
            if thread.is_alive() and thread is not threading.current_thread():
                thread.join(seconds)

    def _exit(self) -> None:
        """Python kills daemon threads next, which aborts the process if one is inside torch.

        An idle group stays usable, for later exit handlers.
        """
        self._finish(_EXIT_SECONDS)
        if self._runner.is_alive() or self._notifier.is_alive():
            self._leave()
            self._finish(_LEAVE_SECONDS)

    def _run_soon(self) -> None:
        time.sleep(_HEAD_START_SECONDS)
        self._scheduled = False
        self._run_all()

    def _run_all(self) -> None:
        while self._pending:
            with self._turn:
                if self._pending:
                    self._pending.popleft().run()
