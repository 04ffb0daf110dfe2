"""With QCOLL_VLLM=1, vLLM's tensor parallelism on CPUs sums and gathers through libqcoll."""

import logging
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
_log = init_logger("vllm.qcoll")  # vLLM shows only the loggers under its own

# The kernels of these operators are in kernels/torch/operators.c.
_ops = torch.library.Library("qcoll", "FRAGMENT")
_ops.define("all_reduce(Tensor(a!) x, int key) -> ()")
_ops.define("all_gather(Tensor(a!) out, Tensor x, int key) -> ()")
for _name in ("qcoll::all_reduce", "qcoll::all_gather"):
    torch.library.register_fake(_name, lambda *_: None, lib=_ops)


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
        self._gathers = False
        # vLLM's cached graphs contain this key, so it must be the same in every run.
        self._key = zlib.crc32(self.unique_name.encode())
        if self.unique_name.startswith("tp"):
            self._join(options_from_environment())

    def all_reduce(self, input_: Any) -> Any:
        if self._handle is not None and not is_dynamo_compiling():
            try:
                return self._handle._sum_as_told(input_)
            except (TypeError, ValueError):
                # The tensor was refused before anything was sent. A check first would be slower.
                pass
        if self._handle is None or input_.dtype not in _FLOATS:
            return super().all_reduce(input_)
        x = input_.contiguous()
        torch.ops.qcoll.all_reduce(x, self._key)
        return x

    def all_gather(self, input_: Any, dim: int = -1) -> Any:
        if not self._gathers:
            return super().all_gather(input_, dim)
        out = input_.new_empty(self.world_size, *input_.shape)
        torch.ops.qcoll.all_gather(out, input_.contiguous(), self._key)
        dim %= input_.dim()
        return out.movedim(0, dim).flatten(dim, dim + 1)

    def destroy(self) -> None:
        if self._handle:
            self._handle._close()
            self._log_warnings(self._handle)
        super().destroy()

    def _join(self, options: GroupOptions) -> None:
        group = self.cpu_group
        store = torch.distributed.PrefixStore(self.unique_name, group.get_group_store())
        agreement = agree(Carrier(group, store, timeout_of(group)), options, joins_now=True)
        if isinstance(agreement, str):
            said = f"stays with vLLM, since {agreement}"
        else:
            said = f"is on qcoll {__version__}: {_describe(agreement, options)}"
            self._handle = agreement.handle
            self._gathers = agreement.hosts == 1  # between hosts, Gloo's ring sends less
            self._handle._serve_operators(self._key)
            self._log_warnings(self._handle)
        if self.rank_in_group == 0:
            # Where vLLM has not set up its logging, Python shows only warnings.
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
