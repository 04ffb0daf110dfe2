"""qcoll compare, on made-up results whose truth is known."""

import csv
import io
import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

ROW = "fused/impl:qcoll/format:int8/elements:65536"
QCOLL = [f"fused/impl:qcoll/elements:{1024 << i}" for i in range(8)]
PLAIN = [name.replace("qcoll", "plain") for name in QCOLL]


def times(mean, count=10, spread=0.005, seed=0):
    return mean * np.exp(np.random.default_rng(seed).normal(0, spread, count))


def entries(rows, unit="ns", **more):
    return [
        {"name": name, "run_type": "iteration", "real_time": float(time), "time_unit": unit} | more
        for name, values in rows.items()
        for time in values
    ]


def save(path, rows, **context):
    benchmarks = entries(rows) if isinstance(rows, dict) else rows
    context = {"qcoll_format_version": 1} | context
    path.write_text(json.dumps({"context": context, "benchmarks": benchmarks}))
    return path


def strict_json(text):
    return json.loads(text, parse_constant=lambda word: pytest.fail(f"bare {word}"))


@pytest.fixture
def compare(qcoll, tmp_path):
    def run(old, new, *flags, status=None):
        files = save(tmp_path / "old.json", old), save(tmp_path / "new.json", new)
        return strict_json(qcoll("compare", *files, "--json", *flags, status=status).stdout)

    return run


@pytest.fixture
def against(qcoll, tmp_path):
    def run(rows, baseline):
        path = save(tmp_path / "one.json", {name: times(mean) for name, mean in rows.items()})
        return strict_json(qcoll("compare", path, "--against", baseline, "--json").stdout)

    return run


def verdicts(report):
    return [row["verdict"] for row in report["rows"] if not row["control"]]


@pytest.mark.parametrize(
    ("factor", "verdict", "status"),
    [(1.1, "slower", 1), (0.8, "faster", 0), (1.0, "same", 0), (1.03, "same", 0)],
)
def test_verdicts(compare, factor, verdict, status):
    report = compare({ROW: times(100)}, {ROW: times(100 * factor, seed=1)}, status=status)
    assert verdicts(report) == [verdict]
    assert report["rows"][0]["ratio"] == pytest.approx(factor, rel=0.01)
    assert report["geometric_mean"] == report["rows"][0]["ratio"]


def test_threshold(compare):
    old, new = {ROW: times(100)}, {ROW: times(110, seed=1)}
    assert verdicts(compare(old, new, "--threshold", "20%", status=0)) == ["same"]
    assert verdicts(compare(old, new, "--threshold", "8", status=1)) == ["slower"]


@pytest.mark.parametrize("place", ['{"context"', '"benchmarks"', "[{", '{"name"'])
def test_a_comment_hides_no_row(qcoll, tmp_path, place):
    clean = save(tmp_path / "clean.json", {ROW: times(100)})
    noted = tmp_path / "noted.json"
    noted.write_text(clean.read_text().replace(place, f"// my note\n{place}", 1))
    assert verdicts(strict_json(qcoll("compare", clean, noted, "--json").stdout)) == verdicts(
        strict_json(qcoll("compare", clean, clean, "--json").stdout)
    )


def holm(p_values):
    order = np.argsort(p_values)
    scaled = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)]


def test_statistics_agree_with_scipy(qcoll, tmp_path):
    random = np.random.default_rng(4)
    old, new = (
        {
            f"BM_{i}": np.exp(random.standard_t(3, count) * random.uniform(0.01, 0.1) + shift * i)
            for i, count in enumerate([*random.integers(3, 40, 40), 3, 2000])
        }
        for shift in (0, 0.004)
    )
    for name, rows in ("old", old), ("new", new):
        (tmp_path / name).write_text(json.dumps({"benchmarks": entries(rows)}))
    done = qcoll("compare", tmp_path / "old", tmp_path / "new", "--json", status=1)
    tests = [
        stats.ttest_ind(np.log(new[n]), np.log(old[n]), equal_var=False, trim=0.2) for n in old
    ]
    corrected = holm([test.pvalue for test in tests])
    for row, test, p_value in zip(json.loads(done.stdout)["rows"], tests, corrected, strict=True):
        typical = np.exp(stats.trim_mean(np.log(old[row["name"]]), 0.2))
        assert row["old_seconds"] == pytest.approx(typical * 1e-9, rel=1e-7, abs=0)
        interval = np.exp(test.confidence_interval(0.95))
        assert [row["ratio_low"], row["ratio_high"]] == pytest.approx(interval, rel=1e-7)
        assert row["p_value"] == pytest.approx(p_value, rel=1e-6, abs=0)


