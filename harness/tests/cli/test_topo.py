"""qcoll topo."""

import os
import re

import pytest

EPYC = {"HWLOC_SYNTHETIC": "pack:2 numa:4 l3:2(size=32MiB) core:8 pu:2(indexes=2*128:1*2)"}


def plan_of(text):
    """Each rank's nodes, memory nodes and CPUs."""
    section = text.partition("\nPlan for")[2].partition("\n\n")[0]
    return re.findall(r"^ +\d+ +([\d,-]+) +([\d,-]+) +([\d,-]+)$", section, re.MULTILINE)


def test_this_machine(qcoll):
    text = qcoll("topo").stdout
    allowed = os.sched_getaffinity(0)
    assert re.search(rf"allowed +\d+ cores?, {len(allowed)} CPUs?: ", text)
    cpus = {int(cpus) for _, _, cpus in plan_of(text)}
    assert cpus <= allowed
    assert len(cpus) == min(2, len(allowed))
    for disturbance in ("governor", "SMT", "load", "VM", "quota"):
        assert f"\n  {disturbance} " in text


def test_a_described_machine(qcoll):
    text = qcoll("topo", "--ranks", 4, "--workers", "all", "--memory", "remote", env=EPYC).stdout
    assert "described" in text
    assert "2 sockets, 8 NUMA nodes, 16 L3 caches, 128 cores, 256 CPUs" in text
    assert "--workers 64 " in text
    assert plan_of(text) == [
        ("0-1", "4", "0-31,128-159"),
        ("2-3", "6", "32-63,160-191"),
        ("4-5", "0", "64-95,192-223"),
        ("6-7", "2", "96-127,224-255"),
    ]
    assert "256 workers share 128 cores" in text
    assert "governor" not in text


def test_ranks_that_cannot_stay_together_are_pointed_out(qcoll):
    text = qcoll("topo", "--ranks", 9, "--workers", 17, env=EPYC).stdout
    assert "only up to 16 workers per rank stay together" in text


def test_measure_gives_a_figure_for_each_line(qcoll):
    bandwidth, latency = qcoll("topo", "--measure").stdout.split("\n\n")[-2:]
    lines = [line for line in bandwidth.splitlines()[2:] if "not measured" not in line]
    assert lines
    assert all(re.match(r" +\d+ +\d+ +\d+\.\d +\d+\.\d ", line) for line in lines)
    if len(os.sched_getaffinity(0)) > 1:
        assert re.search(r"[1-9][\d.]* [num]?s ", latency)
    else:
        assert "two CPUs" in latency


@pytest.mark.parametrize(
    ("words", "env", "reason"),
    [
        ("--measure", EPYC, "cannot time a described machine"),
        ("--measure", EPYC | {"HWLOC_THISSYSTEM": "1"}, "cannot time a described machine"),
        ("", {"HWLOC_SYNTHETIC": "pack:two"}, "HWLOC_SYNTHETIC"),
        ("", {"HWLOC_XMLFILE": "absent.xml"}, "cannot read absent.xml"),
        ("", {"HWLOC_XMLFILE": __file__}, "is not a topology"),
        ("--ranks 0", EPYC, "--ranks"),
        ("--workers many", EPYC, "--workers"),
        ("--ranks 8 --workers 33", EPYC, "--oversubscribe"),
        ("--place near", EPYC, "--place"),
        ("--place 0-3|x", EPYC, "column 5"),
        ("--memory 8", EPYC, "node 8 does not exist"),
    ],
)
def test_refusal(qcoll, words, env, reason):
    done = qcoll("topo", *words.split(), env=env, status=2)
    assert reason in done.stderr
    assert not done.stdout
