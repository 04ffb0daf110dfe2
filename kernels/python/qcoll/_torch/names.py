"""Every name of torch's that qcoll uses and that is private, or that older releases lack."""

import os
from datetime import timedelta
from typing import Any

import torch


def torch_functions() -> tuple[type, Any, Any, object]:
    """For arrays.c: the class, two functions, and DLPack's table of C functions or None."""
    table = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)

    def increment_versions(tensors: tuple[Any]) -> None:
        torch.autograd.graph.increment_version(*tensors)

    increment = torch._C._increment_version if table else increment_versions
    return torch.Tensor, torch.is_grad_enabled, increment, table


def connected_gloo(store: Any, rank: int, ranks: int, timeout: timedelta) -> tuple[Any, int]:
    """A Gloo group as torch would make it, and the number of its interfaces.

    It ignores TORCH_GLOO_LAZY_INIT, since only a connection that is there can be ended or probed.
    """
    gloo = torch.distributed.ProcessGroupGloo
    names = [name for name in os.environ.get("GLOO_SOCKET_IFNAME", "").split(",") if name]
    devices = [gloo.create_device(interface=name, lazy_init=False) for name in names]
    options = gloo._Options()
    options._devices = devices or [gloo.create_default_device(lazy_init=False)]
    options._timeout, options._threads = timeout, 1  # it is given one call at a time
    return gloo(store, rank, ranks, options), len(devices) or 1


def timeout_of(group: Any) -> timedelta:
    timeout: timedelta = group._get_backend(torch.device("cpu")).options._timeout
    return timeout