def test_too_few_repetitions_say_how_many_would_do(compare):
    (row,) = compare({ROW: [100]}, {ROW: [200]}, status=0)["rows"]
    assert (row["verdict"], row["ratio_low"], row["repetitions_needed"]) == (
        "inconclusive",
        None,
        10,
    )

    noisy = np.exp(np.linspace(-0.15, 0.15, 5))
    (row,) = compare({ROW: noisy}, {ROW: noisy * 1.12}, status=0)["rows"]
    assert row["verdict"] == "inconclusive"
    more = np.resize(noisy, row["repetitions_needed"])
    assert verdicts(compare({ROW: more}, {ROW: more * 1.12}, status=1)) == ["slower"]


def test_many_noisy_rows_raise_no_alarm(compare):
    old, new = ({f"BM_{i}": times(100, 10, 0.1, i + side) for i in range(400)} for side in (0, 400))
    report = compare(old, new, status=0)
    assert sum(row["ratio_low"] > 1 and row["ratio"] > 1.05 for row in report["rows"]) > 2


def test_a_burst_does_not_move_the_ratio(compare):
    new = times(100, seed=1)
    new[3:5] *= 4
    assert verdicts(compare({ROW: times(100)}, {ROW: new}, status=0)) == ["same"]


def scaled(factors, seed):
    return {name: times(100 * f, seed=[seed, i]) for i, (name, f) in enumerate(factors.items())}


def test_drift_is_said_and_is_no_regression(compare):
    old = scaled(dict.fromkeys(QCOLL + PLAIN, 1), 0)
    moved = dict.fromkeys(QCOLL + PLAIN, 1.15)
    report = compare(old, scaled(moved, 1), status=0)
    assert all(row["ratio"] > 1.13 for row in report["rows"])
    assert report["drift_ratio"] == pytest.approx(1.15, rel=0.01)
    assert "whole machine moved" in report["warnings"][0]

    report = compare(old, scaled(moved | {QCOLL[0]: 1.4}, 1), status=1)
    assert [row["name"] for row in report["rows"] if row["verdict"] == "slower"] == QCOLL[:1]


@pytest.mark.parametrize(("spread", "least", "most"), [(0.001, 0, 0.001), (0.1, 0.039, 0.045)])
def test_some_of_a_collectives_spread_outlasts_a_run(compare, spread, least, most):
    collective = ROW.replace("fused", "all-reduce")
    controls = {name: [100] * 1000 for name in PLAIN}
    old = controls | dict.fromkeys([ROW, collective], times(100, 1000, spread))
    new = controls | dict.fromkeys([ROW, collective], times(110, 1000, spread, seed=1))
    rows = {row["name"]: row for row in compare(old, new, status=1)["rows"]}
    assert rows[ROW]["verdict"] == rows[collective]["verdict"] == "slower"
    margin = {name: np.log(row["ratio_high"] / row["adjusted_ratio"]) for name, row in rows.items()}
    assert margin[ROW] < 0.015
    assert least < margin[collective] < most


def test_only_controls_measure_drift(compare):
    others = [name.replace("qcoll", "roofline") for name in QCOLL]
    old = scaled(dict.fromkeys(QCOLL + others + PLAIN[:2], 1), 0)
    new = scaled(dict.fromkeys(QCOLL + others, 1.15) | dict.fromkeys(PLAIN[:2], 1), 1)
    assert set(verdicts(compare(old, new, status=1))) == {"slower"}


def test_faster_controls_alone_make_nothing_slower(compare):
    old = scaled(dict.fromkeys(QCOLL + PLAIN, 1), 0)
    compare(old, scaled(dict.fromkeys(QCOLL, 1) | dict.fromkeys(PLAIN, 0.8), 1), status=0)


def with_slow_rounds(names, slowed, seed, slowdown=1):
    """A run in which 12 of 20 repetitions of the slowed rows take 60% longer."""
    rows = {name: times(100, 20, seed=[seed, i]) for i, name in enumerate(names)}
    for name in slowed:
        rows[name][4:16] *= 1.6
    rows[QCOLL[0]] *= slowdown
    return rows


