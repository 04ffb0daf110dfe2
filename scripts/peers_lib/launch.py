"""Builds another library's timing loop, starts its ranks, and collects what they measured."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .catalog import CannotRunError, Peer, Work
from .vllm_source import fetch_source

HERE = Path(__file__).resolve().parent
TIMEOUT_SECONDS = 1800
# Intel MPI's launcher listens on every interface, so it runs in a network namespace that has only
# loopback.
OWN_NETWORK = ["unshare", "--net", "--map-root-user"]
WITH_LOOPBACK = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh"]


def last_line(text: str) -> str:
    return (text.strip().splitlines() or ["no message"])[-1]


def build_loop(source: str, prefix: Path, header: str, libraries: list[str], folder: Path) -> None:
    if not (prefix / "include" / header).exists():
        raise CannotRunError(f"there is no {prefix}/include/{header}; give its prefix")
    compiler = os.environ.get("CC", "cc") if source.endswith(".c") else os.environ.get("CXX", "c++")
    command = [compiler, *"-O3 -march=native -ffp-contract=off -shared -fPIC".split()]
    command += [f"-I{prefix}/include", str(HERE / source), "-o", str(folder / "loop.so")]
    command += [f"-L{prefix}/lib", *libraries, f"-Wl,--disable-new-dtags,-rpath,{prefix}/lib"]
    built = subprocess.run(command, capture_output=True, text=True, check=False)
    if built.returncode:
        raise CannotRunError(f"{source} does not compile: {last_line(built.stderr)}")


def oneccl_environment(prefix: Path, works: list[Work]) -> dict[str, str]:
    return {
        "CCL_ROOT": str(prefix),
        "I_MPI_ROOT": str(prefix),
        "CCL_ATL_TRANSPORT": "mpi",
        "CCL_KVS_IFACE": "lo",
        "I_MPI_FABRICS": "shm",
        "I_MPI_PIN": "0",
        # Start no oneCCL worker thread, which would compete with the rank for its one core.
        "CCL_WORKER_OFFLOAD": "0",
        "CCL_WORKER_AFFINITY": ",".join(map(str, works[0].cpus)),
        "LD_LIBRARY_PATH": f"{prefix}/lib",
        "PATH": f"{prefix}/bin:{os.environ['PATH']}",
    }


def run_all(commands: list[list[str]], environment: dict[str, str], folder: Path) -> None:
    """Runs the commands at once. If one fails, stops the rest, which would wait for it forever."""
    with (folder / "log").open("w") as log:
        ranks = [
            subprocess.Popen(
                command,
                env=environment,
                cwd=HERE.parent,
                stdout=log,
                stderr=log,
                stdin=subprocess.DEVNULL,
            )
            for command in commands
        ]
    deadline = time.monotonic() + TIMEOUT_SECONDS
    try:
        while (statuses := {rank.poll() for rank in ranks}) != {0}:
            if failed := statuses - {0, None}:
                said = last_line((folder / "log").read_text(errors="replace"))
                raise CannotRunError(f"{said} (status {failed.pop()})")
            if time.monotonic() > deadline:
                raise CannotRunError(f"it did not finish in {TIMEOUT_SECONDS} s")
            time.sleep(0.5)
    finally:
        for rank in ranks:
            rank.terminate()
            rank.wait()


def run_ranks(peer: Peer, works: list[Work], arguments: argparse.Namespace, folder: Path) -> None:
    ranks = len(works[0].cpus)
    start = [sys.executable, "-m", "peers_lib.rank", str(folder)]
    commands = [[*start, str(rank)] for rank in range(ranks)]
    environment = {
        **os.environ,
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": "lo",
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    }
    if peer.name == "ggml":
        libraries = ["-lggml-base", "-lggml-cpu"]
        build_loop("ggml.c", arguments.ggml.resolve(), "ggml-cpu.h", libraries, folder)
    if peer.name == "vllm":
        fetch_source()
    if peer.name == "oneccl":
        prefix = arguments.oneccl.resolve()
        build_loop("oneccl.cpp", prefix, "oneapi/ccl.hpp", ["-l:libccl.so.1"], folder)
        environment |= oneccl_environment(prefix, works)
        here = "-launcher fork -localhost 127.0.0.1 -hosts 127.0.0.1 -iface lo".split()
        mpiexec = [f"{prefix}/bin/mpiexec.hydra", *here, "-n", str(ranks)]
        commands = [[*OWN_NETWORK, *WITH_LOOPBACK, *mpiexec, *start]]
    try:
        run_all(commands, environment, folder)
    finally:
        for left_behind in Path("/dev/shm").glob(f"{peer.name}_*{folder.name}_*"):
            left_behind.unlink()


@dataclass(frozen=True)
class Measured:
    version: str
    samples: list[dict[str, Any]]  # the slowest rank's time for each case and repetition
    qcoll_rows: list[dict[str, Any]]


def measure(
    peer: Peer, works: list[Work], sweeps: list[list[str]], arguments: argparse.Namespace
) -> Measured:
    """Times the library `peer`. After each repetition, runs the qcoll commands in `sweeps`."""
    with tempfile.TemporaryDirectory(prefix="qcoll-peers-") as name:
        folder = Path(name)
        job = {
            "peer": peer.name,
            "works": [asdict(work) for work in works],
            "repetitions": arguments.repetitions,
            "min_seconds": arguments.min_time,
            "sweeps": sweeps,
        }
        (folder / "job.json").write_text(json.dumps(job))
        try:
            run_ranks(peer, works, arguments, folder)
        except OSError as error:
            raise CannotRunError(str(error)) from error
        reports = [
            json.loads((folder / f"rank{rank}.json").read_text())
            for rank in range(len(works[0].cpus))
        ]
        qcoll_rows = [
            row
            for result in sorted(folder.glob("qcoll-*.json"))
            for row in json.loads(result.read_text(encoding="utf-8"))["benchmarks"]
        ]
    samples = [
        {
            **ranks[0],
            "seconds": max(sample["seconds"] for sample in ranks),
            "wrong": sum(sample["wrong"] for sample in ranks),
        }
        for ranks in zip(*(report["samples"] for report in reports), strict=True)
    ]
    # Group the samples by case. The sort is stable, so each case's repetitions stay in order.
    samples.sort(key=lambda sample: sample["work"])
    return Measured(reports[0]["version"], samples, qcoll_rows)
