"""Writes the report's advice on whether to quantize, for an LLM's decode and prefill phases.

A Way is one means of sending a tensor: unquantized, or in a certain format. A Decision compares the
ways of one collective on one input, and says which to use.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from . import calls, words
from .results import Answer, Bound, Case, Decision, Run, Tag, Way
from .study import families

SIZE_CLASSES = ("Decode", "Prefill")
SETTINGS = ("impl", Tag.FORMAT, Tag.SETTING)
PLACEMENT = ("place", "memory", "huge-pages")
MAX_OTHER_SIZES = 4
HEADLINES = {
    Answer.FASTER: "Send {format}",
    Answer.NO_BOUND: "Accuracy is unknown, so no format is advised",
    Answer.NOT_EVALUATED: "Accuracy is unknown, so no format is advised",
    Answer.CANNOT_TELL: "Cannot tell whether quantizing pays",
    Answer.NOT_MEASURED: "Whether quantizing pays was not measured",
    Answer.NO_GAIN: "Do not quantize: send {floats}",
    Answer.NOT_ALLOWED: "Do not quantize: send {floats}",
}
REASONS = {
    Answer.FASTER: "It is within the bound, and {speed}.",
    Answer.NO_BOUND: "{format} {speed}, but what it does to a model was not measured.",
    Answer.NOT_EVALUATED: "{format} {speed}, but {doubt}.",
    Answer.CANNOT_TELL: "{format} {speed}, so noise hides the answer. More --repetitions may tell.",
    Answer.NOT_MEASURED: "{flaw}.",
    Answer.NO_GAIN: "No format that was timed{allowed} gains {threshold:.0%}: {format} {speed}.",
    Answer.NOT_ALLOWED: "No format that was timed is within the bound.",
}


@dataclass(frozen=True)
class Remark:
    topic: str
    text: str
    caveat: str = ""
    code: str = ""


@dataclass(frozen=True)
class Advice:
    size_class: str
    job: str
    answer: str
    settings: dict[str, str]
    remarks: list[Remark]


def name(way: Way) -> str:
    settings = way.settings
    if not way.is_quantized:
        return settings["in"]
    rule = ", mx-rule floor" if settings.get("mx-rule") == "floor" else ""
    return f"{settings['format']}/{settings['scale']}, group {settings['group']}{rule}"


def headline(decision: Decision) -> str:
    return HEADLINES[decision.answer].format(
        format=name(decision.format), floats=name(decision.floats)
    )


def chunk(way: Way) -> str:
    asked = way.settings["chunk"]
    return words.ran_with(way.case, "chunk") if asked == "auto" else words.size_or_word(asked)


def cores(way: Way) -> str:
    active, workers = way.settings["active-workers"], way.settings["workers"]
    return workers if active in ("auto", workers) else f"{active} of {workers}"


def figure(way: Way, key: str, say: Callable[[float], str]) -> str:
    return say(way.effect[key]) if key in way.effect else ""


def divergence(way: Way) -> str:
    if not way.effect:
        return "not evaluated"
    return figure(way, "kl_divergence", words.small) or "not finite"


def signal_to_noise(way: Way) -> str:
    return "" if way.snr_db is None else words.decibels(way.snr_db)


def loss(way: Way, bound: Bound) -> str:
    if bound.model:
        return f"KL divergence {divergence(way)}"
    return f"SNR {signal_to_noise(way) or 'not measured'}"


def limits(bound: Bound) -> str:
    parts = []
    if bound.max_kl is not None:
        parts.append(f"a KL divergence of at most {words.small(bound.max_kl)} (--max-kl)")
    if bound.min_snr_db is not None:
        parts.append(f"an SNR of at least {bound.min_snr_db:g} dB (--min-snr)")
    return words.listed(parts)


def basis(bound: Bound) -> str:
    if model := bound.model:
        sums = f" with {words.sums(model.hosts)}" if model.hosts else ""
        return (
            f"Formats are judged by what they do to the predictions of {model.name}, split over "
            f"{words.counted(model.ranks, 'rank')}{sums}, on "
            f"{words.counted(model.tokens, 'token')}. One is allowed with {limits(bound)}."
        )
    rule = (
        "no format is advised"
        if bound.min_snr_db is None
        else f"a format is allowed with {limits(bound)}"
    )
    return (
        f"No model was evaluated, so {rule}. The signal-to-noise ratio says little of what a "
        "model loses: scripts/bench --model NAME measures it."
    )


def other_job(run: Run, way: Way) -> Iterator[str]:
    if model := run.rules.bound.model:
        if (ranks := int(way.settings["ranks"])) != model.ranks:
            cpus = run.file.cpu_count
            why = f": the host has {words.counted(cpus, 'CPU')}" if 0 < cpus < model.ranks else ""
            yield f"Accuracy is for {model.ranks} ranks, but times are for {ranks}{why}."
        if (hosts := way.case.count("hosts") * way.case.is_per_host) != model.hosts:
            evaluated, timed = words.sums(model.hosts), words.sums(hosts)
            yield f"Accuracy is for {evaluated}, but times are for {timed}."
        if way.settings.get("shape", "").partition("x")[2] not in ("", str(model.hidden_size)):
            yield f"The model's hidden size is {model.hidden_size}, which this shape lacks."


def accuracy(run: Run, way: Way) -> Remark:
    bound = run.rules.bound
    text = loss(way, bound)
    if not way.is_quantized and not way.effect and (bound.model or way.snr_db is None):
        text = "Nothing is lost to quantizing"
    if error := figure(way, "kl_standard_error", words.small):
        text += f" ± {error}"
    if changed := figure(way, "top_token_changed", "{:.1%}".format):
        text += f"; the top token changes for {changed} of tokens"
    if bound.model and bound.model.perplexity and (own := figure(way, "perplexity", words.digits)):
        text += f"; perplexity {own}, against {words.digits(bound.model.perplexity)} in fp32"
    if not bound.model and way.case.axes.get("values") != "files":
        text += ", on made-up values"
    caveats = [
        words.OTHER_BITS * way.case.is_per_host,
        *other_job(run, way),
    ]
    return Remark("Accuracy", f"{text}.", " ".join(filter(None, caveats)))


def time_ratio(way: Way, pattern: str = "{ratio}", in_brackets: str = "") -> str:
    """Writes the time of `way` divided by the unquantized time, or "" if they were not compared.

    The ratio replaces {ratio} in `pattern`. Its confidence interval follows in brackets, prefixed
    with `in_brackets`.
    """
    if not way.against_floats:
        return ""
    ratio = way.against_floats.speedup.inverse
    ends = words.interval(ratio, words.digits)
    return pattern.format(ratio=words.times(ratio.value)) + f" ({in_brackets}{ends})" * bool(ends)


def flaw(ways: list[Way]) -> str:
    if ways[-1].answer is Answer.NOT_ALLOWED:
        return "No format that was timed is within the bound, but one that was not timed may be"
    for way in ways:
        if way.case.flaw:
            return f"{name(way)} was left out: {way.case.flaw.value}"
    if len({way.case.count("hosts") for way in ways}) > 1:
        return "The cases ran on different numbers of hosts"
    return f"{words.listed(list(map(name, ways)))} were never timed with the same settings"


def shared_settings(decision: Decision, way: Way) -> str:
    """Names the settings with which `way` was compared against the unquantized call.

    Returns "" if both sides were compared at their own best settings.
    """
    pair = way.against_floats
    if not pair or (pair.case, pair.baseline) == (way.case, decision.floats.case):
        return ""
    return words.describe(pair.case, [Tag.SETTING]) or "the defaults"


def doubts(run: Run, ways: list[Way]) -> Iterator[str]:
    cases = [way.case for way in ways if not way.case.flaw]
    if any(case.repetitions < run.rules.least_repetitions for case in cases):
        yield f"A verdict needs {run.rules.least_repetitions} repetitions."
    if any(case.is_noisy for case in cases):
        yield "These times were noisy."
    if any(case.unbound for case in cases):
        yield "Threads or memory could not be bound."


def reason(run: Run, decision: Decision) -> Remark:
    ways = [decision.floats, decision.format]
    speed = "takes {ratio} the time of " + name(decision.floats)
    text = REASONS[decision.answer].format(
        format=name(decision.format),
        speed=time_ratio(decision.format, speed, "95% interval "),
        flaw=flaw(ways),
        doubt=(
            f"its {loss(decision.format, run.rules.bound)} is too near the bound to tell. "
            "Evaluate more text, with this job's number of ranks"
            if decision.format.is_near_bound
            else "its loss was not evaluated for this sum"
        ),
        allowed=" and is allowed" * any(way.answer is Answer.NOT_ALLOWED for way in decision.ways),
        threshold=run.rules.threshold,
    )
    caveats = list(doubts(run, ways))
    if shared := shared_settings(decision, decision.format):
        caveats.append(f"That is with {shared}: the best settings were not timed for both.")
    return Remark("Why", text, " ".join(caveats))


def scales(decision: Decision, bound: Bound) -> Iterator[Remark]:
    taken = decision.format
    if not (other := decision.other_scale):
        return
    faults = {
        "is not allowed": other.answer is Answer.NOT_ALLOWED,
        "gains nothing": other.answer is Answer.NO_GAIN,
        "is slower": other.is_outrun,
        "sends more bytes": other.bits_per_element > taken.bits_per_element,
    }
    said = [f"has {loss(other, bound)}", *(fault for fault, holds in faults.items() if holds)]
    yield Remark(
        "pt or mx",
        f"{taken.settings['scale']}. The most accurate {other.settings['scale']} format, "
        f"{name(other)}, {words.listed(said)}.",
    )


def other_sizes(decision: Decision, others: list[Decision]) -> Iterator[Remark]:
    def summary(one: Decision) -> str:
        way = one.sent
        if way.case.flaw:
            return headline(one)
        asked = words.size_or_word(way.settings["chunk"])
        return f"{headline(one)} (chunk {asked}, {cores(way)} core{'s' * (cores(way) != '1')})"

    by_answer: dict[str, list[str]] = {}
    for other in others[-MAX_OTHER_SIZES:]:
        answer = "The same" if summary(other) == summary(decision) else summary(other)
        by_answer.setdefault(answer, []).append(words.size_of(other.case))
    if by_answer:
        said = (f"At {words.listed(sizes)}: {answer}." for answer, sizes in by_answer.items())
        yield Remark("Other sizes", " ".join(said))


def code(way: Way) -> Iterator[Remark]:
    yield Remark("C", "", code=calls.in_c(way))
    tuned = words.listed(list(calls.own_tuning(way)))
    caveat = f"Python takes {tuned} from a profile, which qcoll tune writes." if tuned else ""
    if tuned and way.case.is_per_host:
        caveat = f"Python cannot set {tuned} for per-host sums."
    yield Remark("Python", "", caveat, calls.in_python(way))


def conditions(case: Case) -> str:
    return words.describe(case, case.axes.keys() - case.axes_among(("op", *SETTINGS, Tag.SIZE)))


def job(decision: Decision) -> str:
    op = decision.case.axes["op"]
    return (
        f"{op} of " * (op != "all-reduce")
        + f"{words.size_of(decision.case)}, {conditions(decision.case)}"
    )


def settings_of(way: Way) -> dict[str, str]:
    settings = {"chunk": chunk(way), "cores per rank": cores(way)}
    for axis, value in calls.own_tuning(way).items():
        if axis in ("algorithm", "store"):
            settings[axis] = value
    for axis in PLACEMENT:
        if way.case.value(axis) != way.case.rules.defaults[axis]:
            settings[words.title(axis)] = words.setting(axis, way.case.value(axis))
    return settings | {"time per call": words.duration(way.case.seconds.value)}


def advice_on(run: Run, decision: Decision, others: list[Decision]) -> Advice:
    way, settings, remarks = decision.sent, {}, [reason(run, decision)]
    if not way.case.flaw:
        is_settled = decision.answer in (Answer.FASTER, Answer.NO_GAIN, Answer.NOT_ALLOWED)
        settings = ({} if is_settled else {"meanwhile": name(way)}) | settings_of(way)
        remarks += [accuracy(run, way), *code(way)]
    remarks += [*other_sizes(decision, others), *scales(decision, run.rules.bound)]
    return Advice(decision.size_class, job(decision), headline(decision), settings, remarks)


def by_size(decisions: Iterable[Decision]) -> list[Decision]:
    return sorted(decisions, key=lambda decision: decision.case.elements)


def series(decisions: Iterable[Decision]) -> list[list[Decision]]:
    """Groups the decisions whose cases differ only in size. Each group is sorted by size."""
    by_case = {decision.case: decision for decision in decisions}
    found = families(by_case, (*SETTINGS, Tag.SIZE))
    return [[by_case[case] for case in family] for family in found]


def leading(run: Run) -> Iterator[tuple[Decision, list[Decision]]]:
    """Yields the decisions to show at the top of the page, each with those for its other sizes.

    Decode and prefill each get one all-reduce: the one that was timed in the most formats, and the
    largest if several were. Per-host sums get their own, as they round differently from exact sums.
    """
    for per_host, size_class in itertools.product((False, True), SIZE_CLASSES):
        own = by_size(
            one
            for one in run.decisions
            if one.case.axes["op"] == "all-reduce"
            if (one.case.is_per_host, one.size_class) == (per_host, size_class)
        )
        if own:
            lead = max(reversed(own), key=lambda one: len(one.ways))
            alike = next(sizes for sizes in series(own) if lead in sizes)
            yield lead, [one for one in alike if one is not lead]


def advice_of(run: Run) -> list[Advice]:
    return [advice_on(run, lead, others) for lead, others in leading(run)]
