"""qcoll check, from the command line. harness/tests/check tries more seeds and ranks."""

import json
import re
from pathlib import Path

import pytest

KERNELS = Path(__file__).resolve().parents[3] / "kernels"
RACES = {"read-write-race", "write-read-race"}
FAULTS = {
    "skip-wait": (RACES, "No flag"),
    "early-signal": (RACES, "No flag"),
    "reuse-slot": (RACES, "No flag"),
    "overlap-chunks": ({"output-overlap"}, "Two workers"),
    "skip-copy": ({"unwritten-read", "stale-read"}, "these bytes"),
    "scale-overread": ({"out-of-bounds"}, "has only"),
    "relaxed-flag": (RACES, "relaxed order"),
    "no-fence": (RACES, "needs a fence"),
    "forget-turn": (RACES, "No flag"),
    "no-switch": (RACES, "No flag"),
}


def report(qcoll, *args, status=1):
    return json.loads(qcoll("check", "--json", *args, status=status).stdout)


def of_kind(found, *kinds):
    return [finding for finding in found["findings"] if finding["kind"] in kinds]


def test_the_default_is_clean_and_covers_both_protocols(qcoll):
    done = qcoll("check")
    *lines, summary = done.stdout.splitlines()
    assert all(line.endswith(": clean") for line in lines)
    assert {line.split("/")[0] for line in lines} == {"impl:qcoll", "impl:reference"}
    assert set(re.findall(r"/hosts:(\d)", done.stdout)) == {"2", "3"}
    assert summary == "No findings with seed 1."
    assert "qcoll:" not in done.stderr


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_reported_with_lines_that_exist(qcoll, fault):
    kinds, words = FAULTS[fault]
    found = report(qcoll, "--inject", fault, "--seed", 7)
    assert (found["qcoll_format_version"], found["seed"], found["inject"]) == (1, 7, fault)
    finding = next(f for f in of_kind(found, *kinds) if words.lower() in f["reason"].lower())
    assert finding["bytes"] > 0
    for party in finding["parties"]:
        folder = KERNELS.parent / "harness/commands/check" if party["worker"] is None else KERNELS
        lines = next(folder.rglob(party["file"])).read_text().splitlines()
        statement = "".join(lines[party["line"] - 3 : party["line"]])
        assert re.search("qc_access_|qc_may_|HERE", statement)


def test_a_finding_across_hosts_says_where_the_ranks_are(qcoll):
    axes = "--inject skip-poll --ranks 5 --hosts 3 --sum per-host --op all-reduce".split()
    found = report(qcoll, *axes)
    (series,) = found["series"]
    assert sorted(set(series["host_of"])) == [0, 1, 2]
    (party,) = of_kind(found, "packet-misuse")[0]["parties"]
    assert party["rank"] == found["inject_rank"]
    assert "sum per-host" in party["call_text"]
    assert " ".join(map(str, series["host_of"])) in qcoll("check", *axes, status=1).stdout


def test_the_upstream_overread_is_28_bytes(qcoll):
    axes = "--impl reference --op all-reduce --in codes --format int8 --scale pt --group 128"
    axes += " --elements 1152 --chunk 1024 --calls 1 --ranks 2 --workers 1"
    found = report(qcoll, "--inject", "scale-overread", *axes.split())
    overreads = of_kind(found, "out-of-bounds")
    assert [(f["buffer"], f["first_byte"], f["bytes"]) for f in overreads] == [
        ("scales", 36, 28)
    ] * 2
    assert [f["parties"][0]["chunk"] for f in overreads] == [1, 1]


def test_neighbouring_chunks_merge_into_one_finding(qcoll):
    axes = "--impl reference --op all-reduce --in codes --format int8 --elements 8K --chunk 1K"
    axes += " --calls 1 --ranks 2 --workers 1"
    found = report(qcoll, "--inject", "skip-copy", *axes.split())
    from_start = [f for f in of_kind(found, "unwritten-read") if f["first_byte"] == 0]
    assert len(from_start) == 2  # one per reader
    assert all(f["bytes"] >= 8192 and f["buffer_rank"] == found["inject_rank"] for f in from_start)


