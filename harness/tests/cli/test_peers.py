"""scripts/peers with the one peer that needs nothing installed, and one that is missing."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[3] / "scripts/peers"


def test_rows_match_qcolls_and_a_missing_peer_is_named(qcoll, qcoll_path, tmp_path):
    ours, theirs = tmp_path / "qcoll.json", tmp_path / "peers.json"
    quick = ["--elements", "4K", "--repetitions", "2", "--min-time", "0.001"]
    choice = ["--peers", "ggml,numpy", "--ggml", tmp_path, "--qcoll", qcoll_path, "--without-qcoll"]
    subprocess.run([sys.executable, SCRIPT, *choice, *quick, "-o", theirs], check=True)
    qcoll("sweep", "--op", "fused", *quick, "-o", ours)

    result = json.loads(theirs.read_text())
    assert result["context"]["peers"]["ggml"].startswith("not run: there is no")
    assert tmp_path.parent.name not in theirs.read_text()
    cpus = json.loads(ours.read_text())["benchmarks"][0]["cpus"]
    assert [(row["wrong"], row["cpus"]) for row in result["benchmarks"]] == [(0, cpus)] * 2
    page = qcoll("report", ours, theirs, env={"QCOLL_PYTHON": sys.executable}).stdout
    assert "the speed of numpy" in page


def test_qcoll_takes_a_turn_in_every_repetition(qcoll, qcoll_path, tmp_path):
    result = tmp_path / "peers.json"
    quick = ["--elements", "4K", "--repetitions", "3", "--min-time", "0.001"]
    choice = ["--peers", "numpy", "--qcoll", qcoll_path]
    subprocess.run([sys.executable, SCRIPT, *choice, *quick, "-o", result], check=True)

    rows = json.loads(result.read_text())["benchmarks"]
    assert [row["repetition_index"] for row in rows if "impl:qcoll" in row["name"]] == [0, 1, 2]
    report = json.loads(qcoll("compare", result, "--against", "impl=numpy", "--json").stdout)
    assert ["impl:numpy" in row["old_name"] for row in report["rows"]] == [True]


def test_a_vllm_package_with_another_hash_is_refused(qcoll_path, tmp_path):
    pytest.importorskip("pip")
    version = re.search(
        r'VERSION = "(.*)"', (SCRIPT.parent / "peers_lib/vllm_source.py").read_text()
    )
    (tmp_path / f"vllm-{version[1]}.tar.gz").write_text("something else")
    offline = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": tmp_path, "XDG_CACHE_HOME": tmp_path}
    flags = ["--peers", "vllm", "--elements", "1K", "--ranks", "1", "--qcoll", qcoll_path]
    done = subprocess.run(
        [sys.executable, SCRIPT, *flags, "-o", tmp_path / "peers.json"],
        env=os.environ | offline,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 2
    assert re.search("vllm: not run: .*hashes", done.stderr, re.IGNORECASE), done.stderr
    assert not list((tmp_path / "qcoll").iterdir())
