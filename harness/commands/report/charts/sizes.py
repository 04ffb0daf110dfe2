"""Charts of speed over sizes, for each implementation or each machine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .. import words
from ..colours import colour_of
from ..plot import MARKERS, Bar, Bars, Line, Lines
from ..results import Axes, Case, Tag
from ..study import Study, families, key_without
from .chart import Chart, Rate

MAX_LINES = len(MARKERS)
MAX_BARS = 24
CACHE_MARKS = "At an upright line, one rank's input and output are as large as that cache."
ALONG_A_LINE = (Tag.SIZE, Tag.TUNING)
# Each entry lists axes on which the lines of one chart may differ. The first entry is tried first.
# A chart that gets too many lines is split into several, using the next, stricter entry.
VARIANTS: list[Axes] = [
    (Tag.FORMAT, "in", "isa"),
    ("format", "scale", "in", "isa"),
    ("in", "isa"),
    (),
]


def size_title(cases: list[Case]) -> str:
    return "shape per rank" if all("shape" in case.axes for case in cases) else "elements per rank"


def by_size(cases: list[Case], y_label: str, lines: list[Line]) -> Lines:
    """Plots lines over sizes. A tick shows the shape, unless several shapes have that size."""
    labels = defaultdict(set)
    for case in cases:
        labels[float(case.elements)].add(words.size_label(case))

    def say(elements: float) -> str:
        return min(labels[elements]) if len(labels[elements]) == 1 else words.size(elements)

    return Lines(size_title(cases), y_label, say, lines)


def labels_of(series: list[list[Case]], shared: set[str]) -> list[str]:
    """Labels each line with its impl, and the axes that differ among the lines of that impl.

    qcoll's lines also name their input type, instruction set and format, unless those axes are in
    `shared`.
    """
    values = defaultdict(set)
    for cases in series:
        for axis, value in cases[0].axes.items():
            values[axis, cases[0].impl].add(value)
    labels = []
    for first, *_ in series:
        axes = {axis for axis in first.axes if len(values[axis, first.impl]) > 1}
        if first.impl == "qcoll":
            axes |= first.axes_among(("in", "isa", Tag.FORMAT)) - shared
        if axes & {"format", "scale"}:
            axes |= {"format", "scale"}
        axes -= first.axes_among(ALONG_A_LINE)
        labels.append(f"{first.impl} {words.describe(first, axes)}".strip())
    return labels


def cache_marks(study: Study, case: Case) -> dict[str, float]:
    bytes_per_call = case.metrics.get("bytes_per_second", 0) * case.seconds.value
    if bytes_per_call <= 0:
        return {}
    return {
        f"{level} {words.size(size)}": size * case.elements / bytes_per_call
        for level, size in study.run.file.cache_bytes.items()
    }


def speeds(title: str, work: str, series: list[tuple[str, list[Case]]]) -> Chart:
    """Draws a line for each (label, cases) in `series`, or a bar if there is only one size."""
    every = [case for _, own in series for case in own]
    rate = Rate.of(every)
    if has_one_size(every) and len(every) == len(series):
        bars = [
            Bar(label, colour_of(case), speed, words.digits(speed.value))
            for label, (case,) in series
            for speed in [rate.speed(case)]
        ]
        return Chart(title, f"{work}, {words.size_of(every[0])}", Bars(rate.label, bars), len(bars))
    lines = [
        Line(
            label,
            colour_of(own[0]),
            [(case.elements, rate.speed(case)) for case in own],
            not own[0].is_subject,
        )
        for label, own in series
    ]
    return Chart(title, work, by_size(every, rate.label, lines), len(every))


def with_baselines(study: Study, cases: list[Case]) -> list[list[Case]]:
    ordered = sorted(
        study.beside(cases), key=lambda case: (not case.is_subject, case.is_limit, case.impl)
    )
    return families([*cases, *ordered], ALONG_A_LINE)


def has_one_size(cases: list[Case]) -> bool:
    return len({case.elements for case in cases}) == 1


def fits_one_picture(study: Study, cases: list[Case]) -> bool:
    impls = [first.impl for first, *_ in with_baselines(study, cases)]
    if has_one_size(cases):
        return len(impls) <= MAX_BARS
    others = [impl for impl in impls if impl != "qcoll"]
    return len(impls) <= MAX_LINES and len(others) == len(set(others))


def split_to_fit(study: Study, cases: list[Case], variants: Sequence[Axes]) -> Iterator[list[Case]]:
    for family in families(cases, (*ALONG_A_LINE, *variants[0])):
        if len(variants) == 1 or fits_one_picture(study, family):
            yield family
        else:
            yield from split_to_fit(study, family, variants[1:])


def panels(study: Study) -> Iterator[list[Case]]:
    """Yields the cases of each chart: first qcoll's, then others that those charts do not show."""
    own = [case for case in study.usual if case.impl == "qcoll"]
    yield from split_to_fit(study, own, VARIANTS)
    shown = {*own, *study.beside(own)}
    beside = {case.impl for case in shown if not case.is_subject}
    rest = [case for case in study.usual if case not in shown and case.impl not in beside]
    for family in families(rest, (*ALONG_A_LINE, "impl")):
        series = families(family, ALONG_A_LINE)
        for start in range(0, len(series), MAX_LINES):
            yield [case for cases in series[start : start + MAX_LINES] for case in cases]


def throughput(study: Study) -> Iterator[Chart]:
    for cases in panels(study):
        series = with_baselines(study, cases)
        if sum(map(len, series)) < 2:
            continue
        labels = labels_of(series, words.shared_axes(cases))
        title = f"Speed of {cases[0].axes['op']}"
        work = words.in_common(cases, [Tag.SIZE])
        chart = speeds(title, work, list(zip(labels, series, strict=True)))
        sizes = [case.elements for own in series for case in own]
        marks = cache_marks(study, series[0][-1]).items()
        inside = {label: x for label, x in marks if min(sizes) <= x <= max(sizes)}
        if inside and isinstance(chart.plot, Lines):
            chart = replace(chart, plot=replace(chart.plot, x_marks=inside), notes=[CACHE_MARKS])
        yield chart


def side_by_side(studies: list[Study]) -> Iterator[Chart]:
    by_work = defaultdict(list)
    for study in studies:
        for cases in families(study.chosen, ALONG_A_LINE):
            if cases[0].is_subject:
                key = key_without(cases[0], cases[0].rules.names(ALONG_A_LINE))
                by_work[key].append((study.run.label, cases))
    for series in by_work.values():
        if len(series) > 1:
            every = [case for _, cases in series for case in cases]
            title = f"Speed of {every[0].axes['op']}"
            yield speeds(title, words.in_common(every, [Tag.SIZE]), series)
