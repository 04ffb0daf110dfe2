"""The backend "qcoll": a process group that gives libqcoll what it can do, and Gloo the rest.

All ranks must choose alike, so the choice goes by op, dtype and size, and never by strides.
"""

from __future__ import annotations

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from typing import Any

import torch
import torch.distributed as dist
from torch._C import _distributed_c10d as _c10d
from torch._C._profiler import _RecordFunctionFast
from torch.distributed._functional_collectives import AsyncCollectiveTensor
from torch.distributed.distributed_c10d import _create_process_group_wrapper
from torch.utils._pytree import tree_map_only

from .._options import GroupOptions, options_from_environment
from .collectives import FLOAT_TYPES, Collectives, agree
from .work import Queue

# A method of Collectives and its arguments, the output first. None for a step leaves it to Gloo.
Step = tuple[Any, ...]

_AVERAGES = {dist.ReduceOp.SUM: False, dist.ReduceOp.AVG: True}
_NO_DISPATCH = torch.Tensor.__torch_dispatch__


def _plain(x: Any) -> Any:
    """The dense CPU tensor behind `x`, or None."""
    if type(x) is not torch.Tensor:
        if isinstance(x, AsyncCollectiveTensor):
            return _plain(x.trigger_wait())
        if not isinstance(x, torch.Tensor) or x.__torch_dispatch__ is not _NO_DISPATCH:
            return None
    dense = x.is_cpu and x.layout is torch.strided and not (x.is_quantized or x.is_nested)
    return x if dense else None


def _whole(ranks: int, whole: Any, part: Any) -> Any:
    """Like _plain, for a tensor or a list that holds one `part` per rank."""
    if part is None:
        return None
    listed = isinstance(whole, list | tuple)
    tensors = [_plain(x) for x in (whole if listed else [whole])]
    sizes = [part.numel()] * ranks if listed else [part.numel() * ranks]
    if any(x is None or x.dtype != part.dtype for x in tensors):
        return None
    if [x.numel() for x in tensors] != sizes:
        return None
    return tensors if listed else tensors[0]


def _all_reduce(_: int, opts: Any, x: Any) -> Step | None:
    x, average = _plain(x), _AVERAGES.get(opts.reduceOp.op)
    if x is None or average is None or x.dtype not in FLOAT_TYPES:
        return None
    return Collectives.all_reduce, x, average


def _reduce_scatter(ranks: int, opts: Any, out: Any, x: Any) -> Step | None:
    out, average = _plain(out), _AVERAGES.get(opts.reduceOp.op)
    x = _whole(ranks, x, out)
    if x is None or average is None or out.dtype not in FLOAT_TYPES:
        return None
    return Collectives.reduce_scatter, out, x, average


def _all_gather(ranks: int, _: Any, out: Any, x: Any) -> Step | None:
    x = _plain(x)
    out = _whole(ranks, out, x)
    return None if out is None else (Collectives.all_gather, out, x)


def _method(name: str, plan: Callable[..., Step | None], options: type, takes: str) -> Any:
    """ProcessGroup's method `name`. It `takes` "tensors", "lists of one", or "lists" of any."""

    def method(self: Group, *args: Any, **kwargs: Any) -> Any:
        if kwargs or not args or type(args[-1]) is not options:
            # torch turns its other overloads into this one, and calls back.
            return getattr(dist.ProcessGroup, name)(self, *args, **kwargs)
        *operands, opts = args
        if takes == "tensors":
            steps = [plan(self._ranks, opts, *operands)]
        elif takes == "lists" or len(operands[0]) == 1:
            steps = [plan(self._ranks, opts, *each) for each in zip(*operands, strict=True)]
        else:
            steps = []
        if steps and all(steps) and plan in self._plans:
            return self._start(name, steps, operands, opts)
        return getattr(self._gloo, name)(*args)

    return method


