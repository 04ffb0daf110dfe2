"""Quantized formats, and the conversions to and from them."""

import math
import struct
import sys
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar, get_args

import ml_dtypes  # noqa: F401 (it gives NumPy the names bfloat16 and float8_*)
import numpy as np

from . import _native

Array = TypeVar("Array")


class _Codes(NamedTuple):
    qc_type: int
    per_byte: int
    default_scale: str
    dtype: str  # the dtype of the arrays that quantize() makes


_CODES = {
    name: _Codes(number, 8 // bits, scale, dtypes.split()[0])
    for name, number, bits, scale, dtypes in _native.code_types()
}
_SCALES = {"pt": "float32", "mx": "uint8"}  # each kind of scale, with the dtype that holds it
_MX_RULES = ("ceil", "floor")
_GROUPS = (32, 64, 128, 256, 512, 1024)
_QC_FORMAT = struct.Struct("4I")

Sum = Literal["exact", "per-host"]
_SUMS = get_args(Sum)  # in the order of the C enum qc_sum


def _require(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(map(str, choices))}")


@dataclass(frozen=True, init=False)
class Format:
    """A quantized format: codes such as "int8", with one scale per `group` consecutive elements.

    "pt" scales are float32, by default one per 128 elements. "mx" scales are powers of two, stored
    as one byte (E8M0), by default one per 32 elements. `mx_rule` says how an "mx" scale is rounded.
    `scale` defaults to "pt" if the codes allow it, and otherwise to "mx".
    """

    codes: str
    scale: str
    group: int
    mx_rule: str

    def __init__(
        self,
        codes: str,
        scale: Literal["pt", "mx"] | None = None,
        group: int | None = None,
        mx_rule: Literal["ceil", "floor"] = "ceil",
    ) -> None:
        _require("codes", codes, _CODES)
        chosen = _CODES[codes].default_scale if scale is None else scale
        if group is None:
            group = 32 if chosen == "mx" else 128
        _require("scale", chosen, _SCALES)
        _require("group", group, _GROUPS)
        _require("mx_rule", mx_rule, _MX_RULES)
        vars(self).update(codes=codes, scale=chosen, group=int(group), mx_rule=mx_rule)
        if not _native.is_valid(self):
            raise ValueError(f"{codes} codes do not take {chosen} scales")

    @cached_property
    def _packed(self) -> bytes:
        """This format as the bytes of a C qc_format, for _native to read."""
        codes = _CODES[self.codes].qc_type
        rule = _MX_RULES.index(self.mx_rule)
        return _QC_FORMAT.pack(codes, list(_SCALES).index(self.scale), self.group, rule)


def sum_number(sum: Sum) -> int:
    _require("sum", sum, _SUMS)
    return _SUMS.index(sum)


def _shape_of(array: Any) -> tuple[int, ...]:
    return tuple(array.shape)


def _new_like(array: Any, shape: tuple[int, ...], dtype: str) -> Any:
    """Returns an uninitialized array of the same library, NumPy or torch, as `array`."""
    if isinstance(array, np.ndarray):
        return np.empty(shape, dtype)
    return array.new_empty(shape, dtype=getattr(sys.modules["torch"], dtype))


def _one_per(shape: tuple[int, ...], elements: int) -> tuple[int, ...]:
    """Returns the shape of an array that has one item for every `elements` items of `shape`.

    With 32 elements, (4, 64) gives (4, 2). If the last axis does not divide evenly the result is
    flat, so (4, 40) gives (5,).
    """
    if elements == 1:
        return shape
    if shape and shape[-1] % elements == 0:
        return (*shape[:-1], shape[-1] // elements)
    return (-(-math.prod(shape) // elements),)


def quantize(x: Array, format: Format) -> tuple[Array, Array]:
    """Returns the codes and scales of a float32, float16 or bfloat16 array."""
    _native.check_array(x, format, False)
    shape, held = _shape_of(x), _CODES[format.codes]
    codes = _new_like(x, _one_per(shape, held.per_byte), held.dtype)
    scales = _new_like(x, _one_per(shape, format.group), _SCALES[format.scale])
    _native.quantize_into(codes, scales, x, format)
    return codes, scales


def dequantize(codes: Array, scales: Array, format: Format, out: Array | None = None) -> Array:
    """Returns each code times its scale, rounded to the dtype of `out`.

    Without `out`, the result is a new float32 array. The format "int8r" rotates values with a
    Walsh-Hadamard transform when it quantizes them. That rotation is undone here, before the
    rounding.
    """
    if out is None:
        _native.check_array(codes, format, True)
        *rows, columns = _shape_of(codes) or (1,)
        out = _new_like(codes, (*rows, columns * _CODES[format.codes].per_byte), "float32")
    _native.dequantize_into(out, codes, scales, format)
    return out
