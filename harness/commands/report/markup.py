"""The pieces of a page. Every piece of text enters the HTML through `tag`, which escapes it."""

import base64
import html
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from . import words
from .drawing import Caption, svg_of
from .plot import Plot
from .results import cpu_name

Row = TypeVar("Row")

MADE_UP = "These times are made up, not measured."
HEAD = """<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<meta name="generator" content="qcoll report, format 1"><link rel="icon" href="data:,">"""

figure_numbers = itertools.count(1)


class Html(str):
    """A string that is HTML already, so tag() does not escape it."""

    __slots__ = ()


def tag(name: str, *children: str, kind: str = "") -> Html:
    inside = "".join(text if isinstance(text, Html) else html.escape(text) for text in children)
    return Html(
        f'<{name} class="{kind}">{inside}</{name}>' if kind else f"<{name}>{inside}</{name}>"
    )


def table(heads: Sequence[str], rows: Iterable[Sequence[str]], kind: str) -> Html:
    head = tag("thead", tag("tr", *(tag("th", text) for text in heads)))
    body = tag("tbody", *(tag("tr", *(tag("td", text) for text in row)) for row in rows))
    return tag("div", tag("table", head, body, kind=kind), kind="scroll")


def folded(summary: str, content: Html, is_open: bool = False) -> Html:
    return Html(f"<details{' open' * is_open}>{tag('summary', summary)}{content}</details>")


def numbers(
    columns: dict[str, Callable[[Row], str]], rows: Sequence[Row], kind: str = "numbers"
) -> Html:
    """Makes a table, without the columns that are empty in every row."""
    cells = {title: [cell(row) for row in rows] for title, cell in columns.items()}
    filled = {title: texts for title, texts in cells.items() if any(texts)}
    return table(list(filled), zip(*filled.values(), strict=True), kind)


def prose(text: str) -> Iterator[str]:
    """Marks up each --flag in the text, so that a browser does not break a line inside it."""
    for at, part in enumerate(re.split(r"(--[a-z-]+)", text)):
        yield tag("span", part, kind="flag") if at % 2 else part


def figure(plot: Plot, caption: Caption) -> Html:
    """Draws a picture in the page, with a link that saves it as a file of its own."""
    svg, number = svg_of(plot, caption), next(figure_numbers)
    name = "-".join(re.findall("[a-z0-9]+", caption.title.lower())[:8])
    link = (
        f'<a download="qcoll-{number}-{name}.svg" '
        f'href="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">Save</a>'
    )
    svg = re.sub(r' xmlns(:xlink)?="[^"]*"', "", svg, count=2)
    # Prefix the SVG's ids, since they must be unique on the whole page.
    own = rf"\g<0>p{number}-"
    svg = re.sub("<[^>]*>", lambda found: re.sub(r' id="|href="#|url\(#', own, found[0]), svg)
    return tag("figure", Html(svg), Html(link))


def is_made_up(cpus: Iterable[str]) -> bool:
    """Returns whether any result is invented sample data, marked by "made-up" in its CPU's name."""
    return any("made-up" in cpu.lower() for cpu in cpus)


def source_of(cpus: Iterable[str]) -> str:
    """Returns a chart's footer, which names the CPUs, since a chart may be shared on its own."""
    names = list(dict.fromkeys(filter(None, map(cpu_name, cpus))))
    said = words.listed(names) if len(names) < 3 else words.counted(len(names), "CPU model")
    return " ".join(filter(None, (MADE_UP * is_made_up(names), f"qcoll on {said}" * bool(said))))


def document(subtitle: str, cpus: Iterable[str], *content: str) -> str:
    style = Html(Path(__file__).with_name("style.css").read_text(encoding="utf-8"))
    head = tag("head", Html(HEAD), tag("title", f"qcoll report: {subtitle}"), tag("style", style))
    header = tag(
        "header",
        tag("h1", "qcoll report"),
        tag("p", subtitle, kind="subtitle"),
        tag("p", MADE_UP, kind="made-up") if is_made_up(cpus) else "",
    )
    return f'<!DOCTYPE html>\n<html lang="en">{head}{tag("body", header, *content)}</html>\n'
