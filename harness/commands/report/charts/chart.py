"""What all charts share: their record, the unit of their speeds, and the order of their values."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .. import words
from ..plot import Plot
from ..results import Best, Case, Estimate, Tag, whole_number
from ..study import Study, job_of


@dataclass(frozen=True)
class Chart:
    title: str
    subtitle: str
    plot: Plot
    points: int  # When there are too many charts, those with the most points are shown.
    notes: Sequence[str] = ()  # These sentences say how to read the chart.
    has_best: bool = False  # It shows a setting of the first screen, so it is never left out.


@dataclass(frozen=True)
class Rate:
    """How a chart states speed. Cases with different bytes per element have no GB/s in common."""

    label: str
    in_bytes: bool

    @staticmethod
    def of(cases: Sequence[Case]) -> "Rate":
        shares = [case.rated_bytes / case.elements for case in cases]
        if not min(shares) or max(shares) > 1.01 * min(shares):
            return Rate("billion elements per second", False)
        return Rate("GB/s (algbw)" if cases[0].is_collective else "GB/s, read and written", True)

    def speed(self, case: Case) -> Estimate:
        work = case.rated_bytes if self.in_bytes else case.elements
        return case.seconds.inverse.scaled(work / 1e9)


def values_of(cases: Iterable[Case], axis: str) -> list[str]:
    """Lists an axis's values: words such as `auto` as they came, then numbers in rising order."""
    values = dict.fromkeys(case.value(axis) for case in cases)
    return sorted(values, key=lambda value: whole_number(value) + value.isdigit())


def about(study: Study, family: Sequence[Case], finding: str, plot: Plot) -> Chart:
    """Titles the chart of one job with what it shows, and says below what its cases share."""
    case, best = family[0], study.best_of.get(job_of(family[0]))
    doubt = " (noisy)" if best and best.rivals else ""
    title = f"{case.axes['op']} of {words.size_of(case)}: {finding}{doubt}"
    return Chart(title, words.in_common(family, ("op", Tag.SIZE)), plot, len(family))


def nearness(family: list[Case], best: Best | None) -> int:
    """Counts the best settings that some case of the family has."""
    settings = best.settings.items() if best else ()
    return sum(any(case.value(axis) == value for case in family) for axis, value in settings)


def by_job(study: Study, found: list[list[Case]]) -> Iterable[tuple[list[Case], bool, bool]]:
    """Yields each family, whether it is its job's main one, and whether that job is leading.

    The main family is, of the job's large ones, the nearest to its best settings.
    """
    jobs: dict[frozenset[tuple[str, str]], list[list[Case]]] = {}
    for family in sorted(found, key=lambda one: (not one[0].is_collective, -one[0].elements)):
        jobs.setdefault(job_of(family[0]), []).append(family)
    for job, own in jobs.items():
        best, largest = study.best_of.get(job), max(map(len, own))
        main = max(own, key=lambda one: (2 * len(one) > largest, nearness(one, best), len(one)))
        for family in own:
            yield family, family is main, best in study.leading
