"""Files of each release keep working. The samples are never edited: a release adds a folder.

The times in them come from a busy machine and mean nothing.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).resolve().parents[3] / "kernels" / "tests" / "compat"
RELEASES = sorted((Path(__file__).parent / "compat").iterdir())
BRIEF = "--repetitions 1 --min-time 0.001 --oversubscribe".split()
RECORDED_CALLS = {"0.2": {("all-reduce", 256), ("reduce-scatter", 256)}}
RECORDED_CALLS["0.3"] = RECORDED_CALLS["0.2"] | {
    ("broadcast", 256),
    ("all-to-all", 256),
    ("all-gather", 128),
    ("barrier", None),
}


def since(name):
    releases = RELEASES[[folder.name for folder in RELEASES].index(name) :]
    return pytest.mark.parametrize("release", releases, ids=lambda folder: folder.name)


def rows_of(path):
    return json.loads(path.read_text())["benchmarks"]


def names_of(path):
    return {row["name"] for row in rows_of(path)}


@since("0.1")
def test_the_config_gives_the_same_rows_and_fields(qcoll, release, tmp_path):
    old, new = release / "result.json", tmp_path / "result.json"
    qcoll("sweep", release / "sweep.ini", "-o", new)
    assert names_of(new) == names_of(old)
    fields = {row["name"]: set(row) for row in rows_of(new)}
    depends_on_the_host = {"unbound", "memory_nodes", "huge_page_share"}
    assert all(set(row) - depends_on_the_host <= fields[row["name"]] for row in rows_of(old))


@since("0.1")
def test_the_result_replays_and_compares(qcoll, release, tmp_path):
    old, new = release / "result.json", tmp_path / "result.json"
    qcoll("sweep", "--replay", old, "-o", new)
    compared = json.loads(qcoll("compare", old, new, "--json", status=None).stdout)["rows"]
    assert {row["name"] for row in compared} == names_of(old)
    assert all(row["ratio"] > 0 for row in compared)


@since("0.1")
def test_the_result_makes_a_report(qcoll, release, tmp_path):
    qcoll("report", release / "result.json", "-o", tmp_path / "report.html")
    assert "e2m1" in (tmp_path / "report.html").read_text()


@since("0.1")
def test_the_profile_opens_and_means_the_same(qcoll, release, tmp_path):
    result, adopted = tmp_path / "result.json", tmp_path / "adopted.profile"
    flags = "--op all-reduce --elements 4K --isa scalar --repetitions 1 --oversubscribe".split()
    qcoll("sweep", *flags, "--profile", release / "tuned.profile", "-o", result)

    # It only applies on the CPU that it names.
    cpu = json.loads(result.read_text())["context"]["cpu"]
    text = (release / "tuned.profile").read_text()
    adopted.write_text(re.sub(r"\ncpu .*", lambda _: f"\ncpu {cpu}", text))
    done = qcoll("sweep", *flags, "--profile", adopted, "-o", result)
    is_current = f"version {json.loads(result.read_text())['context']['qcoll_version']}\n" in text
    assert ("tuning again may gain" in done.stderr) != is_current
    (row,) = rows_of(result)
    assert row["from_profile"]
    assert (row["resolved_chunk"], row["resolved_algorithm"]) == (1024, "two-shot")


@since("0.1")
def test_a_variant_matches_the_files_of_its_family(qcoll, release, tmp_path):
    old, new, adopted = tmp_path / "old.json", tmp_path / "new.json", tmp_path / "adopted.profile"
    flags = "--op all-reduce --elements 4K --repetitions 1 --oversubscribe".split()
    qcoll("sweep", *flags, "-o", old)
    result = json.loads(old.read_text())
    (row,) = result["benchmarks"]
    family = row["resolved_isa"]
    assert family in ("scalar", "avx2", "avx512", "neon")
    assert row.pop("isa_variant").split("_")[0] == family
    old.write_text(json.dumps(result))

    # The rows' names differ, so only what ran can pair them.
    qcoll("sweep", *flags, "--isa", family, "-o", new)
    (pair,) = json.loads(qcoll("compare", old, new, "--json", status=None).stdout)["rows"]
    assert pair["ratio"] > 0

    text = (release / "tuned.profile").read_text()
    origin = f"\ncpu {result['context']['cpu']}\nisa {family}"
    adopted.write_text(re.sub(r"\ncpu .*\nisa .*", lambda _: origin, text))
    qcoll("sweep", *flags, "--profile", adopted, "-o", new)
    assert rows_of(new)[0]["from_profile"]


@since("0.2")
def test_the_profile_still_tunes_kernels(qcoll, release, tmp_path):
    result, adopted = tmp_path / "result.json", tmp_path / "adopted.profile"
    flags = "--op quantize --elements 4K --isa scalar".split()
    qcoll("sweep", *flags, *BRIEF, "-o", result)
    cpu = json.loads(result.read_text())["context"]["cpu"]
    text = (release / "tuned.profile").read_text()
    adopted.write_text(re.sub(r"\ncpu .*", lambda _: f"\ncpu {cpu}", text))
    qcoll("sweep", *flags, *BRIEF, "--profile", adopted, "-o", result)
    (row,) = rows_of(result)
    settings = row["resolved_prefetch"], row["resolved_block"], row["resolved_store"]
    assert settings == (4096, 512, "stream")


@since("0.2")
def test_the_record_replays(qcoll, release, tmp_path):
    result = tmp_path / "result.json"
    qcoll("sweep", "--workload", release / "job.record", *BRIEF, "-o", result)
    replayed = {(row["axes"]["op"], row["axes"].get("elements")) for row in rows_of(result)}
    assert replayed == RECORDED_CALLS[release.name]


@since("0.2")
def test_the_accuracy_files_are_read(qcoll, release, tmp_path):
    flags = "--elements 4K --workers 1 --format int8,e2m1 --max-kl 0.01".split()
    accuracy = "--accuracy", release / "accuracy.json"
    tuned = qcoll("tune", *flags, *BRIEF, *accuracy, "-o", tmp_path / "tuned.profile").stdout
    assert re.search("int8/pt .* tuned", tuned)
    assert re.search("e2m1/mx .* over the bound", tuned)

    page = tmp_path / "report.html"
    accuracy = "--accuracy", release / "accuracy-per-host.json"
    qcoll("report", release / "result.json", *accuracy, "-o", page)
    assert "distilgpt2" in page.read_text()


@since("0.2")
def test_a_kernel_built_with_its_headers_runs_from_its_tuned_config(qcoll, release, tmp_path):
    source = PROGRAMS / "kernel_0_2.c"
    headers = PROGRAMS / f"headers-{release.name}"
    build = ["cc", "-shared", "-fPIC", "-I", headers, source, "-o", tmp_path / "pieces.so"]
    subprocess.run(build, check=True)
    shutil.copy(release / "tuned.ini", tmp_path)
    qcoll("sweep", "tuned.ini", *BRIEF, "-o", "result.json", cwd=tmp_path)
    rows = [row for row in rows_of(tmp_path / "result.json") if row["axes"]["impl"] == "pieces"]
    assert {(row["wrong"], row["axes"]["param.piece"]) for row in rows} == {(0, 512)}
