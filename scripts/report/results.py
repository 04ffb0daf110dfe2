"""Result files in, one Case per name out."""

from __future__ import annotations

import json
import math
import re
import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .stats import Estimate, exactly, median_of

FORMAT_VERSION = 1
MAX_FILE_BYTES = 512 << 20
MAX_RUNS = 16
SECONDS_PER_UNIT = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
OWN_IMPLS = ("qcoll", "unquantized")
COUNTERS = ("bytes_per_second", "sent_bytes", "snr_db", "bf16_snr_db", "hosts", "p99_ns")

Row = dict[str, Any]


class BadFileError(Exception):
    """Says which file, where in it, and why."""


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


def case_of(name: str, rows: list[Row]) -> Case:
    counters = {}
    for key in COUNTERS:
        if values := [row[key] for row in rows if is_number(row.get(key))]:
            counters[key] = float(statistics.median(values))
    axes = axes_of(name)
    if counters.get("hosts", 1) > 1:
        axes["hosts"] = f"{counters['hosts']:.0f}"
    wrong = [int(row["wrong"]) for row in rows if is_number(row.get("wrong"))]
    seconds = median_of(row["real_time"] * SECONDS_PER_UNIT[row["time_unit"]] for row in rows)
    unbound = any(row.get("unbound") for row in rows)
    return Case(name, axes, seconds, counters, max(wrong, default=None), unbound)


def fault_in(row: Row) -> str | None:
    if not isinstance(row.get("name"), str):
        return "it has no name"
    if not is_number(row.get("real_time")) or row["real_time"] < 1e-30:
        return "real_time is not a positive number"
    if str(row.setdefault("time_unit", "ns")) not in SECONDS_PER_UNIT:
        return "time_unit is not ns, us, ms or s"
    return None


def read_json(path: Path) -> object:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise BadFileError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        return json.loads(data)
    except OSError as error:
        raise BadFileError(f"cannot read '{path}': {error.strerror}") from error
    except json.JSONDecodeError as error:
        raise BadFileError(f"{path}: line {error.lineno}: not valid JSON: {error.msg}") from error
    except RecursionError as error:
        raise BadFileError(f"{path}: nested too deeply to be a result file") from error
    except ValueError as error:
        raise BadFileError(f"{path}: not valid JSON: {error}") from error


def load_run(path: Path) -> Run:
    document = read_json(path)
    if not isinstance(document, dict) or not isinstance(document.get("benchmarks"), list):
        raise BadFileError(f"{path}: not a result file: it has no list 'benchmarks'")
    context = document.get("context", {})
    if not isinstance(context, dict):
        raise BadFileError(f"{path}: 'context' is not an object")
    version = context.get("qcoll_format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION:
        raise BadFileError(f"{path}: format version {version!r}; this qcoll reads {FORMAT_VERSION}")

    rows_by_name = defaultdict(list)
    failed_rows = 0
    for number, row in enumerate(document["benchmarks"], 1):
        if not isinstance(row, dict):
            raise BadFileError(f"{path}: row {number}: not an object")
        if row.get("error_occurred") or row.get("skipped"):
            failed_rows += 1
        elif row.get("run_type") != "aggregate":
            if fault := fault_in(row):
                raise BadFileError(f"{path}: row {number}: {fault}")
            rows_by_name[printable(row["name"])].append(row)
    if not rows_by_name:
        raise BadFileError(f"{path}: it holds no measured rows")
    return Run(path, context, [case_of(*item) for item in rows_by_name.items()], failed_rows)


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


def load_runs(paths: list[str]) -> list[Run]:
    """A file with none of qcoll's own rows joins the runs of its machine, if there are any."""
    if len(paths) > MAX_RUNS:
        raise BadFileError(f"{len(paths)} result files; one report takes up to {MAX_RUNS}")
    files = [load_run(Path(path)) for path in paths]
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