def test_the_printed_seed_repeats_the_finding(qcoll):
    first = qcoll("check", "--inject", "skip-wait", "--seed", 12345, status=1).stdout
    seed = re.search(r"--seed (\d+)", first)[1]
    assert qcoll("check", "--inject", "skip-wait", "--seed", seed, status=1).stdout == first
    other = qcoll("check", "--inject", "skip-wait", "--seed", 2, status=1).stdout
    assert other.splitlines()[:-1] != first.splitlines()[:-1]


def test_given_axes_hold_in_every_call(qcoll):
    axes = "--op all-reduce --scale mx --group 64 --out fp16 --algorithm two-shot --chunk 512"
    for seed in range(4):
        found = report(qcoll, "--inject", "relaxed-flag", "--seed", seed, *axes.split())
        for party in found["findings"][0]["parties"]:
            pattern = "all-reduce .*/mx, group 64, out fp16, chunk 512, .*two-shot"
            assert re.match(pattern, party["call_text"])


def test_a_fault_out_of_reach_is_said_to_be(qcoll):
    done = qcoll("check", "--inject", "no-fence", "--store", "cached", "--ranks", 2, "--calls", 9)
    assert "no-fence did no harm" in done.stderr


@pytest.mark.parametrize(
    "axes",
    [
        "--ranks 1 --workers 1",
        "--elements 0",
        "--shape 6x1000 --op reduce-scatter",
        "--op barrier",
        "--impl unquantized --zero-copy on",
        "--impl reference --chunk upstream,dynamic",
        "--mx-rule floor --isa scalar",
        "--format e2m1 --chunk 1",
        "--sum per-host --mx-rule floor --group 1024 --chunk 1",
    ],
)
def test_corners_are_clean(qcoll, axes):
    size = [] if "--elements" in axes or "--shape" in axes else ["--elements", 3000]
    ranks = [] if "--ranks" in axes else ["--ranks", 3]
    found = report(qcoll, "--calls", 12, *size, *ranks, *axes.split(), status=0)
    assert found["findings"] == []
    assert found["series"]
    assert all(series["calls"] >= 12 for series in found["series"])


@pytest.mark.parametrize(
    ("args", "words"),
    [
        ("--inject skip-wiat", "skip-wait"),
        ("--op fused", "--op"),
        ("--impl roofline", "--impl"),
        ("--format int8 --scale mx", "int8"),
        ("--active-workers 4 --workers 2", "more active workers"),
        ("--hosts 4 --ranks 3", "--hosts 4"),
        ("--hosts 2 --impl reference", "--hosts 2"),
        ("--calls 0", "--calls"),
        ("--elements 1024G", "MiB"),
        ("--shadow-limit 20K", "--shadow-limit"),
        ("--ranks 64 --workers 1024 --shadow-limit 16M", "--shadow-limit"),
    ],
)
def test_refusals_name_the_cause_and_give_no_verdict(qcoll, args, words):
    done = qcoll("check", *args.split(), status=2)
    assert words in done.stderr
    assert done.stdout == ""


def test_every_collective_is_checked_by_default(qcoll):
    def listed(command, label):
        text = " ".join(qcoll(command, "--help").stdout.split())
        return re.search(rf"--op LIST .*?{label}: ([a-z0-9, -]+?)(\)| --)", text)[1].split(", ")

    names = qcoll("sweep", "--dry-run", "--op", ",".join(listed("sweep", "Values"))).stdout
    collectives = {name.split("/")[0] for name in names.splitlines() if "/launch:" in name}
    assert len(set(listed("sweep", "Values"))) == len(listed("sweep", "Values"))
    assert set(listed("check", "default")) == set(listed("check", "Values")) == collectives
