"""Runs a test's body on every rank of a new torch.distributed job."""

import contextlib
import importlib
import multiprocessing
import os
import tempfile
from datetime import timedelta

import pytest

torch = pytest.importorskip("torch")
dist = torch.distributed

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload(
    ["pytest", "qcoll._torch.group", "torch._dynamo", "torch.distributed.tensor"]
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
                    for process in started:
                        process.join(240)
                    assert [process.exitcode for process in started] == (exits or [0] * ranks)
                finally:
                    for process in started:
                        process.kill()

        test.body = body
        return test

    return decorate


@contextlib.contextmanager
def served_by(*libraries):
    with torch.autograd.profiler.profile() as profile:
        yield
    seen = {event.name.split(":")[0] for event in profile.function_events}
    assert seen & {"qcoll", "gloo"} == set(libraries)