@pytest.mark.parametrize("side", ["old", "new"])
def test_a_slow_period_of_the_machine_hides_no_regression(compare, side):
    names = QCOLL + PLAIN
    old = with_slow_rounds(names, names if side == "old" else [], 0)
    new = with_slow_rounds(names, names if side == "new" else [], 1, slowdown=1.1)
    report = compare(old, new, status=1)
    assert verdicts(report) == ["slower"] + ["same"] * 7
    assert report["rows"][0]["ratio"] == pytest.approx(1.1, rel=0.01)
    assert f"8 of 20 {side}" in report["warnings"][0]


def test_slow_periods_that_the_controls_lack_are_the_rows_own(compare):
    names = QCOLL + PLAIN
    report = compare(
        with_slow_rounds(names, [], 0), with_slow_rounds(names, QCOLL[:1], 1), status=1
    )
    assert verdicts(report)[0] == "slower"


def test_noisy_controls_do_not_hide_drift(compare):
    def run(drift, seed):
        rows = {name: times(100 * drift, 40, seed=[seed, i]) for i, name in enumerate(QCOLL)}
        return rows | {PLAIN[0]: times(100 * drift, 40, 0.1, [seed, 99])}

    for seed in range(0, 10, 2):
        assert compare(run(1, seed), run(1.2, seed + 1), status=0)["drift_ratio"] > 1.12


def noisy_run(random, slowdown):
    """A machine that shifts between runs and between rounds, with bursts."""
    shape = (len(QCOLL + PLAIN), 10)
    logs = (
        random.normal(0, 0.03) + random.normal(0, 0.03, shape[1]) + random.normal(0, 0.015, shape)
    )
    logs += random.normal(0, 0.005, (shape[0], 1)) + (random.random(shape) < 0.05) * 0.3
    logs[:2] += np.log(slowdown)
    return dict(zip(QCOLL + PLAIN, np.exp(logs), strict=True))


def test_false_alarms_and_catches_on_a_noisy_machine(compare):
    random = np.random.default_rng(1)

    def alarms(slowdown):
        runs = ((noisy_run(random, 1), noisy_run(random, slowdown)) for _ in range(100))
        return sum("slower" in verdicts(compare(old, new)) for old, new in runs)

    assert alarms(1) <= 5
    assert alarms(1.1) >= 90


def test_rows_match_by_axes_and_the_rest_are_listed(compare, qcoll, tmp_path):
    old = {"fused/format:e2m1/elements:64K": times(1), "BM_a/8": times(1), "gone": times(1)}
    same = "fused/impl:qcoll/elements:65536/format:e2m1/scale:mx/group:32/chunk:auto/real_time"
    new = {same: times(1), "BM_a/8": times(1), same + "/colour:red": times(1)}
    report = compare(old, new, status=0)
    assert [row["name"] for row in report["rows"]] == [same, "BM_a/8"]
    assert (report["only_old"], report["only_new"]) == (["gone"], [same + "/colour:red"])
    compare(old, new, "--strict", status=1)
    compare(old, old, "--strict", status=0)
    compare({ROW: [1]}, {ROW: [1]}, "--strict", status=1)
    files = save(tmp_path / "a", old), save(tmp_path / "b", {"other": [1]})
    assert "no row in common" in qcoll("compare", *files, status=2).stderr


def test_against_a_baseline_that_ignores_axes(against):
    ours = "all-reduce/impl:qcoll/format:{}/elements:{}/workers:2/launch:mpi".format
    mpi = "all-reduce/impl:mpi/elements:{}/launch:mpi".format
    rows = {ours("int8", 1024): 50, ours("e4m3", 1024): 200, ours("int8", 2048): 1}
    report = against(rows | {mpi(1024): 100, mpi(4096): 1}, "impl=mpi")
    assert [row["ratio"] for row in report["rows"]] == pytest.approx([0.5, 2])
    assert verdicts(report) == ["faster", "slower"]
    assert report["no_baseline"] == [ours("int8", 2048)]
    assert report["unused_baseline"] == [mpi(4096)]


def test_against_other_axes(against):
    rows = {"fused": 10, "fused/isa:scalar": 40, "fused/chunk:1024": 20}
    assert [row["ratio"] for row in against(rows, "isa=scalar")["rows"]] == pytest.approx([0.25])
    assert [row["ratio"] for row in against(rows, "chunk=1K")["rows"]] == pytest.approx([0.5])


