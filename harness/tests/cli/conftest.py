"""Fixtures for tests that use qcoll as a user does, from the command line."""

import html
import itertools
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]

# Under nohup, programs would inherit the ignoring of hang-ups. They do not inherit a handler.
if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
    signal.signal(signal.SIGHUP, lambda *_: None)


@pytest.fixture(scope="session")
def qcoll_path():
    path = Path(os.environ.get("QCOLL_PROGRAM", ROOT / "build" / "qcoll")).resolve()
    assert path.is_file(), f"{path} is not built; set QCOLL_PROGRAM if it is elsewhere"
    return path


@pytest.fixture(scope="session", autouse=True)
def _own_environment(tmp_path_factory):
    """Keeps tests away from the user's profile and saved results."""
    with pytest.MonkeyPatch.context() as patch:
        for name in ("QCOLL_PROFILE", "QCOLL_RECORD", "HWLOC_SYNTHETIC", "HWLOC_XMLFILE"):
            patch.delenv(name, raising=False)
        patch.setenv("QCOLL_RESULTS", str(tmp_path_factory.mktemp("results")))
        yield


def runner_of(program):
    """Runs the program and asserts its exit status, unless `status` is None. `env` adds to ours."""

    def run(*args, status=0, env=None, cwd=None, timeout=300):
        done = subprocess.run(
            [program, *map(str, args)],
            env=os.environ | {name: str(value) for name, value in (env or {}).items()},
            cwd=cwd,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
            check=False,
        )
        assert status in (None, done.returncode), f"{args}\n{done.stdout}\n{done.stderr}"
        return done

    return run


@pytest.fixture(scope="session")
def qcoll(qcoll_path):
    return runner_of(qcoll_path)


@pytest.fixture(scope="session")
def made_up(qcoll_path):
    """qcoll with made-up times for a described host; see harness/tests/made_up/made_up.h."""
    program = qcoll_path.parent / "tests" / "qcoll-made-up"
    if not program.is_file():
        pytest.skip("the program was built without its tests")
    return runner_of(program)


@pytest.fixture
def result(tmp_path):
    """Writes a result file from its rows."""
    numbers = itertools.count()

    def write(benchmarks, **context):
        path = tmp_path / f"result{next(numbers)}.json"
        context = {"qcoll_format_version": 1, "cpu": "Alpha", "host_name": "a", **context}
        path.write_text(json.dumps({"context": context, "benchmarks": benchmarks}))
        return path

    return write


@pytest.fixture
def report(qcoll, tmp_path):
    """Draws report.html, and gives its text with a line for each element."""

    def text_of(*paths):
        qcoll(
            "report", *paths, "-o", tmp_path / "report.html", env={"QCOLL_PYTHON": sys.executable}
        )
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        return html.unescape(re.sub(r"(<[^>]*>\s*)+", "\n", page))

    return text_of
