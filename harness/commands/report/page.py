"""Assembles the page: the best settings, whether to quantize, the charts, and all the numbers."""

import html
import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from . import advice, charts, words
from .answer import best_settings
from .charts.chart import Chart
from .charts.sizes import side_by_side as machine_charts
from .colours import colour_of
from .drawing import Caption
from .findings import Finding, findings_of, side_by_side, warnings_of
from .markup import Html, document, figure, folded, numbers, prose, source_of, table, tag
from .results import Answer, Bound, Case, Decision, File, Pair, Rules, Run, Tag, Way, printable
from .series import Series, series_sections
from .study import Study

CONTEXT = {
    "cpu": "CPU",
    "topology": "Topology",
    "allowed_cpus": "Allowed CPUs",
    "load_avg": "Load average",
    "busy_cpus": "Busy CPUs at the start",
    "host_name": "Host",
    "os_kernel": "OS kernel",
    "governor": "Governor",
    "huge_page_mode": "Huge pages",
    "date": "Date",
    "qcoll_version": "qcoll",
    "build": "Build",
    "mpi_library": "MPI",
    "profile": "Profile",
    "seed": "Seed",
    "command": "Command",
}
METHOD = (
    "A time is the wall time per call on the slowest rank: the geometric mean of the repetitions, "
    "without the fifth at each end. Bars and intervals are 95% intervals. Ratios and verdicts are "
    "those of qcoll compare --against: a case is faster or slower if the difference is "
    "statistically real and over {rules.threshold:.0%}, and both sides have "
    "{rules.least_repetitions} repetitions. A gain over several cases is their geometric mean."
)
TUNINGS = (
    "Where several tunings were measured, findings and pictures show qcoll with its automatic one "
    "if that is among them, else with its fastest. Baselines are shown with their fastest."
)
CHOICE = (
    "Each row has its own best settings: of those within {rules.threshold:.0%} of the fastest, the "
    "fewest cores, and on those the automatic tuning unless it is clearly slower. A format is "
    "advised only if it is within the bound and clearly faster than not quantizing. A tie goes to "
    "the more accurate."
)
HOST_BYTES = "Bytes per element from a host"


def card(finding: Finding) -> Html:
    items = tag("ul", *(tag("li", sentence) for sentence in finding.sentences))
    return tag(
        "div",
        tag("h3", finding.title),
        items,
        tag("code", finding.command) if finding.command else "",
        *(tag("p", text, kind="caveat") for text in finding.caveats),
        kind="finding warning" if finding.is_warning else "finding",
    )


def remark(said: advice.Remark) -> Iterator[Html]:
    yield tag("dt", said.topic)
    caveat = [" ", tag("span", said.caveat, kind="caveat")] if said.caveat else []
    code = [tag("code", said.code)] if said.code else []
    yield tag("dd", *prose(said.text), *(caveat + code if said.text else code + caveat))


def advice_card(one: advice.Advice) -> Html:
    settings = (tag("div", tag("small", title), value) for title, value in one.settings.items())
    return tag(
        "div",
        tag("p", tag("b", one.size_class), f" · {one.job}", kind="job"),
        tag("h3", one.answer),
        tag("div", *settings, kind="settings"),
        tag("dl", *(part for said in one.remarks for part in remark(said))),
        kind="advice",
    )


def run_heading(study: Study, studies: list[Study]) -> list[Html]:
    return [tag("h3", study.run.label, kind="run")] if len(studies) > 1 else []


def by_run(studies: list[Study], part: Callable[[Study], Iterable[Html]]) -> Iterator[Html]:
    for study in studies:
        if shown := list(part(study)):
            yield from run_heading(study, studies)
            yield from shown


def settings_section(studies: list[Study]) -> Iterator[Html]:
    if any(study.leading for study in studies):
        yield tag("h2", "The best settings")
    yield from by_run(studies, best_settings)


def advice_cards(study: Study) -> Iterator[Html]:
    if found := advice.advice_of(study.run):
        yield tag("div", *map(advice_card, found), kind="runs")


def quantizing_section(studies: list[Study]) -> Iterator[Html]:
    if any(study.run.decisions for study in studies):
        yield tag("h2", "Whether to quantize")
        yield tag("p", *prose(advice.basis(studies[0].run.rules.bound)), kind="basis")
        yield from by_run(studies, advice_cards)


def first_screen(studies: list[Study]) -> Iterator[Html]:
    yield from by_run(studies, lambda study: map(card, warnings_of(study)))
    sections = [settings_section, quantizing_section]
    for section in reversed(sections) if studies[0].run.rules.bound.model else sections:
        yield from section(studies)


