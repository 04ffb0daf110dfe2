"""What the scripts do before, or in place of, their work."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]


@pytest.mark.parametrize(
    "words", ["scripts/bench --help", "scripts/bench --model m -h", "scripts/test -h"]
)
def test_help_builds_nothing(words, tmp_path):
    environment = {**os.environ, "QCOLL_SETUP": "none", "QCOLL_BUILD_DIR": str(tmp_path / "build")}
    said = subprocess.check_output(words.split(), cwd=ROOT, env=environment, text=True)
    assert said.startswith("Usage: scripts/")
    assert not list(tmp_path.iterdir())


def need_torch(folder, python_path):
    """Runs need_torch for a new environment, without installing anything."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / ".venv"], check=True)
    (folder / "bin").mkdir()
    (folder / "bin/python3").write_text(
        f'#!/bin/sh\nPYTHONPATH="{python_path}" exec "{sys.executable}" -S "$@"\n'
    )
    (folder / "bin/python3").chmod(0o755)
    script = """source "$0/scripts/setup/setup.sh"; venv=$1/.venv PATH=$1/bin:$PATH
        need_python() { PATH=$venv/bin:$PATH; }
        need_torch; python -c 'import torch'
    """
    return subprocess.run(
        ["bash", "-c", script, ROOT, folder], capture_output=True, text=True, check=False
    )


def test_an_installed_torch_is_reused(tmp_path):
    (tmp_path / "own packages/torch").mkdir(parents=True)
    (tmp_path / "own packages/torch/__init__.py").write_text("print('own torch')")
    done = need_torch(tmp_path, tmp_path / "own packages")
    assert done.stdout == "own torch\n" and "gigabytes" not in done.stderr


def test_fetching_torch_is_announced(tmp_path):
    assert "gigabytes" in need_torch(tmp_path, tmp_path).stderr


def test_the_summary_of_ci_names_what_did_not_run(tmp_path):
    shutil.copytree(ROOT / ".ci", tmp_path / "checkout/.ci")
    shutil.copytree(ROOT / "scripts/setup", tmp_path / "checkout/scripts/setup")
    with (tmp_path / "checkout/.ci/stages.sh").open("a") as stages:
        stages.write(
            "stage_setup() { :; }; stage_some() { conform a b; }; stage_odd() { exit 77; }"
        )
    command = ["bash", tmp_path / "checkout/.ci/run", "conformance", "some", "odd"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    outcomes = [line[13:20].strip() for line in done.stdout.splitlines()[-5:-1]]
    assert (done.returncode, outcomes) == (1, ["passed", "NOT RUN", "in part", "FAILED"])
