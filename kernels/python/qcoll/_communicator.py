"""One rank's handle on a communicator."""

from __future__ import annotations

import array
import hashlib
import itertools
import math
import os
import sys
import warnings
from collections.abc import Sequence

from . import _native

_MAX_TIMEOUT_MS = 2**32 - 1
_MAX_SPIN_SECONDS = 1000
_SPIN_AUTO, _SPIN_NEVER = 0, -1

_torchrun_joins = itertools.count()


def milliseconds(timeout: float) -> int:
    return math.ceil(min(timeout * 1000, _MAX_TIMEOUT_MS))


def profile_path(profile: str | os.PathLike[str] | None) -> bytes:
    return os.fsencode(os.environ.get("QCOLL_PROFILE", "") if profile is None else profile)


def keep_records_at_exit() -> None:
    """Makes a child of multiprocessing write its final call counts to the file $QCOLL_RECORD.

    libqcoll writes those counts at exit(), but a forked child ends with os._exit().
    """
    util = sys.modules.get("multiprocessing.util")
    if util and util.process.parent_process() and os.environ.get("QCOLL_RECORD"):
        util.Finalize(None, _native.finish_records, exitpriority=0)


def give_warnings(handle: _native.Handle) -> None:
    for line in handle._take_warnings().splitlines():
        warnings.warn(line, RuntimeWarning, stacklevel=3)


def _torchrun_place() -> tuple[str, int, int]:
    """Returns a communicator's name, this rank and the rank count, from torchrun's environment.

    Each call gives a new name. Ranks that have called it equally often get the same name.
    """
    try:
        rank, ranks = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
        job = [os.environ["MASTER_ADDR"], os.environ["MASTER_PORT"]]
    except KeyError as missing:
        raise ValueError(
            f"{missing.args[0]} is not set: start under torchrun, or give name, rank and ranks"
        ) from None
    if (here := int(os.environ.get("LOCAL_WORLD_SIZE", ranks))) != ranks:
        raise ValueError(
            f"a Communicator works on one host only, and this one has {here} of the job's {ranks} "
            'ranks; use torch.distributed with the backend "qcoll", or for one per host, give '
            "a name, LOCAL_RANK and LOCAL_WORLD_SIZE"
        )
    job += [
        os.environ.get(key, "") for key in ("TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT")
    ]
    digest = hashlib.sha256(repr(job).encode()).hexdigest()
    return f"torchrun-{digest[:24]}-{next(_torchrun_joins)}", rank, ranks


class Communicator(_native.Handle):
    """Joins the other ranks on this host, and returns when all ranks have joined.

    Ranks that give the same `name` join the same communicator. Without name, rank and ranks, all
    three come from torchrun's environment. `workers` is the number of threads per rank, the calling
    one included, and `cpus` gives a CPU to pin each to. `memory_nodes` are the NUMA nodes for this
    rank's shared memory. `timeout` is in seconds, for joining and for each wait. `profile` is a
    file from `qcoll tune`, by default $QCOLL_PROFILE. Only the profile's entries that were tuned
    with `--place` equal to `placement` are used; the default is $QCOLL_PLACEMENT, or else "numa".
    `spin` is how many seconds a waiting thread spins before it sleeps; by default qcoll decides.
    With `openmp`, the workers run on the process's OpenMP threads, such as torch's, if it has any.

    All ranks must make the same calls in the same order, each from one thread at a time.
    """

    def __init__(
        self,
        name: str | None = None,
        rank: int | None = None,
        ranks: int | None = None,
        *,
        workers: int = 1,
        cpus: Sequence[int] | None = None,
        memory_nodes: Sequence[int] = (),
        timeout: float = 60.0,
        profile: str | os.PathLike[str] | None = None,
        placement: str | None = None,
        spin: float | None = None,
        openmp: bool = False,
    ) -> None:
        if workers < 1:
            raise ValueError(f"workers is {workers}; it must be at least 1")
        if cpus is not None and len(cpus) != workers:
            raise ValueError(f"cpus lists {len(cpus)}, but workers is {workers}")
        if not timeout > 0:
            raise ValueError(f"timeout is {timeout}; it must be a positive number of seconds")
        if spin is not None and not 0 <= spin <= _MAX_SPIN_SECONDS:
            raise ValueError(f"spin is {spin}; it must be from 0 to {_MAX_SPIN_SECONDS} seconds")
        if name is None and rank is None and ranks is None:
            name, rank, ranks = _torchrun_place()
        if name is None or rank is None or ranks is None:
            raise TypeError("give all of name, rank and ranks, or none of them under torchrun")
        keep_records_at_exit()
        self._open(
            name,
            rank,
            ranks,
            workers,
            milliseconds(timeout),
            profile_path(profile),
            joins=True,
            cpus=array.array("i", () if cpus is None else cpus).tobytes(),
            memory_nodes=array.array("i", memory_nodes).tobytes(),
            placement=placement,
            spin_us=_SPIN_AUTO if spin is None else math.ceil(spin * 1e6) or _SPIN_NEVER,
            openmp=openmp,
        )
        give_warnings(self)

    def close(self) -> None:
        """Leaves the communicator without waiting. A call that waits in another thread fails.

        Closing also warns if the tuning profile had no entry for some of the calls made.
        """
        self._close()
        give_warnings(self)

    def __enter__(self) -> Communicator:
        return self

    def __exit__(self, *_: object) -> None:
        self._close()
        give_warnings(self)
