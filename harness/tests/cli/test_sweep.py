"""qcoll sweep: what it runs, what it prints, and the file that it leaves."""

import json
import os
import pty
import re
import shutil
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest

CONFIGS = sorted((Path(__file__).resolve().parents[3] / "configs").glob("*.ini"))
WITHOUT_MPI = [config for config in CONFIGS if "mpirun -" not in config.read_text()]
BRIEFLY = ("--repetitions", 2, "--min-time", 0.0002, "--oversubscribe")
BIG_HOST = {"HWLOC_SYNTHETIC": "package:2 numa:1 l3:1 core:24 pu:2"}
UNITS = {"ns": 1, "us": 1e3, "ms": 1e6, "s": 1e9}


def load(path):
    return json.loads(path.read_text(), parse_constant=lambda name: pytest.fail(f"bare {name}"))


def names(result):
    return [row["name"] for row in result["benchmarks"]]


def typical_ns(result, *parts):
    rows = [row for row in result["benchmarks"] if all(part in row["name"] for part in parts)]
    assert len(rows) < 5, "more would be trimmed"
    return statistics.geometric_mean(row["real_time"] for row in rows)


@pytest.fixture
def sweep(qcoll, tmp_path):
    """Runs a short sweep. Gives the table, which must fit the terminal, and the result."""

    def run(*args, name="result.json", **options):
        path = tmp_path / name
        table = qcoll("sweep", *BRIEFLY, *args, "-o", path, **options).stdout
        table, saved = table.rsplit("Saved to ", 1)
        assert saved == f"{path}\n"
        assert max(len(line) for line in table.splitlines() if "export" not in line) <= 100, table
        return table, load(path)

    return run


def test_rows_and_context(sweep):
    table, result = sweep("--impl", "qcoll,roofline")
    name = (
        "fused/impl:{}/in:codes/format:int8/scale:pt/group:128/out:bf16/elements:65536/ranks:2"
        "/workers:1/chunk:auto/isa:auto/place:numa/memory:local"
    )
    assert names(result) == 2 * [name.format("qcoll")] + 2 * [name.format("roofline")]
    assert [row.get("wrong") for row in result["benchmarks"]] == [0, 0, None, None]
    assert [row["repetition_index"] for row in result["benchmarks"]] == [0, 1, 0, 1]
    context = result["context"]
    assert (context["qcoll_format_version"], context["complete"], context["seed"]) == (1, True, 1)
    assert context["cpu"] in table
    assert "excluding quantization" in table
    assert table.count("format=int8") == 1


def test_the_table_shows_the_files_times_and_ratios(sweep):
    table, result = sweep("--impl", "qcoll,plain", "--elements", "100,3000", "--repetitions", 3)
    for elements in (100, 3000):
        cells = re.search(rf"^ +{elements} +(\S+) (\w+) .* [=~]?(\S+)x", table, re.MULTILINE)
        ours, plain = (typical_ns(result, f"ts:{elements}/", impl) for impl in ("qcoll", "plain"))
        assert float(cells[1]) * UNITS[cells[2]] == pytest.approx(ours, rel=0.01)
        assert float(cells[3]) == pytest.approx(plain / ours, rel=0.01, abs=0.006)


def test_the_spread_is_the_deviation_that_the_median_one_implies(sweep):
    table, result = sweep("--op", "all-reduce", "--elements", "1K..64K", "--repetitions", 5)
    shown = re.findall(r"^ +(\d+)K +\S+ \w+ +(\S+)%", table, re.MULTILINE)
    assert len(shown) == 7
    for kilo, percent in shown:
        part = f"/elements:{int(kilo) * 1024}/"
        times = [row["real_time"] for row in result["benchmarks"] if part in row["name"]]
        middle = statistics.median(times)
        deviation = 1.4826 * statistics.median(abs(time - middle) for time in times)
        assert float(percent) == pytest.approx(100 * deviation / middle, rel=1e-3, abs=0.051)


