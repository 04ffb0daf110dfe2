"""The options of a process group that uses qcoll's torch.distributed backend."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._format import Format, Sum, sum_number

MAX_WORKERS = 1024


@dataclass(frozen=True, kw_only=True)
class GroupOptions:
    """The `pg_options` of a process group whose backend is "qcoll". They must match on all ranks.

    With a `format`, a sum is sent quantized if each rank's input has at least `min_elements`.
    `workers` is how many of torch's threads a call may use. With `sum="per-host"`, each host first
    sums its own ranks' inputs, and only that sum is quantized and crosses the network.
    """

    format: Format | None = None
    min_elements: int = 65536
    workers: int | None = None
    sum: Sum = "exact"

    def __post_init__(self) -> None:
        if not isinstance(self.format, Format | None):
            raise TypeError(f"format is {self.format!r}; it must be a qcoll.Format or None")
        if self.min_elements < 0:
            raise ValueError(f"min_elements is {self.min_elements}; it must not be negative")
        if self.workers is not None and not 1 <= self.workers <= MAX_WORKERS:
            raise ValueError(f"workers is {self.workers}; it must be from 1 to {MAX_WORKERS}")
        sum_number(self.sum)


def _count(text: str) -> int:
    unit = {"k": 2**10, "m": 2**20}.get(text[-1], 1)
    digits = text if unit == 1 else text[:-1]
    if not digits.isdecimal():
        raise ValueError("it must be a whole number, such as 8 or 64K")
    return int(digits) * unit


def _format(text: str) -> Format:
    parts: list[Any] = text.split("/", 2)
    return Format(*parts[:2], *map(int, parts[2:]))


def options_from_environment() -> GroupOptions:
    readers: dict[str, Callable[[str], Any]] = {
        "format": _format,
        "min_elements": _count,
        "workers": _count,
        "sum": str,
    }
    given = {}
    for field, read in readers.items():
        variable = f"QCOLL_{field.upper()}"
        if text := os.environ.get(variable, "").strip():
            try:
                given[field] = read(text.lower())
                GroupOptions(**given)
            except ValueError as error:
                raise ValueError(f"{variable}={text}: {error}") from None
    return GroupOptions(**given)
