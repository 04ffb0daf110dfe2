"""Loads the JSON that feed.c writes into data classes: cases, comparisons and advice."""

from __future__ import annotations

import enum
import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MEMORY_BOUND_SHARE = 0.75


class Tag(enum.Enum):
    """A name for a set of related axes. For example, SIZE means both `elements` and `shape`."""

    SIZE = "size"
    FORMAT = "format"
    TUNING = "tuning"
    SETTING = "setting"  # the tuning, the worker count, and CPU and memory placement


class Answer(enum.Enum):
    """Whether to quantize. It mirrors format_answer in harness/results/format_advice.h."""

    FASTER = "faster"
    NO_BOUND = "no bound given"
    NOT_EVALUATED = "not evaluated"
    CANNOT_TELL = "cannot tell"
    NOT_MEASURED = "not measured"
    NO_GAIN = "no gain"
    NOT_ALLOWED = "not allowed"


class Flaw(enum.Enum):
    """Why a row's time cannot be trusted. It mirrors row_flaw() in harness/results/best.c."""

    WRONG = "wrong results"
    NO_TIME = "no time"
    FORMAT_UNUSED = "format unused"
    SHARED_CPUS = "shared CPUs"


Axes = Collection[str | Tag]


@dataclass(frozen=True)
class Model:
    name: str
    ranks: int
    hosts: int  # the number of hosts if evaluated with sum=per-host, or 0 with sum=exact
    tokens: int
    hidden_size: int
    perplexity: float | None = None


@dataclass(frozen=True)
class Bound:
    """The user's limits on lost accuracy, and the language model that was evaluated, if any."""

    model: Model | None
    max_kl: float | None = None
    min_snr_db: float | None = None


@dataclass(frozen=True)
class Metric:
    """A measured quantity, such as the SNR. It has a title if the table of cases shows it."""

    unit: str
    per_element: bool
    title: str = ""


@dataclass(frozen=True)
class Rules:
    """Defaults, groups of axes and thresholds, as the C code defines them."""

    tags: dict[Tag, frozenset[str]]
    defaults: dict[str, str]
    metrics: dict[str, Metric]  # The key is the metric's field in a result file.
    default_groups: dict[str, int]  # Maps a scale, such as "mx", to its default group size.
    ranks_are_inputs: list[str]  # In these ops, the `ranks` axis counts the inputs of a kernel.
    least_repetitions: int
    threshold: float
    noisy_spread: float
    bound: Bound

    def names(self, wanted: Axes) -> set[str]:
        """Returns the names of the axes in `wanted`, with each Tag expanded to its axes."""
        return {
            name for one in wanted for name in (self.tags[one] if isinstance(one, Tag) else [one])
        }


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float

    def scaled(self, factor: float) -> Estimate:
        return Estimate(self.value * factor, self.low * factor, self.high * factor)

    @property
    def inverse(self) -> Estimate:
        return Estimate(1 / self.value, 1 / self.high, 1 / self.low)


@dataclass(eq=False)
class Case:
    name: str
    axes: dict[str, str]  # Includes `op`. Includes `elements` even if a shape gave the size.
    rules: Rules
    seconds: Estimate
    repetitions: int = 0
    metrics: dict[str, float] = field(default_factory=dict)
    resolved: dict[str, str] = field(default_factory=dict)  # the values that `auto` chose, by axis
    rated_bytes: int = 0  # the bytes per call from which GB/s is computed, or 0 if unknown
    is_collective: bool = False
    is_subject: bool = True  # This is false for a row that is only a baseline.
    is_limit: bool = False  # True for the roofline, a baseline that only moves the bytes.
    is_external: bool = False  # The row times another library.
    is_noisy: bool = False
    unbound: bool = False
    flaw: Flaw | None = None
    wrong: int | None = None  # the number of wrong elements; None if the output was not verified
    first_wrong: str = ""

    @property
    def impl(self) -> str:
        return self.axes.get("impl", "qcoll")

    @property
    def elements(self) -> int:
        return self.count("elements")

    @property
    def is_per_host(self) -> bool:
        return self.axes.get("sum") == "per-host"

    def figure(self, metric: str) -> float | None:
        """Returns a metric, divided by `elements` if it is `per_element`, or None if missing."""
        value = self.metrics.get(metric)
        if value is None or not self.rules.metrics[metric].per_element:
            return value
        return value / self.elements if self.elements else None

    def value(self, axis: str) -> str:
        """The value of an axis, which is its default if the row's name leaves it out."""
        return self.axes.get(axis) or self.rules.defaults.get(axis, "")

    def count(self, axis: str) -> int:
        """The value of an axis as a number; 0 if it is absent or a word."""
        return whole_number(self.axes.get(axis, ""))

    def axes_among(self, wanted: Axes) -> set[str]:
        return self.axes.keys() & self.rules.names(wanted)