def test_spinning_is_an_axis_of_whatever_waits(sweep):
    _, result = sweep("--op", "cast,barrier", "--spin-us", "auto,0,100", "--repetitions", 1)
    tails = [name.split("memory:local")[1] for name in names(result)]
    assert tails == ["", "", "/spin-us:0", "/spin-us:100"]


def test_variables_of_google_benchmark_have_no_effect(qcoll):
    others = {"BENCHMARK_TIME_UNIT": "sec", "BENCHMARK_MIN_TIME": "2x", "V": "yes"}
    others |= {"BENCHMARK_LIST_TESTS": 1, "BENCHMARK_REPETITIONS": "many", "BENCHMARK_FORMAT": "x"}
    done = qcoll("sweep", "--op", "cast", *BRIEFLY, "-o", "-", env=others)
    assert len(json.loads(done.stdout)["benchmarks"]) == 2
    assert "Environment variable" not in done.stderr


def test_details_on_request_and_error_for_floats(sweep, qcoll, tmp_path):
    table, result = sweep(
        "--op=all-reduce", "--impl=qcoll,unquantized", "--in=bf16", "--percentiles", "--phases"
    )
    row = result["benchmarks"][0]
    assert {"p50_ns", "p99_ns", "copy_ns", "wait_ns", "reduce_ns"} <= row.keys()
    assert f"{row['snr_db']:.1f} dB" in qcoll("show", "--wide", tmp_path / "result.json").stdout
    assert {"p50", "p99", "wait", "unquantized"} <= set(table.split())
    assert "excluding quantization" not in table


def test_many_axes_and_long_values_still_fit(sweep, tmp_path):
    config = tmp_path / "wide.ini"
    config.write_text(
        "[a title of some length, as people write]\nop = all-reduce\nin = bf16\nelements = 256\n"
        "impl = qcoll, roofline, reference, unquantized\nvalues = normal, heavy-tailed\n"
        "algorithm = one-shot, two-shot\nstore = auto, stream-all\nplace = numa, compact\n"
        "chunk = dynamic\nchunks-per-worker = 2, 3\nranks = 1\nphases = on\n"
    )
    table, result = sweep(config, "--repetitions", 1)
    rows = re.findall(r"^ .*\d [num]?s +- ", table, re.MULTILINE)
    assert len(rows) == len(names(result))


FAULTY_MEMCPY = """
#include <stddef.h>
void *memcpy(void *to, const void *from, size_t bytes) {
    for (size_t i = 0; i < bytes; i++)
        ((char *)to)[i] = ((const char *)from)[i] ^ (bytes == 12346 && i == 7);
    return to;
}
"""


def test_a_wrong_element_is_a_finding(sweep, qcoll_path, tmp_path):
    if not shutil.which("cc") or re.search(rb"__[at]san_init", qcoll_path.read_bytes()):
        pytest.skip("needs a C compiler, and a program whose memcpy can be replaced")
    library = tmp_path / "faulty.so"
    compiler = ["cc", "-O0", "-shared", "-fPIC", "-xc", "-", "-o", library]
    subprocess.run(compiler, input=FAULTY_MEMCPY, text=True, check=True)
    flags = ("--op", "copy", "--impl", "qcoll,plain", "--elements", 12346)
    table, result = sweep(*flags, env={"LD_PRELOAD": library}, status=1)
    assert re.search(r"^ +plain .* WRONG", table, re.MULTILINE)
    assert result["benchmarks"][-1]["wrong"] > 0


def test_the_default_name_is_new_each_time(qcoll, qcoll_path, tmp_path):
    installed = shutil.copy(qcoll_path, tmp_path)
    outside = os.environ | {"QCOLL_RESULTS": "", "XDG_DATA_HOME": str(tmp_path / "data")}
    for _ in range(2):
        command = [installed, "sweep", "--op", "cast", *map(str, BRIEFLY)]
        printed = subprocess.check_output(command, cwd=tmp_path, env=outside, text=True)
        assert load(Path(printed.rsplit("Saved to ", 1)[1].strip()))["context"]["complete"]
    assert len(list((tmp_path / "data/qcoll/results").iterdir())) == 2
    assert json.loads(qcoll("sweep", "--op", "cast", *BRIEFLY, "-o", "-").stdout)["benchmarks"]


