"""Makes the process groups of the backend "qcoll". Their calls run in kernels/torch/backend."""

import atexit
from datetime import timedelta
from functools import partial
from typing import Any

import torch.distributed as dist

from .._communicator import give_warnings
from .._options import GroupOptions, options_from_environment
from .joining import Carrier, agree, connect, load_together


class _AfterExitHandlers:
    """Closes all process groups once every atexit handler has run, since a handler may use them.

    The object registers itself as the argument of a dummy handler. Python frees those arguments
    only after the last handler, and that triggers __del__().
    """

    def __init__(self, module: Any) -> None:
        self._module = module
        atexit.register(id, self)

    def __del__(self) -> None:
        self._module.close_all()


def _make(options: GroupOptions, store: Any, rank: int, ranks: int, timeout: timedelta) -> Any:
    module = load_together(store, rank, ranks, timeout)
    _AfterExitHandlers(module)
    gloo = connect(store, rank, ranks, timeout)
    carrier = Carrier(gloo[0], store, timeout)
    # Put off creating the communicator until the first collective. Programs make many process
    # groups and use few, and the unused ones then take no shared memory.
    agreement = agree(carrier, options, joins_now=False)
    handle = None if isinstance(agreement, str) else agreement.handle
    if handle:
        give_warnings(handle)
    capsule = handle and handle._as_capsule()
    return module.make_backend(gloo, carrier.for_link, capsule, timeout, partial(_make, options))


def _create(given: Any, pg_options: object) -> Any:
    options = pg_options if isinstance(pg_options, GroupOptions) else options_from_environment()
    return _make(options, given.store, given.group_rank, given.group_size, given.timeout)


def register() -> None:
    dist.Backend.register_backend("qcoll", _create, extended_api=True, devices=["cpu"])