def test_against_a_peer_takes_its_nearest_row(against):
    gloo = "all-reduce/impl:gloo/in:{}/elements:1024/ranks:2/launch:processes".format
    rows = {"all-reduce/elements:1024/format:e4m3": 10, gloo("fp32"): 200, gloo("bf16"): 100}
    (row,) = against(rows, "impl=gloo")["rows"]
    assert (row["old_name"], row["note"]) == (gloo("bf16"), "the baseline differs in launch")


def test_a_peer_that_names_no_condition_ran_under_the_default(against):
    ours, gloo = "all-reduce/elements:1024", "all-reduce/impl:gloo/elements:1024"
    rows = {ours + "/cache:cold": 1, ours + "/late-us:5": 1, gloo: 2, gloo + "/cache:cold": 4}
    cold, late = against(rows, "impl=gloo")["rows"]
    assert (cold["old_name"], cold["note"]) == (gloo + "/cache:cold", None)
    assert (late["old_name"], late["note"]) == (gloo, "the baseline differs in late-us")


def aggregates(name, mean, deviation):
    values = {"mean": mean, "median": mean, "stddev": deviation, "cv": float("nan")}
    common = {"run_name": name, "run_type": "aggregate", "repetitions": 10, "time_unit": "ms"}
    return [
        common | {"name": f"{name}_{kind}", "aggregate_name": kind, "real_time": value}
        for kind, value in values.items()
    ]


def test_reads_any_google_benchmark_file(compare):
    old = entries({"units": times(1500), "summary": times(2e6), "broken": [1], "nan": [1]})
    new = [
        *entries({"units": times(1.5)}, "us", counter=float("inf")),
        *aggregates("units", 99, 1),
        *aggregates("summary", 3, 0.01),
        *entries({"broken": [0]}, error_occurred=True, error_message="no disk"),
        *entries({"nan": [float("nan")]}),
        {"name": "fit_BigO", "run_type": "aggregate", "aggregate_name": "BigO", "big_o": "N"},
    ]
    report = compare(old, new, status=1)
    assert verdicts(report) == ["same", "slower", "inconclusive", "inconclusive"]
    units, summary, broken, nan = report["rows"]
    assert (units["ratio"], summary["ratio"]) == pytest.approx((1, 1.5), rel=0.01)
    assert "no disk" in broken["note"]
    assert nan["ratio"] is None
    assert any("left out 1 repetition " in warning for warning in report["warnings"])
    assert report["only_new"] == []


def test_wrong_results_are_a_finding(compare):
    report = compare({ROW: times(2)}, entries({ROW: times(1)}, wrong=3), status=1)
    assert verdicts(report) == ["inconclusive"]


def test_warns_of_another_machine(qcoll, tmp_path):
    old = save(tmp_path / "a", {ROW: times(1)}, cpu="A", build="1", topology="x")
    new = save(tmp_path / "b", {ROW: times(1)}, cpu="B", build="2", topology="y", busy_host=True)
    warnings = qcoll("compare", old, new).stderr
    assert all(word in warnings for word in ("CPU", "build", "topology", "b: other programs"))


def test_names_stay_text(qcoll, tmp_path):
    name = '=cmd|"a",<script>\x1b[2J\n*é*'
    path = save(tmp_path / "a", {name: times(1)})
    assert strict_json(qcoll("compare", path, path, "--json").stdout)["rows"][0]["name"] == name
    (row,) = csv.DictReader(io.StringIO(qcoll("compare", path, path, "--csv").stdout))
    assert (row["name"], row["verdict"], float(row["ratio"])) == ("'" + name, "same", 1)
    markdown = qcoll("compare", path, path, "--markdown").stdout
    assert r'| =cmd\|"a",\<script\>\x1b\[2J\x0a\*é\* |' in markdown
    assert "\x1b" not in qcoll("compare", path, path).stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ('{"benchmarks": [\n{"name"', "line 2"),
        ("[]", "benchmarks"),
        ('{"benchmarks": [3]}', "entry 1"),
        ('{"benchmarks": [{"name": "a", "time_unit": "min"}]}', "time_unit"),
        ('{"context": {"qcoll_format_version": 99}, "benchmarks": []}', "newer qcoll"),
    ],
)
def test_bad_files(qcoll, tmp_path, text, cause):
    path = tmp_path / "bad.json"
    path.write_text(text)
    message = qcoll("compare", path, path, status=2).stderr
    assert "bad.json" in message
    assert cause in message


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "two result files"),
        (["--against", "impl"], "AXIS=VALUE"),
        (["--against", "colour=red"], "no axis"),
        (["--against", "impl=mpi"], "no row has"),
        (["--against", "impl=qcoll"], "no other row"),
        (["x", "--threshold", "lots"], "--threshold"),
        (["x", "--json", "--csv"], "only one"),
    ],
)
def test_bad_usage(qcoll, tmp_path, flags, cause):
    assert cause in qcoll("compare", save(tmp_path / "a", {ROW: [1]}), *flags, status=2).stderr