def test_replay_needs_only_the_result(sweep, qcoll, tmp_path):
    config = tmp_path / "gone.ini"
    stray = tmp_path / "stray.json"
    config.write_bytes(b"# caf\xe9\n[a]\nop = cast, copy\noutput = " + bytes(stray))
    _, first = sweep(config, "--shape", "2x64", "--seed", 9, name="first.json")
    config.unlink()
    qcoll("sweep", "--replay", tmp_path / "first.json")
    assert not stray.exists()
    assert load(tmp_path / "first.json") == first

    _, second = sweep("--replay", tmp_path / "first.json", "--elements", 50, name="second.json")
    assert names(second) == [name.replace("shape:2x64", "elements:50") for name in names(first)]
    _, third = sweep("--replay", tmp_path / "second.json")
    assert (names(third), third["context"]["seed"]) == (names(second), 9)


def test_data_files_set_the_ranks_and_the_shape(sweep, tmp_path):
    numpy = pytest.importorskip("numpy")
    safetensors = pytest.importorskip("safetensors.numpy")
    files = [tmp_path / f"rank{rank}.safetensors" for rank in range(3)]
    for seed, file in enumerate(files):
        values = numpy.random.default_rng(seed).normal(size=(2, 256))
        safetensors.save_file({"x": values.astype(numpy.float16)}, file)
    _, result = sweep("--op", "all-reduce", "--data", *files)
    (name,) = set(names(result))
    assert {"in:fp16", "shape:2x256", "ranks:3", "values:files"} <= set(name.split("/"))


def test_a_profile_miss_is_reported(sweep, qcoll, tmp_path):
    profile = tmp_path / "profile"
    job = ("--op", "all-reduce", "--elements", "4K", "--launch", "threads", "--oversubscribe")
    qcoll("tune", *job, "--ranks", 1, "--workers", 1, "--budget", 1, "-o", profile)
    table, result = sweep(*job, "--ranks", "1,2", env={"QCOLL_PROFILE": profile})
    assert [row["from_profile"] for row in result["benchmarks"]] == [True, True, False, False]
    assert re.findall(r"^ +(\d) .*profile miss", table, re.MULTILINE) == ["2"]
    assert result["context"]["profile"] == str(profile)
    table, _ = sweep("--op", "cast", "--impl", "qcoll,plain", "--profile", profile)
    assert "no entry applies to 1 of the cases" in table


def test_skips_say_why(qcoll):
    done = qcoll("sweep", "--dry-run", "--format", "int8,e4m3", "--scale", "mx")
    assert "mx scales go with" in done.stderr
    assert re.fullmatch(r"fused/\S+e4m3\S+\n1 case, .* about .* of memory\n", done.stdout)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--fromat", "int8"], "did you mean '--format'"),
        (["--op", "allreduce"], "did you mean 'all-reduce'"),
        (["--group", "48"], "--group: '48' is not a valid value for group; allowed: a power of"),
        (["--out", "result.json"], "-o names the file"),
        (["--place", "numa,sokcet"], "--place: "),
        (["--ranks"], "--ranks: no value given"),
        (["--min-time", "nan"], "--min-time: 'nan' is not a number"),
        (["--elements", "1", "--shape", "1x1"], "not both"),
        (["a.ini", "b.ini"], "unexpected 'b.ini'"),
        (["missing.ini"], "missing.ini: No such file"),
        (["--scale", "mx"], "no case is left"),
        (["--elements", "1024G", "--ranks", "64"], "of memory"),
        (["--op", "cast", "--min-time", "3600", "-o", "/dev/null/r.json"], "cannot write"),
        (["--replay", CONFIGS[0]], "not valid JSON"),
    ],
)
def test_bad_usage(qcoll, args, message):
    done = qcoll("sweep", *args, status=2)
    assert message in done.stderr
    assert not done.stdout


