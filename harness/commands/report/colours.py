"""Gives each implementation one colour throughout the page. Built-in ones have fixed colours."""

import itertools
from collections import defaultdict

from .results import Case

# qcoll's formats get blues, greens and purples. "qcoll" has the colour of its default, int8/pt.
BUILT_IN = {
    "qcoll": "#0072b2",
    "int8/pt": "#0072b2",
    "int8r/pt": "#56b4e9",
    "e4m3/pt": "#009e73",
    "e4m3/mx": "#86c440",
    "e5m2/pt": "#5e3c99",
    "e5m2/mx": "#a895d8",
    "hif8/pt": "#00c2c7",
    "e2m1/mx": "#1b5e4b",
    "unquantized": "#1c2329",
    "reference": "#d55e00",
    "plain": "#e69f00",
    "mpi": "#cc79a7",
    "roofline": "#98a2ab",
}
SPARE = itertools.cycle(("#a50f15", "#8c6d31", "#e7298a", "#f4a582", "#c9b800", "#67001f"))

colours = defaultdict(lambda: next(SPARE), BUILT_IN)


def colour_of(case: Case) -> str:
    if case.impl == "qcoll" and "format" in case.axes:
        return colours[f"{case.axes['format']}/{case.axes.get('scale', 'pt')}"]
    return colours[case.impl]
