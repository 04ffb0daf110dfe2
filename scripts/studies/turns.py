"""Times several calls alternately, round after round, on the ranks of a torch.distributed job."""

import argparse
import math
import time
from collections.abc import Callable

import torch
import torch.distributed as dist

RANKS = 2


def add_timing_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--rounds", type=int, default=21)
    parser.add_argument("--batch-seconds", type=float, default=0.05)


def seconds_per_call(call: Callable[[], object], calls: int) -> float:
    call()  # an untimed call synchronizes the ranks
    start = time.perf_counter()
    for _ in range(calls):
        call()
    seconds = torch.tensor((time.perf_counter() - start) / calls)
    dist.all_reduce(seconds, dist.ReduceOp.MAX)
    return float(seconds)


def measure(calls: list[Callable[[], object]], arguments: argparse.Namespace) -> list[str]:
    batch = arguments.batch_seconds
    counts = [math.ceil(batch / seconds_per_call(call, 20)) for call in calls]
    seconds = [list(map(seconds_per_call, calls, counts)) for _ in range(arguments.rounds)]
    return [f"{us:.{int(us < 100)}f}" for us in (1e6 * torch.tensor(seconds)).median(0).values]
