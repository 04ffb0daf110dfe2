"""The default sweep on described hosts, with made-up times that have a planted answer."""

import csv
import io
import json
import re
import shlex
from pathlib import Path

import pytest

HOSTS = {
    "xeon": {"HWLOC_SYNTHETIC": "pack:2 group:3 [numa] l3:1 core:43 pu:2"},
    "epyc": {"HWLOC_SYNTHETIC": "pack:2 [numa] l3:12 core:8 pu:2"},
    "graviton": {"HWLOC_SYNTHETIC": "pack:1 [numa] l3:1 core:64 pu:1"},
    "laptop": {"HWLOC_XMLFILE": Path(__file__).parents[1] / "machine/laptop.xml"},
}
X = "\N{MULTIPLICATION SIGN}"


@pytest.fixture
def sweep(made_up, tmp_path):
    def run(host, **variables):
        path = tmp_path / "result.json"
        done = made_up("sweep", "-o", path, env=HOSTS[host] | variables)
        return path, json.loads(path.read_text()), done

    return run


def answers(text):
    """The rows of the tables of best settings, by their columns' titles."""
    for table in text.split("==== The best settings")[1].split("\n\n"):
        titles, *lines = (re.split(r" {2,}", line.strip()) for line in table.splitlines())
        if "how sure" in titles:
            yield from (dict(zip(titles, line, strict=True)) for line in lines)


@pytest.mark.parametrize("seed", range(1, 4))
@pytest.mark.parametrize("host", HOSTS)
def test_the_answer_is_the_planted_one(qcoll, sweep, report, host, seed):
    path, result, done = sweep(host, MADE_UP_SEED=seed)
    planted = result["context"]["made_up"]
    chunk = f"{planted['chunk'] >> 10}K"
    shown = qcoll("show", "--best", path).stdout
    assert shown.split("\n", 1)[1] in done.stdout
    assert "untried" not in shown
    prompts = [row for row in answers(shown) if row.get("shape") == "512x8192"]
    assert len(prompts) == (4 if host == "xeon" else 2)
    for row in prompts:
        assert int(row["workers"]) == planted["workers"]
        assert row["chunk"] == chunk or row["chunk"].endswith(f"({chunk})")
        assert row["huge-pages"] == planted["huge-pages"]
        assert row["place"] == planted["place"]
        assert row.get("memory", "local") == planted["memory"]
        assert ("memory" in row) == (host in ("xeon", "epyc"))

    best = list(csv.DictReader(io.StringIO(qcoll("show", "--best", "--csv", path).stdout)))
    for row in (row for row in best if row["shape"] == "512x8192" and row["format"] != "e4m3"):
        assert int(row["workers"]) == planted["workers"]
        assert int(row["resolved_chunk"]) == planted["chunk"]

    if seed == 1:
        text = report(path)
        first_screen = text[: text.index("Whether to quantize")]
        cells = re.findall(f"512{X}8192, .*\ncores\n(.*)\nchunk\n(.*)\n", first_screen)
        assert len(cells) == len(prompts)
        assert all(int(cores) == planted["workers"] and chunk in own for cores, own in cells)
        assert f"placement\n{planted['place']}\n" in first_screen
        assert "made up, not measured" in first_screen
        assert text.count(f"all-reduce of 512{X}8192: best with chunk") == len(prompts)
        for words in ("what auto chose", "\nideal\n", "\nroofline\n"):
            assert words in text
        assert ("Read bandwidth, GB/s" in text) == (host in ("xeon", "epyc"))
        assert ("SMT from here" in text) == (host != "graviton")


def test_the_default_sweep_covers_the_host_within_minutes(qcoll):
    *names, plan = qcoll("sweep", "--dry-run", env=HOSTS["xeon"]).stdout.splitlines()
    for parts in (
        "ranks:2/workers:129/chunk:dynamic",
        "ranks:6/workers:43/chunk:upstream",
        "place:compact/memory:remote",
        "huge-pages:on",
        "cast/impl:roofline.*workers:258",
        "reduce/impl:plain.*scale:mx",
        "node-bandwidth/from:5/to:0",
        "node-latency/from:0/to:5",
    ):
        assert any(re.search(parts, name) for name in names), parts
    assert int(re.search(r"about (\d) min", plan)[1]) < 3


def test_a_combination_that_was_not_timed_is_marked(qcoll, sweep):
    path, result, _ = sweep("epyc")
    last = {row["name"] for row in result["benchmarks"] if row.get("last_round")}
    assert last
    full = path.with_name("full.json")
    full.write_text(json.dumps(result))
    result["benchmarks"] = [row for row in result["benchmarks"] if row["name"] not in last]
    path.write_text(json.dumps(result))
    shown = list(answers(qcoll("show", "--best", path).stdout))
    assert sum(row["how sure"] == "untried" for row in shown) == len(last)
    qcoll("compare", full, path)  # Another run may choose another last round.


def test_a_slow_node_is_named_and_a_sound_host_is_not(qcoll, sweep, report):
    path, _, done = sweep("xeon", MADE_UP_SLOW_NODE=4)
    finding = "Reading the memory of node 4 takes 1.50 times as long"
    assert done.stdout.split("normal? ====\n")[1].count("times as long") == 1
    assert finding in done.stdout
    assert finding in report(path)
    assert "No node is slower than its like" in sweep("xeon")[2].stdout


def test_one_slow_pair_a_governor_and_a_quota_are_named(qcoll, result):
    rows = [
        {"name": f"node-latency/from:{a}/to:{b}/distance:21/cores:1", "real_time": ns + at}
        for a in range(4)
        for b in range(a + 1, 4)
        for ns in [300 if (a, b) == (1, 3) else 200]
        for at in range(5)
    ]
    path = result(rows, governor="powersave", quota_cpus=8, allowed_cpus="0-199")
    text = qcoll("show", path).stdout.split("normal? ====\n")[1]
    assert re.fullmatch(
        r"Passing a flag from node 1 to node 3 takes 1.50 .*\n.*powersave.*\n"
        r".* 8 CPUs to the 200 .*\n",
        text,
    )


def test_the_printed_recipe_works(qcoll, tmp_path):
    job = "--op all-reduce --in bf16 --impl qcoll,unquantized --ranks 1 --elements 4K,64K"
    brief = ["--repetitions", "3", "--min-time", "0.0002"]
    text = qcoll("sweep", *job.split(), "--chunk", "auto,1K", *brief).stdout.replace("\\\n", "")
    (command,) = re.findall(r"(?m)^  qcoll (tune .*)", text)
    qcoll(*shlex.split(command), *brief, cwd=tmp_path)
    assert re.search(r"export VLLM_CPU_OMP_THREADS_BIND='\d+'", text)
    profile = re.search(r'QCOLL_PROFILE="\$PWD/(.*?)"', text)[1]
    again = qcoll(
        "sweep", *job.split(), *brief, "-o", "-", env={"QCOLL_PROFILE": tmp_path / profile}
    )
    assert {row["from_profile"] for row in json.loads(again.stdout)["benchmarks"]} == {True}