def way_columns(bound: Bound, decision: Decision) -> dict[str, Callable[[Way], str]]:
    def outcome(way: Way) -> str:
        if way.answer in (Answer.NO_BOUND, Answer.NOT_EVALUATED):
            return f"faster, but {way.answer.value}"
        return "" if not way.answer else "advised" if way is decision.sent else way.answer.value

    def time(way: Way) -> str:
        return way.case.flaw.value if way.case.flaw else words.duration(way.case.seconds.value)

    on_model: dict[str, Callable[[Way], str]] = {
        "KL divergence": advice.divergence,
        "Top token changes": lambda way: advice.figure(way, "top_token_changed", "{:.1%}".format),
    }
    return {
        "Sent as": lambda way: Html(swatch(way.case) + html.escape(advice.name(way))),
        "Outcome": outcome,
        "Bits": lambda way: f"{way.bits_per_element:.4g}",
        "Chunk": advice.chunk,
        "Cores": advice.cores,
        "Time": time,
        "Time against unquantized": advice.time_ratio,
        **(on_model if bound.model else {}),
        "SNR": advice.signal_to_noise,
        HOST_BYTES: lambda way: host_bytes(way.case),
    }


def swatch(case: Case) -> Html:
    return Html(f'<span class="swatch" style="background: {colour_of(case)}"></span>')


def choices_section(studies: list[Study]) -> Iterator[Html]:
    if not any(study.run.decisions for study in studies):
        return
    yield tag("h2", "Format by format")
    yield tag("p", CHOICE.format(rules=studies[0].run.rules), kind="note")
    for run in (study.run for study in studies):
        leads = [lead for lead, _ in advice.leading(run)]
        others = []
        for decision in advice.by_size(run.decisions):
            where = f", {run.label}" if len(studies) > 1 else ""
            ways = sorted(decision.ways, key=lambda way: way.case.seconds.value)
            shown = [
                tag("h3", f"{decision.size_class} · {advice.job(decision)}{where}", kind="table"),
                numbers(way_columns(run.rules.bound, decision), ways, "numbers ways"),
            ]
            if decision in leads:
                yield from shown
            else:
                others += shown
        if others:
            yield folded(f"Other sizes and conditions ({len(others) // 2:,})", tag("div", *others))


def findings_section(studies: list[Study]) -> Iterator[Html]:
    yield tag("h2", "Findings")
    yield from map(card, side_by_side(studies))
    columns = []
    for study in studies:
        columns.append(tag("div", *run_heading(study, studies), *map(card, findings_of(study))))
    yield tag("div", *columns, kind="runs")