def test_previous_takes_the_last_two_of_this_host(qcoll, tmp_path):
    env = {"QCOLL_RESULTS": tmp_path}
    assert "are none" in qcoll("compare", "--previous", env=env, status=2).stderr
    here = socket.gethostname()
    for age, (mean, host) in enumerate([(7, "elsewhere"), (30, here), (10, here), (1, here)]):
        path = save(tmp_path / f"{mean}.json", {ROW: times(mean)}, host_name=host)
        os.utime(path, (1e9 - age, 1e9 - age))
    done = qcoll("compare", "--previous", "--json", env=env, status=1)
    assert json.loads(done.stdout)["rows"][0]["ratio"] == pytest.approx(3)
    (tmp_path / "notes.json").write_text("[]")
    assert "passing over" in qcoll("compare", "--previous", env=env, status=1).stderr
    (tmp_path / "2025-01-02_030405_6.json").write_text(path.read_text()[:100])
    assert "2025-01-02" in qcoll("compare", "--previous", env=env, status=2).stderr


def scripted_build(folder, name, values):
    """A program whose sweeps give these times in turn, and that logs its turns."""
    for turn, value in enumerate(values):
        save(folder / f"{name}{turn}.json", {ROW: [value]})
    program = folder / name
    program.write_text(
        f'#!/bin/sh\ncd "$(dirname "$0")"\nturn=$(grep -c {name} turns)\n'
        f'echo {name} >> turns\ncp {name}$turn.json "$3"\n'
    )
    program.chmod(0o755)
    (folder / "turns").touch()
    return program


def test_paired_mode_takes_turns_and_cancels_what_both_meet(qcoll, tmp_path):
    slowness = times(100, 12, 0.3)
    old, new = slowness * times(1, 12, 0.01, 1), slowness * times(1.1, 12, 0.01, 2)
    programs = scripted_build(tmp_path, "old", old), scripted_build(tmp_path, "new", new)
    done = qcoll("compare", "--paired", *programs, "--rounds", 12, "--json", status=1)
    turns = (tmp_path / "turns").read_text().split()
    assert [{*both} for both in zip(turns[::2], turns[1::2], strict=True)] == [{"old", "new"}] * 12
    assert all(turns[period:] != turns[:-period] for period in range(1, 13))

    changes = np.log(new / old)
    kept = 8
    error = np.sqrt(np.var(stats.mstats.winsorize(changes, (0.2, 0.2))) * 12 / (kept * (kept - 1)))
    (row,) = json.loads(done.stdout)["rows"]
    expected = np.exp(stats.t.interval(0.95, kept - 1, stats.trim_mean(changes, 0.2), error))
    assert [row["ratio_low"], row["ratio_high"]] == pytest.approx(expected, rel=1e-7)


@pytest.fixture
def logging_build(tmp_path):
    program = tmp_path / "build"
    save(program.with_suffix(".json"), {ROW: [100]})
    program.write_text('#!/bin/sh\necho "$@" >> "$0.log"\ncp "$0.json" "$3"\n')
    program.chmod(0o755)
    return program


@pytest.mark.parametrize("before", [[], ["--of-a-later-build", 3]])
def test_paired_mode_reads_flags_as_a_sweep_does(qcoll, logging_build, before):
    command = ["compare", "--paired", logging_build, logging_build, "--rounds", 1, "--", *before]
    for flags in (["-ofile"], ["--Output=file"], ["--DRY-RUN"]):
        assert "leave out -o" in qcoll(*command, *flags, status=2).stderr
    qcoll(*command, "--Repetitions", 2)
    qcoll(*command)
    sweeps = logging_build.with_suffix(".log").read_text().splitlines()
    assert ["--repetitions=1" in sweep for sweep in sweeps] == [False, False, True, True]