@dataclass(frozen=True)
class Pair:
    case: Case
    baseline: Case
    speedup: Estimate
    verdict: str  # How the case compares with its baseline, such as "faster".

    @property
    def is_bound_by_memory(self) -> bool:
        """Says whether the case is nearly as fast as its baseline, which must be the roofline."""
        return self.speedup.value >= MEMORY_BOUND_SHARE


@dataclass(eq=False)
class Best:
    """The best settings for one op, input and size. It mirrors sweep_answer in results/answer.h."""

    case: Case  # This is the best case that was measured.
    settings: dict[str, str]  # the best value of each axis that the sweep varied
    untried: bool  # True if `settings` combines values that won separately and never ran together.
    rivals: int  # how many other cases might be faster, given the noise
    certainty: str
    # `case` compared with the case that has the fewest workers and default settings, if timed.
    gain: Pair | None


@dataclass(frozen=True)
class Recipe:
    """The commands that apply the best settings for one op, input and size."""

    title: str
    commands: list[str]
    notes: list[str]


@dataclass(eq=False)
class Way:
    """One way to send a tensor, in a format or unquantized, at its best settings."""

    case: Case
    # The time compared with sending unquantized. None for the unquantized way itself, if either
    # side has a Flaw, or if the two were never timed with the same settings.
    against_floats: Pair | None
    answer: Answer | None  # whether this format is worth using; None for the unquantized way
    settings: dict[str, str]  # the value of every axis, defaults included
    bits_per_element: float
    is_outrun: bool
    is_near_bound: bool = False
    snr_db: float | None = None
    # The format's effect on the language model, such as "kl_divergence". Empty if not evaluated.
    effect: dict[str, float] = field(default_factory=dict)

    @property
    def is_quantized(self) -> bool:
        return "format" in self.settings


@dataclass(eq=False)
class Decision:
    """Whether to quantize one collective, with its times unquantized and in each format."""

    size_class: str
    ways: list[Way]
    answer: Answer
    format: Way  # the quantized way on which `answer` is based
    sent: Way  # This is the advised format, or else the unquantized way.
    other_scale: Way | None = None

    @property
    def floats(self) -> Way:
        return self.ways[0]

    @property
    def case(self) -> Case:
        """Returns the case that labels this decision in the report.

        That is the first case with the most hosts, since a case that failed has no host count.
        """
        return max((way.case for way in self.ways), key=lambda case: case.count("hosts"))


@dataclass(frozen=True)
class File:
    path: Path
    context: dict[str, Any]
    failures: dict[str, str]  # Maps a row's name to the reason why it has no time.
    cpu_count: int  # The sweep could use this many CPUs. It is 0 if the file does not say.
    was_busy: bool
    findings: list[str]  # These sentences say what is not normal about the host.
    all_clear: str = ""  # if there are no findings, a sentence on what was checked

    @property
    def name(self) -> str:
        return printable(self.path.name)

    def text(self, key: str) -> str:
        value = self.context.get(key, "")
        return printable(" ".join(map(str, value)) if isinstance(value, list) else str(value))

    @property
    def cores(self) -> dict[str, float]:
        """Returns the usable cores per "node", per "socket", of the "fast" kind, and in "all"."""
        counts = self.context.get("allowed_cores")
        known = counts.items() if isinstance(counts, dict) else ()
        return {kind: count for kind, count in known if is_number(count) and count >= 1}

    @property
    def cache_bytes(self) -> dict[str, float]:
        caches = self.context.get("caches")
        return {
            f"L{cache['level']}": cache["size"]
            for cache in (caches if isinstance(caches, list) else [])
            if isinstance(cache, dict) and cache.get("type") != "Instruction"
            if is_number(cache.get("level")) and is_number(cache.get("size")) and cache["size"] > 0
        }


@dataclass(eq=False)
class Run:
    file: File
    guests: list[File]  # These files add baselines or other libraries from the same machine.
    rules: Rules
    cases: list[Case]
    representatives: list[Case]  # one case from each set that differs only in tuning
    against_baselines: list[Pair]  # each of `representatives` compared with its baselines
    best: list[Best]
    recipes: list[Recipe]
    # Maps one or two axes to the best case of each set of cases that differ only on those axes.
    winners: dict[frozenset[str], set[Case]]
    against_exact: list[Pair]  # sum=per-host compared with sum=exact, across hosts
    against_first: list[Pair]  # each case compared with the same case in the report's first run
    decisions: list[Decision]
    label: str = ""


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def cpu_name(text: str) -> str:
    return re.sub(r"\((R|TM)\)| \(family.*| Processor| CPU", "", text)


