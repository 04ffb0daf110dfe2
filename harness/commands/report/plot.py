"""The only module that sees matplotlib: lines, bars, points and heat maps as inline SVG."""

import io
import itertools
import math
import re
import textwrap
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from .results import Estimate

MARKERS = "osD^vP<X"
DASHES = ("-", (0, (1, 1)), (0, (5, 1, 1, 1)), (0, (7, 2)))
GREY = "#5c6670"
WIDTH_INCHES, HEIGHT_INCHES = 5.2, 3.3
MAX_TICKS = 8
TICK_LETTERS = 48  # This many letters of tick labels fit along an axis.
MAX_NUMBERED_COLUMNS = 16

matplotlib.rcdefaults()  # A user's matplotlibrc may ask for TeX or a dark background.
matplotlib.rcParams.update(
    {
        "svg.fonttype": "none",
        "svg.hashsalt": "qcoll",
        "text.parse_math": False,
        "font.size": 9.5,
        "font.sans-serif": ["DejaVu Sans", "Verdana"],
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "grid.color": "#e6e9ec",
        "axes.axisbelow": True,
        "legend.frameon": False,
        "legend.fontsize": 8.5,
    }
)
warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text, in its fonts.

svg_numbers = itertools.count()


@dataclass(frozen=True)
class Line:
    label: str
    colour: str
    points: list[tuple[float, Estimate]]
    is_baseline: bool = False


@dataclass(frozen=True)
class Lines:
    """A line chart. Both axes are logarithmic, since what matters is ratios."""

    x_label: str
    y_label: str
    say_x: Callable[[float], str]
    lines: list[Line]
    x_marks: dict[str, float] = field(default_factory=dict)
    y_marks: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Trail:
    label: str
    colour: str
    points: list[tuple[Estimate, float, float]]  # Each has x, y and the marker's width in points.


@dataclass(frozen=True)
class Scatter:
    x_label: str
    y_label: str
    trails: list[Trail]
    y_marks: dict[str, float]
    y_falls: bool = False  # If true, the y axis is logarithmic and grows downwards.


@dataclass(frozen=True)
class HeatMap:
    x_label: str
    y_label: str
    columns: list[str]
    rows: list[str]
    percents: list[list[float]]  # NaN where nothing was measured


@dataclass(frozen=True)
class Bars:
    x_label: str
    lines: list[Line]  # Each line has one point, which is the length of its bar.


Plot = Lines | Bars | Scatter | HeatMap


def thinned(count: int, limit: int = MAX_TICKS) -> slice:
    return slice(None, None, math.ceil(count / limit))


