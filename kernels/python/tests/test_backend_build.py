"""Compiling the backend. A script that copies the real build stands in for the compiler."""

import os
import signal
import subprocess
import sys
import time

import pytest
from jobs import run_scripts

COMPILER = """#!/bin/sh
echo $$ >>"$0.runs"
sleep "${COMPILE_SECONDS:-0}"
while [ "$1" != -o ]; do shift; done
cp "$BUILT" "$2"
"""
JOB = """
import os, sys, time, torch, torch.distributed as dist
from datetime import timedelta
from pathlib import Path

rank, folder = int(sys.argv[1]), Path(sys.argv[2].removeprefix("file://")).parent
os.environ["QCOLL_CACHE"] = sys.argv[3 + rank]
import qcoll._torch.backend
(folder / f"ready{rank}").touch()
while not (folder / f"ready{1 - rank}").exists():
    time.sleep(0.01)
dist.init_process_group("qcoll", sys.argv[2], timedelta(seconds=5), 2, rank)
dist.all_reduce(x := torch.ones(1))
print(x.item())
"""


@pytest.fixture(autouse=True)
def runs(tmp_path, monkeypatch):
    from qcoll._torch import compiled

    compiler = tmp_path / "my compiler"
    compiler.write_text(COMPILER)
    compiler.chmod(0o755)
    monkeypatch.setenv("BUILT", compiled.load().__file__)
    monkeypatch.setenv("CXX", f"'{compiler}'")
    monkeypatch.setenv("QCOLL_CACHE", str(tmp_path / "cache"))
    log = tmp_path / "my compiler.runs"
    log.touch()
    return lambda: log.read_text().split()


def build(**environment):
    command = [sys.executable, "-m", "qcoll.build"]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=False
    )


def test_ranks_that_start_together_build_once(tmp_path, runs):
    ranks = run_scripts(JOB, 2, tmp_path, *[tmp_path / "cache"] * 2, COMPILE_SECONDS="1")
    assert [rank[:2] for rank in ranks] == [(0, "2.0\n")] * 2
    assert sum(errors.count("qcoll: compiling") for *_, errors in ranks) == len(runs()) == 1


def test_a_build_on_another_host_is_no_timeout(tmp_path):
    caches = os.path.dirname(os.environ["BUILT"]), tmp_path / "cache"
    ranks = run_scripts(JOB, 2, tmp_path, *caches, COMPILE_SECONDS="7")
    assert [rank[:2] for rank in ranks] == [(0, "2.0\n")] * 2


def test_a_killed_build_leaves_nothing_in_the_way(tmp_path, runs):
    command, slow = [sys.executable, "-m", "qcoll.build"], os.environ | {"COMPILE_SECONDS": "600"}
    with subprocess.Popen(command, env=slow, start_new_session=True) as killed:
        try:
            while not runs() and killed.poll() is None:
                time.sleep(0.05)
            killed.kill()  # its compiler lives on
            done = build()
        finally:
            os.killpg(killed.pid, signal.SIGKILL)
    assert os.path.isfile(done.stdout.strip())
    assert sorted(path.suffix for path in (tmp_path / "cache").iterdir()) == [".lock", ".so"]
    assert build(CXX="absent").stdout == done.stdout  # as in an image without a compiler


@pytest.mark.parametrize(
    ("environment", "words"),
    [
        ({"CXX": "absent"}, "there is no 'absent': install g++"),
        ({"CXX": "false"}, "false cannot compile"),
        ({"QCOLL_CACHE": "/dev/null/cache"}, "set QCOLL_CACHE"),
    ],
)
def test_a_build_that_cannot_be_made_says_why(environment, words):
    done = build(**environment)
    assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (2, True, False)