def whole_number(text: str) -> int:
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else 0


def is_number(value: object) -> bool:
    """Returns whether the value is a number: not NaN, nor so large that a ratio overflows."""
    return isinstance(value, (int, float)) and not isinstance(value, bool) and abs(value) < 1e30


def load_axes(fields: dict[str, str | int]) -> dict[str, str]:
    return {printable(axis): printable(str(value)) for axis, value in fields.items()}


def load_case(name: str, row: dict[str, Any], rules: Rules) -> Case:
    axes = load_axes(row.pop("axes"))
    if row["metrics"].get("hosts", 1) > 1:
        axes["hosts"] = f"{row['metrics']['hosts']:.0f}"
    flaw = Flaw(row.pop("flaw")) if "flaw" in row else None
    return Case(printable(name), axes, rules, Estimate(**row.pop("seconds")), flaw=flaw, **row)


def untimed_case(name: str, axes: dict[str, str | int], rules: Rules) -> Case:
    never = Estimate(math.inf, math.inf, math.inf)
    return Case(printable(name), load_axes(axes), rules, never, flaw=Flaw.NO_TIME)


def load_pair(fields: dict[str, Any], cases: dict[str, Case], baselines: dict[str, Case]) -> Pair:
    case, baseline = cases[fields.pop("row")], baselines[fields.pop("baseline")]
    return Pair(case, baseline, Estimate(**fields.pop("speedup")), **fields)


def load_file(file: dict[str, Any]) -> File:
    context = file.pop("context")
    return File(Path(file.pop("path")), context if isinstance(context, dict) else {}, **file)


def load_run(
    run: dict[str, Any], rules: Rules, cases: dict[str, Case], first: dict[str, Case]
) -> Run:
    def pairs(listed: list[dict[str, Any]], baselines: dict[str, Case] = cases) -> list[Pair]:
        return [load_pair(fields, cases, baselines) for fields in listed]

    def way(fields: dict[str, Any]) -> Way:
        name, pair = fields.pop("row"), fields.pop("against_floats", None)
        axes = fields.pop("axes", {})
        return Way(
            cases.get(name) or untimed_case(name, axes, rules),
            load_pair(pair, cases, cases) if pair else None,
            Answer(fields.pop("answer")) if "answer" in fields else None,
            **fields,
        )

    def decision(fields: dict[str, Any]) -> Decision:
        ways = list(map(way, fields["ways"]))
        roles = {role: ways[at] for role, at in fields["roles"].items()}
        return Decision(fields["size_class"], ways, Answer(fields["answer"]), **roles)

    def best(fields: dict[str, Any]) -> Best:
        case, pair = cases[fields.pop("best")], fields.pop("gain", None)
        gain = load_pair(pair, cases, cases) if pair else None
        return Best(case, load_axes(fields.pop("settings")), gain=gain, **fields)

    file, *guests = map(load_file, run["files"])
    return Run(
        file,
        guests,
        rules,
        list(cases.values()),
        [cases[name] for name in run["representatives"]],
        pairs(run["against_baselines"]),
        list(map(best, run["best_settings"])),
        [Recipe(**fields) for fields in run["recipes"]],
        {frozenset(one["axes"]): {cases[name] for name in one["rows"]} for one in run["winners"]},
        pairs(run["against_exact"]),
        pairs(run["against_first"], first),
        list(map(decision, run["decisions"])),
    )


def label_runs(runs: list[Run]) -> None:
    """Labels the runs by CPU name. If those repeat, tries host names, file names, then numbers."""
    files = [run.file for run in runs]
    for labels in (
        [cpu_name(file.text("cpu")) for file in files],
        [file.text("host_name") for file in files],
        [file.name for file in files],
        [f"{file.name} ({number})" for number, file in enumerate(files, 1)],
    ):
        if all(labels) and len(set(labels)) == len(runs):
            break
    for run, label in zip(runs, labels, strict=True):
        run.label = label


def load_runs(feed: dict[str, Any]) -> list[Run]:
    if model := feed["bound"].pop("model", None):
        model = Model(printable(model.pop("name")), **model)
    tags = {Tag(tag): frozenset(axes) for tag, axes in feed["rules"].pop("tags").items()}
    metrics = {name: Metric(**metric) for name, metric in feed["metrics"].items()}
    rules = Rules(tags, metrics=metrics, bound=Bound(model, **feed["bound"]), **feed["rules"])
    cases = [
        {name: load_case(name, row, rules) for name, row in run["rows"].items()}
        for run in feed["runs"]
    ]
    runs = [load_run(run, rules, cases[at], cases[0]) for at, run in enumerate(feed["runs"])]
    label_runs(runs)
    return runs
