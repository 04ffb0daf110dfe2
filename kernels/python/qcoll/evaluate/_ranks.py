"""Sums the ranks' tensors through a communicator whose ranks are threads of this process."""

import contextlib
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import qcoll

# An AllReduce takes every rank's tensor and a format, and returns the tensors' sum. It may
# overwrite the tensors.
AllReduce = Callable[[list[Any], qcoll.Format | None], Any]


def _per_host(across: AllReduce, hosts: int, parts: list[Any], format: qcoll.Format | None) -> Any:
    """Sums as sum="per-host" does: within each host first, then between hosts with `across`."""
    each = len(parts) // hosts
    sums: list[Any] = [sum(x.float() for x in parts[n * each :][:each]) for n in range(hosts)]
    if not format:
        return across([x.bfloat16() for x in sums], None)
    total = across(sums, format)
    if hosts > 2:  # with over 2 hosts, qcoll quantizes the total again to send it to them all
        total = qcoll.dequantize(*qcoll.quantize(total, format), format)
    return total.bfloat16()


@contextlib.contextmanager
def all_reduce_among(ranks: int, hosts: int | None) -> Iterator[AllReduce]:
    """Yields an AllReduce for `ranks` tensors.

    `hosts` is the number of hosts to simulate for sum="per-host", or None for sum="exact".
    """
    name, threads = f"evaluate-{uuid.uuid4().hex}", hosts or ranks
    # Close the communicators before the pool, to end any call that Ctrl-C has left waiting.
    with ThreadPoolExecutor(threads) as pool, contextlib.ExitStack() as stack:
        joined = pool.map(
            lambda rank: qcoll.Communicator(name, rank, threads, profile="", spin=0), range(threads)
        )
        comms = [stack.enter_context(comm) for comm in joined]

        def exact(parts: list[Any], format: qcoll.Format | None) -> Any:
            first, *_ = pool.map(lambda comm, x: comm.all_reduce(x, format=format), comms, parts)
            return first

        yield partial(_per_host, exact, hosts) if hosts else exact
