"""A communicator whose ranks are threads of this process."""

import contextlib
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import qcoll

# From every rank's bf16 tensor, which it may overwrite, to their sum.
AllReduce = Callable[[list[Any], qcoll.Format | None], Any]


@contextlib.contextmanager
def thread_ranks(ranks: int) -> Iterator[AllReduce]:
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
