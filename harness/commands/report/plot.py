"""The kinds of picture: lines, bars, points and heat maps. Each draws itself with matplotlib."""

import itertools
import math
import textwrap
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any, Protocol

from matplotlib import colormaps, colors
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from .results import Estimate

MARKERS = "osD^vP<X"
INK, GREY, BEST = "#1c2329", "#5c6670", "#e4480c"
MAX_TICKS = 12
TICK_LETTERS = 48  # This many letters of tick labels fit along an axis.
MAX_NUMBERED_COLUMNS, MAX_NUMBERED_ROWS = 12, 20
SHADES = colors.ListedColormap(colormaps["Blues"]([0.03 + at / 300 for at in range(256)]))
BEST_RING: dict[str, Any] = {"marker": "o", "ms": 11, "mfc": "none", "mec": BEST, "mew": 2}
CHOICE_DOT: dict[str, Any] = {"marker": "o", "ms": 5, "mfc": "#ffd23f", "mec": INK, "mew": 0.7}


class Plot(Protocol):
    @property
    def x_label(self) -> str: ...

    @property
    def y_label(self) -> str: ...

    def draw(self, axes: Axes) -> None: ...


def thinned(count: int, limit: int = MAX_TICKS) -> slice:
    return slice(None, None, math.ceil(count / limit))


