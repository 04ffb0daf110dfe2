"""Gloo carries libqcoll's packets between hosts.

Gloo's sends and receives cannot be polled: they complete only in wait(), which nothing interrupts.
So one byte follows each packet. libqcoll watches for that byte, and only then has us wait.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from .. import _native
from .._communicator import milliseconds
from .._options import MAX_WORKERS

_NEVER_SENT = MAX_WORKERS  # a tag; the others are the workers' numbers
_LINGER = timedelta(milliseconds=10)
_SHARE_POLL_SECONDS = 0.001


def _tensor(memory: Any) -> list[Any]:
    return [torch.frombuffer(memory, dtype=torch.uint8)]


@contextmanager
def _batch_threads() -> Iterator[None]:
    """Threads that start meanwhile do not preempt another when they wake.

    If Gloo's preempts a rank that is sending, it spins on that rank's lock for a whole time slice.
    """
    undo = ExitStack()
    with suppress(OSError):  # a sandbox may refuse
        if os.sched_getscheduler(0) == os.SCHED_OTHER:
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            undo.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
    with undo:
        yield


class GlooLink:
    """link.c calls start, finish, probe and hang_up, and takes a RuntimeError for a lost rank.

    The Gloo group is the link's own, since it uses tags and ends the connections.
    """

    def __init__(self, store: Any, rank: int, hosts: list[int], timeout: float) -> None:
        self.hosts, self.timeout = hosts, timeout
        store = dist.PrefixStore("qcoll-link/", store)
        with _batch_threads():
            self._gloo = dist.ProcessGroupGloo(store, rank, len(hosts), timeout=self._patience())
        self._works: dict[tuple[int, int, int], list[Any]] = {}
        self._one, self._spare = _tensor(bytearray([1])), _tensor(bytearray(1))
        self._process = os.getpid()

    def start(
        self, worker: int, turn: int, rank: int, packet: Any, incoming: Any, arrived: Any
    ) -> None:
        # Gloo keeps the messages of one rank and tag in order, and accepts one that is too short.
        self._works[worker, turn, rank] = [
            self._gloo.recv(_tensor(incoming), rank, worker),
            self._gloo.recv(_tensor(arrived), rank, worker),
            self._gloo.send(_tensor(packet), rank, worker),
            self._gloo.send(self._one, rank, worker),
        ]

    def finish(self, worker: int, turn: int, rank: int) -> None:
        patience = self._patience()  # for sends that the socket has had no room for
        for work in self._works.pop((worker, turn, rank)):
            work.wait(patience)

    def probe(self, worker: int, turn: int, rank: int) -> None:
        """Gloo refuses a new receive on a connection that has ended."""
        self._gloo.recv(self._spare, rank, _NEVER_SENT)

    def hang_up(self) -> None:
        """Afterwards Gloo touches no packet, and the other ranks' probes fail.

        Gloo has no abort, but a wait that times out ends all of a group's connections.
        """
        if os.getpid() != self._process:  # a forked child shares them with its parent
            return
        for rank in range(len(self.hosts)):
            if rank != self._gloo.rank():
                with suppress(RuntimeError):
                    self._gloo.recv(self._spare, rank, _NEVER_SENT).wait(_LINGER)

    def share(self, own: bytes) -> bytes:
        """Rank 0's bytes."""
        size = int.from_bytes(self._broadcast(len(own).to_bytes(8, "little")), "little")
        return self._broadcast(bytes(size) if self._gloo.rank() else own)

    def _broadcast(self, own: bytes) -> bytes:
        memory, options = bytearray(own), dist.BroadcastOptions()
        options.timeout = self._patience()
        try:
            work = self._gloo.broadcast(_tensor(memory), options)
            while not work.is_completed():  # unlike wait(), this lets Ctrl-C through
                time.sleep(_SHARE_POLL_SECONDS)
            work.wait()
        except RuntimeError as error:
            raise _native.GroupError(f"cannot reach the other hosts: {error}") from None
        return bytes(memory)

    def _patience(self) -> timedelta:
        return timedelta(milliseconds=milliseconds(self.timeout))
