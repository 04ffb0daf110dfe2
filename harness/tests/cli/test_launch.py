"""Ranks as threads, as child processes and under MPI: what they time, and how they end."""

import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

QUICK = ["--repetitions", "1", "--min-time", "0.001"]
ALL_REDUCE = ["sweep", "--op", "all-reduce"]
ENDLESS = ["--elements", "1K,2K", "--repetitions", "5000", "--min-time", "0.02", "--oversubscribe"]
CPUS = len(os.sched_getaffinity(0))


def rows_of(path):
    """Each row, with the axes of its name among its keys."""
    return [
        row | dict(part.split(":", 1) for part in row["name"].split("/")[1:])
        for row in json.loads(path.read_text())["benchmarks"]
    ]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def stat_of(pid):
    """The fields of /proc/PID/stat from the state on; none if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return []


def children_of(parent):
    """In the order in which they started."""
    stats = {int(path.name): stat_of(path.name) for path in Path("/proc").glob("[0-9]*")}
    found = [pid for pid, stat in stats.items() if stat and int(stat[1]) == parent]
    return sorted(found, key=lambda pid: (int(stats[pid][19]), pid))


def is_running(pid):
    return stat_of(pid)[:1] not in ([], ["Z"])


def cpu_seconds(pid):
    return sum(map(int, stat_of(pid)[11:13])) / os.sysconf("SC_CLK_TCK")


@contextlib.contextmanager
def under_way(command, ranks):
    """Yields a sweep and its ranks once these have worked long enough to finish some rows."""
    with subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as sweep:
        try:
            wait_until(lambda: len(children_of(sweep.pid)) == ranks)
            children = children_of(sweep.pid)
            wait_until(lambda: max(map(cpu_seconds, children)) > 0.3)
            yield sweep, children
        finally:
            sweep.kill()


@pytest.fixture
def result(tmp_path):
    return tmp_path / "result.json"


@pytest.fixture
def three_processes(qcoll_path, result):
    options = ["--launch", "processes", "--ranks", "3", "-o", result]
    return [qcoll_path, *ALL_REDUCE, *ENDLESS, *options]


def test_threads_and_processes_run_every_collective(qcoll, result):
    qcoll(
        *["sweep", "--op", "all-reduce,reduce-scatter,all-gather,barrier", "--elements", "12K"],
        *["--impl", "qcoll,reference,unquantized", "--launch", "threads,processes"],
        *["--ranks", "2,3", "--oversubscribe", *QUICK, "-o", result],
    )
    rows = rows_of(result)
    assert len(rows) == 2 * 2 * (3 + 3 + 2 + 2)
    assert {row["launch"] for row in rows} == {"threads", "processes"}
    for row in rows:
        assert row["wrong"] == 0
        cpus = [int(cpu) for cpu in row["cpus"].split("|")]
        assert len(cpus) == int(row["ranks"])
        assert set(cpus) <= os.sched_getaffinity(0)
        assert len(set(cpus)) == min(len(cpus), CPUS)


def test_a_rank_that_is_a_millisecond_late_adds_a_millisecond(qcoll, result):
    launches = ["--launch", "threads,processes", "--oversubscribe"]
    qcoll(*ALL_REDUCE, *launches, "--late-us", "1000", *QUICK, "-o", result)
    assert [row["real_time"] >= 1e6 for row in rows_of(result)] == [True, True]


def test_a_lost_rank_is_named_and_finished_rows_are_kept(three_processes, result):
    with under_way(three_processes, 3) as (sweep, ranks):
        os.kill(ranks[1], signal.SIGKILL)
        errors = sweep.communicate(timeout=30)[1]
    assert sweep.returncode == 1
    assert "lost rank 1: ended by signal 9" in errors
    assert rows_of(result)
    assert not any(map(is_running, ranks))


def test_a_stuck_rank_is_named_at_the_deadline(three_processes):
    with under_way([*three_processes, "--timeout", "1"], 3) as (sweep, ranks):
        os.kill(ranks[2], signal.SIGSTOP)
        errors = sweep.communicate(timeout=30)[1]
    assert sweep.returncode == 1
    assert "rank 2" in errors
    assert not any(map(is_running, ranks))


def test_ranks_do_not_outlive_a_killed_sweep(three_processes):
    with under_way(three_processes, 3) as (sweep, ranks):
        os.kill(ranks[0], signal.SIGSTOP)  # so that it cannot notice by itself
        sweep.kill()
        wait_until(lambda: not any(map(is_running, ranks)))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_group_is_no_lost_rank(three_processes, result, number):
    with under_way(three_processes, 3) as (sweep, ranks):
        os.killpg(sweep.pid, number)
        errors = sweep.communicate(timeout=30)[1]
    assert "lost" not in errors
    assert sweep.returncode != 1
    assert rows_of(result)
    assert not json.loads(result.read_text())["context"]["complete"]
    assert not any(map(is_running, ranks))


def test_skip_reasons_are_grouped(qcoll, result):
    done = qcoll("sweep", "--scale", "pt,mx", "--elements", "1K..8K", *QUICK, "-o", result)
    assert done.stderr.count("skipped") == 1
    assert "skipped 4 cases" in done.stderr


def test_what_does_not_fit_in_memory_is_refused_before_anything_runs(qcoll, result):
    done = qcoll("sweep", "--elements", "1K,512G", "--ranks", "64", "-o", result, status=2)
    assert "of memory" in done.stderr
    assert not result.exists()


def test_a_described_machine_is_planned_for_but_not_timed(qcoll):
    big = {"HWLOC_SYNTHETIC": "pack:2 numa:4 core:25 pu:1"}
    sweep = [*ALL_REDUCE, "--ranks", "8", "--workers", "all"]
    assert "workers:25" in qcoll(*sweep, "--dry-run", env=big).stdout
    assert "--dry-run" in qcoll(*sweep, env=big, status=2).stderr


def test_the_mpi_baseline_says_how_to_launch_it(qcoll):
    assert "--launch mpi" in qcoll(*ALL_REDUCE, "--impl", "mpi", status=2).stderr


@pytest.fixture(scope="module")
def mpirun(qcoll_path):
    """The start of a command that runs `ranks` processes of qcoll under Open MPI."""
    if b"built without MPI" in qcoll_path.read_bytes():
        pytest.skip("qcoll was built without MPI")
    if not shutil.which("ompi_info"):
        pytest.skip("these tests use the options of Open MPI's mpirun")

    def command(ranks, binding="none"):
        options = ["--allow-run-as-root", "--oversubscribe", "--bind-to", binding]
        return ["mpirun", *options, "-n", str(ranks), qcoll_path]

    return command


def run(*command, status=0):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == status, done.stderr
    return done


def test_a_build_without_mpi_says_how_to_get_it(qcoll, qcoll_path):
    if b"built without MPI" not in qcoll_path.read_bytes():
        pytest.skip("qcoll was built with MPI")
    assert "apt install" in qcoll(*ALL_REDUCE, "--launch", "mpi", status=2).stderr


def test_mpi_runs_every_op_type_and_reduction_evenly_or_not(mpirun, result):
    run(
        *[*mpirun(3), "sweep", "--op", "all-reduce,reduce-scatter,all-gather,broadcast,all-to-all"],
        *["--launch", "mpi", "--impl", "unquantized,mpi", "--elements", "3K", "--skew", "0,70"],
        *["--in", "fp32,fp64,int64", "--out", "fp32", "--reduction", "sum,min"],
        *["--in-place", "off,on", "--oversubscribe", *QUICK, "-o", result],
    )
    rows = rows_of(result)
    assert {row["wrong"] for row in rows} == {0}
    assert [row["impl"] for row in rows].count("mpi") == len(rows) / 2 == 3 * (4 + 8 + 4 + 2 + 3)


def test_mpi_times_qcoll_and_the_baselines_in_one_run(mpirun, result):
    done = run(
        *[*mpirun(3), "sweep", "--op", "all-reduce,reduce-scatter,all-gather,barrier"],
        *["--launch", "mpi", "--impl", "qcoll,reference,mpi", "--elements", "12K"],
        *["--oversubscribe", *QUICK, "-o", result],
    )
    rows = rows_of(result)
    assert len(rows) == 3 + 3 + 2 + 2
    assert {row["impl"] for row in rows} == {"qcoll", "reference", "mpi"}
    assert {(row["ranks"], row["wrong"], row["hosts"]) for row in rows} == {("3", 0, 1)}
    assert (done.stdout + done.stderr).count(str(result)) == 1
    library = json.loads(result.read_text())["context"]["mpi_library"]
    assert re.fullmatch(r"Open MPI v\d\S+", library)
    assert library in done.stdout
    assert {row["shared_cpus"] for row in rows} == {CPUS < 3}


def test_mpi_and_qcoll_are_right_in_place(mpirun, result):
    run(
        *[*mpirun(3), "sweep", "--op", "all-reduce,reduce-scatter,all-gather", "--in", "fp32"],
        *["--out", "fp32", "--in-place", "on", "--launch", "mpi", "--impl", "qcoll,mpi"],
        *["--elements", "12K", "--oversubscribe", *QUICK, "-o", result],
    )
    rows = rows_of(result)
    assert [("/in-place:on/" in row["name"], row["wrong"]) for row in rows] == [(True, 0)] * 6


def test_mpi_runs_smaller_groups_and_skips_larger_ones(mpirun, result):
    done = run(
        *[*mpirun(3), "sweep", "--op", "fused,all-reduce", "--launch", "mpi,threads"],
        *["--ranks", "1..4+1", "--workers", "1,2", "--oversubscribe", *QUICK, "-o", result],
    )
    rows = rows_of(result)
    assert {row["ranks"] for row in rows if row.get("launch") == "mpi"} == {"1", "2", "3"}
    assert all(row["wrong"] == 0 for row in rows)
    assert "skipped 2 cases: there are more ranks than the MPI job's 3" in done.stderr


@pytest.mark.skipif(CPUS < 2, reason="needs two CPUs")
def test_ranks_that_mpirun_bound_run_and_say_what_they_skip(mpirun, result):
    sweep = [*ALL_REDUCE, "--launch", "mpi", "--workers", "1,2", *QUICK, "-o", result]
    done = run(*mpirun(2, "hwthread"), *sweep)
    (row,) = rows_of(result)
    assert len(set(row["cpus"].split("|"))) == 2
    assert not row["shared_cpus"]
    assert "--bind-to none" in done.stderr


def test_idle_mpi_ranks_sleep(mpirun, result):
    sweep = [*ALL_REDUCE, "--launch", "mpi", "--ranks", "1", *ENDLESS, "-o", result]
    with under_way([*mpirun(2), *sweep], 2) as (job, ranks):
        before = [cpu_seconds(pid) for pid in ranks]
        wait_until(lambda: cpu_seconds(ranks[0]) > before[0] + 0.5)
        idle = cpu_seconds(ranks[1]) - before[1]
        job.terminate()
        job.communicate(timeout=30)
    assert idle < 0.2


def test_a_lost_mpi_rank_ends_the_job_and_finished_rows_are_kept(mpirun, result):
    sweep = [*ALL_REDUCE, "--launch", "mpi", *ENDLESS, "-o", result]
    with under_way([*mpirun(2), *sweep], 2) as (job, ranks):
        started = cpu_seconds(ranks[0])  # MPI's own start may have been all of that
        wait_until(lambda: cpu_seconds(ranks[0]) > started + 0.2)
        os.kill(ranks[1], signal.SIGKILL)
        job.communicate(timeout=30)
    assert job.returncode != 0
    assert rows_of(result)
    wait_until(lambda: not any(map(is_running, ranks)))


def test_bad_usage_ends_the_whole_mpi_job(mpirun):
    done = run(*mpirun(2), *ALL_REDUCE, "--launch", "mpi", "--ranks", "4", status=2)
    assert done.stderr.count("no case is left") == 1


@pytest.mark.parametrize("command", ["sweep", "tune"])
def test_mpi_processes_do_not_each_run_alone(qcoll, result, command):
    job = {"OMPI_COMM_WORLD_SIZE": "2"}
    done = qcoll(command, "--op", "all-reduce", "--elements", "4K", "-o", result, env=job, status=2)
    assert "--launch mpi" in done.stderr
    assert not result.exists()
