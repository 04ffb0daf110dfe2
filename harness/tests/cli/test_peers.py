"""scripts/peers with the one peer that needs nothing installed, and one that is missing."""

import json
import subprocess
import sys
from pathlib import Path

SCRIPT = Path(__file__).resolve().parents[3] / "scripts/peers"


def test_rows_match_qcolls_and_a_missing_peer_is_named(qcoll, qcoll_path, tmp_path):
    ours, theirs = tmp_path / "qcoll.json", tmp_path / "peers.json"
    quick = ["--elements", "4K", "--repetitions", "2", "--min-time", "0.001"]
    choice = ["--peers", "ggml,numpy", "--ggml", tmp_path, "--qcoll", qcoll_path]
    subprocess.run([sys.executable, SCRIPT, *choice, *quick, "-o", theirs], check=True)
    qcoll("sweep", "--op", "fused", *quick, "-o", ours)

    result = json.loads(theirs.read_text())
    assert result["context"]["peers"]["ggml"].startswith("not run: there is no")
    cpus = json.loads(ours.read_text())["benchmarks"][0]["cpus"]
    assert [(row["wrong"], row["cpus"]) for row in result["benchmarks"]] == [(0, cpus)] * 2
    page = qcoll("report", ours, theirs, env={"QCOLL_PYTHON": sys.executable}).stdout
    assert "the speed of numpy" in page
