"""Which pictures a set of runs deserves, and what goes into each."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from . import words
from .plot import COLOURS, Bars, HeatMap, Line, Lines, Plot, Scatter, Trail, thinned
from .results import Case, Tag
from .study import Study, families, key_without

MAX_LINES = len(COLOURS)
MAX_BARS = 24
ELEMENTS = "elements per rank"
THROUGHPUT = "billion elements per second"
ALONG_A_LINE = (Tag.SIZE, Tag.TUNING)


@dataclass(frozen=True)
class Chart:
    title: str
    plot: Plot
    points: int  # when there are too many charts, those with the most are shown


def labels_of(series: list[list[Case]], shared: set[str]) -> list[str]:
    """An axis is named only if it differs among the lines that have it."""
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
    bytes_per_call = case.counters.get("bytes_per_second", 0) * case.seconds.value
    if bytes_per_call <= 0:
        return {}
    return {
        f"{level} {words.size(size)}": size * case.elements / bytes_per_call
        for level, size in study.run.file.cache_bytes.items()
    }


def throughput_line(label: str, cases: list[Case]) -> Line:
    points = [(float(case.elements), case.giga_elements_per_second) for case in cases]
    return Line(label, points, not cases[0].is_subject, cases[0].is_limit)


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


def panels(study: Study) -> Iterator[list[Case]]:
    """As many variants in one picture as leave it readable, then what no picture has shown."""
    own = [case for case in study.chosen if case.impl == "qcoll"]
    for family in families(own, (*ALONG_A_LINE, Tag.FORMAT, "in", "isa")):
        if fits_one_picture(study, family):
            yield family
        else:
            for part in families(family, (*ALONG_A_LINE, "in", "isa")):
                fits = fits_one_picture(study, part)
                yield from [part] if fits else families(part, ALONG_A_LINE)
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
            plot = Lines(ELEMENTS, THROUGHPUT, words.size, lines, marks)
            yield Chart(words.in_common(cases, [Tag.SIZE]), plot, points)


def quantizing(study: Study) -> Iterator[Chart]:
    speedups = {pair.case: pair.speedup for pair in study.quantizing}
    for family in families(speedups, (*ALONG_A_LINE, Tag.FORMAT)):
        every = families(family, ALONG_A_LINE)
        if len(every) == len(family) > 1:
            continue  # one size: error against time shows these better
        for start in range(0, len(every), MAX_LINES):
            series = every[start : start + MAX_LINES]
            lines = [
                Line(
                    words.describe(cases[0], [Tag.FORMAT]),
                    [(case.elements, speedups[case]) for case in cases],
                )
                for cases in series
            ]
            plot = Lines(
                ELEMENTS,
                "speed, unquantized = 1",
                words.size,
                lines,
                y_marks={"quantizing pays above this line": 1},
            )
            yield Chart(
                words.in_common(family, (Tag.SIZE, Tag.FORMAT)), plot, sum(map(len, series))
            )


def error_against_time(study: Study) -> Iterator[Chart]:
    measured = [case for case in study.chosen if case.impl == "qcoll" and "snr_db" in case.counters]
    found = families(measured, (Tag.FORMAT, Tag.TUNING))
    for family in [family for family in found if len(family) > 1] or found:
        shortest = min(case.seconds.value for case in family)
        unit, unit_seconds = ("ms", 1e-3) if shortest > 1e-3 else ("µs", 1e-6)
        floats = [
            case
            for case in study.baselines_of(family[:1])
            if case.impl == "unquantized" and "snr_db" in case.counters
        ]
        trails = [
            Trail(
                words.describe(cases[0], ("impl", "format", "scale", "mx-rule")),
                [
                    (
                        case.seconds.scaled(1 / unit_seconds),
                        case.counters["snr_db"],
                        max(case.count("group").bit_length() * 1.2 - 3, 4),
                    )
                    for case in cases
                ],
            )
            for cases in families(family + floats, ("group", Tag.TUNING))
        ]
        bf16 = family[0].counters.get("bf16_snr_db")
        plot = Scatter(
            f"time per call, {unit}",
            "signal-to-noise ratio, dB",
            trails,
            {"unquantized bf16": bf16} if bf16 else {},
        )
        # Among equals, the largest size says most.
        weight = len(family) * 100 + family[0].elements.bit_length()
        yield Chart(words.in_common(family, [Tag.FORMAT]), plot, weight)


def chunk_maps(study: Study) -> Iterator[Chart]:
    for survey in study.surveys("chunk"):
        rows = survey.by_size.values()
        percents = [
            [100 * row[value].speedup.value if value in row else math.nan for row in rows]
            for value in survey.values
        ]
        plot = HeatMap(
            ELEMENTS,
            "chunk, elements",
            list(map(words.size, survey.by_size)),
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
            largest_first = list(survey.by_size.items())[::-1]
            for size, row in largest_first[thinned(len(largest_first), MAX_LINES)]:
                cases = [row[value].case for value in survey.values if value in row]
                points = [
                    (float(case.count(axis)), case.giga_elements_per_second)
                    for case in cases
                    if case.count(axis)
                ]
                if points:
                    lines.append(Line(f"{words.size(size)} elements", points))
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
            plot = Lines(ELEMENTS, THROUGHPUT, words.size, lines)
            yield Chart(words.in_common(every, [Tag.SIZE]), plot, len(every))


@dataclass(frozen=True)
class Section:
    title: str
    reading: str
    charts: Callable[[Study], Iterator[Chart]]
    limit: int  # of charts, for all runs together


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
        "Up and to the left is better; 6 dB is one bit. A larger marker is a larger group.",
        error_against_time,
        2,
    ),
    Section(
        "Throughput by size",
        "Higher is better, and baselines are dashed or grey. At a dotted line, "
        "one rank's input and output are as large as that cache, in bytes.",
        throughput,
        12,
    ),
    Section(
        "Chunk by size",
        "Darker is faster. Each column is scaled to its own best chunk.",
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
