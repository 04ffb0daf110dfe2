"""Groups and indexes a run's cases, for the report's text and charts.

A job is one op on one input. Its cases differ only in settings: tuning, workers and placement.
"""

from collections import defaultdict
from collections.abc import Iterable

from .results import Axes, Best, Case, Pair, Run, Tag

MAX_LEADING = 8
PLACEMENT = ("workers", "place", "memory", "huge-pages")


def key_without(case: Case, varying: set[str]) -> frozenset[tuple[str, str]]:
    return frozenset(item for item in case.axes.items() if item[0] not in varying)


def families(cases: Iterable[Case], varying: Axes) -> list[list[Case]]:
    """Groups the cases that differ only on the `varying` axes. Each group is sorted by size."""
    listed = list(cases)
    names = listed[0].rules.names(varying) if listed else set()
    by_key = defaultdict(list)
    for case in listed:
        by_key[key_without(case, names)].append(case)
    return [sorted(family, key=lambda case: case.elements) for family in by_key.values()]


def leading_answers(run: Run) -> list[Best]:
    """Picks the jobs whose best settings go into the page's first table.

    qcoll's own kernels are picked only if there are no collectives or users' kernels. If there are
    more than MAX_LEADING jobs, an evenly spaced sample is taken.
    """
    wanted = [one for one in run.best if one.case.is_collective or one.case.impl != "qcoll"]
    wanted = wanted or run.best
    if len(wanted) <= MAX_LEADING:
        return wanted
    return [wanted[at * (len(wanted) - 1) // (MAX_LEADING - 1)] for at in range(MAX_LEADING)]


def job_of(case: Case) -> frozenset[tuple[str, str]]:
    """Returns a key that is equal for cases that differ only in their settings."""
    return key_without(case, case.rules.names([Tag.SETTING]))


def at_usual_places(cases: list[Case]) -> list[Case]:
    """Keeps the cases with each op's most common worker count and placement.

    Cases with another worker count or placement are kept only if a job would otherwise be missing.
    """
    by_place = defaultdict(list)
    for case in cases:
        by_place[tuple(map(case.value, ("op", "ranks", *PLACEMENT)))].append(case)

    def rank(own: list[Case]) -> tuple[int, float]:
        return -len(own), sum(case.seconds.value for case in own if case.is_subject)

    covered: set[frozenset[tuple[str, str]]] = set()
    kept: set[Case] = set()
    for own in sorted(by_place.values(), key=rank):
        if (jobs := {job_of(case) for case in own if case.is_subject}) - covered or not jobs:
            kept.update(own)
            covered |= jobs
    return [case for case in cases if case in kept]


class Study:
    """A run's cases, indexed for the report's text and charts.

    Cases whose time cannot be trusted (Case.flaw) are left out.
    """

    def __init__(self, run: Run) -> None:
        self.run = run
        self.sized = [case for case in run.cases if case.elements and not case.flaw]
        self.chosen = [case for case in run.representatives if case.elements]
        self.usual = at_usual_places(self.chosen)
        self.leading = leading_answers(run)
        self.best_of = {job_of(one.case): one for one in run.best}
        self.baselines: dict[Case, list[Pair]] = defaultdict(list)
        self.neighbours: dict[Case, list[Case]] = defaultdict(list)
        for pair in run.against_baselines:
            self.baselines[pair.case].append(pair)
            self.neighbours[pair.case].append(pair.baseline)
            if pair.baseline.impl == "qcoll":
                self.neighbours[pair.baseline].append(pair.case)
        self.pairs = [pair for case in self.chosen for pair in self.baselines[case]]
        # These pairs compare quantized with unquantized calls. Inputs that are codes already are
        # skipped, since their times do not include quantizing.
        self.quantizing = [
            pair
            for pair in self.pairs
            if pair.baseline.impl == "unquantized" and pair.case.axes.get("in", "codes") != "codes"
        ]

    def baselines_of(self, cases: Iterable[Case]) -> list[Case]:
        return list(dict.fromkeys(pair.baseline for case in cases for pair in self.baselines[case]))

    def beside(self, cases: Iterable[Case]) -> list[Case]:
        """Lists these cases' baselines, and the users' kernels that are compared with them."""
        return list(dict.fromkeys(other for case in cases for other in self.neighbours[case]))