def ticks_that_fit(labels: list[str]) -> int:
    return max(2, min(MAX_TICKS, TICK_LETTERS // (max(map(len, labels)) + 1)))


def add_legend(axes: Axes, labels: list[str]) -> None:
    """Puts the legend below the plot, and makes the figure taller to hold it."""
    wrapped = [textwrap.fill(label, 60, max_lines=2) for label in labels]
    longest = max(map(len, wrapped))
    columns = 3 if longest <= 15 else 2 if longest <= 28 else 1
    lines = math.ceil(sum(label.count("\n") + 1 for label in wrapped) / columns)
    figure = axes.figure
    assert isinstance(figure, Figure)
    legend_inches = 0.19 * lines + 0.1
    figure.set_figheight(HEIGHT_INCHES + legend_inches)
    share = legend_inches / figure.get_figheight()
    figure.set_layout_engine("constrained", rect=(0, share, 1, 1 - share))
    legend = figure.legend(
        axes.lines[: len(labels)],
        ["-"] * len(labels),
        loc="lower center",
        ncol=columns,
        borderaxespad=0,
    )
    for text, label in zip(legend.get_texts(), wrapped, strict=True):
        text.set_text(label)  # legend() would drop a label that starts with an underscore


def mark_levels(axes: Axes, marks: dict[str, float]) -> None:
    for label, y in marks.items():
        axes.axhline(y, color=GREY, linewidth=0.9, linestyle=":")
        axes.annotate(
            label,
            (0.01, y),
            xycoords=("axes fraction", "data"),
            xytext=(0, 2),
            textcoords="offset points",
            color=GREY,
            fontsize=8,
        )


def use_log(axis: Axis, set_limits: Callable[[float, float], object]) -> None:
    """Labels a log axis with plain numbers, and widens a range that would magnify noise."""
    low, high = axis.get_view_interval()
    if high / low < 2:
        middle = math.sqrt(low * high)
        set_limits(middle / 1.42, middle * 1.42)
    steps = (1, 1.5, 2, 3, 4, 5, 7) if high / low < 10 else (1, 2, 5) if high / low < 500 else (1,)
    axis.set_major_locator(LogLocator(subs=steps, numticks=12))
    axis.set_major_formatter(FuncFormatter(lambda value, _: format(Decimal(f"{value:g}"), "f")))
    axis.set_minor_locator(NullLocator())


def reach(points: list[Estimate]) -> tuple[float, float]:
    """Returns where error bars are cut off, so that a huge one does not squash the plot."""
    values = [point.value for point in points]
    return min(values) / 3, max(values) * 3


def draw_lines(axes: Axes, plot: Lines) -> None:
    dashes: dict[str, Iterator[Any]] = defaultdict(lambda: itertools.cycle(DASHES))
    for line, marker in zip(plot.lines, itertools.cycle(MARKERS)):
        axes.plot(
            [x for x, _ in line.points],
            [y.value for _, y in line.points],
            linestyle="--" if line.is_baseline else next(dashes[line.colour]),
            color=line.colour,
            marker=marker,
            markersize=3.5,
            linewidth=1.2 if line.is_baseline else 1.8,
        )
    lowest, highest = reach([y for line in plot.lines for _, y in line.points])
    for line in plot.lines:
        axes.vlines(
            [x for x, _ in line.points],
            [max(y.low, lowest) for _, y in line.points],
            [min(y.high, highest) for _, y in line.points],
            color=line.colour,
            linewidth=1,
            alpha=0.7,
        )
    xs = sorted({x for line in plot.lines for x, _ in line.points})
    axes.set_xscale("log", base=2)
    ticks = xs[:1]
    most = ticks_that_fit([plot.say_x(x) for x in xs])
    for x in xs:
        if x > ticks[-1] * (xs[-1] / xs[0]) ** (1 / (most + 1)):
            ticks.append(x)
    axes.set_xticks(ticks, [plot.say_x(x) for x in ticks])
    axes.xaxis.set_minor_locator(NullLocator())
    for label, x in plot.x_marks.items():
        axes.axvline(x, color=GREY, linewidth=0.9, linestyle=":")
        above = axes.get_xaxis_transform()
        axes.text(x, 1.01, label, transform=above, ha="center", va="bottom", color=GREY, fontsize=8)
    mark_levels(axes, plot.y_marks)
    axes.set_yscale("log")
    use_log(axes.yaxis, axes.set_ylim)
    axes.grid(axis="y")
    add_legend(axes, [line.label for line in plot.lines])


def draw_bars(axes: Axes, plot: Bars) -> None:
    for row, line in enumerate(plot.lines):
        ((_, length),) = line.points
        axes.barh(row, length.value, 0.65, color=line.colour)
        axes.hlines(row, length.low, length.high, color="black", linewidth=1)
    labels = [textwrap.fill(line.label, 36, max_lines=2) for line in plot.lines]
    axes.set_yticks(range(len(labels)), labels, fontsize=8.5)
    axes.invert_yaxis()
    axes.grid(axis="x")
    assert isinstance(axes.figure, Figure)
    axes.figure.set_figheight(0.8 + 0.2 * sum(label.count("\n") + 1 for label in labels))


def draw_scatter(axes: Axes, plot: Scatter) -> None:
    styles = list(zip(plot.trails, itertools.cycle(MARKERS)))
    for trail, marker in styles:  # These empty lines give the legend its entries.
        axes.plot([], [], color=trail.colour, marker=marker, linestyle="none")
    lowest, highest = reach([x for trail in plot.trails for x, _, _ in trail.points])
    for trail, marker in styles:
        colour = trail.colour
        for x, y, width in trail.points:
            axes.hlines(
                y, max(x.low, lowest), min(x.high, highest), color=colour, linewidth=1, alpha=0.4
            )
            axes.plot(x.value, y, color=colour, marker=marker, markersize=width, alpha=0.75)
    mark_levels(axes, plot.y_marks)
    axes.set_xscale("log")
    axes.margins(0.08, 0.12)
    if plot.y_falls:
        axes.set_yscale("log")
        use_log(axes.yaxis, axes.set_ylim)
        axes.invert_yaxis()
    use_log(axes.xaxis, axes.set_xlim)
    axes.grid()
    add_legend(axes, [trail.label for trail in plot.trails])


def draw_heat_map(axes: Axes, plot: HeatMap) -> None:
    mesh = axes.pcolormesh(
        plot.percents, cmap="YlGnBu", vmin=40, vmax=100, edgecolors="white", linewidth=0.5
    )
    for set_ticks, labels, limit in (
        (axes.set_xticks, plot.columns, ticks_that_fit([label[:12] for label in plot.columns])),
        (axes.set_yticks, plot.rows, 2 * MAX_TICKS),
    ):
        shown = list(enumerate(labels))[thinned(len(labels), limit)]
        set_ticks([at + 0.5 for at, _ in shown], [label[:12] for _, label in shown])
    if max(len(plot.columns), len(plot.rows)) <= MAX_NUMBERED_COLUMNS:
        for y, row in enumerate(plot.percents):
            for x, percent in enumerate(row):
                if not math.isnan(percent):
                    axes.text(
                        x + 0.5,
                        y + 0.5,
                        f"{percent:.0f}",
                        ha="center",
                        va="center",
                        fontsize=7,
                        color="white" if percent > 72 else "black",
                        in_layout=False,
                    )
    axes.figure.colorbar(mesh, label="speed, % of the best at that size", extend="min")


def svg_of(plot: Plot) -> str:
    figure = Figure((WIDTH_INCHES, HEIGHT_INCHES), layout="constrained")
    axes = figure.add_subplot(
        xlabel=plot.x_label, ylabel="" if isinstance(plot, Bars) else plot.y_label
    )
    if isinstance(plot, Lines):
        draw_lines(axes, plot)
    elif isinstance(plot, Bars):
        draw_bars(axes, plot)
    elif isinstance(plot, Scatter):
        draw_scatter(axes, plot)
    else:
        draw_heat_map(axes, plot)
    stream = io.StringIO()
    figure.savefig(
        stream, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    svg = stream.getvalue()
    svg = re.sub(r' xmlns(:xlink)?="[^"]*"', "", svg[svg.index("<svg") :], count=2)
    # Prefix the SVG's ids, since they must be unique on the whole page.
    own = rf"\g<0>p{next(svg_numbers)}-"
    return re.sub("<[^>]*>", lambda tag: re.sub(r' id="|href="#|url\(#', own, tag[0]), svg)
