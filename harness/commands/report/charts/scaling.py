"""Charts of speed against core count, with baselines and a line for ideal scaling."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from .. import words
from ..colours import colour_of
from ..plot import Line, Lines
from ..results import Case, File, Tag
from ..study import Study, key_without
from .chart import Chart, Rate, about, by_job
from .grids import varying, winner_of


def edges(file: File, case: Case) -> dict[str, float]:
    """Returns the core counts per rank to mark on the x axis, by label.

    A mark shows where one rank fills a NUMA node or a socket, or where the ranks together fill all
    fast cores or all cores.
    """
    cores, ranks = file.cores, max(case.count("ranks"), 1) if case.is_collective else 1
    if "all" not in cores or "hosts" in case.axes:
        return {}
    most = cores["all"] // ranks
    names = defaultdict(list)
    for kind in ("node", "socket"):
        if cores.get(kind, 0) < cores["all"] and 0 < cores.get(kind, 0) <= most:
            names[cores[kind]].append(kind)
    if cores.get("fast", cores["all"]) < cores["all"]:
        names[cores["fast"] // ranks].append("fast cores")
    names[most].append("SMT from here" if file.cpu_count > cores["all"] else "all cores")
    return {", ".join(own): count for count, own in names.items()}


def work_key(case: Case, axis: str) -> frozenset[tuple[str, str]]:
    return key_without(case, case.rules.names(("impl", axis, Tag.TUNING)))


def fastest_baselines(study: Study, axis: str) -> dict[object, dict[str, dict[int, Case]]]:
    """Indexes the fastest baseline cases by work_key(), then by impl, then by core count."""
    index: dict[object, dict[str, dict[int, Case]]] = defaultdict(lambda: defaultdict(dict))
    for case in sorted(study.sized, key=lambda case: -case.seconds.value):
        if not case.is_subject and case.count(axis):
            index[work_key(case, axis)][case.impl][case.count(axis)] = case
    return index


def curve(study: Study, family: list[Case], axis: str, others: list[list[Case]]) -> Chart:
    rate, best = Rate.of([case for own in (family, *others) for case in own]), None
    lines = [
        Line(
            own[0].impl,
            colour_of(own[0]),
            sorted(((case.count(axis), rate.speed(case)) for case in own), key=lambda at: at[0]),
            own is not family,
        )
        for own in (family, *others)
    ]
    (fewest, slowest), (most, _) = lines[0].points[0], lines[0].points[-1]
    title = "speed over cores"
    if (winner := winner_of(study, family, axis)) and winner.count(axis):
        best = winner.count(axis), rate.speed(winner).value
        cores = words.phrase(axis, winner.value(axis))
        title = f"no gain beyond {cores}" if best[0] < most else f"it scales to {cores}"
    marks = {name: x for name, x in edges(study.run.file, family[0]).items() if fewest < x <= most}
    label, ideal = words.axis_label(axis), slowest.value / fewest
    plot = Lines(label, rate.label, "{:.0f}".format, lines, marks, ideal=ideal, best=best)
    return about(study, family, title, plot)


def over_cores(study: Study) -> Iterator[Chart]:
    for axis in ("workers", "active-workers"):
        baselines = fastest_baselines(study, axis)
        for family, is_main, is_leading in by_job(study, varying(study, axis)):
            counted = [case for case in family if case.count(axis)]
            if is_main and len(counted) > 1:
                by_impl = baselines[work_key(family[0], axis)].values()
                others = [list(own.values()) for own in by_impl if len(own) > 1]
                yield replace(curve(study, counted, axis, others), has_best=is_leading)
