"""QCOLL_RECORD and --workload, from a job to its profile."""

import json
import random
import re
import subprocess

import pytest

QUICK = ("--oversubscribe", "--spin-us", 0, "--min-time", 1e-4, "--repetitions", 3)
SMALL = "op=all-reduce elements=576 in=bf16 out=bf16"
TIMES = "calls=10 ns=1000000 waiting-ns=0"


def record_of(*lines, ranks=2):
    head = f"communicator started=0 span-ns=4000000000 idle-ns=0 ranks={ranks} workers=1"
    return "\n".join(["qcoll-record 1", head, *lines, "end", ""])


@pytest.fixture
def record(tmp_path):
    def write(text):
        (tmp_path / "job.record").write_bytes(text.encode())
        return tmp_path / "job.record"

    return write


def said(done):
    return " ".join(done.stdout.split())


def listed(done):
    return [line for line in done.stdout.splitlines() if "/impl:" in line]


def test_a_record_gives_back_the_cases_that_made_it(qcoll, tmp_path):
    cases = (
        *("--op", "all-reduce,reduce-scatter,all-gather", "--impl", "qcoll,unquantized"),
        *("--in", "codes,fp16", "--format", "e4m3", "--scale", "mx", "--mx-rule", "floor"),
        *("--elements", "4K", "--chunk", "1K", "--algorithm", "one-shot", "--out", "fp32"),
    )
    path = tmp_path / "job.record"
    qcoll("sweep", *cases, *QUICK, env={"QCOLL_RECORD": path})
    before = path.read_text()
    made = set(listed(qcoll("sweep", *cases, *QUICK, "--dry-run")))
    made = {name.replace("gather/impl:unquantized", "gather/impl:qcoll") for name in made}
    again = listed(qcoll("sweep", "--workload", path, *QUICK, "--dry-run"))
    assert {name for name in again if not name.startswith("barrier")} == made

    qcoll("sweep", "--workload", path, *QUICK, env={"QCOLL_RECORD": path})
    assert path.read_text() == before


@pytest.mark.parametrize("op", ["all-to-all", "all-gather", "reduce-scatter"])
def test_uneven_calls_are_recorded_replayed_and_tuned(qcoll, tmp_path, op):
    path, profile = tmp_path / "job.record", tmp_path / "job.profile"
    case = ("--op", op, "--in", "int32", "--reduction", "max", "--skew", 50, "--elements", "4K")
    qcoll("sweep", *case, *QUICK, env={"QCOLL_RECORD": path})
    assert f"op={op} elements=4096 skew=50 in=int32" in path.read_text()
    assert ("reduction=max" in path.read_text()) == (op == "reduce-scatter")
    again = listed(qcoll("sweep", "--workload", path, *QUICK, "--dry-run"))
    assert any("in:int32" in name and "elements:4096/skew:50" in name for name in again)
    qcoll("tune", "--workload", path, *QUICK, "-o", profile)
    result = tmp_path / "result.json"
    qcoll("sweep", *case, *QUICK, "--profile", profile, "-o", result)
    assert all(row["from_profile"] for row in json.loads(result.read_text())["benchmarks"])


def test_the_answer_applies_all_calls_with_one_profile(qcoll, record, tmp_path):
    other = "op=broadcast elements=512 in=fp32 out=fp32"
    path = record(record_of(f"call {SMALL} {TIMES}", f"call {other} {TIMES}"))
    qcoll("sweep", "--workload", path.name, *QUICK, "-o", "r.json", cwd=tmp_path)
    text = said(qcoll("show", "--best", tmp_path / "r.json"))
    assert text.count("export QCOLL_PROFILE") == 1
    assert "qcoll tune --workload job.record -o job.profile" in text


@pytest.mark.parametrize("folder", ["people/ada/my $jobs", "scratch/ada/it's", "scratch/ada 2"])
def test_the_advised_command_finds_a_record_under_a_users_name(qcoll, tmp_path, folder):
    user = {"HOME": str(tmp_path / "people/ada"), "USER": "ada"}
    path = tmp_path / folder / "job.record"
    path.parent.mkdir(parents=True)
    path.write_text(record_of(f"call {SMALL} {TIMES}"))
    qcoll("sweep", "--workload", path, *QUICK, "-o", tmp_path / "r.json", env=user)
    text = qcoll("show", "--best", tmp_path / "r.json").stdout.replace("\\\n", "")
    word = re.search(r"--workload\s(.*)\s-o\s", text)[1]
    assert "/ada" not in word
    assert subprocess.check_output(["/bin/sh", "-c", f"printf %s {word}"], env=user) == bytes(path)


