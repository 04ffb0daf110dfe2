"""What the model of network.c expects across hosts, in words and pictures."""

from __future__ import annotations

from dataclasses import dataclass

from . import advice, words
from .charts import Chart
from .colours import colour_of
from .plot import Line, Lines
from .results import Decision, Estimate, Pair, Rules, Run
from .study import Study


@dataclass(frozen=True)
class Outlook:
    title: str
    pair: Pair
    reading: str
    caveat: str
    leads: bool  # it is shown unfolded


def assumptions(rules: Rules) -> str:
    return (
        "These are estimates for sum=per-host, on hosts that each have the measured ranks and one "
        "full-duplex link. A host's CPU time is the unquantized row's, plus one rank's share of "
        "the row for what is sent. Transfer overlaps with it chunk by chunk, costs no CPU time, "
        f"and gets {rules.payload_share:.0%} of the link's speed. Latency adds "
        f"{rules.latency_seconds * 1e6:g} µs, twice among three or more hosts. TCP is slower "
        "than that, and spends CPU time on every byte, which favours quantizing. "
        f"{words.OTHER_BITS} Among three or more hosts they are quantized twice."
    )


def outlook(run: Run, decision: Decision, leads: bool) -> Outlook | None:
    floats, *formats = decision.ways
    way = decision.for_link or min(formats, key=lambda way: way.case.seconds.value)
    if not way.against_floats or not way.against_floats.forecasts:
        return None
    caveats = [] if way.is_allowed else ["It is the fastest format, and none is allowed."]
    return Outlook(
        f"{decision.size_class} · each host: {advice.job(decision)}",
        way.against_floats,
        f"Estimated time per call as {advice.name(way)}, in bold where that pays, "
        f"and below it as {way.settings['out']}.",
        " ".join([*caveats, *advice.doubts(run, [floats, way])]),
        leads,
    )


def outlooks(study: Study) -> list[Outlook]:
    run = study.run
    leads = [lead for lead, _ in advice.leading(run)]
    found = (outlook(run, one, one in leads) for one in advice.by_size(run.decisions))
    return [one for one in found if one]


def chart(one: Outlook) -> Chart:
    lines = []
    for forecast in one.pair.forecasts[::2]:
        points = []
        for link in forecast.links:
            gain = link.floats_seconds / link.quantized_seconds
            points.append((link.bits_per_second / 1e9, Estimate(gain, gain, gain)))
        lines.append(Line(f"{forecast.hosts} hosts", colour_of(one.pair.case), points))
    plot = Lines(
        "link speed, Gbit/s",
        "estimated speed, unquantized = 1",
        "{:g}".format,
        lines,
        y_marks={"quantizing pays above this line": 1},
    )
    return Chart(one.title, plot, len(lines))
