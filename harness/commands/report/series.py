"""Builds the page's sections on many results of one sweep, from what feed_series.c writes.

A rack is the results from several hosts. A history is the results from one host over time. A track
is one row's times in a history, and a step is a lasting change in those times.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from . import words
from .drawing import Caption
from .markup import Html, figure, folded, numbers, source_of, table, tag
from .plot import Bar, Bars, Cell, HeatMap, Plot, Timeline
from .results import Estimate, printable

MAX_NAMED = 10
MAX_DRAWN_HOSTS, MAX_DRAWN_OPS, MAX_TIMELINES = 12, 8, 6
SPARK_WIDTH, SPARK_HEIGHT = 1000, 100


@dataclass(frozen=True)
class Source:
    path: str
    host: str
    cpu: str
    date: str
    commit: str
    faulty_rows: int
    findings: list[str]

    @property
    def name(self) -> str:
        return printable(self.host or Path(self.path).name)


@dataclass(frozen=True)
class Lag:
    """How a host's time for one op compares with the median host's."""

    ratio: float
    is_slower: bool
    slower_rows: int
    rows: int


@dataclass(frozen=True)
class Host:
    source: Source
    ops: dict[str, Lag]
    slowest_rows: dict[str, float]

    @property
    def is_slower(self) -> bool:
        return any(lag.is_slower or lag.slower_rows for lag in self.ops.values())

    @property
    def worst(self) -> float:
        return max([0, *self.slowest_rows.values(), *(lag.ratio for lag in self.ops.values())])


@dataclass(frozen=True)
class Track:
    name: str
    seconds: list[float]  # the time in each result, or NaN if that result has no usable time
    steps: dict[int, float]  # Maps the index of a step's first result to new time / old time.

    @property
    def weight(self) -> tuple[bool, float]:
        """A sort key that is highest for tracks that became slower, and then for larger steps."""
        ratios = self.steps.values()
        return any(r > 1 for r in ratios), max((abs(math.log(r)) for r in ratios), default=0)


@dataclass(frozen=True)
class History:
    sources: list[Source]
    tracks: list[Track]

    @property
    def by_commit(self) -> bool:
        return 2 * len({source.commit for source in self.sources}) > len(self.sources)

    @property
    def labels(self) -> list[str]:
        """Labels the results by commit, date or file name: the first that is mostly unique."""
        kinds = (
            [source.commit[:8] for source in self.sources],
            [source.date[:10] for source in self.sources],
            [source.date[:16].replace("T", " ") for source in self.sources],
            [Path(source.path).name for source in self.sources],
        )
        enough = (own for own in kinds if 4 * len(set(own)) > 3 * len(own) and all(own))
        return list(map(printable, next(enough, kinds[-1])))


@dataclass(frozen=True)
class Series:
    racks: list[list[Host]]
    histories: list[History]
    more_histories: int


def load_series(feed: dict[str, Any]) -> Series:
    def host(fields: dict[str, Any]) -> Host:
        ops = {printable(op): Lag(**lag) for op, lag in fields["ops"].items()}
        return Host(Source(**fields["source"]), ops, fields["slowest_rows"])

    def track(name: str, fields: dict[str, Any]) -> Track:
        seconds = [math.exp(float(text) / 1000) for text in fields["log_times"].split()]
        return Track(name, seconds, {int(at): ratio for at, ratio in fields["steps"].items()})

    def history(fields: dict[str, Any]) -> History:
        tracks = [track(*item) for item in fields["tracks"].items()]
        return History([Source(**source) for source in fields["sources"]], tracks)

    racks = [list(map(host, rack)) for rack in feed["racks"]]
    return Series(racks, list(map(history, feed["histories"])), feed["more_histories"])


def distinct_parts(names: list[str]) -> dict[str, str]:
    """Maps each row's name to a short name, without the parts that all rows of its op share.

    A name consists of the op and parts such as "format:int8", joined by "/".
    """
    by_op = defaultdict(list)
    for name in names:
        by_op[name.split("/")[0]].append(set(name.split("/")[1:]))
    shared = {op: set.intersection(*own) for op, own in by_op.items()}
    return {
        name: printable(" ".join(part for part in parts if part not in shared[parts[0]]))
        for name in names
        for parts in [name.split("/")]
    }


def spelled(name: str) -> str:
    return printable(name.replace("/", " / "))


# ---- A rack ----


def lag_text(op: str, lag: Lag) -> str:
    if lag.is_slower:
        return f"{op} takes {words.times(lag.ratio)} as long"
    return f"{op} is slower in {lag.slower_rows:,} of {words.counted(lag.rows, 'row')}"


def host_item(host: Host) -> Html:
    lags = sorted(host.ops.items(), key=lambda item: -item[1].ratio)
    said = [lag_text(op, lag) for op, lag in lags if lag.is_slower or lag.slower_rows]
    if host.source.faulty_rows:
        said.insert(0, f"{words.counted(host.source.faulty_rows, 'row')} wrong or failed")
    if len(said) > MAX_DRAWN_OPS:
        said[MAX_DRAWN_OPS - 1 :] = [f"so are {len(said) - MAX_DRAWN_OPS + 1} more ops"]
    worst = [
        tag("small", f"Worst, at {words.times(ratio)}: {spelled(name)}")
        for name, ratio in list(host.slowest_rows.items())[:1]
    ]
    text = " ".join([f": {'; '.join(said)}.", *host.source.findings])
    return tag("li", tag("b", host.source.name), text, *worst)


def rack_plot(hosts: list[Host]) -> Plot:
    shown = hosts[: min(MAX_DRAWN_HOSTS, 3 + sum(host.is_slower for host in hosts))]
    ops = list(dict.fromkeys(op for host in shown for op in host.ops))
    ops = sorted(ops, key=lambda op: -max(h.ops[op].ratio for h in shown if op in h.ops))
    if len(ops) == 1:
        bars = [
            Bar(host.source.name, "#0072b2", Estimate(r, r, r), words.times(r), host.is_slower)
            for host in shown
            for r in (lag.ratio for lag in host.ops.values())
        ]
        return Bars(f"time of {ops[0]}, median host = 1", bars)
    cells = {
        (x, y): Cell(
            min(1 / lag.ratio, 1), words.digits(lag.ratio), lag.is_slower or lag.slower_rows > 0
        )
        for x, op in enumerate(ops[:MAX_DRAWN_OPS])
        for y, host in enumerate(shown)
        if (lag := host.ops.get(op))
    }
    columns = ops[:MAX_DRAWN_OPS]
    names = [host.source.name for host in shown]
    return HeatMap("time, median host = 1", "", columns, names, cells, "slower than the median")


def rack_section(rack: list[Host]) -> Iterator[Html]:
    hosts = sorted(rack, key=lambda h: (not h.source.faulty_rows, not h.is_slower, -h.worst))
    slow = sum(host.is_slower for host in hosts)
    verdict = f"{slow:,} of {len(hosts):,} hosts {'is' if slow == 1 else 'are'}"
    yield tag(
        "h2", f"{verdict if slow else f'None of {len(hosts):,} hosts is'} slower than the median"
    )
    items = [host_item(host) for host in hosts if host.is_slower or host.source.faulty_rows]
    if items:
        yield tag("div", tag("ul", *items[:MAX_NAMED]), kind="finding warning")
    if rest := items[MAX_NAMED:]:
        yield folded(words.counted(len(rest), "more host"), tag("ul", *rest, kind="finding"))
    if sum(bool(host.ops) for host in hosts[:3]) > 1:
        source = source_of(host.source.cpu for host in hosts)
        caption = Caption("The slowest hosts", f"of {len(hosts):,}", source)
        yield tag("div", figure(rack_plot(hosts), caption), kind="gallery")
    columns = {
        "Host": lambda host: host.source.name,
        "Date": lambda host: printable(host.source.date[:10]),
        "Commit": lambda host: printable(host.source.commit),
    } | {
        op: lambda host, op=op: words.digits(host.ops[op].ratio) if op in host.ops else ""
        for op in list(dict.fromkeys(op for host in hosts for op in host.ops))[:MAX_NAMED]
    }
    yield folded("Every host's time, with the median as 1", numbers(columns, hosts))


# ---- A history ----


def step_text(ratio: float) -> str:
    return f"{words.times(ratio)} slower" if ratio > 1 else f"{words.times(1 / ratio)} faster"


def step_items(history: History, short: dict[str, str]) -> Iterator[Html]:
    by_start = defaultdict(list)
    for track in history.tracks:
        for at, ratio in track.steps.items():
            by_start[ratio > 1, at].append((ratio, track.name))
    labels = history.labels
    for (_, at), steps in sorted(by_start.items(), reverse=True):
        ratios = [ratio for ratio, _ in steps]
        _, name = max(steps, key=lambda step: abs(math.log(step[0])))
        source = history.sources[at]
        also = [text for text in (source.commit[:8], source.date[:10]) if text not in labels[at]]
        start = labels[at] + printable(f" ({', '.join(also)})") * bool(also)
        rows = f"{words.counted(len(steps), 'row')} became {step_text(geometric_mean(ratios))}"
        most = tag("small", f"{'Most of all: ' * (len(steps) > 1)}{short[name]}")
        yield tag("li", tag("b", f"From {start}"), f": {rows}.", most)


def sparkline(track: Track) -> Html:
    """Draws a track as a tiny SVG for a table cell. matplotlib would take minutes for all rows."""
    known = [(at, value) for at, value in enumerate(track.seconds) if not math.isnan(value)]
    across, top = SPARK_WIDTH / (len(track.seconds) - 1), 1.1 * max(value for _, value in known)
    points = " ".join(f"{at * across:.0f},{SPARK_HEIGHT * (1 - v / top):.0f}" for at, v in known)
    steps = "".join(f"M{at * across:.0f},0v{SPARK_HEIGHT}" for at in track.steps)
    return Html(
        f'<svg class="spark" viewBox="0 0 {SPARK_WIDTH} {SPARK_HEIGHT}" preserveAspectRatio="none">'
        f'<polyline points="{points}"/><path d="{steps}"/></svg>'
    )


def timeline(history: History, track: Track, title: str) -> Html:
    labels = history.labels
    name, unit = words.time_unit(min(value for value in track.seconds if not math.isnan(value)))
    plot = Timeline(
        "commit" if history.by_commit else "result",
        f"time per call, {name}",
        labels,
        [value / unit for value in track.seconds],
        {at: f"{labels[at]}: {step_text(ratio)}" for at, ratio in track.steps.items()},
    )
    source = source_of(source.cpu for source in history.sources)
    return figure(plot, Caption(track.name.split("/")[0], title.partition(" ")[2], source))


def history_section(history: History) -> Iterator[Html]:
    tracks = sorted(history.tracks, key=lambda track: track.weight, reverse=True)
    short, labels = distinct_parts([track.name for track in tracks]), history.labels
    hosts = {source.name for source in history.sources}
    where = f" on {min(hosts)}" if len(hosts) == 1 else ""
    stepped = sum(bool(track.steps) for track in tracks)
    verdict = f"{words.counted(stepped, 'row')} took a step" if stepped else "No row took a step"
    yield tag("h2", f"{verdict} in {len(labels):,} results{where}")
    if items := list(step_items(history, short)):
        yield tag("div", tag("ul", *items[:MAX_NAMED]), kind="finding warning")
    drawn = (timeline(history, track, short[track.name]) for track in tracks[:MAX_TIMELINES])
    yield tag("div", *drawn, kind="gallery")

    def line(track: Track) -> tuple[str, ...]:
        latest = next(value for value in reversed(track.seconds) if not math.isnan(value))
        steps = (f"{labels[at]}: {step_text(ratio)}" for at, ratio in track.steps.items())
        return short[track.name], sparkline(track), words.duration(latest), "; ".join(steps)

    heads = ("Row", f"{labels[0]} to {labels[-1]}", "Latest", "Steps")
    yield folded(f"Every row ({len(tracks):,})", table(heads, map(line, tracks), "tracks"))


def series_sections(series: Series) -> Iterator[Html]:
    for rack in series.racks:
        yield from rack_section(rack)
    for history in series.histories:
        yield from history_section(history)
    if series.more_histories:
        more = words.counted(series.more_histories, "more host")
        yield tag(
            "p", f"Not drawn: the history of {more}. Report their results apart.", kind="note"
        )
    if series.racks or series.histories:
        shown = "the host nearest the median" if series.racks else "the latest result"
        yield tag("p", f"The rest of this page is about {shown}.", kind="note")