def test_a_planted_straggler_is_found(qcoll, tmp_path):
    path = tmp_path / "job.record"
    late = ("--op", "all-reduce", "--elements", 1024, "--late-us", 200000)
    qcoll("sweep", *late, *QUICK, "--repetitions", 1, env={"QCOLL_RECORD": path})
    text = said(qcoll("sweep", "--workload", path, *QUICK, "--dry-run"))
    assert "The time is mostly a straggler's" in text
    assert "Rank 1 of 2 causes the most" in text


def test_totals_are_weighted_by_count(qcoll, record, tmp_path):
    path = record(
        record_of(
            f"call {SMALL} calls=400000 ns=600000000 waiting-ns=50000000",
            f"call {SMALL} calls=600000 ns=300000000 waiting-ns=50000000",
            "others calls=5 ns=100000000 waiting-ns=0",
        )
    )
    text = said(qcoll("sweep", "--workload", path, *QUICK, "-o", tmp_path / "r.json"))
    assert "spends 1.00 s on 1000005 collective calls, 25.0% of the 4.00 s" in text
    assert "mostly not a straggler's: 10% of it" in text
    assert "Not replayed: 5 of the calls, with 10% of the time" in text

    rows = json.loads((tmp_path / "r.json").read_text())["benchmarks"]
    own = [row for row in rows if "algorithm:auto" in row["name"] and "aggregate_name" not in row]
    units = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}
    median = sorted(row["real_time"] * units[row["time_unit"]] for row in own)[1]
    number, unit = re.search(r"the calls take (\S+) (\w+) here", text).groups()
    assert float(number) * units[unit] == pytest.approx(1e6 * median, rel=0.01)
    assert "The job spends" in qcoll("sweep", "--replay", tmp_path / "r.json").stdout


def test_tune_covers_hundreds_of_sizes_with_few(qcoll, record, tmp_path):
    sizes = [576 * tokens for tokens in range(1, 400)]
    calls = [f"call op=all-reduce elements={size} in=bf16 out=bf16 {TIMES}" for size in sizes]
    path = record(record_of(*calls))
    plan = said(qcoll("tune", "--workload", path, "--oversubscribe", "--dry-run"))
    timed = int(re.search(r"Of 399 kinds and sizes, (\d+) are replayed", plan)[1])
    assert 10 < timed <= 32
    assert f"{timed} sizes to tune" in plan


def test_tune_writes_a_profile_that_the_calls_follow(qcoll, record, tmp_path):
    path, profile = record(record_of(f"call {SMALL} in-place=on {TIMES}")), tmp_path / "p"
    text = said(qcoll("tune", "--workload", path, *QUICK, "--budget", 0.5, "-o", profile))
    assert re.search("The job spends .* This profile would save .* straggler's", text)
    result = qcoll("sweep", "--workload", path, *QUICK, "--profile", profile, "-o", "-").stdout
    assert json.loads(result)["benchmarks"][0]["from_profile"]


@pytest.mark.parametrize("command", ["sweep", "tune"])
def test_a_job_too_large_for_this_host_is_still_summed_up(qcoll, record, tmp_path, command):
    text = record_of(f"call {SMALL} {TIMES}", ranks=64).replace("workers=1", "workers=1024")
    done = qcoll(command, "--workload", record(text), "-o", tmp_path / "out", status=2)
    assert "would need 65536 CPUs" in done.stderr
    assert re.search("spends 1.00 ms .* would save is not known.* straggler's", said(done))
    assert not (tmp_path / "out").exists()


def test_flags_add_tunings_but_leave_what_the_call_set(qcoll, record):
    path = record(record_of(f"call {SMALL} store=stream {TIMES}"))
    flags = ("--chunk", 256, "--store", "cached", "--oversubscribe", "--dry-run")
    names = listed(qcoll("sweep", "--workload", path, *flags))
    assert [re.search(r"chunk:(\w+)", name)[1] for name in names] == ["auto", "256"]
    assert all("store:stream" in name for name in names)


def test_saved_and_joined_records_read_alike(qcoll, record):
    def summary(text):
        return qcoll("tune", "--workload", record(text), "--oversubscribe", "--dry-run").stdout

    clean = record_of(f"call {SMALL} {TIMES}")
    assert summary("\ufeff" + clean.upper().replace("\n", " # note\r\n\r\n")) == summary(clean)
    assert "on 20 collective calls" in summary(clean + clean)


def section(id, calls, started=0, more=""):
    return (
        f"communicator id={id} started={started} span-ns=60000000000{more} ranks=2 workers=1\n"
        f"  call {SMALL} calls={calls} ns=600000000 waiting-ns=0\nend\n"
    )


