"""Formats numbers and cases for people to read. The results are plain text, not escaped HTML."""

from collections.abc import Callable, Collection, Iterable, Sequence
from decimal import Decimal

from .results import Axes, Case, Estimate, Tag, whole_number

SAID_AT_DEFAULT = ("op", "format", "ranks")
PATTERNS = {
    "op": "{}",
    "impl": "{}",
    "in": "from {}",
    "format": "{}",
    "scale": "{}",
    "isa": "{}",
    "out": "to {}",
    "sum": "{} sums",
    "launch": "{}",
    "algorithm": "{}",
    "late-us": "{} µs late",
    "spin-us": "spinning {} µs",
    "cache": "{} cache",
    "values": "{} values",
}
OTHER_BITS = "Per-host sums round differently, so they do not have the bits of exact ones."
COUNTED = {
    "elements": "element",
    "ranks": "rank",
    "workers": "core",
    "active-workers": "active core",
    "hosts": "host",
}
TITLES = {"workers": "cores", "active-workers": "active cores", "place": "placement"}


def digits(value: float) -> str:
    """Writes about three significant digits, as in "1.25" or "12.5"."""
    decimals = 0 if value >= 99.95 else 1 if value >= 9.995 else 2
    return f"{value:.2g}" if 0 < value < 0.1 else f"{value:,.{decimals}f}"


def small(value: float) -> str:
    """Writes two significant digits with no exponent, as in "0.00012"."""
    return format(Decimal(f"{value:.2g}"), "f")


def size(count: float) -> str:
    for suffix, unit in (("G", 1 << 30), ("M", 1 << 20), ("K", 1 << 10)):
        if count >= unit:
            return f"{count / unit:.4g}{suffix}"
    return f"{count:.0f}"


def size_or_word(value: str) -> str:
    return size(whole_number(value)) if whole_number(value) else value


def shape(value: str) -> str:
    return value.replace("x", "\N{MULTIPLICATION SIGN}")


def size_label(case: Case) -> str:
    return shape(case.axes["shape"]) if "shape" in case.axes else size(case.elements)


def sizes(cases: Sequence[Case]) -> str:
    """Names the range from the first case to the last, such as "1K to 4M elements"."""
    ends = dict.fromkeys(map(size_label, (cases[0], cases[-1])))
    return " to ".join(ends) + ("" if "shape" in cases[-1].axes else " elements")


def size_of(case: Case) -> str:
    return sizes([case])


def time_unit(seconds: float) -> tuple[str, float]:
    """Returns a suitable unit for a time, and its length in seconds, such as ("ms", 1e-3)."""
    units = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6))
    return next((unit for unit in units if seconds >= unit[1]), ("ns", 1e-9))


def duration(seconds: float) -> str:
    name, unit = time_unit(seconds)
    return f"{digits(seconds / unit)} {name}"


def times(ratio: float) -> str:
    return f"{digits(ratio)}\N{MULTIPLICATION SIGN}"


def percent(share: float) -> str:
    return f"{share:.0%}"


def decibels(value: float) -> str:
    return f"{value:.1f} dB"


def sums(hosts: int) -> str:
    return f"per-host sums on {counted(hosts, 'host')}" if hosts else "exact sums"


def span(values: Iterable[float], say: Callable[[float], str]) -> str:
    ordered = sorted(values)
    low, high = say(ordered[0]), say(ordered[-1])
    return low if low == high else f"{low} to {high}"


def interval(estimate: Estimate, say: Callable[[float], str]) -> str:
    return span((estimate.low, estimate.high), say) if estimate.low < estimate.high else ""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(items[:-1])} {last} {items[-1]}" if len(items) > 1 else "".join(items)


def title(axis: str) -> str:
    """Names an axis for a heading, such as "huge pages", or "unroll" for `param.unroll`."""
    return TITLES.get(axis) or axis.removeprefix("param.").replace("-", " ")


def axis_label(axis: str) -> str:
    return title(axis) + " per rank" * axis.endswith("workers")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def setting(axis: str, value: str) -> str:
    """Writes an axis's value without the axis's name, as for a table cell: "16K" or "node 1"."""
    if axis == "memory" and value.isdigit():
        return f"node {value}"
    return size_or_word(value) if whole_number(value) % 1024 == 0 else value


def ran_with(case: Case, axis: str) -> str:
    """Writes a case's value on an axis, followed by what `auto` chose, as in "auto (16K)"."""
    used = case.resolved.get(axis)
    return setting(axis, case.value(axis)) + (f" ({setting(axis, used)})" if used else "")


def phrase(axis: str, value: str, ranks_are_inputs: bool = False) -> str:
    if axis in COUNTED and value != "auto":
        noun = "input" if axis == "ranks" and ranks_are_inputs else COUNTED[axis]
        return f"{size_or_word(value)} {noun}{'' if value == '1' else 's'}"
    if axis == "shape":
        return shape(value)
    if axis == "values" and value == "files":
        return "own tensors"
    if axis == "in-place" and value == "on":
        return "in place"
    if axis in PATTERNS and value != "auto":
        return PATTERNS[axis].format(value)
    return f"{title(axis)} {setting(axis, value)}"


def is_usual(case: Case, axis: str) -> bool:
    value = case.axes[axis]
    if axis == "group":
        return case.count(axis) == case.rules.default_groups.get(case.axes.get("scale", ""))
    if axis == "elements":
        return "shape" in case.axes
    return axis not in SAID_AT_DEFAULT and value == case.rules.defaults.get(axis, "auto")


def describe(case: Case, wanted: Axes) -> str:
    """Names a case, as in "all-reduce, from bf16, int8/pt, 2 ranks". Omits most default values."""
    axes = case.axes_among(wanted)
    ranks_are_inputs = case.axes["op"] in case.rules.ranks_are_inputs
    parts: list[str] = []
    for axis in case.axes:
        if axis == "scale":
            if {"format", "scale"} <= axes and parts:
                parts[-1] += f"/{case.axes[axis]}"
        elif axis in axes and not is_usual(case, axis):
            parts.append(phrase(axis, case.axes[axis], ranks_are_inputs))
    return ", ".join(parts)


def shared_axes(cases: Sequence[Case]) -> set[str]:
    return {
        axis
        for axis, value in cases[0].axes.items()
        if all(case.axes.get(axis) == value for case in cases)
    }


def in_common(cases: Sequence[Case], leave_out: Axes = ()) -> str:
    return describe(cases[0], shared_axes(cases) - cases[0].axes_among(leave_out))


def set_apart(case: Case, shared: Collection[str]) -> str:
    """Names a case by its axes that are neither in `shared` nor tuning, or else by its size."""
    axes = set(case.axes) - set(shared) - case.axes_among([Tag.TUNING])
    if axes & {"format", "scale"}:
        axes |= {"format", "scale"}
    return describe(case, axes) or describe(case, [Tag.SIZE])
