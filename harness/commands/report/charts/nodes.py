"""Heat maps of the bandwidth and the latency between each pair of NUMA nodes."""

from collections.abc import Iterator

from .. import words
from ..plot import Cell, HeatMap
from ..results import Case
from ..study import Study
from .chart import Chart, values_of

# Maps an op to its chart's title, the label of its columns, and the label of its rows.
KINDS = {
    "node-bandwidth": ("Read bandwidth, GB/s", "read by all cores of node", "memory on node"),
    "node-latency": ("Flag latency, ns one way", "seen on node", "set on node"),
}


def number(case: Case) -> str:
    seconds = case.seconds.value
    return words.digits(case.rated_bytes / seconds / 1e9 if case.rated_bytes else seconds * 1e9)


def matrices(study: Study) -> Iterator[Chart]:
    for op, (title, x_label, y_label) in KINDS.items():
        cases = [
            case
            for case in study.run.cases
            if case.axes["op"] == op and not case.flaw and {"from", "to"} <= case.axes.keys()
        ]
        if len(cases) < 2:
            continue
        columns, rows = values_of(cases, "to"), values_of(cases, "from")
        fastest = min(case.seconds.value for case in cases)
        cells = {
            (columns.index(case.axes["to"]), rows.index(case.axes["from"])): Cell(
                fastest / case.seconds.value, number(case)
            )
            for case in cases
        }
        plot = HeatMap(x_label, y_label, columns, rows, cells)
        yield Chart(title, study.run.file.text("topology"), plot, len(cases))
