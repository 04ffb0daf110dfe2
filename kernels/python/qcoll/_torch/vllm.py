"""With QCOLL_VLLM=1, vLLM's parallel groups on CPUs sum and gather through libqcoll."""

import logging
import math
import os
import zlib
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling
from vllm import envs
from vllm.distributed.device_communicators.cpu_communicator import CpuCommunicator
from vllm.logger import init_logger
from vllm.platforms import current_platform

from .. import __version__, _native
from .._options import GroupOptions, options_from_environment
from .joining import Agreement, Carrier, agree
from .names import timeout_of

_FLOATS = torch.float32, torch.float16, torch.bfloat16
_EXACT = torch.float64, torch.int32, torch.int64
# The vLLM groups that qcoll serves: the tensor-parallel group, and the data-, expert- and
# prefill-context-parallel groups, over which a mixture of experts spreads its tokens.
_GROUPS = "tp", "dp", "ep", "pcp"
_log = init_logger("vllm.qcoll")  # vLLM prints only loggers whose names start with "vllm."

# Declare qcoll's torch operators. kernels/torch/operators.c implements them.
_ops = torch.library.Library("qcoll", "FRAGMENT")
for _signature in (
    "all_reduce(Tensor(a!) x, int key)",
    "all_gather(Tensor(a!) out, Tensor x, int key)",
    "gather(Tensor(a!) out, Tensor x, int root, int key)",
    "all_gatherv(Tensor(a!) out, Tensor x, Tensor counts, int key)",
    "reduce_scatterv(Tensor(a!) out, Tensor x, Tensor counts, int key)",
):
    _name = _ops.define(f"{_signature} -> ()")
    torch.library.register_fake(f"qcoll::{_name}", lambda *_: None, lib=_ops)


def _counts(x: Any, sizes: list[int] | None) -> Any:
    """Converts the row counts in `sizes` to element counts. The result is empty for None."""
    row = math.prod(x.shape[1:])
    return torch.tensor([size * row for size in sizes or ()], dtype=torch.int64, device="cpu")


def _describe(agreement: Agreement, options: GroupOptions) -> str:
    format = options.format
    facts = {
        "ranks": agreement.handle.ranks,
        "hosts": agreement.hosts,
        "workers": agreement.workers,
        "format": f"{format.codes}/{format.scale}/{format.group}" if format else "none",
        "min_elements": options.min_elements,
        "sum": options.sum,
        "profile": os.environ.get("QCOLL_PROFILE") or "none",
    }
    return " ".join(f"{name}={value}" for name, value in facts.items())


