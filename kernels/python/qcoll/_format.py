"""Formats, and converting to and from them."""

import math
import struct
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple, get_args

from . import _native
from ._arrays import FLOATS, Array, new_like, note_write, shape_of, view


class _Codes(NamedTuple):
    qc_type: int
    per_byte: int
    default_scale: str
    dtypes: dict[str, int]  # those that hold it, each to qc_type; quantize() returns the first


_CODES = {
    name: _Codes(number, 8 // bits, scale, dict.fromkeys(dtypes.split(), number))
    for name, number, bits, scale, dtypes in _native.types()
    if scale is not None
}
_SCALES = {"pt": {"float32": 0}, "mx": dict.fromkeys(("uint8", "float8_e8m0fnu"), 0)}
_MX_RULES = ("ceil", "floor")
_GROUPS = (32, 64, 128, 256, 512, 1024)
_QC_FORMAT = struct.Struct("4I")

UNQUANTIZED = _QC_FORMAT.pack(0, 0, 0, 0)

Sum = Literal["exact", "per-host"]
_SUMS = get_args(Sum)  # in the order of qc_sum


def _require(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        raise ValueError(f"{name} is {value!r}; it must be one of {', '.join(map(str, choices))}")


@dataclass(frozen=True, init=False)
class Format:
    """Codes such as "int8" or "e4m3", with one scale per `group` consecutive elements.

    "pt" scales are float32, by default per 128 elements. "mx" scales are E8M0 bytes, by default
    per 32, and `mx_rule` says how they round. The default is "pt" if the codes take it.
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
        if not _native.is_valid(self._packed):
            raise ValueError(f"{codes} codes do not take {chosen} scales")

    @cached_property
    def _packed(self) -> bytes:
        codes = _CODES[self.codes].qc_type
        rule = _MX_RULES.index(self.mx_rule)
        return _QC_FORMAT.pack(codes, list(_SCALES).index(self.scale), self.group, rule)

    @property
    def _elements_per_code(self) -> int:
        return _CODES[self.codes].per_byte


def packed(format: Format) -> bytes:
    if not isinstance(format, Format):
        raise TypeError(f"format is {format!r}; it must be a qcoll.Format, such as Format('int8')")
    return format._packed


def sum_number(sum: Sum) -> int:
    if sum not in _SUMS:  # spares a valid call the cost of another function
        _require("sum", sum, _SUMS)
    return _SUMS.index(sum)


def view_quantized(
    codes: Any, scales: Any, format: Format, elements: int
) -> tuple[object, int, object]:
    """The memory and type of the codes, and the memory of the scales, if they hold `elements`."""
    code_memory, code_count, code_type = view(codes, "codes", _CODES[format.codes].dtypes)
    scale_memory, scale_count, _ = view(scales, "scales", _SCALES[format.scale])
    if code_count != (needed := -(-elements // format._elements_per_code)):
        raise ValueError(f"codes has {code_count} items, but out calls for {needed}")
    if scale_count != (needed := -(-elements // format.group)):
        raise ValueError(
            f"scales has {scale_count} items, but {elements} elements in groups of "
            f"{format.group} call for {needed}"
        )
    return code_memory, code_type, scale_memory


def _one_per(shape: tuple[int, ...], elements: int) -> tuple[int, ...]:
    """The shape with one item per run of `elements`: flat if runs cross the ends of rows."""
    if elements == 1:
        return shape
    if shape and shape[-1] % elements == 0:
        return (*shape[:-1], shape[-1] // elements)
    return (-(-math.prod(shape) // elements),)


def quantize(x: Array, format: Format) -> tuple[Array, Array]:
    """The codes and scales of a float32, float16 or bfloat16 array."""
    native_format = packed(format)
    memory, elements, input_type = view(x, "x", FLOATS)
    code_types, scale_types = _CODES[format.codes].dtypes, _SCALES[format.scale]
    codes = new_like(x, _one_per(shape_of(x), format._elements_per_code), next(iter(code_types)))
    scales = new_like(x, _one_per(shape_of(x), format.group), next(iter(scale_types)))
    code_memory, code_type, scale_memory = view_quantized(codes, scales, format, elements)
    _native.convert(
        native_format, elements, memory, input_type, scale_memory, code_memory, code_type
    )
    return codes, scales


def dequantize(codes: Array, scales: Array, format: Format, out: Array | None = None) -> Array:
    """Code times scale, rounded to the dtype of `out`: by default a new float32 array.

    For "int8r" the products are coefficients, which are turned back into elements first.
    """
    native_format = packed(format)
    if out is None:
        view(codes, "codes", _CODES[format.codes].dtypes)
        *rows, columns = shape_of(codes) or (1,)
        out = new_like(codes, (*rows, columns * format._elements_per_code), "float32")
    memory, elements, output_type = view(out, "out", FLOATS, True)
    code_memory, code_type, scale_memory = view_quantized(codes, scales, format, elements)
    note_write(out)
    _native.convert(
        native_format, elements, code_memory, code_type, scale_memory, memory, output_type
    )
    return out
