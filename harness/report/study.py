"""The questions that a run can answer, as data for both sentences and pictures."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass

from .pairs import SIZE, Pair, families, pair_up, representatives
from .results import Case, Run

FLOAT_TYPES = ("bf16", "fp16", "fp32")


@dataclass(frozen=True)
class Survey:
    """The same work at several values of one axis, for one or more sizes."""

    axis: str
    by_size: dict[int, dict[str, Case]]

    @property
    def cases(self) -> list[Case]:
        return [case for row in self.by_size.values() for case in row.values()]

    @property
    def values(self) -> list[str]:
        """Numbers in order, then words."""
        numbers = {
            value: case.count(self.axis)
            for row in self.by_size.values()
            for value, case in row.items()
        }
        return sorted(numbers, key=lambda value: (numbers[value] == 0, numbers[value], value))


class Study:
    """Wrong results are left out: their speed means nothing."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.sized = [case for case in run.cases if case.elements and not case.wrong]
        self.chosen = representatives(self.sized)
        self.pairs = pair_up(self.chosen)
        self.baselines: dict[Case, list[Case]] = defaultdict(list)
        for pair in self.pairs:
            self.baselines[pair.case].append(pair.baseline)
        # Only a float input makes the quantized side pay for quantizing.
        self.quantizing = [
            pair
            for pair in self.pairs
            if pair.baseline.impl == "unquantized" and pair.case.axes.get("in") in FLOAT_TYPES
        ]

    def surveys(self, axis: str) -> list[Survey]:
        """The largest first."""
        found = []
        for family in families(self.sized, (axis, *SIZE)):
            by_size: dict[int, dict[str, Case]] = defaultdict(dict)
            for case in family:
                by_size[case.elements][case.axes.get(axis, "auto")] = case
            if varied := {size: row for size, row in by_size.items() if len(row) > 1}:
                found.append(Survey(axis, varied))
        return sorted(found, key=lambda survey: -len(survey.cases))


def overlapped_break_even_bits_per_second(pair: Pair) -> float:
    """A model: the link speed at which sending floats takes as long as the quantized call."""
    return 8 * pair.baseline.counters["sent_bytes"] / pair.case.seconds.value


def break_even_bits_per_second(pair: Pair) -> float | None:
    """A model: the link speed at which the bytes saved are worth the time that quantizing adds.

    None unless, on one host, the quantized call is clearly slower and sends less.
    """
    quantized, floats = pair.case, pair.baseline
    if "hosts" in quantized.axes or pair.speedup.side >= 0:
        return None
    if "sent_bytes" not in quantized.counters or "sent_bytes" not in floats.counters:
        return None
    saved_bytes = floats.counters["sent_bytes"] - quantized.counters["sent_bytes"]
    if saved_bytes <= 0:
        return None
    return 8 * saved_bytes / (quantized.seconds.value - floats.seconds.value)
