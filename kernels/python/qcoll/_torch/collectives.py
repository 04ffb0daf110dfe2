"""libqcoll's collectives on tensors as torch.distributed hands them over: of any strides, with or
without grad, and from any thread."""

from __future__ import annotations

import hashlib
import os
import secrets
from pathlib import Path
from typing import Any

import torch

from .. import _native
from .._arrays import FLOATS
from .._communicator import ALL_GATHER, ALL_REDUCE, REDUCE_SCATTER, Communicator, milliseconds
from .._format import UNQUANTIZED, packed, sum_number
from .._options import GroupOptions
from .link import GlooLink

FLOAT_TYPES = {getattr(torch, name): number for name, number in FLOATS.items()}
_MAX_RANKS = 64
_DEFAULT_MAX_WORKERS = 16  # each has a window of shared memory, in every group


def host() -> str:
    """The same for processes that can meet through libqcoll."""
    boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    return f"{boot} {os.readlink('/proc/self/ns/net')} {os.geteuid()}"


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:7], "little")


def agree(
    gloo: Any, options: GroupOptions, timeout: float, store: Any = None
) -> Collectives | None:
    """Asks all ranks of a Gloo group whether libqcoll can join them. If not, all get None.

    Ranks on several hosts need the group's `store`, to connect a link.
    """
    workers = options.workers or min(torch.get_num_threads(), _DEFAULT_MAX_WORKERS)
    settings = repr((_native.version, options.format, options.min_elements, options.sum))
    own = [secrets.randbits(63), workers, _digest(settings), _digest(host())]
    table = torch.tensor([own] * gloo.size(), device="cpu")
    gloo.allgather([list(table)], [table[0].clone()]).wait()
    names, all_workers, all_settings, hosts = table.T.tolist()
    if len(set(all_settings)) > 1:
        raise ValueError(
            "the ranks differ in qcoll's version, format, min_elements or sum; "
            f"rank {gloo.rank()} has {settings}"
        )
    rank, spans_hosts = gloo.rank(), len(set(hosts)) > 1
    # Exact sums of plain floats send more between hosts than Gloo's ring does.
    sends_less = options.format is not None or options.sum != "exact"
    if gloo.size() > _MAX_RANKS or (spans_hosts and (store is None or not sends_less)):
        return None
    link = GlooLink(store, rank, hosts, timeout) if spans_hosts else None
    name = f"torch-{names[0]:x}-{hosts[rank]:x}"
    return Collectives(name, rank, gloo.size(), min(all_workers), options, timeout, link)


def _is_flat(x: Any) -> bool:
    """Whether its memory holds just its values, in order."""
    return bool(x.is_contiguous() and not x.is_neg() and not x.is_conj())


def _flat(x: Any) -> Any:
    return x if _is_flat(x) else x.data.clone(memory_format=torch.contiguous_format)


def _write(x: Any, values: Any) -> None:
    # Like Gloo, this writes to any tensor, and autograd does not notice.
    with torch.inference_mode():
        x.data.copy_(values.view(x.shape))


