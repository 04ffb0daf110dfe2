"""The rows that harness/report/feed.c has read, as one Case per name."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .stats import Estimate, exactly, median_of

OWN_IMPLS = ("qcoll", "unquantized")


@dataclass(eq=False)
class Case:
    name: str
    axes: dict[str, str]  # `op`, and `elements` even for a shape
    seconds: Estimate
    counters: dict[str, float]  # medians of the repetitions
    wrong: int | None  # None if the output was not verified
    unbound: bool

    @property
    def impl(self) -> str:
        return self.axes.get("impl", "qcoll")

    @property
    def elements(self) -> int:
        return self.count("elements")

    @property
    def giga_elements_per_second(self) -> Estimate:
        return exactly(self.elements / 1e9).over(self.seconds)

    def count(self, axis: str) -> int:
        """The value of an axis as a number; 0 if it is absent or a word."""
        return whole_number(self.axes.get(axis, ""))

    def speedup_over(self, other: Case) -> Estimate:
        return other.seconds.over(self.seconds)


@dataclass(eq=False)
class Run:
    """One file, and the files of baselines or peers that were measured on the same machine."""

    path: Path
    context: dict[str, Any]
    cases: list[Case]
    failed_rows: int
    label: str = ""
    guests: list[Run] = field(default_factory=list)

    def text(self, key: str) -> str:
        value = self.context.get(key, "")
        return printable(" ".join(map(str, value)) if isinstance(value, list) else str(value))

    @property
    def machine(self) -> tuple[str, str]:
        return self.text("host_name"), self.text("cpu")

    @property
    def cache_bytes(self) -> dict[str, float]:
        caches = self.context.get("caches")
        return {
            f"L{cache['level']}": cache["size"]
            for cache in (caches if isinstance(caches, list) else [])
            if isinstance(cache, dict) and cache.get("type") != "Instruction"
            if is_number(cache.get("level")) and is_number(cache.get("size")) and cache["size"] > 0
        }


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def whole_number(text: str) -> int:
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else 0


def is_number(value: object) -> bool:
    """Leaves out NaN, and magnitudes at which a ratio would overflow."""
    return isinstance(value, (int, float)) and not isinstance(value, bool) and abs(value) < 1e30


def axes_of(name: str) -> dict[str, str]:
    op, *parts = name.split("/")
    axes = {"op": op}
    for position, part in enumerate(parts, 1):
        axis, colon, value = part.partition(":")
        axes[axis if colon else f"argument {position}"] = value if colon else part
    if "shape" in axes:
        axes["elements"] = str(math.prod(map(whole_number, axes["shape"].split("x")[:16])))
    return axes


def case_of(row: dict[str, Any]) -> Case:
    name, counters = printable(row["name"]), row["counters"]
    axes = axes_of(name)
    if counters.get("hosts", 1) > 1:
        axes["hosts"] = f"{counters['hosts']:.0f}"
    return Case(name, axes, median_of(row["seconds"]), counters, row["wrong"], row["unbound"])


def load_run(line: bytes) -> Run:
    file = json.loads(line.decode(errors="replace"))
    context = file["context"] if isinstance(file["context"], dict) else {}
    cases = [case_of(row) for row in file["rows"] if row["seconds"]]
    failed_rows = sum(row["failed"] or not row["seconds"] for row in file["rows"])
    return Run(Path(file["path"]), context, cases, failed_rows)


def label_runs(runs: list[Run]) -> None:
    """By the first of CPU, host, file name and position that tells them all apart."""
    for labels in (
        [re.sub(r"\((R|TM)\)| \(family.*| Processor| CPU", "", run.text("cpu")) for run in runs],
        [run.text("host_name") for run in runs],
        [printable(run.path.name) for run in runs],
        [printable(f"{run.path.name} ({number})") for number, run in enumerate(runs, 1)],
    ):
        if all(labels) and len(set(labels)) == len(runs):
            break
    for run, label in zip(runs, labels, strict=True):
        run.label = label


def load_runs(lines: Iterable[bytes]) -> list[Run]:
    """A file with none of qcoll's own rows joins the runs of its machine, if there are any."""
    files = [load_run(line) for line in lines]
    runs = [run for run in files if any(case.impl in OWN_IMPLS for case in run.cases)]
    for guest in [run for run in files if run not in runs]:
        hosts = [run for run in runs if run.machine == guest.machine]
        for host in hosts:
            known = {case.name for case in host.cases}
            host.cases += [case for case in guest.cases if case.name not in known]
            host.guests.append(guest)
        guest.label = printable(guest.path.name)
        if not hosts:
            runs.append(guest)
    label_runs(runs)
    return runs