def test_paired_rounds_are_short_unless_the_user_sets_their_time(qcoll, logging_build, tmp_path):
    program, config = logging_build, tmp_path / "sweep.ini"
    config.touch()
    for arguments in (["--op", "fused"], ["--profile", config], ["--min-time", 1], [config]):
        qcoll("compare", "--paired", program, program, "--rounds", 1, "--", *arguments)
    sweeps = program.with_suffix(".log").read_text().splitlines()
    assert ["--min-time=0.001" in sweep for sweep in sweeps] == [True] * 4 + [False] * 4


def test_paired_mode_runs_real_sweeps(qcoll, qcoll_path, tmp_path):
    command = ["compare", "--paired", qcoll_path, qcoll_path, "--rounds", 2, "--json", "--"]
    env = {"TMPDIR": tmp_path}
    done = qcoll(*command, "--elements", "1K,2K", "--min-time", 0.001, env=env)
    assert verdicts(json.loads(done.stdout)) == ["inconclusive"] * 2
    assert "int9" in qcoll(*command, "--format", "int9", env=env, status=2).stderr
    assert "cannot run" in qcoll("compare", "--paired", "/absent", sys.executable, status=2).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "names",
    [
        ("cast/in:bf16", "cast/in:fp16"),
        ("cast", "cast/elements:65536"),
        ("copy/elements:1K", "copy/elements:1024"),
        ("reduce/iterations:10", "reduce/iterations:99"),
        ("barrier", "Barrier"),
        ("a\0b", "a\0c"),
    ],
)
def test_rows_that_a_file_names_apart_stay_apart(compare, names):
    old = {names[0]: times(100), names[1]: times(5000)}
    new = {names[1]: times(7500), names[0]: times(100)}
    assert verdicts(compare(old, new, status=1)) == ["slower", "same"]


def test_a_part_that_qcoll_has_no_use_for_still_tells_rows_apart(compare):
    report = compare(
        {ROW: times(1), "cast/in:bf16": times(1)}, {ROW: times(1), "cast/in:fp16": times(9)}
    )
    assert (report["only_old"], report["only_new"]) == (["cast/in:bf16"], ["cast/in:fp16"])


def test_auto_matches_the_value_that_it_came_to(compare):
    def rows(tail, **ran):
        ran = {"resolved_isa": "avx2", "resolved_store": "cached", "resolved_chunk": 512} | ran
        return entries({ROW + tail: times(100)}, **ran)

    def pairs(old, new):
        report = compare(old + entries({"other": times(1)}), new + entries({"other": times(1)}))
        names = [(row["old_name"], row["name"]) for row in report["rows"][:-1]]
        return [tuple(name.removeprefix(ROW) for name in pair) for pair in names]

    auto, named = rows("/isa:auto"), rows("/isa:avx2", resolved_chunk=4096)
    assert pairs(auto, named) == [("/isa:auto", "/isa:avx2")]
    assert pairs(rows("/store:cached/chunk:512"), auto) == [
        ("/store:cached/chunk:512", "/isa:auto")
    ]
    assert pairs(auto, rows("/isa:scalar", resolved_isa="scalar")) == []
    assert pairs(auto, named + rows("/isa:auto", resolved_isa="neon")) == [("/isa:auto",) * 2]


FINE, OTHER = entries({ROW: times(1)}), entries({QCOLL[0]: times(1)})
FAULTY = {
    "lost": entries({ROW: [0]}, error_occurred=True, error_message="lost"),
    "element 7": entries({ROW: times(1)}, wrong=3, first_wrong="element 7"),
    "no GPU": entries({ROW: [0]}, skipped=True, skip_message="no GPU"),
    "no usable time": entries({ROW: [float("nan")]}),
}


@pytest.mark.parametrize("cause", FAULTY)
def test_a_faulty_row_passes_only_once_it_is_mended(compare, cause):
    faulty = FAULTY[cause]
    for old in (FINE, faulty, []):
        ((name, reason),) = compare(OTHER + old, OTHER + faulty, status=1)["faults"].items()
        assert name == ROW
        assert cause in reason
    mended = compare(OTHER + faulty, OTHER + FINE, status=0)
    assert any("only the new run gets right" in warning for warning in mended["warnings"])
    compare(OTHER + faulty, OTHER + FINE, "--strict", status=1)