class QcollCommunicator(CpuCommunicator):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._handle: Any = None
        self._is_on_one_host = False
        # The operators find this communicator by its key. vLLM caches compiled graphs that contain
        # the key, so it must be the same in every run.
        self._key = zlib.crc32(self.unique_name.encode())
        if self.unique_name.split(":")[0] in _GROUPS:
            self._join(options_from_environment())

    def all_reduce(self, input_: Any) -> Any:
        if self._handle is not None and not is_dynamo_compiling():
            try:
                return self._handle._sum_as_told(input_)
            except (TypeError, ValueError):
                # The fast path refused the tensor before sending anything, so fall back to the code
                # below. Checking every tensor in advance would be slower.
                pass
        if not self._sums(input_):
            return super().all_reduce(input_)
        x = input_.contiguous()
        torch.ops.qcoll.all_reduce(x, self._key)
        return x

    def all_gather(self, input_: Any, dim: int = -1) -> Any:
        if not self._is_on_one_host:
            return super().all_gather(input_, dim)
        dim = range(input_.dim())[dim]
        out = input_.new_empty(self.world_size, *input_.shape)
        torch.ops.qcoll.all_gather(out, input_.contiguous(), self._key)
        return out.movedim(0, dim).flatten(dim, dim + 1)

    def gather(self, input_: Any, dst: int = 0, dim: int = -1) -> Any:
        if not self._is_on_one_host:
            return super().gather(input_, dst, dim)
        dim, is_root = range(input_.dim())[dim], self.rank_in_group == dst
        out = input_.new_empty(self.world_size if is_root else 0, *input_.shape)
        torch.ops.qcoll.gather(out, input_.contiguous(), dst, self._key)
        return out.movedim(0, dim).flatten(dim, dim + 1) if is_root else None

    def all_gatherv(self, input_: Any, dim: int = 0, sizes: list[int] | None = None) -> Any:
        if self._handle is None:
            return super().all_gatherv(input_, dim, sizes)
        if not isinstance(input_, torch.Tensor):
            return [self.all_gatherv(each, dim, sizes) for each in input_]
        x = input_.movedim(dim, 0).contiguous()
        out = x.new_empty(sum(sizes) if sizes else self.world_size * x.shape[0], *x.shape[1:])
        torch.ops.qcoll.all_gatherv(out, x, _counts(x, sizes), self._key)
        return out.movedim(0, dim)

    def reduce_scatter(self, input_: Any, dim: int = -1) -> Any:
        # vLLM's reduce_scatter() scatters the wrong axis if `dim` is 2 or more. So when falling
        # back to vLLM, move that axis to the front.
        if not self._sums(input_):
            scattered = super().reduce_scatter(input_.movedim(dim, 0), 0)
            return scattered.movedim(0, dim).contiguous()
        return self.reduce_scatterv(input_, dim)

    def reduce_scatterv(self, input_: Any, dim: int = -1, sizes: list[int] | None = None) -> Any:
        if self._handle is None:
            return super().reduce_scatterv(input_, dim, sizes)
        x = input_.movedim(dim, 0).contiguous()
        rows = sizes[self.rank_in_group] if sizes else x.shape[0] // self.world_size
        out = x.new_empty(rows, *x.shape[1:])
        torch.ops.qcoll.reduce_scatterv(out, x, _counts(x, sizes), self._key)
        return out.movedim(0, dim).contiguous()

    def destroy(self) -> None:
        if self._handle:
            self._handle._close()
            self._log_warnings(self._handle)
        super().destroy()

    def _sums(self, x: Any) -> bool:
        if x.dtype in _EXACT:
            return self._is_on_one_host
        return self._handle is not None and x.dtype in _FLOATS

    def _join(self, options: GroupOptions) -> None:
        group = self.cpu_group
        store = torch.distributed.PrefixStore(self.unique_name, group.get_group_store())
        agreement = agree(Carrier(group, store, timeout_of(group)), options, joins_now=True)
        if isinstance(agreement, str):
            said = f"stays with vLLM, since {agreement}"
        else:
            said = f"is on qcoll {__version__}: {_describe(agreement, options)}"
            self._handle = agreement.handle
            # Across hosts, all_gather(), gather() and sums of the _EXACT dtypes are left to vLLM,
            # since Gloo sends fewer bytes for them.
            self._is_on_one_host = agreement.hosts == 1
            self._handle._serve_operators(self._key)
            self._log_warnings(self._handle)
        if self.rank_in_group == 0:
            # Log as a warning if vLLM has not set up its logging, since Python then hides INFO.
            level = logging.INFO if _log.hasHandlers() else logging.WARNING
            _log.log(level, "qcoll: group %s %s", self.unique_name, said)

    def _log_warnings(self, handle: _native.Handle) -> None:
        for line in handle._take_warnings().splitlines():
            _log.warning("qcoll: %s", line)


def install() -> None:
    if current_platform.is_cpu():
        options_from_environment()  # refuses a bad setting before any model is loaded
        name = f"{__name__}.{QcollCommunicator.__name__}"
        type(current_platform).get_device_communicator_cls = staticmethod(lambda: name)
        # Add these variables to the key of vLLM's cache of compiled graphs, since they decide
        # whether a graph calls qcoll's operators or vLLM's.
        for variable in ("QCOLL_VLLM", "QCOLL_FORMAT", "QCOLL_SUM"):
            envs.environment_variables[variable] = lambda name=variable: (
                f"{__version__} {os.environ.get(name)}"
            )
