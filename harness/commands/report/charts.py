"""Chooses which charts to draw for a set of runs, and what goes into each."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from . import advice, words
from .colours import colour_of
from .plot import MARKERS, Bars, HeatMap, Line, Lines, Plot, Scatter, Trail, thinned
from .results import Axes, Case, Run, Tag
from .study import Study, families, key_without

MAX_LINES = len(MARKERS)
MAX_BARS = 24
THROUGHPUT = "billion elements per second"
CACHE_MARKS = "At an upright line, one rank's input and output are as large as that cache."
SNR_NOTE = "6 dB is one bit. The ratio does not rank formats by what a model loses."
ALONG_A_LINE = (Tag.SIZE, Tag.TUNING)
# The axes on which one chart's lines may differ. The first set that gives few enough lines is used.
VARIANTS: list[Axes] = [
    (Tag.FORMAT, "in", "isa"),
    ("format", "scale", "in", "isa"),
    ("in", "isa"),
    (),
]


@dataclass(frozen=True)
class Chart:
    title: str
    plot: Plot
    points: int  # When there are too many charts, those with the most points are shown.
    notes: Sequence[str] = ()  # These sentences say how to read the chart.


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
    """Labels each line. An axis is named only if it differs among the lines that have it."""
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


def throughput_line(label: str, cases: list[Case]) -> Line:
    points = [(float(case.elements), case.giga_elements_per_second) for case in cases]
    return Line(label, colour_of(cases[0]), points, not cases[0].is_subject)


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
    """Splits the cases into pictures: first qcoll's with their baselines, then all the rest."""
    own = [case for case in study.chosen if case.impl == "qcoll"]
    yield from split_to_fit(study, own, VARIANTS)
    shown = {*own, *study.beside(own)}
    rest = [case for case in study.chosen if case not in shown]
    for family in families(rest, (*ALONG_A_LINE, "impl")):
        series = families(family, ALONG_A_LINE)
        for start in range(0, len(series), MAX_LINES):
            yield [case for cases in series[start : start + MAX_LINES] for case in cases]


def throughput(study: Study) -> Iterator[Chart]:
    for cases in panels(study):
        series = with_baselines(study, cases)
        labels = labels_of(series, words.shared_axes(cases))
        lines = list(map(throughput_line, labels, series))
        points = sum(map(len, series))
        if has_one_size(cases) and points == len(lines):
            yield Chart(words.in_common(cases), Bars(THROUGHPUT, lines), points)
        else:
            marks = cache_marks(study, series[0][-1])
            every = [case for own in series for case in own]
            sizes = [case.elements for case in every]
            marks = {label: x for label, x in marks.items() if min(sizes) <= x <= max(sizes)}
            plot = replace(by_size(every, THROUGHPUT, lines), x_marks=marks)
            notes = [CACHE_MARKS] if marks else []
            yield Chart(words.in_common(cases, [Tag.SIZE]), plot, points, notes)


def quantizing(study: Study) -> Iterator[Chart]:
    speedups = {pair.case: pair.speedup for pair in study.quantizing}
    for family in families(speedups, (*ALONG_A_LINE, Tag.FORMAT)):
        every = families(family, ALONG_A_LINE)
        if len(every) == len(family) > 1:
            continue  # With only one size, the plot of error against time is clearer.
        for start in range(0, len(every), MAX_LINES):
            series = every[start : start + MAX_LINES]
            lines = [
                Line(
                    words.describe(cases[0], [Tag.FORMAT]),
                    colour_of(cases[0]),
                    [(case.elements, speedups[case]) for case in cases],
                )
                for cases in series
            ]
            plot = replace(
                by_size(family, "speed, unquantized = 1", lines),
                y_marks={"as fast as unquantized": 1},
            )
            yield Chart(
                words.in_common(family, (Tag.SIZE, Tag.FORMAT)), plot, sum(map(len, series))
            )


def against_time(
    y_label: str, values: dict[Case, float], y_marks: dict[str, float]
) -> tuple[Scatter, list[str]]:
    """Returns a plot of `values` against the time per call, and notes on how to read it."""
    shortest = min(case.seconds.value for case in values)
    unit, unit_seconds = ("ms", 1e-3) if shortest > 1e-3 else ("µs", 1e-6)
    trails = [
        Trail(
            words.describe(cases[0], ("impl", "format", "scale", "mx-rule")),
            colour_of(cases[0]),
            [
                (
                    case.seconds.scaled(1 / unit_seconds),
                    values[case],
                    max(case.count("group").bit_length() * 1.5 - 4, 5),
                )
                for case in cases
            ],
        )
        for cases in families(values, ("group", "workers", Tag.TUNING))
    ]
    has_groups = any(len(trail.points) > 1 for trail in trails)
    notes = ["A larger marker is a larger group."] if has_groups else []
    return Scatter(f"time per call, {unit}", y_label, trails, y_marks), notes


