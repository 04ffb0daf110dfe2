"""Charts of the settings that a sweep varied: two at a time as heat maps, or one at a time."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

from .. import words
from ..colours import colour_of
from ..plot import Bar, Bars, Cell, HeatMap
from ..results import Case, Tag
from ..study import Study, families, job_of
from .chart import Chart, Rate, about, by_job, values_of

MAX_BARS = 24
MAX_JOBS = 16
PAIRS = (("workers", "chunk"), ("active-workers", "chunk"), ("memory", "place"))


def varying(study: Study, *axes: str) -> list[list[Case]]:
    """Groups the cases that differ on each of these axes and on no other. Skips baselines."""
    if frozenset(axes) not in study.run.winners:
        return []
    return [
        family
        for family in families((case for case in study.sized if case.is_subject), axes)
        if all(len(values_of(family, axis)) > 1 for axis in axes)
    ]


def grids_of(study: Study, x: str, y: str) -> list[list[Case]]:
    """Returns the groups of cases that fill enough of an x-by-y grid to be drawn as a heat map.

    Varying x and y separately, for example, fills only one row and one column, which is too little.
    """
    return [
        family
        for family in varying(study, x, y)
        if len(family) >= len(values_of(family, x)) + len(values_of(family, y))
    ]


def winner_of(study: Study, family: list[Case], *axes: str) -> Case | None:
    return next(filter(study.run.winners[frozenset(axes)].__contains__, family), None)


def named(case: Case, *axes: str) -> str:
    return words.listed([words.phrase(axis, case.value(axis)) for axis in axes])


def heat_map(study: Study, family: list[Case], x: str, y: str) -> Chart:
    columns, rows = values_of(family, x), values_of(family, y)
    rate, best = Rate.of(family), winner_of(study, family, x, y)
    fastest = min(case.seconds.value for case in family)
    chosen = {(case.value(x), case.resolved.get(y)) for case in family if case.value(y) == "auto"}
    cells = {
        (columns.index(case.value(x)), rows.index(case.value(y))): Cell(
            fastest / case.seconds.value,
            words.digits(rate.speed(case).value),
            is_framed=case is best,
            has_dot=(case.value(x), case.value(y)) in chosen,
        )
        for case in family
    }
    plot = HeatMap(
        f"{words.axis_label(x)}; numbers are {rate.label}",
        words.axis_label(y),
        [words.setting(x, value) for value in columns],
        [words.setting(y, value) for value in rows],
        cells,
        dot_means="what auto chose",
        auto_row=rows.index("auto") if "auto" in rows else None,
    )
    finding = f"best with {named(best, y, x)}" if best else f"{words.title(y)} by {words.title(x)}"
    return about(study, family, finding, plot)


def heat_maps(study: Study, x: str, y: str) -> Iterator[Chart]:
    for family, is_main, is_leading in by_job(study, grids_of(study, x, y)):
        weight = len(family) * (1000 if is_main else 1)
        yield replace(heat_map(study, family, x, y), points=weight, has_best=is_main and is_leading)


def chunk_by_cores(study: Study) -> Iterator[Chart]:
    for x, y in PAIRS[:2]:
        yield from heat_maps(study, x, y)


def place_by_memory(study: Study) -> Iterator[Chart]:
    return heat_maps(study, *PAIRS[2])


def parameter_pairs(study: Study) -> list[tuple[str, str]]:
    names = [axis for axis in study.run.rules.defaults if axis.startswith("param.")]
    return list(itertools.combinations(names, 2))


def parameters(study: Study) -> Iterator[Chart]:
    for x, y in parameter_pairs(study):
        yield from heat_maps(study, x, y)


def bars(study: Study, family: list[Case], axis: str) -> Chart:
    rate, best = Rate.of(family), winner_of(study, family, axis)
    order = values_of(family, axis)
    shown = sorted(family, key=lambda case: (case is not best, case.seconds.value))[:MAX_BARS]
    drawn = [
        Bar(
            words.ran_with(case, axis),
            colour_of(case),
            rate.speed(case),
            words.digits(rate.speed(case).value) + ", best" * (case is best),
            case is best,
        )
        for case in sorted(shown, key=lambda case: order.index(case.value(axis)))
    ]
    finding = f"best with {named(best, axis)}" if best else words.title(axis)
    return about(study, family, finding, Bars(rate.label, drawn, words.axis_label(axis)))


def jobs_by_value(study: Study, rows: list[list[Case]], axis: str) -> Chart:
    every = [case for family in rows for case in family]
    columns, shared = values_of(every, axis), words.shared_axes([family[0] for family in rows])
    cells = {}
    for y, family in enumerate(rows):
        fastest, best = min(case.seconds.value for case in family), winner_of(study, family, axis)
        for case in family:
            share = fastest / case.seconds.value
            cells[columns.index(case.value(axis)), y] = Cell(
                share, f"{100 * share:.0f}", case is best
            )
    plot = HeatMap(
        f"{words.axis_label(axis)}; numbers are % of the row's fastest",
        "",
        [words.setting(axis, value) for value in columns],
        [words.set_apart(family[0], shared | {axis}) for family in rows],
        cells,
    )
    title = f"{words.capital(words.title(axis))}, job by job"
    return Chart(title, words.in_common(every), plot, len(every))


def lines(study: Study) -> Iterator[Chart]:
    """Charts each varied setting that has no heat map, except the worker counts (see scaling.py).

    A job is one op on one input. Several jobs of one op share a chart, with a row for each.
    """
    drawn = {
        (axis, job_of(family[0]))
        for pair in (*PAIRS, *parameter_pairs(study))
        for family in grids_of(study, *pair)
        for axis in pair
    }
    for axis in study.run.rules.defaults:
        if axis.endswith("workers"):
            continue
        main = {
            family[0]: (family, is_leading)
            for family, is_main, is_leading in by_job(study, varying(study, axis))
            if is_main and (axis, job_of(family[0])) not in drawn
        }
        jobs = (Tag.SETTING, Tag.SIZE, Tag.FORMAT, "impl", "ranks")
        for firsts in families(main, jobs):
            for start in range(0, len(firsts), MAX_JOBS):
                rows, leading = zip(*map(main.__getitem__, firsts[start:][:MAX_JOBS]), strict=True)
                chart = (
                    jobs_by_value(study, list(rows), axis)
                    if len(rows) > 1
                    else bars(study, rows[0], axis)
                )
                yield replace(chart, has_best=any(leading))
