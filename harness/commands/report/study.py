"""The questions that a run can answer, as data for both sentences and pictures."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from .results import Axes, Case, Pair, Run, Tag
from .words import size_label


def key_without(case: Case, varying: Axes) -> frozenset[tuple[str, str]]:
    left_out = case.axes_among(varying)
    return frozenset(item for item in case.axes.items() if item[0] not in left_out)


def families(cases: Iterable[Case], varying: Axes) -> list[list[Case]]:
    """Gathers the cases that differ only on the `varying` axes, each family by rising size."""
    by_key = defaultdict(list)
    for case in cases:
        by_key[key_without(case, varying)].append(case)
    return [sorted(family, key=lambda case: case.elements) for family in by_key.values()]


@dataclass(frozen=True)
class Survey:
    """The same work at several values of one axis, for one or more sizes."""

    axis: str
    by_size: dict[str, dict[str, Pair]]  # Sizes rise. Each value is set against the fastest.

    def case_at(self, size: str) -> Case:
        return next(iter(self.by_size[size].values())).case

    @property
    def pairs(self) -> list[Pair]:
        return [pair for row in self.by_size.values() for pair in row.values()]

    @property
    def cases(self) -> list[Case]:
        return [pair.case for pair in self.pairs]

    @property
    def values(self) -> list[str]:
        """Lists the values of the axis: numbers in rising order, then words such as `auto`."""
        numbers = {case.axes.get(self.axis, "auto"): case.count(self.axis) for case in self.cases}
        return sorted(numbers, key=lambda value: (numbers[value] == 0, numbers[value], value))


class Study:
    """A run's cases, indexed for findings and pictures. Cases with a flaw are left out."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.sized = [case for case in run.cases if case.elements and not case.flaw]
        self.chosen = [case for case in run.representatives if case.elements]
        self.baselines: dict[Case, list[Pair]] = defaultdict(list)
        self.neighbours: dict[Case, list[Case]] = defaultdict(list)
        for pair in run.against_baselines:
            self.baselines[pair.case].append(pair)
            self.neighbours[pair.case].append(pair.baseline)
            if pair.baseline.impl == "qcoll":
                self.neighbours[pair.baseline].append(pair.case)
        self.pairs = [pair for case in self.chosen for pair in self.baselines[case]]
        # Only a float input makes the quantized side pay for quantizing.
        self.quantizing = [
            pair
            for pair in self.pairs
            if pair.baseline.impl == "unquantized" and pair.case.axes.get("in", "codes") != "codes"
        ]

    def baselines_of(self, cases: Iterable[Case]) -> list[Case]:
        return list(dict.fromkeys(pair.baseline for case in cases for pair in self.baselines[case]))

    def beside(self, cases: Iterable[Case]) -> list[Case]:
        """Lists the baselines of these cases, and the users' kernels that are set against them."""
        return list(dict.fromkeys(other for case in cases for other in self.neighbours[case]))

    def surveys(self, axis: str) -> list[Survey]:
        """Groups the cases that differ only in this axis and in size, largest group first."""
        pairs = {pair.case: pair for pair in self.run.against_fastest[axis]}
        found = []
        for family in families((case for case in self.sized if case in pairs), (axis, Tag.SIZE)):
            by_size: dict[str, dict[str, Pair]] = defaultdict(dict)
            for case in family:
                by_size[size_label(case)][case.axes.get(axis, "auto")] = pairs[case]
            if varied := {size: row for size, row in by_size.items() if len(row) > 1}:
                found.append(Survey(axis, varied))
        return sorted(found, key=lambda survey: -len(survey.cases))
