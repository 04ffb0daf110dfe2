"""What a sweep says of why a row takes its time."""

import csv
import json

import pytest

BRIEFLY = ("--repetitions", 2, "--min-time", 0.0002, "--oversubscribe")


@pytest.fixture
def sweep(qcoll, tmp_path):
    def run(*flags):
        done = qcoll("sweep", *BRIEFLY, *flags, "-o", tmp_path / "result.json")
        return done, json.loads((tmp_path / "result.json").read_text())

    return run


def test_cycles_follow_from_the_time_the_clock_and_the_workers(sweep):
    _, result = sweep("--op", "fused", "--elements", "8K", "--workers", "1,2")
    for row in result["benchmarks"]:
        cycles = row["real_time"] * 1e-9 * row["clock_hz"] * row["active_workers"]
        assert row["cycles_per_element"] == pytest.approx(cycles / 8192)
        assert "algbw" not in row


def test_the_cache_level_is_the_nearest_that_holds_the_data(sweep):
    caches = sweep("--op", "copy", "--elements", "1")[1]["context"]["caches"]
    if len(caches) < 2:
        pytest.skip("the system does not give the sizes of its caches")
    half = caches[0]["size"] // 2  # a copy has as much output as input
    flags = ("--op", "copy", "--in", "bf16", "--elements", f"{half}B,{half + 2}B")
    _, result = sweep(*flags, "--store", "cached", "--repetitions", 1)
    assert [row["cache_level"] for row in result["benchmarks"]] == ["L1", "L2"]
    _, result = sweep(*flags, "--store", "stream")
    assert {row["cache_level"] for row in result["benchmarks"]} == {"memory"}


def test_tables_and_csv_show_it(qcoll, sweep, tmp_path):
    done, result = sweep("--op", "fused,all-reduce", "--ranks", 3, "--repetitions", 5)
    assert {"cyc/elem", "algbw", "busbw", "slowest"} <= set(done.stdout.split())
    rows = [row for row in result["benchmarks"] if "slowest_rank" in row][-5:]
    for row, rank in zip(rows, [2, 0, 2, 1, -1], strict=True):
        row.update(slowest_rank=rank, slowest_by_ns=1500)
    edited = tmp_path / "edited.json"
    edited.write_text(json.dumps(result))
    assert "2 by 1.50 us" in qcoll("show", edited).stdout
    kernel, collective = csv.DictReader(qcoll("show", edited, "--csv").stdout.splitlines())
    assert kernel["cache_level"] == result["benchmarks"][0].get("cache_level", "")
    assert float(collective["algbw"]) * float(collective["seconds"]) == pytest.approx(2 * 65536)
    assert (collective["slowest_rank"], collective["cache_level"]) == ("2", "")


@pytest.mark.parametrize("launch", ["threads", "processes"])
def test_counters_are_there_or_are_said_to_be_missing(sweep, launch):
    flags = ("--op", "fused,all-reduce", "--launch", launch, "--workers", "1,2")
    done, result = sweep(*flags, "--counters")
    said = [line for line in done.stderr.splitlines() if "--counters: no " in line]
    assert len(said) <= 1
    titles = {
        "perf_cycles": "cycles",
        "perf_page_faults": "page faults",
        "perf_task_clock_ns": "CPU",
    }
    for row in result["benchmarks"]:
        for field, title in titles.items():
            assert (field in row) != (title in "".join(said)), (field, said)
        assert row.get("perf_task_clock_ns", 1) > 0
    assert not any("perf_" in key for row in sweep(*flags)[1]["benchmarks"] for key in row)
