"""Every use of a torch name that is private, or that older releases lack, is kept here."""

import os
from datetime import timedelta
from typing import Any

import torch


def torch_functions() -> tuple[type, Any, Any, object]:
    """Returns Tensor, is_grad_enabled, a function to mark writes, and DLPack's table or None."""
    table = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)

    def increment_versions(tensors: tuple[Any]) -> None:
        torch.autograd.graph.increment_version(*tensors)

    increment = torch._C._increment_version if table else increment_versions
    return torch.Tensor, torch.is_grad_enabled, increment, table


def connected_gloo(store: Any, rank: int, ranks: int, timeout: timedelta) -> tuple[Any, int]:
    """Returns a Gloo group as torch would make it, and the number of its network interfaces.

    It connects at once, despite TORCH_GLOO_LAZY_INIT: only open connections can be ended or probed.
    """
    gloo = torch.distributed.ProcessGroupGloo
    names = [name for name in os.environ.get("GLOO_SOCKET_IFNAME", "").split(",") if name]
    devices = [gloo.create_device(interface=name, lazy_init=False) for name in names]
    options = gloo._Options()
    options._devices = devices or [gloo.create_default_device(lazy_init=False)]
    options._timeout, options._threads = timeout, 1  # qcoll gives it one call at a time
    return gloo(store, rank, ranks, options), len(devices) or 1


def timeout_of(group: Any) -> timedelta:
    timeout: timedelta = group._get_backend(torch.device("cpu")).options._timeout
    return timeout
