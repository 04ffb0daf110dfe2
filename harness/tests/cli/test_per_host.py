"""The axis `sum` on one host. test_hosts.py has it on several."""

import csv
import json

import numpy as np

QUICK = ("--oversubscribe", "--spin-us", 0, "--min-time", 1e-4, "--repetitions", 3)
BOTH = ("--op", "all-reduce", "--sum", "exact,per-host", "--elements", "4K")
RECORD = """qcoll-record 1
communicator started=0 span-ns=4000000000 ranks=2 workers=1
  call op=all-reduce elements=4096 in=bf16 out=bf16 format=int8 sum=per-host calls=9 ns=90 waiting-ns=0
end
"""  # noqa: E501


def listed(done):
    return [line for line in done.stdout.splitlines() if "/impl:" in line]


def test_only_the_librarys_sums_have_the_axis(qcoll):
    cases = ("sweep", "--op", "fused,all-reduce,reduce-scatter,all-gather,barrier", "--dry-run")
    cases += ("--impl", "qcoll,unquantized,reference,roofline,plain", "--oversubscribe")
    exact = listed(qcoll(*cases))
    both = listed(qcoll(*cases, "--sum", "exact,PER_HOST"))
    assert [name for name in both if "/sum:" not in name] == exact
    assert sorted(name.split("/")[:2] for name in both if "/sum:per-host/" in name) == [
        [op, f"impl:{impl}"]
        for op in ("all-reduce", "reduce-scatter")
        for impl in ("qcoll", "unquantized")
    ]
    assert "did you mean 'per-host'" in qcoll(*cases, "--sum", "perhost", status=2).stderr


def test_one_host_quantizes_nothing_and_says_so(qcoll, tmp_path):
    path = tmp_path / "r.json"
    impls = ("--impl", "qcoll,unquantized,reference", "--in", "bf16")
    text = qcoll("sweep", *BOTH, *impls, *QUICK, "-o", path).stdout
    rows = {
        (row["axes"]["impl"], row["axes"].get("sum")): row
        for row in json.loads(path.read_text())["benchmarks"]
    }
    per_host, floats = rows["qcoll", "per-host"], rows["unquantized", "exact"]
    for field in ("wrong", "snr_db", "flushed_share", "sent_bytes"):
        assert per_host[field] == floats[field]
    assert per_host["snr_db"] > rows["qcoll", "exact"]["snr_db"] + 6
    assert "host_sent_bytes" not in per_host

    (line,) = [line for line in text.splitlines() if "  not quantized" in line]
    assert line.split()[0] == "per-host"
    first = next(line for line in text.splitlines() if line.split()[:1] == ["per-host"])
    assert "vs exact" in text
    assert sum(cell.endswith("x") for cell in first.split()) == 2  # none against the reference

    table = csv.DictReader(qcoll("show", path, "--csv").stdout.splitlines())
    assert {(row["sum"], row["host_sent_bytes"]) for row in table} == {
        (value, "") for value in ("exact", "per-host", "")
    }
    assert "per-host" in qcoll("compare", path, "--against", "sum=exact").stdout


def test_a_record_keeps_the_sum(qcoll, tmp_path):
    path = tmp_path / "job.record"
    cases = (*BOTH, "--in", "bf16", "--algorithm", "one-shot")
    qcoll("sweep", *cases, *QUICK, env={"QCOLL_RECORD": path})
    again = listed(qcoll("sweep", "--workload", path, *QUICK, "--dry-run"))
    made = listed(qcoll("sweep", *cases, *QUICK, "--dry-run"))
    assert {name for name in again if not name.startswith("barrier")} == set(made)
    refused = qcoll("sweep", "--workload", path, "--sum", "exact", status=2)
    assert "leave out --sum" in refused.stderr


def test_tune_makes_the_entry_that_a_per_host_call_follows(qcoll, tmp_path):
    record, profile, result = (tmp_path / name for name in ("record", "profile", "r.json"))
    record.write_text(RECORD)
    done = qcoll("tune", "--workload", record, *QUICK, "--budget", 1, "-o", profile)
    assert "Not replayed" not in done.stdout
    assert "per-host" not in profile.read_text()
    qcoll("sweep", *BOTH, "--in", "bf16", *QUICK, "--profile", profile, "-o", result)
    rows = json.loads(result.read_text())["benchmarks"]
    followed = {row["axes"]["sum"]: row["from_profile"] for row in rows}
    assert followed == {"exact": False, "per-host": True}


def test_run_says_that_its_one_host_quantizes_nothing(qcoll, tmp_path):
    files = [tmp_path / f"{rank}.npy" for rank in range(2)]
    for rank, path in enumerate(files):
        np.save(path, np.random.default_rng(rank).normal(size=512).astype("f4"))
    per_host = ("run", "--sum", "per-host", "--format", "int8", *files, "-o", tmp_path / "got")
    assert "quantizes nothing" in qcoll(*per_host).stderr
    qcoll("run", *files, "-o", tmp_path / "due")
    assert (tmp_path / "got").read_bytes() == (tmp_path / "due").read_bytes()
    assert "--sum is for" in qcoll(*per_host, "--impl", "reference", status=2).stderr