@pytest.mark.parametrize("cause", FAULTY)
@pytest.mark.parametrize("baseline", ["format=int8", "format=e4m3", "elements=1K"])
def test_against_fails_for_a_faulty_row_or_baseline(qcoll, tmp_path, cause, baseline):
    names = [ROW.replace("int8", "e4m3"), QCOLL[0], QCOLL[1], QCOLL[0] + "/format:e4m3"]
    path = save(tmp_path / "r.json", entries(dict.fromkeys(names, times(1))) + FAULTY[cause])
    said = qcoll("compare", path, "--against", baseline, status=1).stderr
    assert cause in said
    assert f"\n  {ROW}\n" in said


def with_skipped(path, ran, *skipped):
    save(path, dict.fromkeys(ran, times(1)))
    cases = [{"name": name, "reason": "=no <room>"} for name in skipped]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"skipped": cases}))
    return path


def test_every_output_names_a_row_that_never_ran(qcoll, tmp_path):
    new = with_skipped(tmp_path / "new.json", QCOLL[:1], ROW)
    reason = "a row was skipped in the new run: =no <room>"
    for old in (new, save(tmp_path / "old.json", OTHER + FINE)):
        table, as_json, as_csv, markdown = (
            qcoll("compare", old, new, *flag, status=1)
            for flag in ([], ["--json"], ["--csv"], ["--markdown"])
        )
        assert all(f"{reason}\n  {ROW}" in done.stderr for done in (table, as_json, as_csv))
        assert "no pass" in table.stdout
        assert strict_json(as_json.stdout)["faults"] == {ROW: reason}
        rows = [(row["name"], row["fault"]) for row in csv.DictReader(io.StringIO(as_csv.stdout))]
        assert rows == [(QCOLL[0], ""), (ROW, reason)]
        assert markdown.stdout.startswith(f"**This comparison fails:**\n\n- {ROW}: a row was")
        assert "<room>" not in markdown.stdout


def test_an_impossible_combination_passes_if_its_values_ran_elsewhere(qcoll, tmp_path):
    case = "fused/impl:qcoll/format:{}/scale:{}".format
    possible = [case("int8", "pt"), case("e4m3", "pt"), case("e4m3", "mx")]
    for ran, skipped, status in [
        (possible, case("int8", "mx"), 0),
        (possible[1:], case("int8", "mx"), 1),
        (possible[::2], possible[1], 1),
    ]:
        path = with_skipped(tmp_path / "r.json", ran, skipped)
        qcoll("compare", path, path, status=status)


def test_a_row_may_vanish_only_from_a_sweep_that_asked_for_less(qcoll, tmp_path):
    def run(name, rows, *flags):
        return save(tmp_path / name, rows, command=["qcoll", "sweep", *flags, "-o", name])

    old = run("old", OTHER + FINE, "--elements", "1K,64K")
    qcoll("compare", old, run("subset", OTHER, "--elements", "1K"))
    lost = run("lost", OTHER, "--elements=1K,64K", "--repetitions", "10")
    assert f"missing from the new\n  {ROW}" in qcoll("compare", old, lost, status=1).stderr


def test_an_unfinished_run_is_no_pass(qcoll, tmp_path):
    rows = FINE + OTHER
    whole, cut = save(tmp_path / "whole", rows), save(tmp_path / "cut", rows, complete=False)
    for arguments in ([whole, cut], [cut, whole], [cut, "--against", "elements=1K"]):
        assert f"lack rows\n  {cut}" in qcoll("compare", *arguments, status=1).stderr


def test_controls_alone_are_no_pass(compare):
    controls = {PLAIN[0]: times(1)}
    (reason,) = compare(controls | {ROW: times(1)}, controls, status=1)["faults"].values()
    assert "nothing is compared" in reason


