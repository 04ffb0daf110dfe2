"""Chooses which charts to draw for a run, and what goes into each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..study import Study
from . import formats, grids, nodes, scaling, sizes
from .chart import Chart


@dataclass(frozen=True)
class Section:
    title: str
    reading: str
    charts: Callable[[Study], Iterator[Chart]]
    # The most charts to show. Charts on the jobs in the page's first table of best settings
    # (Chart.has_best) are shown even beyond this limit.
    limit: int


SETTINGS = (
    Section("Chunk by cores", "Darker is faster.", grids.chunk_by_cores, 8),
    Section("Placement by memory", "Darker is faster.", grids.place_by_memory, 8),
    Section("Your kernels by their parameters", "Darker is faster.", grids.parameters, 8),
    Section(
        "Scaling over cores",
        "On the ideal line, twice the cores give twice the speed. The roofline moves the same "
        "bytes with no arithmetic.",
        scaling.over_cores,
        14,
    ),
    Section("One setting at a time", "Each job is set against its own fastest.", grids.lines, 8),
    Section("From node to node", "Darker is faster.", nodes.matrices, 4),
)
EVIDENCE = (
    Section(
        "Quantized against unquantized",
        "Both sides take floats and return floats, so the quantized side's time includes "
        "quantizing.",
        formats.quantizing,
        4,
    ),
    Section(
        "Error against time", "Left is faster, and up is less error.", formats.error_against_time, 2
    ),
    Section("Speed by size", "Higher is better.", sizes.throughput, 12),
)
