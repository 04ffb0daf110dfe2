"""qcoll tune on the real machine. Whether it chooses well is tested on a simulated one."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

ACCURACY = Path(__file__).resolve().parents[1] / "fuzz/seeds/accuracy/sample.json"
SERVING = Path(__file__).resolve().parents[3] / "configs" / "serving.ini"
JOB = ["--op", "all-reduce", "--ranks", 2, "--workers", 1, "--oversubscribe"]
# The repetitions end these searches, so that a busy machine does not change what they reach.
BRIEF = ["--budget", 200, "--repetitions", 1, "--min-time", 0.0001]


@pytest.fixture(scope="module")
def tuned(qcoll, tmp_path_factory):
    path = tmp_path_factory.mktemp("tune") / "my.profile"
    fixed = ["--chunk", "3K", "--store", "stream", "--algorithm", "two-shot"]
    return path, qcoll("tune", *JOB, *BRIEF, *fixed, "--elements", "4K,16K", "-o", path)


def swept(qcoll, tmp_path, *flags, env=None):
    result = tmp_path / "result.json"
    brief = ["--repetitions", 1, "--min-time", 0.0001]
    done = qcoll("sweep", *JOB, *brief, *flags, "-o", result, env=env)
    return json.loads(result.read_text())["benchmarks"][0], done.stderr


def test_prints_progress_gains_and_groups(tuned):
    _, done = tuned
    assert "0 of 2 sizes done" in done.stderr
    assert len(re.findall(r"two-shot +stream .*( +[=~]?[\d.]+x){3}", done.stdout)) == 2
    for group in 32, 128, 1024:
        assert re.search(rf"int8/pt +{group} +{16384 + 4 * 16384 // group} +[\d.]+ .s", done.stdout)


def test_auto_follows_the_profile_and_splits_other_sizes_evenly(qcoll, tuned, tmp_path):
    row, _ = swept(qcoll, tmp_path, "--elements", "14K", env={"QCOLL_PROFILE": tuned[0]})
    assert row["from_profile"]
    assert (row["resolved_algorithm"], row["resolved_store"]) == ("two-shot", "stream")
    assert (row["resolved_chunk"], row["wrong"]) == (2560, 0)


@pytest.mark.parametrize(
    "flags", [("--elements", "128K"), ("--elements", "4K", "--format", "e4m3")]
)
def test_a_miss_is_reported(qcoll, tuned, tmp_path, flags):
    row, warnings = swept(qcoll, tmp_path, "--profile", tuned[0], *flags)
    assert not row["from_profile"]
    assert "no entry" in warnings


def test_a_foreign_profile_is_not_used(qcoll, tuned, tmp_path):
    foreign = tmp_path / "foreign.profile"
    foreign.write_text(re.sub(r"(?m)^cpu .*", "cpu Abacus", tuned[0].read_text()))
    row, warnings = swept(qcoll, tmp_path, "--profile", foreign, "--elements", "4K")
    assert not row["from_profile"]
    assert "another CPU" in warnings


def test_a_damaged_profile_is_an_error_but_can_be_made_again(qcoll, tuned, tmp_path):
    path = tmp_path / "cut.profile"
    path.write_text(tuned[0].read_text().removesuffix("end\n"))
    env = {"QCOLL_PROFILE": path}
    assert "cut short" in qcoll("sweep", *JOB, env=env, status=2).stderr
    qcoll("tune", *JOB, "--elements", "1K", "--budget", 0.01, "-o", path, env=env)
    assert path.read_text().endswith("end\n")


def test_the_tables_show_what_the_profile_holds(qcoll, tmp_path):
    path = tmp_path / "both.profile"
    work = ["--op", "all-reduce,quantize", "--elements", "1K,4K,128K", "--chunk", "64K,3K"]
    output = qcoll("tune", *JOB[2:], *BRIEF, *work, "-o", path).stdout
    held = [re.findall(r"=(\S+)", line) for line in re.findall(r"elements=.*", path.read_text())]
    printed = [line.split() for line in re.findall(r"(?m)^ *\d+K +(\d+\.\.\d+ .*)", output)]
    assert [entry[0] for entry in held] == ["256..2048", "2049..16384", "32768..524288"] * 2
    assert [row[: len(entry)] for row, entry in zip(printed, held, strict=True)] == held
    assert re.findall(r"(\S+) +no entry", output) == ["16385..32767"] * 2


def test_kernels_follow_the_profile_unless_a_flag_says_otherwise(qcoll, tmp_path):
    path, work = tmp_path / "k.profile", ["--op", "fused,quantize,copy,cast", "--elements", "4K"]
    fixed = ["--prefetch", "2K", "--block", 512, "--store", "stream"]
    qcoll("tune", *work, *BRIEF, *fixed, "--workers", 1, "-o", path)
    assert path.read_text().startswith("qcoll-profile 2\n")

    def rows(*flags):
        qcoll("sweep", *work[:2], *BRIEF[2:], *flags, "--profile", path, "-o", tmp_path / "r.json")
        found = json.loads((tmp_path / "r.json").read_text())["benchmarks"]
        keys = "from_profile", "resolved_prefetch", "resolved_block", "resolved_store", "wrong"
        return {row["name"].split("/")[0]: tuple(map(row.get, keys)) for row in found}

    scaled, plain = (True, 2048, 512, "stream", 0), (True, 2048, None, "stream", 0)
    assert rows("--elements", "5K") == {
        "fused": scaled,
        "quantize": scaled,
        "copy": plain,
        "cast": plain,
    }
    assert rows("--elements", "5K", "--prefetch", "off")["fused"] == (True, "off", 512, "stream", 0)
    assert rows("--elements", "17K")["fused"][:3] == (False, None, None)


def test_cases_that_share_a_kernels_entry_are_tuned_once(qcoll, tmp_path):
    path, work = tmp_path / "k.profile", ["--op", "fused,reduce", "--out", "fp32", "--workers", 1]
    done = qcoll("tune", *work, *BRIEF, "--group", "32,64", "--elements", "1K", "-o", path)
    assert "left out 3 cases" in done.stderr
    assert done.stderr.count("/group:64/") == 2
    assert path.read_text().count("elements=") == 1


def test_kernels_and_collectives_have_one_legend(qcoll, tmp_path):
    work = ["--op", "copy,all-reduce", "--ranks", 1, "--workers", 1, "--elements", "1K"]
    assert qcoll("tune", *work, *BRIEF, "-o", tmp_path / "p").stdout.count("=: a tie") == 1


@pytest.mark.parametrize(("version", "cause"), [(2, "newer qcoll"), ("x", "not a format version")])
def test_a_config_of_an_unknown_version_is_refused(qcoll, tmp_path, version, cause):
    (tmp_path / "c.ini").write_text(f"[global]\nqcoll-config = {version}\nnew-key = 1\n")
    assert cause in qcoll("sweep", tmp_path / "c.ini", status=2).stderr


def test_serving_config_tunes_the_unquantized_rows_too(qcoll, tmp_path):
    path = tmp_path / "serving.profile"
    qcoll("tune", SERVING, *JOB, *BRIEF, "--shape", "1x1024", "--group", 128, "-o", path)
    jobs = re.findall(r"format=(\S+) in=bf16", path.read_text())
    assert "bf16" in jobs
    assert any("/" in job for job in jobs)


@pytest.fixture
def data(tmp_path):
    paths = [tmp_path / f"rank{rank}.safetensors" for rank in range(2)]
    for rank, path in enumerate(paths):
        save_file({"x": np.random.default_rng(rank).normal(size=(2, 1024)).astype("f4")}, path)
    return ["--oversubscribe", "--workers", 1, *BRIEF, "--data", *paths, "-o", tmp_path / "p"]


def test_min_snr_picks_only_what_meets_the_bound(qcoll, data):
    output = qcoll("tune", "--min-snr", 42, *data).stdout
    (best,) = re.findall(r"(\S+) +\d+ +\d+ +\S+ .s +([\d.]+) dB  tuned", output)
    assert best[0] in ("int8/pt", "int8r/pt")
    assert float(best[1]) >= 42
    assert output.count("below the bound") == 6


def test_min_snr_says_do_not_quantize(qcoll, data, tmp_path):
    output = qcoll("tune", "--min-snr", 90, *data).stdout
    assert "do not quantize." in output
    assert "No format meets the bound" in output
    assert re.findall(r"format=(\S+)", (tmp_path / "p").read_text()) == ["fp32"]


def test_times_on_shared_cpus_advise_nothing(qcoll, tmp_path):
    cpu = min(os.sched_getaffinity(0))
    flags = ["--place", f"{cpu}|{cpu}", "--elements", "1K", "--format", "int8", "--group", 128]
    output = qcoll("tune", *JOB, *BRIEF, *flags, "--min-snr", 30, "-o", tmp_path / "p").stdout
    assert "30 dB: not measured, as ranks or workers shared CPUs." in output
    assert set(re.findall(r"(.)\b\d+\.\d\dx", output)) == {"~"}
    assert output.count(", on shared CPUs") == 2


def test_without_a_bound_no_format_is_advised(tuned):
    path, done = tuned
    assert not re.search("quantize|--format", done.stdout + path.read_text())
    assert "python -m qcoll.evaluate MODEL" in done.stdout


def test_min_snr_may_be_negative(qcoll, data):
    assert "and -5 dB" in qcoll("tune", "--min-snr", -5, "--format", "int8", *data).stdout


def test_one_exact_and_massive_token_does_not_meet_the_bound_for_all(qcoll, data, tmp_path):
    for rank in range(2):
        x = np.random.default_rng(rank).normal(size=(4, 1024)).astype("f4")
        x[0] = 127 * 1024
        save_file({"x": x}, tmp_path / f"rank{rank}.safetensors")
    flags = ["--min-snr", 60, "--format", "int8", "--shape", "4x1024"]
    assert "No format meets the bound" in qcoll("tune", *flags, *data).stdout


def test_the_accuracy_file_is_not_overwritten(qcoll, tmp_path):
    path = tmp_path / "b.json"
    path.write_text(ACCURACY.read_text())
    assert "is an input" in qcoll("tune", "--accuracy", path, "-o", path, status=2).stderr
    assert path.read_text() == ACCURACY.read_text()


def test_max_kl_picks_only_what_the_model_bears(qcoll, data):
    done = qcoll("tune", "--accuracy", ACCURACY, "--max-kl", 0.0017, *data)
    assert re.findall(r"(\S+) +(\d+) .* ([\d.]+)  tuned", done.stdout) == [
        ("int8/pt", "32", "0.000800")
    ]
    assert re.search("e2m1/mx .* over the bound", done.stdout)
    assert "measured with --ranks 4" in done.stderr


def test_a_format_near_the_bound_displaces_none_that_is_within_it(qcoll, data):
    flags = "--accuracy", ACCURACY, "--max-kl", 0.0017, "--format", "e4m3,int8"
    output = qcoll("tune", *flags, *data).stdout
    assert re.search(r"e4m3/\w+ +\d+ +- .* too near the bound", output)
    assert re.search("int8/pt .* tuned", output)


def test_a_format_near_the_bound_is_timed_but_never_advised(qcoll, data):
    output = qcoll("tune", "--accuracy", ACCURACY, *data).stdout
    assert re.search(r"int8/pt +32 .*s +0.000800  too near the bound", output)
    assert "quantize with" not in output
    assert "No format meets" not in output


def test_a_format_must_meet_both_bounds(qcoll, data):
    output = qcoll("tune", "--max-kl", 0.01, "--min-snr", 90, "--accuracy", ACCURACY, *data).stdout
    assert "No format meets the bound" in output
    assert "below --min-snr" in output


def test_max_kl_below_every_format_says_do_not_quantize(qcoll, data):
    output = qcoll("tune", "--max-kl", 1e-6, "--accuracy", ACCURACY, *data).stdout
    assert "do not quantize." in output
    assert "bf16 misses the bound itself" in output


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"accuracy"', '"other"', "not a file from"),
        ('version": 1', 'version": 3', "newer qcoll"),
        ('"ranks": 4', '"ranks": 4, "sum": "per-host", "hosts": 2', "measured per-host sums"),
        ('"ranks": 4', '"ranks": 4, "sum": "per-host", "hosts": 5', '"hosts" must be'),
        ('"ranks": 4', '"ranks": 4, "sum": 1', '"sum" must be'),
        ('"ranks": 4', '"ranks": 0.5', '"ranks" must be'),
        ('"group": 32', '"group": 128', "repeats"),
        ('"e2m1"', '"int3"', "entry 6"),
        ("0.12,", '"low",', "kl_divergence"),
    ],
)
def test_an_unusable_accuracy_file_is_refused(qcoll, tmp_path, old, new, cause):
    path = tmp_path / "damaged.json"
    path.write_text(ACCURACY.read_text().replace(old, new))
    error = qcoll("tune", "--max-kl", 1, "--accuracy", path, "--dry-run", status=2).stderr
    assert "damaged.json" in error
    assert cause in error


def test_ctrl_c_keeps_the_old_profile(qcoll_path, tmp_path):
    path = tmp_path / "old.profile"
    path.write_text("old")
    command = [qcoll_path, "tune", *map(str, JOB), "--budget", "600", "-o", path]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        next(line for line in run.stderr if "sizes done" in line)
        run.send_signal(signal.SIGINT)
        assert "interrupted" in run.communicate(timeout=60)[1]
    assert (run.returncode, path.read_text()) == (130, "old")


def test_a_dry_run_lists_the_plan_even_for_another_machine(qcoll, tmp_path):
    flags = ("--dry-run", "--elements", "4K,1M", "--budget", 3600)
    machine = {"HWLOC_SYNTHETIC": "pack:2 core:8 pu:1"}
    for output in ((), ("-o", "my.profile")):
        plan = qcoll("tune", *flags, *output, env=machine, cwd=tmp_path).stdout
        assert "2 ranks of 8 workers, place numa\n  elements: 4K 1M\n" in plan
        assert plan.endswith("4 sizes to tune, in about 1 h 0 min\n")
    assert list(tmp_path.iterdir()) == []


def test_the_profile_does_not_replace_the_config(qcoll, tmp_path):
    config = tmp_path / "job.ini"
    config.write_text("elements = 1K\n")
    assert "is an input" in qcoll("tune", config, "-o", config, status=2).stderr
    assert config.read_text() == "elements = 1K\n"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "-o my.profile"),
        (["-o", "/absent/p"], "cannot write"),
        (["-o", "p", "--op", "barrier"], "nothing to tune"),
        (["-o", "p", "--op", "fused", "--prefetch", 1000], "a power of two"),
        (["-o", "p", "--op", "fused", "--min-snr", 30], "not for kernels"),
        (["-o", "p", "--isa", "auto,scalar"], "one instruction set"),
        (["-o", "p", "--min-snr", "loud"], "--min-snr"),
        (["-o", "p", "--max-kl", 1], "needs --accuracy"),
        (["-o", "p", "--accuracy", ACCURACY, "--max-kl", -1], "not a number from 0"),
        (["-o", "p", "--accuracy", ACCURACY, "--max-kl", 1, "--format", "hif8"], "--format hif8"),
        (["-o", "p", "--min-snr", 30, "--in", "codes"], "float input"),
        (["-o", "p", "--budget", 0], "--budget"),
    ],
)
def test_bad_usage(qcoll, tmp_path, flags, cause):
    assert cause in qcoll("tune", "--oversubscribe", *flags, cwd=tmp_path, status=2).stderr
    assert list(tmp_path.iterdir()) == []