def divergence_against_time(run: Run) -> Iterator[Chart]:
    limit = run.rules.bound.max_kl
    for decision, _ in advice.leading(run):
        sound = (way for way in decision.ways if not way.case.flaw)
        values = {way.case: kl for way in sound if (kl := way.effect.get("kl_divergence"))}
        if values:
            marks = {"allowed above this line": limit} if limit else {}
            plot, notes = against_time("KL divergence", values, marks)
            title = f"{decision.size_class}, {advice.job(decision)}"
            yield Chart(title, replace(plot, y_falls=True), len(values), notes)


def error_against_time(study: Study) -> Iterator[Chart]:
    """Plots the model's KL divergence if it is known, since the SNR ranks formats poorly."""
    return iter(list(divergence_against_time(study.run)) or signal_to_noise_against_time(study))


def signal_to_noise_against_time(study: Study) -> Iterator[Chart]:
    measured = [case for case in study.chosen if case.impl == "qcoll" and "snr_db" in case.metrics]
    found = families(measured, (Tag.FORMAT, Tag.TUNING))
    for family in [family for family in found if len(family) > 1] or found:
        floats = [
            case
            for case in study.baselines_of(family[:1])
            if case.impl == "unquantized" and "snr_db" in case.metrics
        ]
        bf16 = family[0].metrics.get("bf16_snr_db")
        plot, notes = against_time(
            "signal-to-noise ratio, dB",
            {case: case.metrics["snr_db"] for case in family + floats},
            {"unquantized bf16": bf16} if bf16 else {},
        )
        # Of two pictures with as many formats, the one of the larger size is shown first.
        weight = len(family) * 100 + family[0].elements.bit_length()
        title = words.in_common(family, [Tag.FORMAT])
        yield Chart(title, plot, weight, [SNR_NOTE, *notes])


def chunk_maps(study: Study) -> Iterator[Chart]:
    for survey in study.surveys("chunk"):
        rows = survey.by_size.values()
        percents = [
            [100 * row[value].speedup.value if value in row else math.nan for row in rows]
            for value in survey.values
        ]
        plot = HeatMap(
            size_title(survey.cases),
            "chunk, elements",
            list(survey.by_size),
            list(map(words.size_or_word, survey.values)),
            percents,
        )
        yield Chart(words.in_common(survey.cases, [Tag.SIZE]), plot, len(survey.cases))


def core_scaling(study: Study) -> Iterator[Chart]:
    for axis, x_label in (
        ("workers", "cores per rank"),
        ("active-workers", "active cores per rank"),
    ):
        for survey in study.surveys(axis):
            lines = []
            largest_first = list(survey.by_size.values())[::-1]
            for row in largest_first[thinned(len(largest_first), MAX_LINES)]:
                cases = [row[value].case for value in survey.values if value in row]
                points = [
                    (float(case.count(axis)), case.giga_elements_per_second)
                    for case in cases
                    if case.count(axis)
                ]
                if points:
                    lines.append(Line(words.size_of(cases[0]), colour_of(cases[0]), points))
            if lines:
                plot = Lines(x_label, THROUGHPUT, words.size, lines)
                yield Chart(words.in_common(survey.cases, [Tag.SIZE]), plot, len(survey.cases))


def side_by_side(studies: list[Study]) -> Iterator[Chart]:
    by_work = defaultdict(list)
    for study in studies:
        for cases in families(study.chosen, ALONG_A_LINE):
            if cases[0].is_subject:
                by_work[key_without(cases[0], ALONG_A_LINE)].append((study.run.label, cases))
    for series in by_work.values():
        if len(series) > 1:
            every = [case for _, cases in series for case in cases]
            lines = [throughput_line(label, cases) for label, cases in series]
            plot = by_size(every, THROUGHPUT, lines)
            yield Chart(words.in_common(every, [Tag.SIZE]), plot, len(every))


@dataclass(frozen=True)
class Section:
    title: str
    reading: str
    charts: Callable[[Study], Iterator[Chart]]
    limit: int  # The section shows at most this many charts, for all runs together.


SECTIONS = (
    Section(
        "Quantized against unquantized",
        "Both sides take floats and return floats, so the "
        "quantized side's time includes quantizing.",
        quantizing,
        4,
    ),
    Section(
        "Error against time",
        "Left is faster, and up is less error.",
        error_against_time,
        2,
    ),
    Section(
        "Throughput by size",
        "Higher is better.",
        throughput,
        12,
    ),
    Section(
        "Chunk by size",
        "Darker is faster. Each column is scaled to its own shortest time. The findings say "
        "which differences are beyond the noise.",
        chunk_maps,
        4,
    ),
    Section(
        "Core scaling",
        "With perfect scaling, twice the cores give twice the throughput.",
        core_scaling,
        4,
    ),
)
