"""The ranks' sums, made by a communicator of threads in this process."""

import contextlib
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import qcoll

# From every rank's tensor, which it may overwrite, to their sum.
AllReduce = Callable[[list[Any], qcoll.Format | None], Any]


def _per_host(across: AllReduce, hosts: int, parts: list[Any], format: qcoll.Format | None) -> Any:
    """The bits of sum="per-host", given an exact all-reduce with a rank for each host."""
    each = len(parts) // hosts
    sums: list[Any] = [sum(x.float() for x in parts[n * each :][:each]) for n in range(hosts)]
    if not format:
        return across([x.bfloat16() for x in sums], None)
    total = across(sums, format)
    if hosts > 2:  # the finished sums travel back as codes
        total = qcoll.dequantize(*qcoll.quantize(total, format), format)
    return total.bfloat16()


@contextlib.contextmanager
def all_reduce_among(ranks: int, hosts: int | None) -> Iterator[AllReduce]:
    """Exact sums, or with `hosts`, per-host sums of equal runs of ranks."""
    with _thread_ranks(hosts or ranks) as exact:
        yield partial(_per_host, exact, hosts) if hosts else exact


@contextlib.contextmanager
def _thread_ranks(ranks: int) -> Iterator[AllReduce]:
    name = f"evaluate-{uuid.uuid4().hex}"
    # The communicators close before the pool, which ends any call that Ctrl-C has left waiting.
    with ThreadPoolExecutor(ranks) as pool, contextlib.ExitStack() as stack:
        joined = pool.map(
            lambda rank: qcoll.Communicator(name, rank, ranks, profile="", spin=0), range(ranks)
        )
        comms = [stack.enter_context(comm) for comm in joined]

        def all_reduce(parts: list[Any], format: qcoll.Format | None) -> Any:
            first, *_ = pool.map(lambda comm, x: comm.all_reduce(x, format=format), comms, parts)
            return first

        yield all_reduce