class Collectives:
    """It joins the other ranks at its first call, as programs make many groups and use few."""

    def __init__(
        self,
        name: str,
        rank: int,
        ranks: int,
        workers: int,
        options: GroupOptions,
        timeout: float,
        link: GlooLink | None,
    ) -> None:
        self._name, self._rank, self._ranks, self._workers = name, rank, ranks, workers
        self._format = options.format if ranks > 1 else None
        self._min_elements, self._sum = options.min_elements, sum_number(options.sum)
        self.link = link
        self._handle = _native.new_handle()  # closing it ends a join too
        self._comm: Communicator | None = None
        self._failure: str | None = None
        self.timeout = self._applied_timeout = timeout

    def all_reduce(self, x: Any, average: bool = False) -> None:
        flat = _flat(x)
        elements, address = flat.numel(), flat.data_ptr()
        self._call(ALL_REDUCE, self._format_for(elements), elements, address, address, x.dtype)
        if average:
            self._divide(flat)
        if flat is not x:
            _write(x, flat)

    def reduce_scatter(self, out: Any, x: Any | list[Any], average: bool = False) -> None:
        if isinstance(x, list):
            x = torch.cat([part.data.reshape(-1) for part in x])
        x, flat = _flat(x), _flat(out)
        if self._collide(flat, x):
            flat = torch.empty_like(flat)
        whole_groups = self._format and flat.numel() % self._format.group == 0
        format = self._format_for(x.numel()) if whole_groups else UNQUANTIZED
        self._call(REDUCE_SCATTER, format, x.numel(), x.data_ptr(), flat.data_ptr(), x.dtype)
        if average:
            self._divide(flat)
        if flat is not out:
            _write(out, flat)

    def all_gather(self, out: Any | list[Any], x: Any) -> None:
        x = _flat(x)
        if not isinstance(out, list) and _is_flat(out) and not self._collide(x, out):
            self._gather_bytes(out, x)
            return
        flat = x.new_empty(self._ranks, x.numel())
        self._gather_bytes(flat, x)
        for part, values in zip(out, flat, strict=True) if isinstance(out, list) else [(out, flat)]:
            _write(part, values)

    def close(self) -> None:
        self._failure = "the process group has been shut down"
        if self._comm:
            self._comm.close()
        else:
            _native.close(self._handle)
        if self.link:
            self.link.hang_up()

    def _gather_bytes(self, out: Any, x: Any) -> None:
        """libqcoll gathers floats unchanged, so other dtypes go as two-byte ones."""
        if x.nbytes % 2:
            padded = x.new_zeros(self._ranks, x.nbytes + 1, dtype=torch.uint8)
            padded[self._rank, :-1] = x.view(-1).view(torch.uint8)
            self._gather_bytes(padded, padded[self._rank])
            _write(out, padded[:, :-1].contiguous().view(x.dtype))
            return
        dtype = x.dtype if x.dtype in FLOAT_TYPES else torch.bfloat16
        elements = x.nbytes // dtype.itemsize
        self._call(ALL_GATHER, UNQUANTIZED, elements, x.data_ptr(), out.data_ptr(), dtype)

    def _collide(self, part: Any, whole: Any) -> bool:
        """libqcoll allows only one overlap: that `part` is this rank's slice of `whole`."""
        offset = part.data_ptr() - whole.data_ptr()
        return bool(-part.nbytes < offset < whole.nbytes and offset != self._rank * part.nbytes)

    def _divide(self, x: Any) -> None:
        with torch.inference_mode():
            x.data.div_(self._ranks)

    def _format_for(self, elements: int) -> bytes:
        if self._format and elements >= self._min_elements:
            return packed(self._format)
        return UNQUANTIZED

    def _call(self, op: int, format: bytes, count: int, x: int, out: int, dtype: Any) -> None:
        if self.link:
            self.link.timeout = self.timeout
        try:
            handle = (self._comm or self._join())._handle
            if self.timeout != self._applied_timeout:
                _native.set_timeout(handle, milliseconds(self.timeout))
                self._applied_timeout = self.timeout
            number = FLOAT_TYPES[dtype]
            _native.collective(handle, op, self._sum, format, count, x, number, 0, out, number)
        except BaseException:
            if self.link:  # other hosts cannot see this rank's failure in shared memory
                self.link.hang_up()
            raise

    def _join(self) -> Communicator:
        if self._failure:
            raise _native.GroupError(self._failure)
        # The ranks' calls would no longer match after a second try.
        self._failure = "the process group's first call failed"
        self._applied_timeout = self.timeout
        self._comm = Communicator(
            self._name, self._rank, self._ranks, workers=self._workers, timeout=self.timeout,
            openmp=True, _handle=self._handle, _link=self.link,
            spin=0 if self.link else None,  # Gloo's thread moves the packets, and needs a core
        )  # fmt: skip
        return self._comm
