"""Every use of a torch name that is private, or that older releases lack, is kept here."""

import os
from datetime import timedelta
from typing import Any

import torch


def torch_functions() -> tuple[type, Any, Any, object]:
    """Returns what arrays.c needs from torch.

    That is the Tensor class, is_grad_enabled, a function that tells autograd that tensors were
    overwritten, and the table of DLPack C functions, which is None in an older torch.
    """
    table = getattr(torch.Tensor, "__dlpack_c_exchange_api__", None)

    def increment_versions(tensors: tuple[Any]) -> None:
        torch.autograd.graph.increment_version(*tensors)

    increment = torch._C._increment_version if table else increment_versions
    return torch.Tensor, torch.is_grad_enabled, increment, table


def connected_gloo(store: Any, rank: int, ranks: int, timeout: timedelta) -> tuple[Any, int]:
    """Returns a Gloo group as torch would make it, and the number of its network interfaces.

    The group connects at once, even if TORCH_GLOO_LAZY_INIT is set. The backend needs open
    connections to detect a lost rank, and to abort calls by closing them.
    """
    gloo = torch.distributed.ProcessGroupGloo
    names = [name for name in os.environ.get("GLOO_SOCKET_IFNAME", "").split(",") if name]
    devices = [gloo.create_device(interface=name, lazy_init=False) for name in names]
    options = gloo._Options()
    options._devices = devices or [gloo.create_default_device(lazy_init=False)]
    options._timeout, options._threads = timeout, 1  # qcoll makes one Gloo call at a time
    return gloo(store, rank, ranks, options), len(devices) or 1


def timeout_of(group: Any) -> timedelta:
    timeout: timedelta = group._get_backend(torch.device("cpu")).options._timeout
    return timeout
