"""Times one rank of another library: python -m peers_lib.rank FOLDER [RANK]."""

import json
import math
import os
import random
import subprocess
import sys
import time
import traceback
from pathlib import Path
from typing import Any

from .catalog import Work
from .libraries import LIBRARIES, Call, Comm


def time_calls(call: Call, iterations: int) -> dict[str, float]:
    call.repeat(1)  # an untimed call warms the caches and synchronizes the ranks
    start, cpu_start = time.perf_counter(), time.thread_time()
    call.repeat(iterations)
    seconds, cpu_seconds = time.perf_counter() - start, time.thread_time() - cpu_start
    return {"seconds": seconds / iterations, "cpu_seconds": cpu_seconds / iterations}


def calibrate(call: Call, min_seconds: float, comm: Comm) -> int:
    """Finds how many iterations take `min_seconds`. Every rank uses rank 0's count."""
    iterations = 1
    while True:
        seconds = time_calls(call, iterations)["seconds"]
        enough = int(comm.share(str(math.ceil(min_seconds / seconds)).encode()))
        if enough <= 2 * iterations:
            return enough
        iterations = min(enough, 10 * iterations)


def let_qcoll_run(job: dict[str, Any], repetition: int, cpus: set[int], comm: Comm) -> None:
    """Runs qcoll's sweeps from rank 0 on the same cores, while the other ranks sleep."""
    if comm.rank == 0:
        own_cpus = os.sched_getaffinity(0)
        os.sched_setaffinity(0, cpus)
        # oneCCL's ranks run under mpiexec. Drop its PMI_ variables, or qcoll would think that it is
        # a rank of that MPI job.
        environment = {name: text for name, text in os.environ.items() if name[:4] != "PMI_"}
        for index, sweep in enumerate(job["sweeps"]):
            result = comm.folder / f"qcoll-{repetition:06}-{index}.json"
            subprocess.run([*sweep, "-o", result], check=True, env=environment)
        os.sched_setaffinity(0, own_cpus)
    comm.share(b"", nap_seconds=0.2 if job["sweeps"] else 0.001)


def main(folder: Path, rank: int) -> None:
    job = json.loads((folder / "job.json").read_text())
    works = [Work(**fields) for fields in job["works"]]
    allowed_cpus = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {works[0].cpus[rank]})
    comm = Comm(folder, rank, len(works[0].cpus))
    version, prepare = LIBRARIES[job["peer"]](comm)

    calls, facts = [], []
    for index, work in enumerate(works):
        call = prepare(work)
        call.repeat(1)
        wrong = call.count_wrong()  # checked now, since a sum in place changes its own input
        calls.append(call)
        facts.append(
            {
                "work": index,
                "wrong": wrong,
                "bytes": call.bytes,
                "iterations": calibrate(call, job["min_seconds"], comm),
            }
        )

    samples: list[dict[str, Any]] = []
    # A fixed seed makes every rank shuffle the cases into the same order.
    order = random.Random(0)
    for repetition in range(job["repetitions"]):
        for fact in order.sample(facts, len(facts)):
            times = time_calls(calls[fact["work"]], fact["iterations"])
            samples.append({**fact, **times, "repetition": repetition})
        let_qcoll_run(job, repetition, allowed_cpus, comm)
    (folder / f"rank{rank}.json").write_text(json.dumps({"version": version, "samples": samples}))


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]), int(sys.argv[2] if len(sys.argv) > 2 else os.environ["PMI_RANK"]))
    except Exception:
        traceback.print_exc()
        # Skip the exit handlers, since a library's handler would wait for the other ranks.
        os._exit(1)
