"""Writes the report's findings as sentences. A finding is left out if the run has no data on it."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from . import advice, words
from .results import MEMORY_BOUND_SHARE, Decision, Flaw, Pair, Run, Tag, printable
from .study import Study, families

MAX_STRETCHES = 6
SWEEP_ACROSS_HOSTS = "mpirun --host a,b --bind-to none qcoll sweep configs/hosts.ini -o hosts.json"
VERDICTS = {
    "faster": "faster",
    "slower": "slower",
    "same": "as fast",
    "inconclusive": "too close to call",
}


@dataclass(frozen=True)
class Finding:
    title: str
    sentences: list[str]
    caveats: Sequence[str] = ()
    is_warning: bool = False
    command: str = ""


def gaps(run: Run) -> Iterator[str]:
    """Yields warnings about cases that the page leaves out, and about unreliable times."""
    flaws = Counter(case.flaw for case in run.cases)
    if wrong := [case for case in run.cases if case.wrong]:
        first = ": ".join(filter(None, (wrong[0].name, printable(wrong[0].first_wrong))))
        yield (
            f"{words.counted(len(wrong), 'case')} gave wrong results, such as {first}. "
            "Findings and pictures leave them out."
        )
    if unused := flaws[Flaw.FORMAT_UNUSED]:
        yield (
            "On one host, sum=per-host quantizes nothing, so findings and pictures leave out "
            f"{words.counted(unused, 'case')} with a format."
        )
    if shared := flaws[Flaw.SHARED_CPUS]:
        yield (
            f"In {words.counted(shared, 'case')}, ranks or workers shared CPUs and waited for "
            "their turns. Findings and pictures leave them out."
        )
    if busy := [guest.name for guest in run.guests if guest.was_busy]:
        yield f"Other programs kept the CPUs busy while {words.listed(busy)} was timed."
    if any(file.context.get("complete") is False for file in (run.file, *run.guests)):
        yield "The sweep stopped early, so cases or repetitions are missing."
    if failures := run.file.failures:
        first = printable(": ".join(next(iter(failures.items()))))
        yield f"The sweep could not time {words.counted(len(failures), 'case')}, such as {first}."


def weak_times(run: Run) -> Iterator[str]:
    least = run.rules.least_repetitions
    if few := sum(case.repetitions < least for case in run.cases):
        yield (
            f"With under {least} repetitions, {words.counted(few, 'case')} "
            "cannot be called faster or slower than another."
        )
    noisy = sum(case.is_noisy for case in run.cases)
    if 4 * noisy > len(run.cases):
        yield (
            f"The machine was noisy: in {words.counted(noisy, 'case')} of {len(run.cases):,}, the "
            f"ends of the interval are more than {run.rules.noisy_spread} times apart."
        )
    if unbound := sum(case.unbound for case in run.cases):
        yield f"In {words.counted(unbound, 'case')}, memory could not be bound to its NUMA node."


def first_few(sentences: list[str], limit: int) -> list[str]:
    rest = len(sentences) - limit
    return sentences[:limit] + [f"The tables have {rest:,} more series."] * (rest > 0)


def tally(pairs: list[Pair]) -> str:
    """Counts verdicts, as in "faster in 3 of 4 cases and too close to call in 1"."""
    if len(pairs) == 1:
        return VERDICTS[pairs[0].verdict]
    counts = Counter(pair.verdict for pair in pairs)
    first, *rest = (
        f"{said} in {counts[verdict]:,}" for verdict, said in VERDICTS.items() if counts[verdict]
    )
    return words.listed([f"{first} of {len(pairs):,} cases", *rest])


def speed(pairs: list[Pair], baseline: str) -> str:
    speedups = [pair.speedup.value for pair in pairs]
    spread = f" ({words.span(speedups, words.times)})" if len(pairs) > 1 else ""
    mean = words.times(geometric_mean(speedups))
    return f"at {mean} the speed of {baseline}{spread}: {tally(pairs)}"


def answers_by_size(decisions: list[Decision]) -> str:
    """Says whether to quantize, once for each range of sizes that have the same answer."""
    stretches = [
        f"At {words.sizes([one.case for one in own])}: {headline}."
        for headline, own in itertools.groupby(decisions, advice.headline)
    ]
    case = decisions[0].case
    return f"{case.axes['op']}, {advice.conditions(case)}. {' '.join(stretches)}"


def quantizing(study: Study) -> Iterator[Finding]:
    by_hosts = defaultdict(list)
    for decision in study.run.decisions:
        by_hosts[decision.case.count("hosts"), decision.case.is_per_host].append(decision)
    for (hosts, per_host), decisions in sorted(by_hosts.items()):
        where = f"across {hosts} hosts" if hosts else "on one host"
        sentences = first_few(list(map(answers_by_size, advice.series(decisions))), MAX_STRETCHES)
        yield Finding(f"Does quantizing pay {where}{' with per-host sums' * per_host}?", sentences)
    has_all_reduce = any(case.axes["op"] == "all-reduce" for case in study.chosen)
    if has_all_reduce and not by_hosts:
        yield Finding(
            "Does quantizing pay?",
            ["Not measured. Sweep an all-reduce with --in bf16 --impl qcoll,unquantized."],
        )


def across_hosts(study: Study) -> Iterator[Finding]:
    if study.run.decisions and not any("hosts" in case.axes for case in study.run.cases):
        said = "Not measured, and times from one host do not tell. On your hosts a and b, run:"
        yield Finding("Does quantizing pay across hosts?", [said], command=SWEEP_ACROSS_HOSTS)


def per_host_sentence(pairs: list[Pair]) -> str:
    top = max(pairs, key=lambda pair: pair.case.elements)
    cases = [pair.case for pair in pairs]
    text = f"{words.in_common(cases, [Tag.TUNING, 'sum'])} runs {speed(pairs, 'exact sums')}"
    own, exact = (case.figure("host_sent_bytes") for case in (top.case, top.baseline))
    if own and exact:
        text += (
            f". At {words.size_of(top.case)}, a host sends {words.digits(own)} bytes per element, "
            f"against {words.digits(exact)}"
        )
    snr = [case.metrics["snr_db"] for case in (top.case, top.baseline) if "snr_db" in case.metrics]
    if len(snr) > 1:
        text += f". The SNR is {', against '.join(map(words.decibels, snr))}"
    return text + "."


def per_host(study: Study) -> Iterator[Finding]:
    pairs = {pair.case: pair for pair in study.run.against_exact}
    series = families(pairs, (Tag.SIZE, Tag.TUNING))
    if sentences := [per_host_sentence([pairs[case] for case in own]) for own in series]:
        shown = first_few(sentences, MAX_STRETCHES)
        yield Finding("Per-host sums against exact ones", shown, [words.OTHER_BITS])


def by_baseline(study: Study) -> list[list[Pair]]:
    """Groups the comparisons with baselines by op, impl, input type, hosts, sum and baseline.

    Skips the comparisons of float inputs with `unquantized`, which quantizing() reports.
    """
    by_kind = defaultdict(list)
    answered = set(study.quantizing)
    for pair in study.pairs:
        if pair not in answered:
            axes = pair.case.axes
            kind = pair.case.impl, axes.get("in", ""), axes.get("hosts", ""), pair.case.is_per_host
            by_kind[pair.baseline.impl, axes["op"], kind].append(pair)
    return [by_kind[key] for key in sorted(by_kind)]


def subject(pairs: list[Pair]) -> str:
    case = pairs[0].case
    parts = ["" if case.impl == "qcoll" else case.impl, case.axes["op"]]
    if case.impl == "qcoll" and "in" in case.axes:
        parts.append(f"from {case.axes['in']}")
    if "hosts" in case.axes:
        parts.append(f"across {case.axes['hosts']} hosts")
    if case.is_per_host:
        parts.append("with per-host sums")
    return " ".join(filter(None, parts))


def gain_sentence(pairs: list[Pair]) -> str:
    text = f"{subject(pairs)} runs {speed(pairs, pairs[0].baseline.impl)}"
    if len(pairs) > 1 and (slower := [pair for pair in pairs if pair.verdict == "slower"]):
        worst = min(slower, key=lambda pair: pair.speedup.value)
        shared = words.shared_axes([pair.case for pair in pairs])
        text += f". It is slower for {words.set_apart(worst.case, shared)}" + ", among others" * (
            len(slower) > 1
        )
    return text + "."


def roofline_sentence(pairs: list[Pair]) -> str:
    top = max((pair.case for pair in pairs), key=lambda case: case.elements)
    largest = top.elements
    shares = [pair.speedup.value for pair in pairs if pair.case.elements == largest]
    text = (
        f"{subject(pairs)} reaches {words.span(shares, words.percent)} of the roofline's speed "
        f"at {words.size_of(top)}"
    )
    if smaller := [pair.speedup.value for pair in pairs if pair.case.elements < largest]:
        text += f", and {words.span(smaller, words.percent)} at smaller sizes"
    bound = sum(pair.is_bound_by_memory for pair in pairs)
    limit = {0: "arithmetic", len(pairs): "memory"}.get(
        bound, f"memory in {bound} of {len(pairs)} cases, and by arithmetic in the others"
    )
    return f"{text}: {tally(pairs)}. It is bound by {limit}."


def unlike_baselines(study: Study) -> Iterator[str]:
    if study.run.guests:
        files = words.listed([guest.name for guest in study.run.guests])
        yield f"The rows of {files} were timed in another run, so drift is not cancelled."
    others = {pair.baseline.impl for pair in study.pairs if pair.baseline.is_external}
    if others:
        yield (
            f"The work differs: {words.listed(sorted(others))} "
            f"{'sends floats of its' if len(others) == 1 else 'send floats of their'} own type."
        )


def baselines(study: Study) -> Iterator[Finding]:
    found = by_baseline(study)
    gains = [gain_sentence(pairs) for pairs in found if not pairs[0].baseline.is_limit]
    if gains:
        yield Finding("Gain over each baseline", gains, list(unlike_baselines(study)))
    if shares := [roofline_sentence(pairs) for pairs in found if pairs[0].baseline.is_limit]:
        meaning = (
            "The roofline does the same loads, stores and handshakes with no arithmetic. A case "
            f"with {words.percent(MEMORY_BOUND_SHARE)} of its speed is bound by memory, caches "
            "included."
        )
        yield Finding("Distance to the roofline", [*shares, meaning])


def overview(study: Study) -> Finding:
    cases = study.run.cases
    if not cases:
        return Finding("What was measured", ["No row has a time."])
    verified = sum(case.wrong == 0 for case in cases)
    sentences = [
        f"{words.counted(len(cases), 'case')}, at "
        f"{words.span((case.seconds.value for case in cases), words.duration)} per call. "
        f"The output was checked and right in {verified:,}."
    ]
    return Finding("What was measured", sentences, list(weak_times(study.run)))


def warnings_of(study: Study) -> list[Finding]:
    found = list(gaps(study.run))
    return [Finding("Read with care", found, is_warning=True)] if found else []


def findings_of(study: Study) -> list[Finding]:
    return [
        *quantizing(study),
        *across_hosts(study),
        *per_host(study),
        *baselines(study),
        overview(study),
    ]


def side_by_side(studies: list[Study]) -> list[Finding]:
    """Compares each run with the first, on the cases with impl=qcoll that both have."""
    first, *others = studies
    sentences = []
    for study in others:
        by_op = defaultdict(list)
        for pair in study.run.against_first:
            if pair.case.impl == "qcoll":
                by_op[pair.case.axes["op"]].append(pair)
        sentences += [
            f"{study.run.label} runs {op} {speed(pairs, first.run.label)}."
            for op, pairs in sorted(by_op.items())
        ] or [f"{study.run.label} has no case in common with {first.run.label}."]
    return [Finding("Side by side", sentences)] if sentences else []
