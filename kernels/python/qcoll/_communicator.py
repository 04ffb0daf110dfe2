"""One rank's handle on a communicator."""

from __future__ import annotations

import array
import hashlib
import itertools
import math
import os
import warnings
from collections.abc import Sequence
from typing import Any

from . import _native
from ._arrays import FLOATS, Array, note_write, shape_of, view
from ._format import UNQUANTIZED, Format, Sum, packed, sum_number, view_quantized

ALL_REDUCE, REDUCE_SCATTER, ALL_GATHER = range(3)
_MAX_TIMEOUT_MS = 2**32 - 1
_NO_SCALES = 0
EXACT = sum_number("exact")
_MAX_SPIN_SECONDS = 1000
_SPIN_AUTO, _SPIN_NEVER = 0, -1

_torchrun_joins = itertools.count()


def milliseconds(timeout: float) -> int:
    return math.ceil(min(timeout * 1000, _MAX_TIMEOUT_MS))


def _torchrun_place() -> tuple[str, int, int]:
    """A name, rank and size. The n-th call gives the same name on every rank."""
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
            'ranks; use torch.distributed with the backend "qcoll", or for a group per host, give '
            "a name, LOCAL_RANK and LOCAL_WORLD_SIZE"
        )
    job += [
        os.environ.get(key, "") for key in ("TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT")
    ]
    digest = hashlib.sha256(repr(job).encode()).hexdigest()
    return f"torchrun-{digest[:24]}-{next(_torchrun_joins)}", rank, ranks


class Communicator:
    """Joins the other ranks on this host, and returns when all ranks have.

    Ranks that give the same `name` meet. Without name, rank and ranks, all three come from
    torchrun's environment. `workers` is the threads per rank, the calling one included, and `cpus`
    pins each. `timeout` is in seconds, for joining and for each wait. `profile` is a file from
    `qcoll tune`, by default $QCOLL_PROFILE, and `placement` the --place whose entries apply. `spin`
    is the seconds for which a waiting thread spins before it sleeps; by default qcoll decides.
    With `openmp`, the workers run on the process's OpenMP threads, such as torch's, if it has any.

    All ranks make the same calls in the same order, each from one thread at a time.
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
        placement: str = "numa",
        spin: float | None = None,
        openmp: bool = False,
        _handle: object = None,
        _link: Any = None,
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
        self._rank, self._ranks = rank, ranks
        self._handle = _handle or _native.new_handle()
        notes = _native.join(
            self._handle,
            name,
            rank,
            ranks,
            workers,
            milliseconds(timeout),
            array.array("i", () if cpus is None else cpus).tobytes(),
            array.array("i", memory_nodes).tobytes(),
            None if profile is None else os.fspath(profile),
            placement,
            _SPIN_AUTO if spin is None else math.ceil(spin * 1e6) or _SPIN_NEVER,
            openmp,
            _link,
            array.array("Q", _link.hosts if _link else ()).tobytes(),
        )
        if _link:
            tuning = _link.share(_native.pack_tuning(self._handle))
            notes = _native.follow_tuning(self._handle, tuning)
        self._warned: set[str] = set()
        self._warn(notes)

    @property
    def rank(self) -> int:
        return self._rank

    @property
    def ranks(self) -> int:
        return self._ranks

    def all_reduce(
        self,
        x: Array,
        out: Array | None = None,
        *,
        format: Format | None = None,
        scales: Array | None = None,
        sum: Sum = "exact",
    ) -> Array:
        """Sums every rank's `x` into `out`, by default `x` itself, and returns that.

        With a `format`, floats are quantized on the way. With `scales` too, `x` holds codes.
        With `sum="per-host"` only what leaves a host is quantized, which here is nothing.
        """
        if out is None:
            if scales is not None:
                raise TypeError("x holds codes, so the sum needs a float array: give out")
            memory, elements, dtype = view(x, "x", FLOATS, True)
            native_format = UNQUANTIZED if format is None else packed(format)
            note_write(x)
            _native.collective(
                self._handle, ALL_REDUCE, sum_number(sum), native_format, elements, memory, dtype,
                _NO_SCALES, memory, dtype,
            )  # fmt: skip
            return x
        self._reduce(ALL_REDUCE, x, out, format, scales, sum)
        return out

    def reduce_scatter(
        self,
        x: Array,
        out: Array,
        *,
        format: Format | None = None,
        scales: Array | None = None,
        sum: Sum = "exact",
    ) -> Array:
        """Like all_reduce, but `out` gets only the rank-th of `ranks` equal slices of the sum."""
        self._reduce(REDUCE_SCATTER, x, out, format, scales, sum)
        return out

    def all_gather(self, x: Array, out: Array) -> Array:
        """Fills `out` with every rank's `x`, unchanged and in rank order, and returns it."""
        source, elements, input_type = view(x, "x", FLOATS)
        target, room, output_type = view(out, "out", FLOATS, True)
        if output_type != input_type:
            raise TypeError("x and out must have the same dtype")
        if room != elements * self._ranks:
            raise ValueError(f"out has {room} elements; it needs {self._ranks} times {elements}")
        note_write(out)
        _native.collective(
            self._handle, ALL_GATHER, EXACT, UNQUANTIZED, elements, source, input_type, _NO_SCALES,
            target, output_type,
        )  # fmt: skip
        return out

    def barrier(self) -> None:
        """Returns when every rank has called it."""
        _native.barrier(self._handle)

    def close(self) -> None:
        """Leaves without waiting. A call that waits in another thread then fails.

        It warns of calls that the profile had no entry for.
        """
        self._warn(_native.close(self._handle))

    def __enter__(self) -> Communicator:
        return self

    def __exit__(self, *_: object) -> None:
        self._warn(_native.close(self._handle))

    def _warn(self, notes: str) -> None:
        for note in notes.splitlines():
            if note not in self._warned:
                self._warned.add(note)
                warnings.warn(note, RuntimeWarning, stacklevel=3)

    def _reduce(
        self, op: int, x: Any, out: Any, format: Format | None, scales: Any, sum: Sum
    ) -> None:
        native_format = UNQUANTIZED if format is None else packed(format)
        native_sum = sum_number(sum)
        target, room, output_type = view(out, "out", FLOATS, True)
        elements = room * self._ranks if op == REDUCE_SCATTER else room
        if scales is None:
            scale_memory: object = _NO_SCALES
            source, given, input_type = view(x, "x", FLOATS)
            if op == ALL_REDUCE and x.shape != out.shape:
                raise ValueError(f"x has shape {shape_of(x)}, but out has {shape_of(out)}")
            if given != elements:
                raise ValueError(
                    f"x has {given} elements; it needs {self._ranks} times out's {room}"
                )
        elif format is None:
            raise TypeError("scales need a format")
        else:
            source, input_type, scale_memory = view_quantized(x, scales, format, elements)
        note_write(out)
        _native.collective(
            self._handle, op, native_sum, native_format, elements, source, input_type, scale_memory,
            target, output_type,
        )  # fmt: skip
