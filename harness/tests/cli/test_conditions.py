"""What a result says about how it was measured, and what it keeps to itself."""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

KERNELS = Path(__file__).resolve().parents[3] / "kernels"
BRIEFLY = ("--repetitions", 1, "--min-time", 0.0002, "--elements", "4K")
FIRST_CPU = min(os.sched_getaffinity(0))


@pytest.fixture
def sweep(qcoll, tmp_path):
    """Gives the finished process and the text of the result."""

    def run(*args, **options):
        done = qcoll("sweep", *args, *BRIEFLY, "-o", tmp_path / "r.json", **options)
        return done, (tmp_path / "r.json").read_text()

    return run


def test_a_busy_cpu_is_warned_of_and_recorded(sweep, qcoll, tmp_path):
    spin = f"import os\nos.sched_setaffinity(0, [{FIRST_CPU}])\nprint(flush=True)\nwhile True: pass"
    with subprocess.Popen([sys.executable, "-c", spin], stdout=subprocess.PIPE) as other:
        try:
            other.stdout.readline()
            done, text = sweep("--op", "cast")
        finally:
            other.kill()
    context = json.loads(text)["context"]
    assert len(context["load_avg"]) == 3
    if "busy_cpus" not in context:
        pytest.skip("this system does not say what each CPU does")
    assert context["busy_host"]
    assert context["busy_cpus"] > 0.5
    assert re.search(rf"the host is busy: .* on CPU {FIRST_CPU}\b", done.stderr)
    assert "Other programs took" in qcoll("show", tmp_path / "r.json").stdout
    assert "mpi_library" not in context


@pytest.mark.parametrize(
    "case",
    [
        ("--op", "cast", "--workers", "1,2"),
        ("--op", "all-reduce", "--ranks", "1,2"),
        ("--op", "all-reduce", "--ranks", "1,2", "--launch", "processes"),
    ],
)
def test_only_rows_that_shared_a_cpu_are_marked(sweep, qcoll, tmp_path, case):
    done, text = sweep(*case, "--place", FIRST_CPU, "--oversubscribe")
    assert [row["shared_cpus"] for row in json.loads(text)["benchmarks"]] == [False, True]
    assert re.findall(r"^ +(\d) .*shared CPUs", done.stdout, re.MULTILINE) == ["2"]
    rows = csv.DictReader(qcoll("show", tmp_path / "r.json", "--csv").stdout.splitlines())
    assert [row["shared_cpus"] for row in rows] == ["false", "true"]
    compared = qcoll("compare", tmp_path / "r.json", tmp_path / "r.json")
    assert "in 1 row, workers shared CPUs" in compared.stderr


def test_comments_go_and_values_stay(sweep, qcoll, tmp_path):
    config = tmp_path / "a.ini"
    config.write_bytes(
        b"# secret\r\n['\"a\"#1'] ; secret\r\n"
        b"op = cast, # secret\n  copy\xc2\xa0# secret\n;secret\n[#2]\nop: quantize\nin = fp32\n"
    )
    _, text = sweep(config)
    assert "secret" not in text
    config.unlink()
    again = json.loads(qcoll("sweep", "--replay", tmp_path / "r.json", "-o", "-").stdout)
    assert [section["title"] for section in again["sections"]] == ['"a"#1', "#2"]
    assert [row["axes"]["op"] for row in again["benchmarks"]] == ["cast", "copy", "quantize"]
    assert again["context"]["config"] == json.loads(text)["context"]["config"]


def test_no_home_folder_is_named_and_a_replay_finds_its_own(qcoll_path, qcoll, tmp_path):
    numpy = pytest.importorskip("numpy")
    home, scratch = tmp_path / "people/alice", tmp_path / "scratch/alice"
    for folder in (home, scratch):
        folder.mkdir(parents=True)
        numpy.save(folder / "x.npy", numpy.ones((2, 256), numpy.float32))
    (home / "qcoll").symlink_to(qcoll_path)
    (home / "a.ini").write_text(
        f"op = fused\ndata = {home}/x.npy,{scratch}/x.npy\n[like /home/bob/b.ini]\n"
    )
    tuning = ("--elements", "4K", "--ranks", 1, "--workers", 1, "--budget", 0.2)
    qcoll("tune", *tuning, "-o", home / "p")
    subprocess.run(
        [home / "qcoll", "sweep", home / "a.ini", "--repetitions=1", f"-o{home}/r.json"],
        env=os.environ | {"HOME": str(home), "QCOLL_PROFILE": str(home / "p")},
        check=True,
    )
    text = (home / "r.json").read_text()
    assert not re.search("alice|bob", text)

    for folder in (home, scratch):
        folder.rename(folder.with_name("carol"))
    home = home.with_name("carol")
    done = qcoll("sweep", "--replay", home / "r.json", "-o", home / "s.json", env={"HOME": home})
    assert "is not here" not in done.stderr
    assert json.loads((home / "s.json").read_text())["context"]["profile"] == "~/p"
    compared = qcoll("compare", home / "r.json", home / "s.json", "--json", status=None)
    assert len(json.loads(compared.stdout)["rows"]) == 1


def test_a_kernel_in_a_home_folder_keeps_its_name(sweep, qcoll, tmp_path):
    kernel = tmp_path / "home/bob/mine.so"
    kernel.parent.mkdir(parents=True)
    source = KERNELS / "examples/my_kernel.c"
    build = ["cc", "-shared", "-fPIC", "-I", KERNELS / "include", source, "-o", kernel, "-lm"]
    subprocess.run(build, check=True)
    _, text = sweep("--op", "fused", "--impl", f"qcoll,{kernel}")
    assert "bob" not in text
    assert json.loads(text)["benchmarks"][-1]["kernel_path"].endswith("/home/.../mine.so")
    compared = qcoll("compare", tmp_path / "r.json", "--against", "impl=qcoll", "--json")
    assert {row["name"].split("/")[1] for row in json.loads(compared.stdout)["rows"]} == {
        "impl:mine"
    }
