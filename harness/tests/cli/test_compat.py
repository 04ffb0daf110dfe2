"""Files of each release keep working. The samples are never edited: a release adds a folder.

The times in them come from a busy machine and mean nothing.
"""

import json
import re
from pathlib import Path

import pytest

RELEASES = sorted((Path(__file__).parent / "compat").iterdir())
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def rows_of(path):
    return json.loads(path.read_text())["benchmarks"]


def names_of(path):
    return {row["name"] for row in rows_of(path)}


def test_the_config_gives_the_same_rows_and_fields(qcoll, release, tmp_path):
    old, new = release / "result.json", tmp_path / "result.json"
    qcoll("sweep", release / "sweep.ini", "-o", new)
    assert names_of(new) == names_of(old)
    fields = {row["name"]: set(row) for row in rows_of(new)}
    depends_on_the_host = {"unbound", "memory_nodes", "huge_page_share"}
    assert all(set(row) - depends_on_the_host <= fields[row["name"]] for row in rows_of(old))


def test_the_result_replays_and_compares(qcoll, release, tmp_path):
    old, new = release / "result.json", tmp_path / "result.json"
    qcoll("sweep", "--replay", old, "-o", new)
    compared = json.loads(qcoll("compare", old, new, "--json", status=None).stdout)["rows"]
    assert {row["name"] for row in compared} == names_of(old)
    assert all(row["ratio"] > 0 for row in compared)


def test_the_result_makes_a_report(qcoll, release, tmp_path):
    qcoll("report", release / "result.json", "-o", tmp_path / "report.html")
    assert "e2m1" in (tmp_path / "report.html").read_text()


def test_the_profile_opens_and_means_the_same(qcoll, release, tmp_path):
    result, adopted = tmp_path / "result.json", tmp_path / "adopted.profile"
    flags = "--op all-reduce --elements 4K --isa scalar --repetitions 1 --oversubscribe".split()
    qcoll("sweep", *flags, "--profile", release / "tuned.profile", "-o", result)

    # It only applies on the CPU that it names.
    cpu = json.loads(result.read_text())["context"]["cpu"]
    text = (release / "tuned.profile").read_text()
    adopted.write_text(re.sub(r"\ncpu .*", lambda _: f"\ncpu {cpu}", text))
    done = qcoll("sweep", *flags, "--profile", adopted, "-o", result)
    assert "tuning again may gain" in done.stderr
    (row,) = rows_of(result)
    assert row["from_profile"]
    assert (row["resolved_chunk"], row["resolved_algorithm"]) == (1024, "two-shot")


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