def ticks_that_fit(labels: Sequence[str]) -> int:
    return max(2, min(MAX_TICKS, TICK_LETTERS // (max(map(len, labels)) + 1)))


def set_height(axes: Axes, inches: float) -> None:
    assert isinstance(axes.figure, Figure)
    axes.figure.set_figheight(inches)


def add_legend(axes: Axes, labels: Sequence[str], handles: Sequence[Artist] = ()) -> None:
    """Adds a legend. The labels describe `handles`, or else the first lines that were drawn."""
    wrapped = [textwrap.fill(label, 64, max_lines=2) for label in labels]
    longest = max(map(len, wrapped))
    legend = axes.figure.legend(
        handles or axes.lines[: len(labels)],
        ["-"] * len(labels),
        loc="lower center",
        ncol=min(4, max(1, 80 // (longest + 8))),
        borderaxespad=0,
        columnspacing=1.4,
    )
    for text, label in zip(legend.get_texts(), wrapped, strict=True):
        # Labels are set here because legend() drops any that starts with an underscore.
        text.set_text(label)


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
    """Labels a log axis without exponents. Makes it span at least 2x, so noise looks small."""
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


def shades(colours: Sequence[str]) -> list[Any]:
    """Makes each repeat of a colour lighter or darker, so that no two lines look alike."""
    seen: Counter[str] = Counter()
    shaded = []
    for colour in colours:
        step = (0, 0.5, -0.55, 0.72, -0.28, 0.26)[seen[colour] % 6]
        seen[colour] += 1
        shaded.append([c + step * (1 - c if step > 0 else c) for c in colors.to_rgb(colour)])
    return shaded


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
    ideal: float | None = None  # If set, the line y = ideal * x is drawn, to show perfect scaling.
    best: tuple[float, float] | None = None  # the (x, y) point to circle as the best

    def draw(self, axes: Axes) -> None:
        lowest, highest = reach([y for line in self.lines for _, y in line.points])
        own_colours = shades([line.colour for line in self.lines])
        for line, colour, marker in zip(self.lines, own_colours, itertools.cycle(MARKERS)):
            xs, ys = zip(*line.points, strict=True)
            axes.plot(
                xs,
                [y.value for y in ys],
                linestyle="--" if line.is_baseline else "-",
                color=colour,
                marker=marker,
                markersize=3 if line.is_baseline else 4,
                linewidth=1.2 if line.is_baseline else 2,
                zorder=2 if line.is_baseline else 3,
            )
            lows, highs = [max(y.low, lowest) for y in ys], [min(y.high, highest) for y in ys]
            axes.vlines(xs, lows, highs, color=colour, linewidth=1, alpha=0.7)
        every_x = sorted({x for line in self.lines for x, _ in line.points})
        labels = [line.label for line in self.lines]
        if self.ideal:
            # End the ideal line just above the measured ones, or it would stretch the y axis.
            ends = [every_x[0], min(every_x[-1], highest / 2 / self.ideal)]
            axes.plot(ends, [self.ideal * x for x in ends], ":", color=INK, linewidth=1.1)
            labels.append("ideal")
        if self.best:
            axes.plot(*self.best, linestyle="none", zorder=4, **BEST_RING)
            labels.append("best")
        self.label_x(axes, every_x)
        mark_levels(axes, self.y_marks)
        axes.set_yscale("log")
        axes.margins(y=0.08)
        use_log(axes.yaxis, axes.set_ylim)
        axes.grid(axis="y")
        add_legend(axes, labels)

    def label_x(self, axes: Axes, xs: list[float]) -> None:
        axes.set_xscale("log", base=2)
        least_step = (xs[-1] / xs[0]) ** (1 / (ticks_that_fit([self.say_x(x) for x in xs]) + 1))
        ticks: list[float] = []
        for x in [*self.best[:1], *xs] if self.best else xs:
            if all(max(x / tick, tick / x) > least_step for tick in ticks):
                ticks.append(x)
        axes.set_xticks(ticks, [self.say_x(x) for x in ticks])
        axes.xaxis.set_minor_locator(NullLocator())
        for label, x in self.x_marks.items():
            axes.axvline(x, color=GREY, linewidth=0.7, alpha=0.6, zorder=1)
            axes.annotate(
                label,
                (x, 0.02),
                xycoords=("data", "axes fraction"),
                xytext=(-2, 0),
                textcoords="offset points",
                rotation=90,
                ha="right",
                va="bottom",
                color=GREY,
                fontsize=8,
            )


@dataclass(frozen=True)
class Timeline:
    """A chart of one case's time across a host's successive results."""

    x_label: str
    y_label: str
    labels: list[str]
    values: list[float]  # the time in each result, or NaN if that result has no usable time
    steps: dict[int, str]  # a label for each lasting change in time, by its index in `values`

    def draw(self, axes: Axes) -> None:
        count = len(self.values)
        axes.plot(self.values, color="#0072b2", lw=1.4, marker="o", ms=3 if count <= 100 else 0)
        for at, text in self.steps.items():
            axes.axvline(at, color=BEST, linewidth=1, linestyle="--")
            axes.plot(at, self.values[at], linestyle="none", zorder=4, **BEST_RING)
            if len(self.steps) <= 3:
                side, top = "right" if 2 * at > count else "left", axes.get_xaxis_transform()
                level = 1 - 0.08 * list(self.steps).index(at)
                axes.text(
                    at,
                    level,
                    text.center(len(text) + 2, "\N{NO-BREAK SPACE}"),
                    transform=top,
                    ha=side,
                    va="top",
                    color=BEST,
                )
        shown = list(enumerate(self.labels))[thinned(count, ticks_that_fit(self.labels))]
        axes.set_xticks([at for at, _ in shown], [text for _, text in shown])
        axes.set_ylim(0, 1.35 * max(value for value in self.values if not math.isnan(value)))
        axes.grid(axis="y")


@dataclass(frozen=True)
class Bar:
    label: str
    colour: str
    length: Estimate
    text: str  # shown at the end of the bar
    is_best: bool = False


@dataclass(frozen=True)
class Bars:
    x_label: str
    bars: list[Bar]
    y_label: str = ""

    def draw(self, axes: Axes) -> None:
        longest = max(bar.length.value for bar in self.bars)
        for row, bar in enumerate(self.bars):
            end = min(bar.length.high, 1.2 * longest)
            axes.barh(row, bar.length.value, 0.68, color=bar.colour)
            axes.hlines(row, bar.length.low, end, color=GREY, linewidth=1)
            axes.text(
                end + longest / 60,
                row,
                bar.text,
                va="center",
                fontsize=8.5,
                color=BEST if bar.is_best else INK,
                fontweight="bold" if bar.is_best else "normal",
            )
        labels = [textwrap.fill(bar.label, 30, max_lines=3) for bar in self.bars]
        axes.set_yticks(range(len(labels)), labels, fontsize=8.5)
        axes.tick_params(axis="y", length=0)
        axes.set_xlim(0, longest * (1.05 + 0.035 * max(len(bar.text) for bar in self.bars)))
        axes.set_ylim(len(labels) - 0.4, -0.6)
        axes.grid(axis="x")
        text_lines = max(label.count("\n") + 1 for label in labels)
        set_height(axes, 0.6 + len(labels) * (0.1 + 0.14 * text_lines + 0.3 / len(labels)))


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

    def draw(self, axes: Axes) -> None:
        styles = list(zip(self.trails, itertools.cycle(MARKERS)))
        for trail, marker in styles:  # These empty lines give the legend its entries.
            axes.plot([], [], color=trail.colour, marker=marker, linestyle="none")
        lowest, highest = reach([x for trail in self.trails for x, _, _ in trail.points])
        for trail, marker in styles:
            colour = trail.colour
            for x, y, width in trail.points:
                axes.hlines(
                    y,
                    max(x.low, lowest),
                    min(x.high, highest),
                    color=colour,
                    linewidth=1,
                    alpha=0.4,
                )
                axes.plot(x.value, y, color=colour, marker=marker, markersize=width, alpha=0.75)
        mark_levels(axes, self.y_marks)
        axes.set_xscale("log")
        axes.margins(0.08, 0.12)
        if self.y_falls:
            axes.set_yscale("log")
            use_log(axes.yaxis, axes.set_ylim)
            axes.invert_yaxis()
        use_log(axes.xaxis, axes.set_xlim)
        axes.grid()
        add_legend(axes, [trail.label for trail in self.trails])


@dataclass(frozen=True)
class Cell:
    share: float  # the cell's speed divided by the fastest cell's, which sets its shade
    text: str
    is_framed: bool = False
    has_dot: bool = False


@dataclass(frozen=True)
class HeatMap:
    x_label: str
    y_label: str
    columns: list[str]
    rows: list[str]  # from top to bottom
    cells: dict[tuple[int, int], Cell]  # The key is the column and the row.
    frame_means: str = "best"
    dot_means: str = ""
    auto_row: int | None = None  # the index of the row for `auto`, which gets a dashed outline

    def draw(self, axes: Axes) -> None:
        width, height = len(self.columns), len(self.rows)
        percents = [[math.nan] * width for _ in self.rows]
        for (x, y), cell in self.cells.items():
            percents[y][x] = 100 * cell.share
        mesh = axes.pcolormesh(percents, cmap=SHADES, vmin=0, vmax=100, ec="white", lw=0.6)
        scale = axes.figure.colorbar(mesh, label="speed, % of the fastest", aspect=24, pad=0.03)
        scale.ax.spines[:].set_visible(False)
        axes.set_ylim(height, 0)
        self.label(axes)
        if width <= MAX_NUMBERED_COLUMNS and height <= MAX_NUMBERED_ROWS:
            self.write_numbers(axes)
        if keys := self.mark(axes):
            add_legend(axes, list(keys), list(keys.values()))
        set_height(axes, min(4.6, max(2.1, 0.6 + 0.27 * height)))

    def label(self, axes: Axes) -> None:
        for set_ticks, labels, limit in (
            (axes.set_xticks, self.columns, ticks_that_fit([text[:4] for text in self.columns])),
            (axes.set_yticks, self.rows, MAX_NUMBERED_ROWS),
        ):
            shown = list(enumerate(labels))[thinned(len(labels), limit)]
            texts = [text if len(text) <= 34 else f"{text[:33]}…" for _, text in shown]
            set_ticks([at + 0.5 for at, _ in shown], texts)
        axes.tick_params(length=0)
        widest = max(map(len, self.columns))
        if (widest + 1) * len(self.columns) + max(map(len, self.rows)) > 64 and widest > 4:
            for label in axes.get_xticklabels():
                label.set(rotation=30, ha="right", rotation_mode="anchor")
        axes.spines[:].set_visible(False)

    def write_numbers(self, axes: Axes) -> None:
        letters = len(self.columns) * (max(len(cell.text) for cell in self.cells.values()) + 1)
        for x, y in itertools.product(range(len(self.columns)), range(len(self.rows))):
            cell = self.cells.get((x, y), Cell(0, "\N{EN DASH}"))
            axes.text(
                x + 0.5,
                y + 0.5,
                cell.text,
                ha="center",
                va="center_baseline",
                fontsize=min(9.5, 420 / letters),
                fontweight="bold" if cell.is_framed else "normal",
                color="white" if cell.share > 0.66 else INK,
                in_layout=False,
            )

    def mark(self, axes: Axes) -> dict[str, Artist]:
        """Draws the frames and dots, and returns the legend's entries for them."""
        keys: dict[str, Artist] = {}
        for (x, y), cell in self.cells.items():
            if cell.is_framed:
                frame = Rectangle(
                    (x, y), 1, 1, fill=False, ec=BEST, lw=2.4, zorder=4, clip_on=False
                )
                keys[self.frame_means] = axes.add_patch(frame)
        if self.auto_row is not None:
            box = (0, self.auto_row), len(self.columns), 1
            outline = Rectangle(*box, fill=False, ec=INK, lw=1, ls="--", zorder=3, clip_on=False)
            keys["auto"] = axes.add_patch(outline)
        if dots := [(x + 0.88, y + 0.24) for (x, y), cell in self.cells.items() if cell.has_dot]:
            xs, ys = zip(*dots, strict=True)
            keys[self.dot_means] = axes.add_line(Line2D(xs, ys, ls="none", zorder=5, **CHOICE_DOT))
        return keys