def test_an_input_is_not_overwritten(qcoll, tmp_path):
    config = tmp_path / "a.ini"
    config.write_text("op = cast\n")
    assert "is an input" in qcoll("sweep", config, "-o", config, status=2).stderr
    assert config.read_text() == "op = cast\n"


@pytest.mark.parametrize("config", WITHOUT_MPI, ids=lambda c: c.name)
def test_each_config_plans_on_a_big_host(qcoll, config):
    done = qcoll("sweep", config, "--dry-run", "--isa", "auto", env=BIG_HOST)
    assert "/impl:qcoll/" in done.stdout
    assert "skipped" not in done.stderr


def test_the_default_is_quick_ini(qcoll):
    quick = CONFIGS[0].with_name("quick.ini")
    assert qcoll("sweep", "--dry-run").stdout == qcoll("sweep", quick, "--dry-run").stdout


@pytest.fixture
def long_sweep(qcoll_path, tmp_path):
    """A sweep of two processes on a terminal, once its progress bar has moved."""
    reader, terminal = pty.openpty()
    flags = (
        "--op all-reduce --launch processes --oversubscribe --repetitions 100000 --min-time 0.01"
    )
    command = [qcoll_path, "sweep", *flags.split(), "-o", tmp_path / "result.json"]
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(command, stderr=terminal, env=environment) as process:
        os.close(terminal)
        try:
            shown = b""
            while shown.count(b" left") < 2:
                shown += os.read(reader, 4096)
            yield process
        finally:
            process.kill()
            os.close(reader)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_keeps_what_finished(long_sweep, tmp_path, number):
    long_sweep.send_signal(number)
    assert long_sweep.wait(60) == 130
    result = load(tmp_path / "result.json")
    assert result["benchmarks"]
    assert not result["context"]["complete"]


def children_of(parent):
    found = []
    for status in Path("/proc").glob("[0-9]*/status"):
        try:
            if f"\nPPid:\t{parent}\n" in status.read_text():
                found.append(int(status.parent.name))
        except OSError:
            continue
    return found


def test_a_lost_rank_is_a_finding_and_keeps_what_finished(qcoll, long_sweep, tmp_path):
    while not (ranks := children_of(long_sweep.pid)):
        time.sleep(0.01)
    os.kill(ranks[-1], signal.SIGKILL)
    assert long_sweep.wait(60) == 1
    result = load(tmp_path / "result.json")
    assert result["benchmarks"]
    assert not result["context"]["complete"]

    assert "rank" in result["benchmarks"].pop()["error_message"]
    (tmp_path / "before.json").write_text(json.dumps(result))
    done = qcoll("compare", tmp_path / "before.json", tmp_path / "result.json", status=1)
    assert "a row fails in the new run" in done.stderr


def test_google_benchmarks_compare_reads_the_files(sweep, tmp_path):
    tool = Path("/usr/share/benchmark/compare.py")
    if not tool.exists():
        pytest.skip("Google Benchmark's compare.py is not installed (libbenchmark-tools)")
    pytest.importorskip("scipy")
    _, result = sweep("--op", "cast,all-reduce", name="old.json")
    sweep("--op", "cast,all-reduce", name="new.json")
    command = [sys.executable, tool, "--no-color", "benchmarks", "old.json", "new.json"]
    printed = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert all(f"{name}_pvalue" in printed for name in names(result))


@pytest.mark.parametrize(("elements", "repetitions"), [("1K", 100), ("1K..32M", 10)])
def test_a_small_sweep_gets_more_repetitions(qcoll, elements, repetitions):
    formats = ["--format", "int8,e4m3,e5m2,hif8", "--impl", "qcoll,plain"]
    done = qcoll("sweep", *formats, "--elements", elements, "--dry-run")
    assert f" {repetitions} repetitions each" in done.stdout + done.stderr
