"""Helpers for all charts.

A job is one op on one input, whatever its settings (tuning, workers and placement). A family is a
list of cases that differ only on the axes that a chart shows.
"""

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
    # The priority, usually the number of data points. If there are too many charts, those with the
    # highest priority are shown.
    points: int
    notes: Sequence[str] = ()  # These sentences say how to read the chart.
    # True if the chart is about a job in the page's first table of best settings. Such a chart is
    # always shown.
    has_best: bool = False


@dataclass(frozen=True)
class Rate:
    """A chart's unit of speed: GB/s, or elements per second if its cases differ in element size."""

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
    """Lists an axis's values: words such as `auto` in order of appearance, then numbers, sorted."""
    values = dict.fromkeys(case.value(axis) for case in cases)
    return sorted(values, key=lambda value: whole_number(value) + value.isdigit())


def about(study: Study, family: Sequence[Case], finding: str, plot: Plot) -> Chart:
    """Makes one job's chart, with `finding` in the title and the shared axes as the subtitle."""
    case, best = family[0], study.best_of.get(job_of(family[0]))
    doubt = " (noisy)" if best and best.rivals else ""
    title = f"{case.axes['op']} of {words.size_of(case)}: {finding}{doubt}"
    return Chart(title, words.in_common(family, ("op", Tag.SIZE)), plot, len(family))


def nearness(family: list[Case], best: Best | None) -> int:
    """Counts how many of the job's best settings occur in at least one case of the family."""
    settings = best.settings.items() if best else ()
    return sum(any(case.value(axis) == value for case in family) for axis, value in settings)


def by_job(study: Study, found: list[list[Case]]) -> Iterable[tuple[list[Case], bool, bool]]:
    """Yields (family, is_main, is_leading) for each family, grouped by job.

    Each job has one main family: the family that contains the most of the job's best settings. Only
    families with over half as many cases as the job's largest can be main. A job is leading if the
    page's first table of best settings shows it.
    """
    jobs: dict[frozenset[tuple[str, str]], list[list[Case]]] = {}
    for family in sorted(found, key=lambda one: (not one[0].is_collective, -one[0].elements)):
        jobs.setdefault(job_of(family[0]), []).append(family)
    for job, own in jobs.items():
        best, largest = study.best_of.get(job), max(map(len, own))
        main = max(own, key=lambda one: (2 * len(one) > largest, nearness(one, best), len(one)))
        for family in own:
            yield family, family is main, best in study.leading
