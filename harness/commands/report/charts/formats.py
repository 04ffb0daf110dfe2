"""Charts of what quantizing gains in time, and loses in accuracy."""

from collections.abc import Iterator
from dataclasses import replace

from .. import advice, words
from ..colours import colour_of
from ..plot import Line, Scatter, Trail
from ..results import Case, Run, Tag
from ..study import Study, families
from .chart import Chart
from .sizes import ALONG_A_LINE, MAX_LINES, by_size

SNR_NOTE = "6 dB is one bit. The ratio does not rank formats by what a model loses."


def quantizing(study: Study) -> Iterator[Chart]:
    usual = set(study.usual)
    speedups = {pair.case: pair.speedup for pair in study.quantizing if pair.case in usual}
    for family in families(speedups, (*ALONG_A_LINE, Tag.FORMAT)):
        every = families(family, ALONG_A_LINE)
        if len(every) == len(family):
            continue  # Each line would be a single point. error_against_time() shows such cases.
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
            work = words.in_common(family, (Tag.SIZE, Tag.FORMAT))
            yield Chart("Speed of each format", work, plot, sum(map(len, series)))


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
        for cases in families(values, ("group", Tag.SETTING))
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
            title = f"{decision.size_class}: what the model loses, against time"
            plot = replace(plot, y_falls=True)
            yield Chart(title, advice.job(decision), plot, len(values), notes)


def error_against_time(study: Study) -> Iterator[Chart]:
    """Plots the model's KL divergence if it is known, since the SNR ranks formats poorly."""
    return iter(list(divergence_against_time(study.run)) or signal_to_noise_against_time(study))


def signal_to_noise_against_time(study: Study) -> Iterator[Chart]:
    measured = [case for case in study.usual if case.impl == "qcoll" and "snr_db" in case.metrics]
    found = families(measured, (Tag.FORMAT, Tag.TUNING))
    for family in [family for family in found if len(family) > 1] or found:
        floats = [
            case
            for case in study.baselines_of(family[:1])
            if case.impl == "unquantized" and "snr_db" in case.metrics
        ]
        if len(family + floats) < 2:
            continue
        bf16 = family[0].metrics.get("bf16_snr_db")
        plot, notes = against_time(
            "signal-to-noise ratio, dB",
            {case: case.metrics["snr_db"] for case in family + floats},
            {"unquantized bf16": bf16} if bf16 else {},
        )
        # Charts with more formats have priority, and among equals the chart of the larger tensor.
        weight = len(family) * 100 + family[0].elements.bit_length()
        work = words.in_common(family, [Tag.FORMAT])
        yield Chart("Error against time", work, plot, weight, [SNR_NOTE, *notes])
