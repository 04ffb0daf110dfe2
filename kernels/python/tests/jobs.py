"""Runs a test's body on every rank of a new torch.distributed job."""

import contextlib
import importlib
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from datetime import timedelta

import pytest

torch = pytest.importorskip("torch")
dist = torch.distributed

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    ["pytest", "qcoll._torch.backend", "torch._dynamo", "torch.distributed.tensor"]
)


def run_rank(module, test, rank, ranks, store, environment):
    os.environ.update(environment)
    dist.set_debug_level_from_env()
    torch.set_num_threads(1)
    dist.init_process_group(
        "qcoll", f"file://{store}", timedelta(seconds=60), rank=rank, world_size=ranks
    )
    getattr(importlib.import_module(module), test).body(rank)
    dist.destroy_process_group()


def job(ranks, exits=None, **environment):
    def decorate(body):
        def test():
            importlib.import_module("qcoll._torch.compiled").load()
            with tempfile.TemporaryDirectory() as folder:
                rest = ranks, f"{folder}/store", environment
                started = [
                    processes.Process(
                        target=run_rank, args=(body.__module__, body.__name__, rank, *rest)
                    )
                    for rank in range(ranks)
                ]
                for process in started:
                    process.start()
                try:
                    deadline = time.monotonic() + 240
                    for process, status in zip(started, exits or [0] * ranks, strict=True):
                        process.join(max(deadline - time.monotonic(), 0))
                        if process.exitcode != status:
                            deadline = min(deadline, time.monotonic() + 3)
                    assert [process.exitcode for process in started] == (exits or [0] * ranks)
                finally:
                    for process in started:
                        process.kill()

        test.body = body
        return test

    return decorate


def run_scripts(script, ranks, folder, *arguments, **environment):
    """For what only a whole interpreter shows. Gives each rank's exit status and output."""
    words = [f"file://{folder}/store", *arguments]
    started = [
        subprocess.Popen(
            [sys.executable, "-c", script, str(rank), *words],
            env=os.environ | environment,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        for rank in range(ranks)
    ]
    try:
        said = [process.communicate(timeout=600) for process in started]
        return [(process.returncode, *own) for process, own in zip(started, said, strict=True)]
    finally:
        for process in started:
            process.kill()


def values(rank, *shape, dtype=torch.float32):
    """Small whole numbers, whose sums are exact in any order."""
    return torch.randint(0, 9, shape, generator=torch.Generator().manual_seed(rank)).to(dtype)


def total(ranks, *shape, **dtype):
    return sum(values(rank, *shape, **dtype) for rank in ranks)


def strided(x):
    return torch.stack([x, x], -1)[..., 0]


@contextlib.contextmanager
def served_by(*libraries):
    with torch.autograd.profiler.profile() as profile:
        yield
    seen = {event.name.split(":")[0] for event in profile.function_events}
    assert seen & {"qcoll", "gloo"} == set(libraries), seen
