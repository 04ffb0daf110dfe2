"""Sets up a process group: its ranks agree on settings, and on whether to use libqcoll or Gloo."""

import hashlib
import os
import secrets
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from .. import _native
from .._communicator import keep_records_at_exit, milliseconds, profile_path
from .._format import sum_number
from .._options import GroupOptions
from . import compiled
from .names import connected_gloo

_MAX_RANKS = 64
# The default number of workers is capped, since each takes shared memory in every process group.
_DEFAULT_MAX_WORKERS = 16
# Shared memory per worker across hosts. It is twice the default, for fewer and longer messages.
_LINK_WINDOW_BYTES = 4 << 20
_SPIN_NEVER = -1
_BUILD_TIMEOUT = timedelta(minutes=30)
_PREFIX_KEY = "qcoll/prefix"
# Each rank sends the others a random name, its number of workers and a hash of its settings. The
# communicator takes its name from rank 0.
_INTRODUCTION = struct.Struct("16sQ8s")

# Tests set a different number on different ranks, to simulate ranks on separate hosts.
island = 0


def load_together(store: Any, rank: int, ranks: int, timeout: timedelta) -> Any:
    """Loads the compiled backend, and waits for all ranks to have it.

    The ranks must arrive within `timeout`, but time spent compiling does not count.
    """

    def keys(stage: str) -> list[str]:
        return [f"qcoll/{stage}/{peer}" for peer in range(ranks)]

    store.set(keys("came")[rank], "")
    try:
        module = compiled.load()
    finally:
        store.set(keys("built")[rank], "")
    store.wait(keys("came"), timeout)
    store.wait(keys("built"), max(timeout, _BUILD_TIMEOUT))
    return module


def connect(store: Any, rank: int, ranks: int, timeout: timedelta) -> tuple[Any, int]:
    """Makes a Gloo group, using store keys that no earlier process group has used.

    torchrun's store outlives a process group, and even a restart. With the same keys, a rank that
    came early would read a peer's old address.
    """
    if rank == 0:
        store.set(_PREFIX_KEY, secrets.token_hex(8))
    try:
        store.wait([_PREFIX_KEY], timeout)
        unused = dist.PrefixStore(store.get(_PREFIX_KEY).decode(), store)
        return connected_gloo(unused, rank, ranks, timeout)
    finally:
        if rank == 0:
            with suppress(RuntimeError):  # not every store can delete
                store.delete_key(_PREFIX_KEY)


@contextmanager
def _batch_threads() -> Iterator[None]:
    """Runs threads started in this context as SCHED_BATCH, so they do not preempt on waking.

    Otherwise Gloo's I/O thread could preempt a rank that is sending and holds Gloo's lock, and then
    spin on that lock for a whole time slice.
    """
    undo = ExitStack()
    with suppress(OSError):  # a sandbox may refuse
        if os.sched_getscheduler(0) == os.SCHED_OTHER:
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
            undo.callback(os.sched_setscheduler, 0, os.SCHED_OTHER, os.sched_param(0))
    with undo:
        yield


@dataclass
class Carrier:
    """Lets libqcoll's ranks exchange messages over a Gloo group while they form a communicator."""

    gloo: Any
    store: Any
    timeout: timedelta
    for_link: Any = None  # a second Gloo group, made later for the packets between hosts

    def all_gather(self, own: bytes) -> bytes:
        memory = bytearray(own * self.gloo.size())
        parts = torch.frombuffer(memory, dtype=torch.uint8).split(len(own))
        self.gloo.allgather([list(parts)], [parts[0].clone()]).wait()
        return bytes(memory)

    def broadcast(self, own: bytes) -> bytes:
        memory = bytearray(own)
        self.gloo.broadcast([torch.frombuffer(memory, dtype=torch.uint8)]).wait()
        return bytes(memory)

    def make_link(self, peers: object, workers: int) -> object:
        place = self.gloo.rank(), self.gloo.size(), self.timeout
        store = dist.PrefixStore("qcoll-link/", self.store)
        module = load_together(store, *place)
        with _batch_threads():
            self.for_link = connect(store, *place)
        return module.make_link(self.for_link, peers, workers)


@dataclass
class Agreement:
    handle: _native.Handle
    workers: int
    hosts: int


def agree(carrier: Carrier, options: GroupOptions, *, joins_now: bool) -> Agreement | str:
    """Agrees on settings with the other ranks, and opens a handle on a libqcoll communicator.

    If libqcoll cannot serve these ranks, or would be no faster than Gloo, returns a string that
    says why, on every rank. On one host, the communicator is created only at the first collective,
    unless `joins_now` is set.
    """
    rank, ranks = carrier.gloo.rank(), carrier.gloo.size()
    settings = repr((_native.version, options.format, options.min_elements, options.sum))
    own = _INTRODUCTION.pack(
        secrets.token_hex(8).encode(),
        options.workers or min(torch.get_num_threads(), _DEFAULT_MAX_WORKERS),
        hashlib.sha256(settings.encode()).digest(),
    )
    names, workers, digests = zip(*_INTRODUCTION.iter_unpack(carrier.all_gather(own)), strict=True)
    if len(set(digests)) > 1:
        raise ValueError(
            "the ranks differ in qcoll's version, format, min_elements or sum; "
            f"rank {rank} has {settings}"
        )
    if ranks > _MAX_RANKS:
        return f"it has more than {_MAX_RANKS} ranks"
    host_of = _native.find_hosts(carrier, rank, ranks, island)
    hosts = len(set(memoryview(host_of).cast("Q")))
    # Across hosts, libqcoll saves traffic only by quantizing or by summing within each host first.
    # With neither, Gloo's ring algorithm sends fewer bytes.
    if hosts > 1 and options.format is None and options.sum == "exact":
        return "it spans hosts, and has neither a format nor sums per host"

    keep_records_at_exit()
    handle = _native.Handle()
    handle._open(
        f"torch-{names[0].decode()}",
        rank,
        ranks,
        min(workers),
        milliseconds(carrier.timeout.total_seconds()),
        profile_path(None),
        joins_now and hosts == 1,
        openmp=True,
        # Across hosts, never spin: Gloo's thread needs a core to move the packets.
        spin_us=_SPIN_NEVER if hosts > 1 else 0,
        window_bytes=_LINK_WINDOW_BYTES if hosts > 1 else 0,
        format=options.format,
        min_elements=options.min_elements,
        sum=sum_number(options.sum),
    )
    if hosts > 1:
        handle._join_hosts(carrier, host_of)
    return Agreement(handle, min(workers), hosts)
