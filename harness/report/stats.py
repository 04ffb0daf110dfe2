"""Medians with intervals, and ratios of them."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterable
from dataclasses import dataclass

MIN_REPETITIONS = 3  # fewer say nothing about the noise
SMALLEST_DIFFERENCE = 1.02


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    repetitions: int

    def over(self, other: Estimate) -> Estimate:
        """The ratio, with every value that the two intervals allow."""
        repetitions = min(self.repetitions, other.repetitions)
        return Estimate(
            self.value / other.value, self.low / other.high, self.high / other.low, repetitions
        )

    def scaled(self, factor: float) -> Estimate:
        return Estimate(
            self.value * factor, self.low * factor, self.high * factor, self.repetitions
        )

    @property
    def side(self) -> int:
        """Of a ratio: 1 if it is clearly above one, -1 if clearly below, else 0."""
        if self.repetitions < MIN_REPETITIONS:
            return 0
        if self.low > 1 and self.value > SMALLEST_DIFFERENCE:
            return 1
        return -1 if self.high < 1 and self.value < 1 / SMALLEST_DIFFERENCE else 0


def exactly(value: float) -> Estimate:
    return Estimate(value, value, value, MIN_REPETITIONS)


def outer_rank(count: int) -> int:
    """How many samples at each end lie outside the median's 95% interval (the sign test)."""
    rank = 0
    ways = tail = 1
    while tail * 40 <= 2**count:
        rank += 1
        ways = ways * (count - rank + 1) // rank
        tail += ways
    return max(rank - 1, 0)


def median_of(samples: Iterable[float]) -> Estimate:
    ordered = sorted(samples)
    outside = outer_rank(len(ordered))
    return Estimate(
        statistics.median(ordered), ordered[outside], ordered[-1 - outside], len(ordered)
    )


def geometric_mean(values: Iterable[float]) -> float:
    return math.exp(statistics.fmean(math.log(value) for value in values))
