"""Which cases belong together, and which baseline did the same work as which case."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

from .results import OWN_IMPLS, Case
from .stats import Estimate

SIZE = ("elements", "shape")
FORMAT = ("format", "scale", "group", "mx-rule")
TUNING = ("chunk", "chunks-per-worker", "algorithm", "store", "active-workers")
# A name leaves these out at their default, so here absent means default, not "does not apply".
CONDITIONS = ("values", "cache", "late-us", "misalign", "hosts")
WINDOW_CONDITIONS = ("zero-copy", "huge-pages", "spin-us")
SAME_INPUT_IMPLS = ("plain", "roofline", "reference")

Key = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Pair:
    case: Case
    baseline: Case

    @property
    def speedup(self) -> Estimate:
        return self.case.speedup_over(self.baseline)


def key_without(case: Case, varying: Collection[str]) -> Key:
    return tuple(sorted(item for item in case.axes.items() if item[0] not in varying))


def families(cases: Iterable[Case], varying: Collection[str]) -> list[list[Case]]:
    """Groups of cases that differ only on the given axes, each by rising size."""
    groups = defaultdict(list)
    for case in cases:
        groups[key_without(case, varying)].append(case)
    return [sorted(group, key=lambda case: case.elements) for group in groups.values()]


def fastest(cases: Iterable[Case]) -> Case:
    return min(cases, key=lambda case: case.seconds.value)


def is_untuned(case: Case) -> bool:
    return all(case.axes.get(axis, "auto") == "auto" for axis in TUNING)


def representatives(cases: Iterable[Case]) -> list[Case]:
    """One case per piece of work: qcoll's own choice if it was measured, else the fastest."""
    return [
        fastest([case for case in family if case.impl in OWN_IMPLS and is_untuned(case)] or family)
        for family in families(cases, TUNING)
    ]


def axes_to_match(baseline: Case) -> tuple[str, ...]:
    ignored = {"impl", "shape", *TUNING}
    if baseline.impl not in SAME_INPUT_IMPLS:
        ignored.add("in")
    if baseline.impl == "mpi":
        ignored |= {"out", "launch"}
    implied = CONDITIONS + (WINDOW_CONDITIONS if baseline.impl == "unquantized" else ())
    return tuple(sorted({*baseline.axes, *implied} - ignored))


def is_comparable(case: Case, baseline: Case) -> bool:
    if baseline.impl in SAME_INPUT_IMPLS:
        return case.impl == "qcoll"
    given = case.axes.get("in")
    if baseline.impl == "unquantized":
        floats = case.axes.get("out") if given == "codes" else given
        return case.impl == "qcoll" and baseline.axes.get("in") == floats
    return case.axes["op"] != "quantize" or baseline.axes.get("in") == given


def pair_up(cases: list[Case]) -> list[Pair]:
    """Each of qcoll's cases with the fastest matching case of each other implementation."""
    index: dict[tuple[str, ...], dict[tuple[str | None, ...], list[Case]]] = defaultdict(dict)
    for baseline in cases:
        if baseline.impl != "qcoll":
            axes = axes_to_match(baseline)
            index[axes].setdefault(tuple(map(baseline.axes.get, axes)), []).append(baseline)

    pairs = []
    for case in (case for case in cases if case.impl in OWN_IMPLS):
        by_impl = defaultdict(list)
        for axes, baselines in index.items():
            for baseline in baselines.get(tuple(map(case.axes.get, axes)), []):
                if is_comparable(case, baseline):
                    by_impl[baseline.impl].append(baseline)
        pairs += [Pair(case, fastest(matches)) for matches in by_impl.values()]
    return pairs
