"""With QCOLL_VLLM=1, vLLM's tensor parallelism on CPUs sums and gathers through libqcoll."""

from typing import Any

import torch
from vllm import envs
from vllm.distributed.device_communicators.cpu_communicator import CpuCommunicator
from vllm.platforms import current_platform

from .._options import options_from_environment
from .collectives import FLOAT_TYPES, Collectives, agree

# An op cannot take an object, so a compiled graph holds vLLM's name for the group.
_groups: dict[str, Collectives] = {}

# Not torch.library.custom_op, whose wrappers take longer than a small collective.
_ops = torch.library.Library("qcoll", "FRAGMENT")
_ops.define("vllm_all_reduce(Tensor(a!) x, str group) -> ()")
_ops.impl("vllm_all_reduce", lambda x, group: _groups[group].all_reduce(x), "CPU")
_ops.define("vllm_all_gather(Tensor(a!) out, Tensor x, str group) -> ()")
_ops.impl("vllm_all_gather", lambda out, x, group: _groups[group].all_gather(out, x), "CPU")
for _name in ("qcoll::vllm_all_reduce", "qcoll::vllm_all_gather"):
    torch.library.register_fake(_name, lambda *_: None, lib=_ops)


class QcollCommunicator(CpuCommunicator):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.on_qcoll = False
        if self.unique_name.startswith("tp"):
            timeout = self.device_group._get_backend(self.device).options._timeout.total_seconds()
            if collectives := agree(self.cpu_group, options_from_environment(), timeout):
                _groups[self.unique_name], self.on_qcoll = collectives, True

    def all_reduce(self, input_: Any) -> Any:
        if not (self.on_qcoll and input_.dtype in FLOAT_TYPES):
            return super().all_reduce(input_)
        torch.ops.qcoll.vllm_all_reduce(input_, self.unique_name)
        return input_

    def all_gather(self, input_: Any, dim: int = -1) -> Any:
        if not self.on_qcoll:
            return super().all_gather(input_, dim)
        out = input_.new_empty(self.world_size, *input_.shape)
        torch.ops.qcoll.vllm_all_gather(out, input_, self.unique_name)
        dim %= input_.dim()
        return out.movedim(0, dim).flatten(dim, dim + 1)

    def destroy(self) -> None:
        if collectives := _groups.pop(self.unique_name, None):
            collectives.close()
        super().destroy()


def install() -> None:
    if current_platform.is_cpu():
        name = f"{__name__}.{QcollCommunicator.__name__}"
        type(current_platform).get_device_communicator_cls = staticmethod(lambda: name)
        # vLLM keys its cache of compiled graphs on these, and the graphs now hold other ops.
        envs.environment_variables["QCOLL_VLLM"] = lambda: True
