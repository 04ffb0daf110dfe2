"""What a run says, in sentences. A question that its rows cannot answer gets no finding."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from . import words
from .results import Pair, Run, Tag, printable
from .study import NOISY_SPREAD, Study, Survey, families, is_noisy

MAX_SURVEYS = 3
MAX_STRETCHES = 6
SWEEP_ACROSS_HOSTS = "mpirun --host a,b --bind-to none qcoll sweep configs/hosts.ini -o hosts.json"
VERDICTS = {
    "faster": "faster",
    "slower": "slower",
    "same": "as fast",
    "inconclusive": "too close to call",
}
SURVEY_TITLES = {
    "chunk": "Best chunk",
    "workers": "Best core count",
    "active-workers": "Best number of active workers",
}


@dataclass(frozen=True)
class Finding:
    title: str
    sentences: list[str]
    caveats: Sequence[str] = ()
    is_warning: bool = False
    command: str = ""


def gaps(run: Run) -> Iterator[str]:
    """What is missing from the whole page."""
    if wrong := [case for case in run.cases if case.wrong]:
        first = ": ".join(filter(None, (wrong[0].name, printable(wrong[0].first_wrong))))
        yield (
            f"{words.counted(len(wrong), 'case')} gave wrong results, such as {first}. "
            "Findings and pictures leave them out."
        )
    if unused := sum(case.left_format_unused for case in run.cases):
        yield (
            "On one host, sum=per-host quantizes nothing, so findings and pictures leave out "
            f"{words.counted(unused, 'case')} with a format."
        )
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
    noisy = sum(map(is_noisy, run.cases))
    if 4 * noisy > len(run.cases):
        yield (
            f"The machine was noisy: in {words.counted(noisy, 'case')} of {len(run.cases):,}, the "
            f"ends of the interval are more than {NOISY_SPREAD} times apart."
        )
    if unbound := sum(case.unbound for case in run.cases):
        yield f"In {words.counted(unbound, 'case')}, memory could not be bound to its NUMA node."


def extreme(pair: Pair, pairs: list[Pair]) -> str:
    shared = words.shared_axes([other.case for other in pairs])
    return words.set_apart(pair.case, shared)


def quantizing_verdict(pairs: list[Pair]) -> str:
    counts = Counter(pair.verdict for pair in pairs)
    if counts["faster"]:
        answer = "Yes." if counts["faster"] == len(pairs) else "In some cases."
    else:
        answer = "These runs cannot tell." if counts["inconclusive"] == len(pairs) else "No."
    tally = [
        f"{said} in {counts[verdict]}" for verdict, said in VERDICTS.items() if counts[verdict]
    ]
    return (
        f"{answer} Of {words.counted(len(pairs), 'case')}, quantizing on the way is "
        f"{words.listed(tally)}: it takes "
        f"{words.span((1 / pair.speedup.value for pair in pairs), words.times)} "
        "the time of the unquantized collective. That counts every format, allowed or not."
    )


def quantizing_sentences(pairs: list[Pair]) -> Iterator[str]:
    yield quantizing_verdict(pairs)
    if len(pairs) > 1 and (wins := [pair for pair in pairs if pair.verdict == "faster"]):
        best = max(wins, key=lambda pair: pair.speedup.value)
        yield f"It gains most, {words.times(best.speedup.value)}, for {extreme(best, pairs)}."
    if snr := [pair.case.counters["snr_db"] for pair in pairs if "snr_db" in pair.case.counters]:
        bf16 = [value for pair in pairs if (value := pair.case.counters.get("bf16_snr_db"))]
        beside = (
            f", against {words.span(bf16, words.decibels)} for unquantized bf16" if bf16 else ""
        )
        yield f"The sum has a signal-to-noise ratio of {words.span(snr, words.decibels)}{beside}."


def quantizing(study: Study) -> Iterator[Finding]:
    by_hosts = defaultdict(list)
    for pair in study.quantizing:
        by_hosts[pair.case.count("hosts"), pair.case.is_per_host].append(pair)
    for (hosts, per_host), pairs in sorted(by_hosts.items()):
        sums = " with per-host sums" * per_host
        where = f"across {hosts} hosts{sums}, as measured" if hosts else "on one host"
        yield Finding(f"Does quantizing pay {where}?", list(quantizing_sentences(pairs)))
    has_all_reduce = any(case.axes["op"] == "all-reduce" for case in study.chosen)
    if has_all_reduce and not by_hosts and not study.run.decisions:
        yield Finding(
            "Does quantizing pay?",
            ["These rows cannot tell. Sweep an all-reduce with --in bf16 --impl qcoll,unquantized."],
        )


def across_hosts(study: Study) -> Iterator[Finding]:
    if study.run.decisions and not any("hosts" in case.axes for case in study.run.cases):
        said = "Not measured, and times from one host do not tell. On your hosts a and b, run:"
        yield Finding("Does quantizing pay across hosts?", [said], command=SWEEP_ACROSS_HOSTS)


def per_host_sentence(pairs: list[Pair]) -> str:
    top = max(pairs, key=lambda pair: pair.case.elements)
    text = (
        f"{words.in_common([top.case], [Tag.TUNING, 'sum'])}: {VERDICTS[top.verdict]}, "
        f"at {words.times(top.speedup.value)} the speed"
    )
    if len(pairs) > 1:
        text += (
            f" ({words.span((pair.speedup.value for pair in pairs), words.times)} over all sizes)"
        )
    own, exact = top.case.host_bytes_per_element, top.baseline.host_bytes_per_element
    if own and exact:
        text += (
            f". A host sends {words.digits(own)} bytes per element, against {words.digits(exact)}"
        )
    snr = [
        case.counters["snr_db"] for case in (top.case, top.baseline) if "snr_db" in case.counters
    ]
    if len(snr) > 1:
        text += f". The SNR is {', against '.join(map(words.decibels, snr))}"
    return text + "."


def per_host(study: Study) -> Iterator[Finding]:
    pairs = {pair.case: pair for pair in study.run.against_exact}
    series = families(pairs, (Tag.SIZE, Tag.TUNING))
    sentences = [per_host_sentence([pairs[case] for case in own]) for own in series[:MAX_STRETCHES]]
    if len(series) > MAX_STRETCHES:
        sentences.append(f"A table at the end has {len(series) - MAX_STRETCHES} more series.")
    if sentences:
        yield Finding("Per-host sums against exact ones", sentences, [words.OTHER_BITS])


def by_baseline(study: Study) -> list[list[Pair]]:
    """Pairs of one op, one kind of input and one baseline, less those that `quantizing` has."""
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
    speedups = [pair.speedup.value for pair in pairs]
    text = (
        f"{subject(pairs)} runs at {words.times(geometric_mean(speedups))} the speed of "
        f"{pairs[0].baseline.impl}"
    )
    if len(pairs) > 1:
        text += f" ({words.span(speedups, words.times)} over {len(pairs):,} cases)"
    elif pairs[0].verdict in ("same", "inconclusive"):
        text += f", which is {VERDICTS[pairs[0].verdict]}"
    if len(pairs) > 1 and (slower := [pair for pair in pairs if pair.verdict == "slower"]):
        worst = min(slower, key=lambda pair: pair.speedup.value)
        text += f". It is slower in {len(slower)}, most for {extreme(worst, pairs)}"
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
    return text + "."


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
        meaning = "The roofline does the same loads, stores and handshakes with no arithmetic."
        yield Finding("Distance to the roofline", [*shares, meaning])


def stretches(survey: Survey) -> list[tuple[str, list[str]]]:
    """Runs of sizes over which one value is never clearly beaten, so that noise is not reported."""
    tied = {
        size: {value for value, pair in row.items() if pair.verdict != "slower"}
        for size, row in survey.by_size.items()
    }
    runs: list[tuple[set[str], list[str]]] = []
    for size, values in tied.items():
        if runs and runs[-1][0] & values:
            runs[-1] = runs[-1][0] & values, [*runs[-1][1], size]
        else:
            runs.append((values, [size]))

    def best(values: set[str], sizes: list[str]) -> str:
        return min(
            sorted(values),
            key=lambda value: geometric_mean(
                survey.by_size[size][value].case.seconds.value for size in sizes
            ),
        )

    return [(best(values, sizes), sizes) for values, sizes in runs]


def survey_sentence(survey: Survey) -> str:
    found = stretches(survey)
    parts = [
        f"{words.phrase(survey.axis, value)} for {words.sizes(list(map(survey.case_at, sizes)))}"
        for value, sizes in found[:MAX_STRETCHES]
    ]
    if len(found) > MAX_STRETCHES:
        parts.append("others beyond")
    text = f"{words.in_common(survey.cases, [Tag.SIZE])}: {words.listed(parts)}. "
    slower = [1 / pair.speedup.value for pair in survey.pairs if pair.verdict == "slower"]
    if not slower:
        return text + "No choice is clearly slower than that."
    text += f"The worst choice takes {words.times(max(slower))} as long"
    if auto := [1 / row["auto"].speedup.value for row in survey.by_size.values() if "auto" in row]:
        text += f", and auto at most {words.times(max(auto))}"
    return text + "."


def best_settings(study: Study) -> Iterator[Finding]:
    params = [axis for axis in study.run.against_fastest if axis.startswith("param.")]
    for axis, title in (SURVEY_TITLES | {axis: f"Best {axis}" for axis in params}).items():
        surveys = study.surveys(axis)
        sentences = [survey_sentence(survey) for survey in surveys[:MAX_SURVEYS]]
        if len(surveys) > MAX_SURVEYS:
            sentences.append(
                f"The table of all cases has {len(surveys) - MAX_SURVEYS} more series."
            )
        if sentences:
            yield Finding(f"{title} by size", sentences)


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
    if study.sized:
        top = max(
            study.sized,
            key=lambda case: (case.impl == "qcoll", case.giga_elements_per_second.value),
        )
        sentences.append(
            f"The highest throughput of {top.impl} is "
            f"{words.digits(top.giga_elements_per_second.value)} billion elements a "
            f"second: {words.in_common([top], ['impl'])}."
        )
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
        *best_settings(study),
        overview(study),
    ]


def side_by_side(studies: list[Study]) -> list[Finding]:
    """Each run against the first, on the cases that both have, less the baselines."""
    first, *others = studies
    sentences = []
    for study in others:
        by_op = defaultdict(list)
        for pair in study.run.against_first:
            if pair.case.impl == "qcoll":
                by_op[pair.case.axes["op"]].append(pair.speedup.value)
        parts = []
        for op, ratios in sorted(by_op.items()):
            spread = f" ({words.span(ratios, words.times)})" if len(ratios) > 1 else ""
            parts.append(f"{op} at {words.times(geometric_mean(ratios))}{spread}")
        sentences.append(
            f"{study.run.label} runs {words.listed(parts)} the speed of {first.run.label}."
            if parts
            else f"{study.run.label} has no case in common with {first.run.label}."
        )
    return [Finding("Side by side", sentences)] if sentences else []
