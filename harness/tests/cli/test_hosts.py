"""Sweeps across pretend hosts. They need root, so they run only with QCOLL_TEST_HOSTS=1."""

import json
import os
import subprocess
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
QUICK = ("--oversubscribe", "--spin-us", 0, "--min-time", 1e-4, "--repetitions", 1)
SUMS = ("--op", "all-reduce,reduce-scatter", "--launch", "mpi")
ELEMENTS = 60 * 1024  # whole groups for each of 2 to 6 ranks
INT8_BYTES = 1 + 4 / 128

pytestmark = pytest.mark.skipif(not os.environ.get("QCOLL_TEST_HOSTS"), reason="not asked for")


def on_hosts(*command, **env):
    """Three hosts, of up to two ranks."""
    hosts = (ROOT / "scripts/test-hosts", "--hosts", 3, "--ranks-per-host", 2, "--rate", "none")
    done = subprocess.run(
        list(map(str, (*hosts, *command))),
        env=os.environ | {"OMPI_MCA_mpi_yield_when_idle": "1"} | env,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def sweep(qcoll_path, tmp_path):
    """Gives what is printed, and the rows with their axes."""

    def run(*args, **env):
        done = on_hosts(qcoll_path, "sweep", *QUICK, *args, "-o", tmp_path / "r.json", **env)
        rows = json.loads((tmp_path / "r.json").read_text())["benchmarks"]
        assert {row["wrong"] for row in rows} == {0}
        return done.stdout, [row | row["axes"] for row in rows]

    return run


def due_bytes(op, sizes, sent):
    """Per element, from the busiest of hosts with so many ranks."""
    ranks, hosts = sum(sizes), len(sizes)
    back = (hosts - 1) * (op == "all-reduce")
    return max(sent * (ranks - own + own * back) / ranks for own in sizes)


@pytest.mark.parametrize("order", ["slot", "node"])
def test_unequal_hosts_send_each_sum_once(sweep, order):
    _, rows = sweep(
        *(*SUMS, "--sum", "per-host", "--impl", "qcoll,unquantized", "--in", "bf16"),
        *("--format", "int8,int8r", "--ranks", "3..6+1", "--elements", ELEMENTS),
        OMPI_MCA_rmaps_base_mapping_policy=order,
    )
    assert len(rows) == 2 * 3 * 4
    for row in rows:
        hosts = Counter(rank // 2 if order == "slot" else rank % 3 for rank in range(row["ranks"]))
        is_quantized = row["impl"] == "qcoll"
        due = due_bytes(row["op"], hosts.values(), INT8_BYTES if is_quantized else 2)
        assert row["hosts"] == len(hosts)
        assert due <= row["host_sent_bytes"] / ELEMENTS < 1.03 * due, row["name"]
        assert (row["flushed_share"] > 0) == is_quantized
        assert 38 < row["snr_db"] < 46 if is_quantized else row["snr_db"] > 48


def test_any_input_and_tuning_gives_the_oracles_bits(sweep):
    _, rows = sweep(
        *("--op", "all-reduce", "--launch", "mpi", "--sum", "per-host", "--in", "codes,fp16"),
        *("--format", "e2m1", "--mx-rule", "floor", "--out", "fp32", "--ranks", "3,5"),
        *("--elements", "33,300001", "--chunk", "auto,128K", "--workers", "1,2"),
    )
    assert len(rows) == 32
    assert all(row["clipped_share"] > 0 for row in rows if row["in"] == "fp16")


def test_the_config_sets_per_host_against_exact_and_mpi(sweep):
    text, rows = sweep(ROOT / "configs/hosts.ini", "--elements", "64K", "--ranks", 4)
    sent = {(row["impl"], row.get("sum")): row.get("host_sent_bytes") for row in rows}
    assert len(sent) == len(rows) == 5
    assert sent["mpi", None] is None
    assert sent["qcoll", "exact"] > 2.5 * sent["qcoll", "per-host"]
    assert all(title in text for title in ("vs exact", "vs mpi", "vs unquantized", "B/elem"))
    assert "not quantized" not in text


def test_a_per_host_call_is_recorded_and_replayed_as_one(sweep, tmp_path):
    record = tmp_path / "job.record"
    _, made = sweep(
        *(*SUMS, "--sum", "per-host", "--in", "bf16", "--elements", ELEMENTS),
        QCOLL_RECORD=str(record),
    )
    _, again = sweep("--workload", record)
    assert {r["name"] for r in again if r["op"] != "barrier"} == {r["name"] for r in made}


def test_tune_leaves_per_host_sums_alone(qcoll_path):
    config = ROOT / "configs/hosts.ini"
    done = on_hosts(qcoll_path, "tune", config, "--impl", "qcoll", "--oversubscribe", "--dry-run")
    assert "left out 4 cases of barriers, baselines or per-host sums" in done.stderr
    assert "4 sizes to tune" in done.stdout
