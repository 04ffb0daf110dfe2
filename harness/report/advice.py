"""The first screen: what decision.c chose for each size class, in words."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from . import calls, words
from .results import Bound, Decision, Run, Tag, Way
from .study import is_noisy, key_without

SIZE_CLASSES = ("Decode", "Prefill")
SETTINGS = ("impl", "workers", Tag.FORMAT, Tag.TUNING)
MAX_OTHER_SIZES = 4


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


def chunk(way: Way) -> str:
    asked = way.settings["chunk"]
    if asked == "auto" and way.chunk_used:
        return f"auto ({words.size(way.chunk_used)})"
    return words.size_or_word(asked)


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
    return (
        f"No model was evaluated, so a format is allowed with {limits(bound)}. That ratio says "
        "little of what a model loses: scripts/bench --model NAME measures it."
    )


def near_the_bound(way: Way, bound: Bound) -> str:
    kl, error = way.effect.get("kl_divergence"), way.effect.get("kl_standard_error")
    if way.is_quantized and kl and error and bound.max_kl and kl + 2 * error > bound.max_kl:
        return "That is within two standard errors of the bound: evaluate more text."
    return ""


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
        near_the_bound(way, bound),
        *other_job(run, way),
    ]
    return Remark("Accuracy", f"{text}.", " ".join(filter(None, caveats)))


def time_against_floats(way: Way, floats: Way) -> str:
    assert way.against_floats
    ratio = way.against_floats.speedup.inverse
    interval = words.interval(ratio, words.digits)
    return f"takes {words.times(ratio.value)} the time of {name(floats)}" + (
        f" (95% interval {interval})" if interval else ""
    )


def doubts(run: Run, ways: list[Way]) -> Iterator[str]:
    cases = [way.case for way in ways]
    if any(case.repetitions < run.rules.least_repetitions for case in cases):
        yield f"A verdict needs {run.rules.least_repetitions} repetitions."
    if any(map(is_noisy, cases)):
        yield "These times were noisy."
    if any(case.unbound for case in cases):
        yield "Threads or memory could not be bound."
    threads = max(int(way.settings["ranks"]) * int(way.settings["workers"]) for way in ways)
    if "hosts" not in cases[0].axes and 0 < run.file.cpu_count < threads:
        yield (
            f"{threads} threads shared {words.counted(run.file.cpu_count, 'CPU')}, "
            "so these times say little of a real job."
        )


def sureness(run: Run, decision: Decision) -> Remark:
    floats, chosen = decision.ways[0], decision.chosen
    rival = chosen if chosen.is_quantized else decision.fastest
    if not rival or not rival.against_floats:
        return Remark("How sure", "No format that was timed is accurate enough.")
    verdict = rival.against_floats.verdict
    said = {"inconclusive": "Not sure", "same": "A tie"}.get(verdict, "Clear")
    who = "it" if rival is chosen else f"the fastest allowed format, {name(rival)},"
    text = f"{said}: {who} {time_against_floats(rival, floats)}."
    if verdict == "inconclusive":
        text += " More --repetitions may tell."
    return Remark("How sure", text, " ".join(doubts(run, [floats, rival])))


def scales(decision: Decision, bound: Bound) -> Iterator[Remark]:
    taken = decision.chosen
    if not (other := decision.other_scale):
        return
    faults = {
        "is not allowed": not other.is_allowed,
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
    def summary(way: Way) -> str:
        asked = words.size_or_word(way.settings["chunk"])
        return f"{name(way)}, chunk {asked}, {cores(way)} core{'s' * (cores(way) != '1')}"

    by_answer: dict[str, list[str]] = {}
    for other in others[-MAX_OTHER_SIZES:]:
        way = other.chosen
        answer = "the same" if summary(way) == summary(decision.chosen) else summary(way)
        by_answer.setdefault(answer, []).append(words.size_of(way.case))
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


def job(decision: Decision) -> str:
    case = decision.ways[0].case
    conditions = case.axes.keys() - case.axes_among(("op", *SETTINGS, Tag.SIZE))
    return f"{words.size_of(case)}, {words.describe(case, conditions)}"


def advice_on(run: Run, decision: Decision, others: list[Decision]) -> Advice:
    way, bound = decision.chosen, run.rules.bound
    settings = {"chunk": chunk(way), "cores per rank": cores(way)}
    for axis, value in calls.own_tuning(way).items():
        if axis in ("algorithm", "store"):
            settings[axis] = value
    settings["time per call"] = words.duration(way.case.seconds.value)
    return Advice(
        decision.size_class,
        job(decision),
        f"Send {name(way)}" if way.is_quantized else f"Do not quantize: send {name(way)}",
        settings,
        [
            sureness(run, decision),
            accuracy(run, way),
            *code(way),
            *other_sizes(decision, others),
            *scales(decision, bound),
        ],
    )


def by_size(decisions: list[Decision]) -> list[Decision]:
    return sorted(decisions, key=lambda decision: decision.chosen.case.elements)


def leading(run: Run) -> Iterator[tuple[Decision, list[Decision]]]:
    """Each class's largest size with the most formats, and its other sizes in like conditions.

    Per-host sums get answers of their own, since only the user may choose other bits.
    """

    def conditions(decision: Decision) -> object:
        return key_without(decision.ways[0].case, (*SETTINGS, Tag.SIZE))

    for per_host, size_class in itertools.product((False, True), SIZE_CLASSES):
        summed = (one for one in run.decisions if one.chosen.case.is_per_host == per_host)
        if own := by_size([one for one in summed if one.size_class == size_class]):
            lead = max(reversed(own), key=lambda one: len(one.ways))
            alike = [one for one in own if conditions(one) == conditions(lead)]
            yield lead, [one for one in alike if one is not lead]


def advice_of(run: Run) -> list[Advice]:
    return [advice_on(run, lead, others) for lead, others in leading(run)]
