"""NumPy arrays and torch tensors as plain memory. It never imports torch itself."""

import sys
from collections.abc import Mapping
from typing import Any, TypeVar

import ml_dtypes  # noqa: F401 (it gives NumPy the names bfloat16 and float8_*)
import numpy as np

from . import _native

Array = TypeVar("Array")

FLOATS = {dtype: number for _, number, _, scale, dtype in _native.types() if scale is None}

_dtype_names: dict[object, str] = {}  # str() of a NumPy dtype takes longer than a small collective


def _is_tensor(array: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(array, torch.Tensor)


def _has_own_memory(tensor: Any) -> bool:
    """A wrapper or a fake tensor has a null storage, and FSDP shrinks real ones to nothing."""
    try:
        address, storage = tensor.data_ptr(), tensor.untyped_storage()
        start = storage.data_ptr()
    except RuntimeError:
        return False
    return bool(start) and address + tensor.nbytes <= start + storage.nbytes()


def _check_tensor(tensor: Any, role: str, written: bool) -> None:
    if not tensor.is_cpu:
        raise ValueError(f"{role} is on {tensor.device}, not on the CPU")
    if tensor.numel() and not _has_own_memory(tensor):
        raise TypeError(
            f"{role} is a {type(tensor).__name__} without memory of its own; pass the plain tensor "
            "behind it, such as a DTensor's to_local() or an AsyncCollectiveTensor's wait()"
        )
    if not tensor.is_contiguous():
        raise ValueError(f"{role} is not contiguous: its strides are {tensor.stride()}")
    if tensor.is_neg():
        raise ValueError(f"{role} is a negated view of its memory; pass its resolve_neg()")
    if written and tensor.requires_grad and sys.modules["torch"].is_grad_enabled():
        raise ValueError(f"{role} requires grad, but autograd cannot follow qcoll's writes")


def note_write(array: Any) -> None:
    """Tells autograd, which may have saved a tensor's old values for the backward pass."""
    if not isinstance(array, np.ndarray) and not array.is_inference():
        sys.modules["torch"].autograd.graph.increment_version(array)


def view(
    array: Any, role: str, types: Mapping[str, int], written: bool = False
) -> tuple[object, int, int]:
    """The memory as _native takes it, the number of items, and what `types` has for the dtype."""
    if isinstance(array, np.ndarray):
        flags = array.flags
        if not flags.c_contiguous:
            raise ValueError(f"{role} is not contiguous: its strides are {array.strides}")
        if written and not flags.writeable:
            raise ValueError(f"{role} is read-only")
        memory, items = array, array.size
    elif _is_tensor(array):
        _check_tensor(array, role, written)
        memory, items = array.data_ptr(), array.numel()
    else:
        raise TypeError(f"{role} is a {type(array).__name__}, not a NumPy array or a torch tensor")

    dtype = array.dtype
    name = _dtype_names.get(dtype)
    if name is None:
        name = _dtype_names[dtype] = str(dtype).removeprefix("torch.")
    if name not in types:
        raise TypeError(f"{role} has dtype {name}; it must be {' or '.join(types)}")
    return memory, items, types[name]


def shape_of(array: Any) -> tuple[int, ...]:
    return tuple(array.shape)


def new_like(array: Any, shape: tuple[int, ...], dtype: str) -> Any:
    """An empty array from the same library."""
    if isinstance(array, np.ndarray):
        return np.empty(shape, dtype)
    return array.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype))
