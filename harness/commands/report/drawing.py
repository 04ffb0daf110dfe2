"""Draws a plot as an SVG image that stands alone, with its title and the source of its times."""

import io
import textwrap
import warnings
from dataclasses import dataclass

import matplotlib
from matplotlib.figure import Figure
from matplotlib.transforms import BboxTransformTo, ScaledTranslation

from .plot import GREY, INK, Plot

WIDTH_INCHES, PLOT_INCHES, MARGIN_INCHES = 5.4, 2.9, 0.06

matplotlib.rcdefaults()  # Ignore the user's matplotlibrc, which may ask for TeX or a dark theme.
matplotlib.rcParams.update(
    {
        "svg.fonttype": "none",
        "svg.hashsalt": "qcoll",
        "text.parse_math": False,
        "text.color": INK,
        "font.size": 9.5,
        "font.sans-serif": ["DejaVu Sans", "Verdana"],
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": GREY,
        "axes.labelcolor": GREY,
        "grid.color": "#e6e9ec",
        "axes.axisbelow": True,
        "legend.frameon": False,
        "legend.fontsize": 8.5,
    }
)
# Glyphs that matplotlib's fonts lack do not matter, since the browser draws the text.
warnings.filterwarnings("ignore", "Glyph .* missing")


@dataclass(frozen=True)
class Caption:
    title: str
    subtitle: str
    source: str


def write_lines(figure: Figure, text: str, points: float, above: float, **style: str) -> float:
    """Writes text `above` inches from the top of the figure, and returns the inches it takes."""
    letters = int(WIDTH_INCHES * 72 / points / (0.65 if "fontweight" in style else 0.56))
    lines, step = textwrap.wrap(text, letters, max_lines=3), 1.3 * points / 72
    top = figure.dpi_scale_trans + ScaledTranslation(0, 1, BboxTransformTo(figure.bbox))
    for at, line in enumerate(lines):
        y = -above - at * step
        figure.text(MARGIN_INCHES, y, line, style, transform=top, fontsize=points, va="top")
    return len(lines) * step


def svg_of(plot: Plot, caption: Caption) -> str:
    figure = Figure((WIDTH_INCHES, PLOT_INCHES), layout="constrained")
    plot.draw(figure.add_subplot(xlabel=plot.x_label, ylabel=plot.y_label))

    # The figure grows by the caption above the plot, and by the legend and the source below it.
    head = MARGIN_INCHES
    head += write_lines(figure, caption.title, 11, head, fontweight="bold")
    head += write_lines(figure, caption.subtitle, 8.5, head, color=GREY) + MARGIN_INCHES
    body = figure.get_figheight()
    keys = sum(legend.get_window_extent().height for legend in figure.legends) / figure.dpi
    foot = write_lines(figure, caption.source, 7.5, head + body + keys, color=GREY) + MARGIN_INCHES
    height = head + body + keys + foot
    figure.set_figheight(height)
    for legend in figure.legends:
        legend.set_bbox_to_anchor((0.5, (foot + MARGIN_INCHES / 2) / height))
    figure.set_layout_engine("constrained", rect=(0, (foot + keys) / height, 1, body / height))

    stream = io.StringIO()
    metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(stream, format="svg", metadata=metadata)
    svg = stream.getvalue()
    return svg[svg.index("<svg") :]