@pytest.fixture
def summary(qcoll, record):
    def run(*sections):
        path = record("".join(["qcoll-record 1\n", *sections]))
        return said(qcoll("tune", "--workload", path, "--oversubscribe", "--dry-run"))

    return run


def test_the_last_section_of_a_communicator_counts(summary):
    text = summary(section("a-1", 1), section("a-10", 20), " " * 99 + "\n\n", section("a-1", 300))
    assert "2 communicators" in text
    assert "on 320 collective calls" in text


@pytest.mark.parametrize("gap", ["", "\n", "   ", "qcoll-record 1\n"])
def test_a_section_may_be_cut_at_any_byte(summary, gap):
    cut = section("a-0", 5000)
    for length in [*random.Random(gap).sample(range(len(cut)), 20), 1, 12, 13, len(cut) - 2]:
        whole = length >= len(cut.rstrip())
        start = section("a-0", 10) + cut[:length] + gap
        assert f"on {5000 if whole else 10} coll" in summary(start)
        assert f"on {5200 if whole else 210} coll" in summary(start, section("a-1", 200))
    assert "on 5200 coll" in summary(cut.rstrip() + gap, section("a-1", 200))


def test_idle_time_is_left_out_or_warned_of(summary):
    text = summary(section("a-0", 10, more=" idle-ns=57000000000"))
    assert "20.0% of the 3.00 s that it was active" in text
    assert re.search("at least 1.0% of .* include any idle time", summary(section("a-0", 10)))
    assert "idle" not in summary(section("a-0", 10, more=" idle-ns=0"))


def test_several_jobs_are_named(summary):
    assert "jobs" not in summary(section("a-0", 1), section("a-1", 1, started=900))
    assert "2 processes, which may be several jobs" in summary(section("a-0", 1), section("b-0", 1))
    runs = (section(f"{id}-0", 1, started) for id, started in enumerate((200, 0, 30, 100)))
    assert "3 jobs, one after another" in summary(*runs)


def test_a_replay_far_from_the_job_promises_nothing_false(qcoll, record):
    def replay(nanoseconds):
        path = record(record_of(f"call {SMALL} calls=1000 ns={nanoseconds} waiting-ns=0"))
        return said(qcoll("sweep", "--workload", path, *QUICK))

    assert re.search(r"took \d+ times as long.* shared their cores", replay(10**13))
    faster = replay(1)
    assert "times as long" not in faster
    assert not re.search(r"would save \S+ [um]?s", faster)


GOOD = record_of(f"call {SMALL} {TIMES}")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "holds no calls"),
        ("qcoll-profile 2\n", ":1: this is not a record"),
        (GOOD.replace("record 1", "record 2"), ":1: version 2 is from a newer"),
        (GOOD.replace("end\n", ""), "cut short"),
        (GOOD.replace("calls=10", "calls=-1"), ":3: calls must be a whole number"),
        (GOOD.replace("elements=576", ""), ":3: 'elements' is missing"),
        (GOOD.replace("waiting-ns=0", "waiting-ns=1G"), ":3: waiting-ns is more than ns"),
        (GOOD.replace("all-reduce", "fused"), ":3: fused is not a collective"),
        (GOOD.replace("op=", "impl=./my.so op="), ":3: unknown key 'impl'"),
        (GOOD.replace("ranks=2", "ranks=65"), ":2: '65' is not a valid value for ranks"),
        (GOOD.replace("idle-ns=0", "idle-ns=4G"), ":2: idle-ns is more than span-ns"),
        (GOOD.replace("communicator", "# "), ":3: expected 'communicator'"),
        (GOOD + "end\n", ":5: expected 'communicator'"),
        (record_of("late rank=2 waiting-ns=1"), ":3: rank must be below 2"),
    ],
)
def test_a_bad_record_is_refused_by_line(qcoll, record, text, words):
    path = record(text)
    message = qcoll("sweep", "--workload", path, status=2).stderr
    assert str(path) in message
    assert words in message


def test_flags_that_contradict_the_record_are_refused(qcoll, record):
    path = record(GOOD)
    for flags, words in [
        (("--elements", "4K", "--dry-run"), "leave out --elements"),
        (("--min-snr", 30, "--dry-run"), "keeps the job's formats"),
        (("--oversubscribe", "-o", path), "is an input"),
    ]:
        assert words in qcoll("tune", "--workload", path, *flags, status=2).stderr
    sweep = qcoll("sweep", "--workload", path, "--oversubscribe", "-o", path, status=2)
    assert "is an input" in sweep.stderr
    assert path.read_text() == GOOD
