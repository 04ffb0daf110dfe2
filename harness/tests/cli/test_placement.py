"""Sweeps in confined places, and plans for other machines."""

import ctypes
import errno
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

NUMA_CONFIG = Path(__file__).resolve().parents[3] / "configs" / "numa.ini"
NUMA_CALLS = ("mbind", "set_mempolicy", "get_mempolicy", "move_pages", "migrate_pages")
EPYC = {"HWLOC_SYNTHETIC": "pack:2 numa:4 l3:1 core:25 pu:1"}
BRIEFLY = ("--elements", "4K", "--repetitions", "1", "--min-time", "0.001")


@pytest.fixture
def sweep(qcoll_path, tmp_path):
    """Runs a sweep under a wrapper or a hook, and gives its result and stderr."""

    def run(*args, wrapper=(), before=None):
        path = tmp_path / "result.json"
        command = [*wrapper, qcoll_path, "sweep", *BRIEFLY, *args, "-o", path]
        done = subprocess.run(
            command, preexec_fn=before, capture_output=True, text=True, timeout=120, check=False
        )
        assert done.returncode == 0, done.stderr
        return json.loads(path.read_text()), done.stderr

    return run


@pytest.fixture
def one_cpu():
    """CPU 1, where we may use it, so that a plan that counts from 0 goes wrong."""
    return str(sorted(os.sched_getaffinity(0))[:2][-1])


def test_a_sweep_stays_inside_taskset(sweep, one_cpu):
    result, said = sweep(
        "--op", "fused,all-reduce", "--workers", "1..all", wrapper=("taskset", "-c", one_cpu)
    )
    assert result["context"]["allowed_cpus"] == one_cpu
    assert [(row["cpus"], row["wrong"]) for row in result["benchmarks"]] == [(one_cpu, 0)]
    assert "need 2 CPUs" in said


def test_ranks_can_share_the_one_cpu(sweep, one_cpu):
    result, _ = sweep(
        *("--op", "all-reduce", "--launch", "threads,processes", "--oversubscribe"),
        wrapper=("taskset", "-c", one_cpu),
    )
    rows = [(row["cpus"], row["wrong"]) for row in result["benchmarks"]]
    assert rows == [(f"{one_cpu}|{one_cpu}", 0)] * 2


def denying(calls, error):
    """A hook that makes these system calls fail in the child, as a container's filter does."""
    allow, give_errno = 0x7FFF0000, 0x00050000
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p

    def load():
        rules = ctypes.c_void_p(seccomp.seccomp_init(allow))
        for name in calls:
            number = seccomp.seccomp_syscall_resolve_name(name.encode())
            assert seccomp.seccomp_rule_add_array(rules, give_errno | error, number, 0, None) == 0
        assert seccomp.seccomp_load(rules) == 0

    return load


@pytest.mark.parametrize("error", [errno.EPERM, errno.ENOSYS])
def test_denied_numa_calls_leave_rows_unbound(sweep, error):
    result, said = sweep(
        *("--op", "fused,all-reduce", "--launch", "threads,processes", "--oversubscribe"),
        before=denying(NUMA_CALLS, error),
    )
    rows = result["benchmarks"]
    assert len(rows) >= 3
    assert all(row["unbound"] and row["wrong"] == 0 for row in rows)
    assert not any("memory_nodes" in row for row in rows)
    assert all(line.startswith("qcoll:") for line in said.splitlines())
    assert said.count("unbound") == 1


def test_pages_are_found_where_only_the_calls_on_policies_are_allowed(sweep):
    """As under Docker with --cap-add SYS_NICE."""
    result, _ = sweep("--op", "fused", before=denying(NUMA_CALLS[3:], errno.EPERM))
    (row,) = result["benchmarks"]
    assert row["unbound"] or row["memory_nodes"]


def test_rows_are_unbound_only_where_topo_says_so(qcoll, sweep):
    result, _ = sweep("--op", "fused")
    denied = "binding   denied" in qcoll("topo").stdout
    assert bool(result["benchmarks"][0].get("unbound")) == denied


def test_topo_notices_the_filter(qcoll_path):
    hook = denying(NUMA_CALLS, errno.EPERM)
    assert b"binding   denied" in subprocess.check_output([qcoll_path, "topo"], preexec_fn=hook)


def test_a_policy_that_cannot_apply_is_skipped(qcoll):
    one_node = {"HWLOC_SYNTHETIC": "core:4 pu:1"}
    done = qcoll("sweep", "--dry-run", "--memory", "local,remote", env=one_node)
    assert "memory:local" in done.stdout
    assert "memory:remote" not in done.stdout
    assert "needs a second NUMA node" in done.stderr


def test_workers_double_up_to_all(qcoll):
    words = ("--op", "all-reduce", "--ranks", "8", "--workers", "1..all")
    names = qcoll("sweep", "--dry-run", *words, env=EPYC).stdout
    counts = [int(part.partition("/")[0]) for part in names.split("/workers:")[1:]]
    assert counts == [1, 2, 4, 8, 16, 25]


def test_the_numa_config_fits_a_big_host(qcoll):
    done = qcoll("sweep", NUMA_CONFIG, "--dry-run", env=EPYC)
    assert "place:compact" in done.stdout
    assert "/ranks:8/" in done.stdout
    assert "memory:remote" in done.stdout
    assert "skipped" not in done.stderr


def test_a_described_machine_is_not_timed(qcoll):
    assert "HWLOC_SYNTHETIC" in qcoll("sweep", *BRIEFLY, env=EPYC, status=2).stderr


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (("--op", "fused"), [1, 2, 4, 8, 14, 16, 28, 32, 56, 64, 112]),
        (("--op", "all-reduce", "--ranks", 2), [1, 2, 4, 8, 14, 16, 28, 32, 56]),
        (("--op", "all-reduce", "--ranks", 8), [1, 2, 4, 7, 8, 14]),
    ],
)
def test_all_workers_stop_at_a_whole_node_and_socket(qcoll, flags, expected):
    host = {"HWLOC_SYNTHETIC": "pack:2 numa:2 l3:1 core:14 pu:2"}
    listed = qcoll("sweep", *flags, "--workers", "1..all", "--dry-run", env=host).stdout
    assert [int(count) for count in re.findall(r"/workers:(\d+)", listed)] == expected