def gallery(found: list[tuple[list[Run], list[Chart]]], limit: int) -> Iterator[Html]:
    """Lays out about `limit` charts, shared equally among the (runs, charts) items of `found`.

    If there are several items, charts with the same subtitle are put next to each other.
    """
    shown = []
    for runs, own in found:
        share = max(2, limit // len(found), sum(chart.has_best for chart in own))
        order = sorted(range(len(own)), key=lambda at: (not own[at].has_best, -own[at].points))
        shown += [(own[at], runs) for at in sorted(order[:share])]
    if len(found) > 1:
        works = [chart.subtitle for chart, _ in shown]
        shown.sort(key=lambda item: works.index(item[0].subtitle))

    def drawn(chart: Chart, runs: list[Run]) -> Html:
        where = f" · {runs[0].label}" * (len(found) > 1)
        source = source_of(run.file.text("cpu") for run in runs)
        return figure(chart.plot, Caption(chart.title, chart.subtitle + where, source))

    yield tag("div", *itertools.starmap(drawn, shown), kind="gallery")
    if notes := dict.fromkeys(note for chart, _ in shown for note in chart.notes):
        yield tag("p", " ".join(notes), kind="note")
    if hidden := sum(len(own) for _, own in found) - len(shown):
        yield tag(
            "p",
            f"Not drawn: {words.counted(hidden, 'more picture')}, of other jobs or worse settings. "
            "The table of all cases has their numbers.",
            kind="note",
        )


def picture_sections(studies: list[Study], sections: Iterable[charts.Section]) -> Iterator[Html]:
    for section in sections:
        found = [([study.run], own) for study in studies if (own := list(section.charts(study)))]
        if found:
            yield tag("h2", section.title)
            yield tag("p", section.reading, kind="note")
            yield from gallery(found, section.limit)


def machines_section(studies: list[Study]) -> Iterator[Html]:
    if shared := list(machine_charts(studies)):
        yield tag("h2", "Side by side")
        yield from gallery([([study.run for study in studies], shared)], 6)


UNITS: dict[str, Callable[[float], str]] = {
    "": words.digits,
    "ns": lambda value: words.duration(value / 1e9),
    "dB": words.decibels,
    "B/s": lambda value: f"{words.digits(value / 1e9)} GB/s",
}


def metric_cell(metric: str, case: Case) -> str:
    value = case.figure(metric)
    return "" if value is None else UNITS[case.rules.metrics[metric].unit](value)


snr = partial(metric_cell, "snr_db")
host_bytes = partial(metric_cell, "host_sent_bytes")

SUM_COLUMNS: dict[str, Callable[[Pair], str]] = {
    "Case": lambda pair: words.in_common([pair.case], [Tag.TUNING, "sum"]),
    "Per-host": lambda pair: words.duration(pair.case.seconds.value),
    "Exact": lambda pair: words.duration(pair.baseline.seconds.value),
    "Speed": lambda pair: words.times(pair.speedup.value),
    "Interval": lambda pair: words.interval(pair.speedup, words.digits),
    "Verdict": lambda pair: pair.verdict,
    HOST_BYTES: lambda pair: host_bytes(pair.case),
    "Bytes per element, exact": lambda pair: host_bytes(pair.baseline),
    "SNR": lambda pair: snr(pair.case),
    "SNR, exact": lambda pair: snr(pair.baseline),
}
ROOFLINE_COLUMNS: dict[str, Callable[[Pair], str]] = {
    "Case": lambda pair: pair.case.name.replace("/", " / "),
    "Share of the roofline": lambda pair: words.percent(pair.speedup.value),
    "Bound by": lambda pair: "memory" if pair.is_bound_by_memory else "arithmetic",
}


def case_columns(rules: Rules) -> dict[str, Callable[[Case], str]]:
    return {
        "Case": lambda case: case.name.replace("/", " / "),
        "Time per call": lambda case: words.duration(case.seconds.value),
        "Interval": lambda case: words.interval(case.seconds, words.duration),
        "Repetitions": lambda case: str(case.repetitions),
        **{m.title: partial(metric_cell, name) for name, m in rules.metrics.items() if m.title},
        "Wrong elements": lambda case: "unchecked" if case.wrong is None else f"{case.wrong:,}",
        "Left out for": lambda case: case.flaw.value if case.flaw else "",
    }


def peer_notes(file: File) -> Iterator[Html]:
    peers = file.context.get("peers")
    for name, note in peers.items() if isinstance(peers, dict) else ():
        yield tag("li", printable(f"{name}: {note}"))


def closing_sections(studies: list[Study]) -> Iterator[Html]:
    yield tag("h2", "Numbers")
    for study in studies:
        where = f", {study.run.label}" if len(studies) > 1 else ""
        if study.run.against_exact:
            pairs = numbers(SUM_COLUMNS, study.run.against_exact)
            yield folded(f"Per-host sums against exact ones, case by case{where}", pairs)
        if limited := [pair for pair in study.pairs if pair.baseline.is_limit]:
            yield folded(f"What bounds each case{where}", numbers(ROOFLINE_COLUMNS, limited))
        cases = study.run.cases
        columns = case_columns(study.run.rules)
        yield folded(f"All cases ({len(cases):,}){where}", numbers(columns, cases))
        faults = {case.name: case.first_wrong for case in cases if case.wrong}
        if faults := faults | study.run.file.failures:
            lines = [(printable(name), printable(why)) for name, why in faults.items()]
            reasons = table(("Case", "Why"), lines, "")
            yield folded(f"Wrong and failed cases ({len(faults):,}){where}", reasons)
    yield tag("h2", "Machines and method")
    runs = [study.run for study in studies]
    files = {file.path: file for run in runs for file in (run.file, *run.guests)}.values()
    rows = [
        (title, *texts)
        for key, title in CONTEXT.items()
        if any(texts := [file.text(key) for file in files])
    ]
    yield table(("File", *(file.name for file in files)), rows, kind="facts")
    if notes := [note for file in files for note in peer_notes(file)]:
        yield tag("ul", *notes, kind="note")
    yield tag("p", METHOD.format(rules=runs[0].rules), kind="note")
    if any(len(study.chosen) < len(study.sized) for study in studies):
        yield tag("p", TUNINGS, kind="note")


def render(runs: list[Run], series: Series) -> str:
    studies = [Study(run) for run in runs]
    machines = words.listed([run.label for run in runs])
    topology = runs[0].file.text("topology") * (len(runs) == 1)
    dates = words.listed(sorted({run.file.text("date")[:10] for run in runs} - {""}))
    model = runs[0].rules.bound.model
    return document(
        " · ".join(filter(None, (model.name if model else "", machines, topology, dates))),
        [run.file.text("cpu") for run in runs],
        *series_sections(series),
        *first_screen(studies),
        *picture_sections(studies, charts.SETTINGS),
        *choices_section(studies),
        *findings_section(studies),
        *machines_section(studies),
        *picture_sections(studies, charts.EVIDENCE),
        *closing_sections(studies),
    )