class Group(dist.ProcessGroup):  # type: ignore[misc]
    """What it does not override reaches Gloo, which is registered as its backend."""

    allreduce = _method("allreduce", _all_reduce, _c10d.AllreduceOptions, "lists of one")
    allreduce_coalesced = _method(
        "allreduce_coalesced", _all_reduce, _c10d.AllreduceCoalescedOptions, "lists"
    )
    allgather = _method("allgather", _all_gather, _c10d.AllgatherOptions, "lists of one")
    all_gather_single = _method("all_gather_single", _all_gather, _c10d.AllgatherOptions, "tensors")
    all_gather_single_coalesced = _method(
        "all_gather_single_coalesced", _all_gather, _c10d.AllgatherOptions, "lists"
    )
    reduce_scatter = _method(
        "reduce_scatter", _reduce_scatter, _c10d.ReduceScatterOptions, "lists of one"
    )
    reduce_scatter_single = _method(
        "reduce_scatter_single", _reduce_scatter, _c10d.ReduceScatterOptions, "tensors"
    )
    reduce_scatter_single_coalesced = _method(
        "reduce_scatter_single_coalesced", _reduce_scatter, _c10d.ReduceScatterOptions, "lists"
    )

    def __init__(
        self, store: Any, rank: int, ranks: int, timeout: timedelta, options: GroupOptions
    ) -> None:
        super().__init__(store, rank, ranks)
        self._ranks, self._options, self._timeout = ranks, options, timeout.total_seconds()
        backend = dist.ProcessGroupGloo(store, rank, ranks, timeout=timeout)
        self._collectives = agree(backend, options, self._timeout, store)
        self._plans: list[object] = [_all_reduce, _reduce_scatter] if self._collectives else []
        if self._collectives and not self._collectives.link:  # Gloo's ring sends less between hosts
            self._plans.append(_all_gather)
        self._queue = Queue(self._collectives.close if self._collectives else lambda: None)
        self._checked = dist.get_debug_level() == dist.DebugLevel.DETAIL
        if self._checked:
            backend = _create_process_group_wrapper(backend, "qcoll", store, rank, ranks, timeout)
        self._gloo = dist.ProcessGroup(store, rank, ranks)
        for group in (self, self._gloo):
            group._set_default_backend(self.BackendType.GLOO)
            group._register_backend(torch.device("cpu"), self.BackendType.GLOO, backend)

    def getBackendName(self) -> str:
        return "qcoll"

    def barrier(self, *args: Any, **kwargs: Any) -> Any:
        self._queue.run(lambda: None)  # a barrier comes after all earlier calls
        return self._gloo.barrier(*args, **kwargs)

    def split_group(
        self,
        ranks: list[int],
        timeout: timedelta | None = None,
        opts: object = None,
        group_name: str | None = None,
        group_desc: str | None = None,
        device_types: object = None,
    ) -> Group | None:
        if self.rank() not in ranks:
            return None
        name = group_name or f"{self.group_name}:split:{ranks}"
        group = Group(
            dist.PrefixStore(f"{name}/", self.get_group_store()),
            ranks.index(self.rank()),
            len(ranks),
            timeout or timedelta(seconds=self._timeout),
            opts if isinstance(opts, GroupOptions) else self._options,
        )
        group._set_group_name(name)
        group._set_group_desc(group_desc or f"{self.group_desc}:split")
        return group

    def set_timeout(self, timeout: timedelta) -> None:
        self._timeout = timeout.total_seconds()
        self._gloo.set_timeout(timeout)

    def shutdown(self) -> None:
        self._queue.close()
        self._gloo.shutdown()

    def abort(self) -> None:
        self._queue.abort()
        self._gloo.abort()

    def _start(self, name: str, steps: list[Any], operands: list[Any], opts: Any) -> Any:
        if self._checked:
            # torch's wrapper compares the ranks' calls, but only those that it then runs.
            copies = tree_map_only(
                torch.Tensor, lambda x: x.detach().clone().contiguous(), operands
            )
            if work := getattr(self._gloo, name)(*copies, opts):
                work.wait()
        seconds = opts.timeout.total_seconds()  # negative if the call has none of its own
        task = partial(self._run, steps, seconds if seconds > 0 else self._timeout)
        if not opts.asyncOp:
            return self._queue.run(task)
        outputs = [x for _, out, *_ in steps for x in (out if isinstance(out, list) else [out])]
        return self._queue.submit(task, outputs)

    def _run(self, steps: list[Step], timeout: float) -> None:
        assert self._collectives
        self._collectives.timeout = timeout
        for collective, *arguments in steps:
            with _RecordFunctionFast(f"qcoll:{collective.__name__}"):
                collective(self._collectives, *arguments)


def _create(given: Any, pg_options: object) -> Group:
    options = pg_options if isinstance(pg_options, GroupOptions) else options_from_environment()
    return Group(given.store, given.group_rank, given.group_size, given.timeout, options)


def register() -> None:
    dist.Backend.register_backend("qcoll", _create, extended_api=True, devices=["cpu"])