def test_a_row_that_fails_in_the_old_build_hides_no_slower_one(qcoll, tmp_path):
    programs = [tmp_path / "old", tmp_path / "new"]
    sides = FAULTY["lost"] + OTHER, FINE + entries({QCOLL[0]: times(2)})
    for program, rows in zip(programs, sides, strict=True):
        save(program.with_suffix(".json"), rows)
        program.write_text('#!/bin/sh\ncp "$0.json" "$3"\n')
        program.chmod(0o755)
    done = qcoll("compare", "--paired", *programs, "--rounds", 5, "--json", status=1)
    assert verdicts(json.loads(done.stdout)) == ["inconclusive", "slower"]


def test_a_result_of_600_mb_is_read(qcoll_path, tmp_path):
    path = save(tmp_path / "small.json", {ROW: times(1)})
    command = [qcoll_path, "compare", path, "/dev/stdin"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        row = json.dumps(entries({ROW: [1]}, note="x" * 60_000)[0]).encode()
        process.stdin.write(b'{"benchmarks": [' + row)
        for _ in range(10_000):
            process.stdin.write(b",\n" + row)
        assert b"same" in process.communicate(b"]}")[0]
    assert process.returncode == 0


def accuracy(snr_db):
    """As a sweep writes it: an exact or a NaN output has no `snr_db`."""
    special = {"exact": {"max_error": 0}, "NaN": {}, None: {"flushed_share": None}}
    return {"flushed_share": 0} | special.get(snr_db, {"snr_db": snr_db, "max_error": 0.1})


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        (43.5, 43.3, "from 43.5 dB to 43.3 dB"),
        ("exact", 140, "from exact to 140.0 dB"),
        (43.5, "NaN", "from 43.5 dB to NaN"),
        (43.5, 43.45, None),
        (43.5, 50, None),
        (43.5, "exact", None),
        ("exact", "exact", None),
        ("NaN", "NaN", None),
        (43.5, None, None),
        (None, 3, None),
    ],
)
def test_a_loss_of_accuracy_is_a_finding_even_in_a_faster_row(compare, old, new, note):
    before = entries({ROW: times(100)}, **accuracy(old))
    after = entries({ROW: times(50)}, **accuracy(new))
    (row,) = compare(before, after, status=int(bool(note)))["rows"]
    assert (row["verdict"], row["less_accurate"]) == ("faster", bool(note))
    assert row["note"] == (note and f"less accurate: the SNR fell {note}")


@pytest.mark.parametrize(("worst_db", "lost"), [(20, True), (39.95, False), (41, False)])
def test_a_loss_in_one_token_is_a_finding(compare, worst_db, lost):
    before = entries({ROW: times(100)}, **accuracy(60), worst_token_snr_db=40)
    after = entries({ROW: times(100)}, **accuracy(60), worst_token_snr_db=worst_db)
    (row,) = compare(before, after, status=int(lost))["rows"]
    assert row["less_accurate"] == lost
    assert ("the worst token's SNR fell from 40.0 dB to 20.0 dB" in (row["note"] or "")) == lost


def test_accuracy_is_judged_only_for_the_same_job_on_the_same_values(qcoll, tmp_path):
    old = save(tmp_path / "old.json", entries({ROW: times(100)}, **accuracy(43)), seed=1)
    worse = entries({ROW: times(100)}, **accuracy(31))
    new = save(tmp_path / "new.json", worse, seed=1)
    assert "Less accurate: 1 row." in qcoll("compare", old, new, status=1).stdout
    (row,) = csv.DictReader(io.StringIO(qcoll("compare", old, new, "--csv", status=1).stdout))
    assert (row["less_accurate"], row["old_snr_db"], row["new_snr_db"]) == ("true", "43", "31")
    assert "accuracy is not compared" in qcoll("compare", old, save(new, worse, seed=2)).stderr
    save(new, entries({ROW.replace("int8", "e4m3"): times(100)}, **accuracy(31)), seed=1)
    assert "accurate" not in qcoll("compare", old, new, "--against", "format=int8").stdout


def test_paired_builds_are_judged_on_accuracy_too(qcoll, tmp_path):
    programs = [tmp_path / "old", tmp_path / "new"]
    for program, snr_db in zip(programs, (43, 31), strict=True):
        save(program.with_suffix(".json"), entries({ROW: [100]}, **accuracy(snr_db)))
        program.write_text('#!/bin/sh\ncp "$0.json" "$3"\n')
        program.chmod(0o755)
    done = qcoll("compare", "--paired", *programs, "--rounds", 3, status=1)
    assert "from 43.0 dB to 31.0 dB" in done.stdout
