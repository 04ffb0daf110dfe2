"""qcoll topo."""

import os
import re

import pytest

EPYC = {"HWLOC_SYNTHETIC": "pack:2 numa:4 l3:2(size=33554432) core:8 pu:2(indexes=2*128:1*2)"}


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


def test_measure_gives_bandwidths_and_latencies(qcoll):
    text = qcoll("topo", "--measure").stdout
    assert re.search(r"to one core of a node\n\n +from +to \d+.*\n +\d+ +\d+\.\d", text)
    if len(os.sched_getaffinity(0)) > 1:
        assert re.search(r"[1-9][\d.]* [num]?s +(SMT|neighbouring|two L3)", text)


def test_words_follow_the_host_and_vllm_gets_its_lists(qcoll):
    host = {"HWLOC_SYNTHETIC": "pack:1 numa:2 core:2 pu:2"}
    text = qcoll("topo", "--ranks", "nodes", "--workers", "cores", env=host).stdout
    assert "--ranks 2 --workers 2 " in text
    assert "VLLM_CPU_OMP_THREADS_BIND='0,2|4,6'" in text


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


def xml_machine(tmp_path, version):
    """Two sockets of two CPUs. The first one's node is hidden."""

    def element(kind, index, cpus, nodes, inside="", more=""):
        sets = f'cpuset="{cpus:#x}" complete_cpuset="{cpus:#x}" nodeset="{nodes:#x}"'
        sets += f' complete_nodeset="{nodes:#x}"{more}'
        return f'<object type="{kind}" os_index="{index}" {sets}>\n{inside}</object>\n'

    def cpus(first, nodes):
        return "".join(element("PU", cpu, 1 << cpu, nodes) for cpu in (first, first + 1))

    node = element("NUMANode", 1, 0xC, 2, more=' local_memory="1000000"')
    sockets = element("Package", 0, 3, 0, cpus(0, 0))
    sockets += element("Package", 1, 0xC, 2, node + cpus(2, 2))
    root = element("Machine", 0, 0xF, 2, sockets, ' allowed_cpuset="0xf" allowed_nodeset="0x2"')
    path = tmp_path / "machine.xml"
    path.write_text(f'<?xml version="1.0"?>\n<topology version="{version}">\n{root}</topology>\n')
    return {"HWLOC_XMLFILE": path}


def test_cpus_whose_node_is_hidden_have_no_local_memory(qcoll, tmp_path):
    machine = xml_machine(tmp_path, "2.0")
    text = qcoll("topo", "--workers", 2, env=machine).stdout
    assert re.search(r"^ +1 +1 .* 2-3$", text, re.MULTILINE)
    assert re.search(r"^ +none .* 0-1 .*offline or hidden", text, re.MULTILINE)
    assert re.search(r"^ +0 +none +any +0-1\n +1 +1 +1 +2-3$", text, re.MULTILINE)
    assert "NUMA node" in qcoll("topo", "--memory", "remote", env=machine, status=2).stderr


def test_xml_from_a_newer_hwloc_is_named_as_such(qcoll, tmp_path):
    said = qcoll("topo", env=xml_machine(tmp_path, "9.0"), status=2).stderr
    assert "XML version 9" in said
    assert "--export-xml-flags" in said
