"""qcoll show: a result's tables again, and its rows as CSV."""

import csv
import io
import json
import re
from pathlib import Path

import pytest

OLD_RESULT = Path(__file__).parent / "compat" / "0.1" / "result.json"
BRIEFLY = ("--repetitions", 3, "--min-time", 0.0002, "--oversubscribe")
CONFIG = """
[small]
op = fused, quantize
impl = qcoll, plain
format = int8, e4m3
scale = pt, mx
shape = 2x128

[again]
op = fused, all-reduce
in = bf16, codes
shape = 2x128
workers = 1, 2
"""
FUSED = "fused/impl:{}/format:int8/elements:4096"


def rows(name, ns, spread=0.002, **more):
    return [{"name": name, "real_time": ns * (1 + spread * at), **more} for at in range(-2, 3)]


@pytest.fixture
def show(qcoll, tmp_path):
    def run(benchmarks, *flags, status=0, **members):
        path = tmp_path / "result.json"
        path.write_text(json.dumps({"benchmarks": benchmarks, **members}))
        done = qcoll("show", path, *flags, status=status)
        return done.stderr if status else done.stdout

    return run


def parse(text):
    table = list(csv.reader(io.StringIO(text), strict=True))
    assert len(set(table[0])) == len(table[0])
    return [dict(zip(table[0], row, strict=True)) for row in table[1:]]


@pytest.fixture(scope="module")
def swept(qcoll, tmp_path_factory):
    folder = tmp_path_factory.mktemp("swept")
    (folder / "two.ini").write_text(CONFIG)
    done = qcoll("sweep", folder / "two.ini", *BRIEFLY, "-o", folder / "result.json")
    return folder / "result.json", done


def test_it_prints_what_the_sweep_printed_and_what_it_skipped(qcoll, swept):
    path, sweep = swept
    tables = sweep.stdout.rsplit("Saved to ", 1)[0]
    assert "fused: small" in tables
    assert "fused: again" in tables
    title, shown = qcoll("show", path).stdout.split("\n", 1)
    assert title.startswith(str(path))
    before, after = tables.split("\n====", 1)
    assert shown.startswith(before)
    assert shown.endswith(after)
    count, reason = re.search(r"skipped (\d+) cases: (.*)", sweep.stderr).groups()
    heading, *names = shown.removeprefix(before).split("\n====")[0].strip().splitlines()
    assert (heading, len(names)) == (f"skipped: {reason}", int(count))
    assert all("format:int8/scale:mx" in name for name in names)


def test_rows_carry_their_axes_and_skipped_cases_are_no_benchmarks(swept):
    result = json.loads(swept[0].read_text())
    assert result["context"]["qcoll_format_version"] == 1
    for row in result["benchmarks"]:
        op, *parts = row["name"].split("/")
        named = {"op": op, **dict(part.split(":") for part in parts)}
        assert named.items() <= {axis: str(value) for axis, value in row["axes"].items()}.items()
        assert (row["axes"]["elements"], row["axes"]["cache"]) == (256, "warm")
        assert ("store" in row["axes"]) == (named["impl"] == "qcoll")
    skipped = {case["name"] for case in result["skipped"]}
    assert len(skipped) == 4
    assert not skipped & {row["name"] for row in result["benchmarks"]}


def test_the_csv_has_a_row_for_each_case_of_each_file(qcoll, swept):
    table = parse(qcoll("show", swept[0], OLD_RESULT, "--csv").stdout)
    for path in (swept[0], OLD_RESULT):
        result = json.loads(path.read_text())
        own = {row["name"]: row for row in table if row["file"] == str(path)}
        for case in result.get("skipped", []):
            row = own.pop(case["name"])
            assert (row["status"], row["reason"], row["seconds"]) == ("skipped", case["reason"], "")
        assert own.keys() == {row["name"] for row in result["benchmarks"]}
        for name, row in own.items():
            entries = [entry for entry in result["benchmarks"] if entry["name"] == name]
            times = [entry["real_time"] for entry in entries]
            assert min(times) * 0.999 <= float(row["seconds"]) * 1e9 <= max(times) * 1.001
            assert (row["status"], row["repetitions"]) == ("ok", str(len(times)))
            assert row["resolved_isa"] == entries[0].get("resolved_isa", "")
            assert all(
                row[part.split(":")[0]] == part.split(":")[1] for part in name.split("/")[1:]
            )


def test_the_csv_ends_with_the_host_date_and_commit(qcoll, tmp_path):
    contexts = [
        {"host_name": "=h1", "date": "2027-01-02", "build": "63a1a7e4f23e-dirty, GNU 12, Release"},
        {"host_name": "h2", "commit": "v1.2", "build": "63a1a7e4f23e, GNU 12, Release"},
        {"build": "no git commit, GNU 12, Release"},
    ]
    paths = [tmp_path / f"{i}.json" for i in range(len(contexts))]
    for path, context in zip(paths, contexts, strict=True):
        path.write_text(json.dumps({"context": context, "benchmarks": rows("BM_sort/8", 100)}))
    table = parse(qcoll("show", *paths, "--csv").stdout)
    assert list(table[0])[-4:] == ["name", "host", "date", "commit"]
    assert [list(row.values())[-3:] for row in table] == [
        ["'=h1", "2027-01-02", "63a1a7e4f23e-dirty"],
        ["h2", "", "v1.2"],
        ["", "", ""],
    ]


def test_the_csv_says_which_rows_followed_a_profile(show):
    benchmarks = [
        *rows(FUSED.format("qcoll"), 100, from_profile=True),
        *rows(FUSED.format("qcoll") + "/ranks:3", 100, from_profile=False),
        *rows(FUSED.format("plain"), 100),
    ]
    table = parse(show(benchmarks, "--csv"))
    assert [row["from_profile"] for row in table] == ["true", "false", ""]


def test_a_result_of_0_1_has_a_table_for_each_op(qcoll):
    ops = {row["name"].split("/")[0] for row in json.loads(OLD_RESULT.read_text())["benchmarks"]}
    text = qcoll("show", OLD_RESULT).stdout
    assert all(re.search(rf"^{op}\b", text, re.MULTILINE) for op in ops)
    assert "no wrong element" in text


def test_axes_ops_and_impls_that_qcoll_does_not_know(show):
    benchmarks = [
        *rows(FUSED.format("qcoll"), 100),
        *rows(FUSED.format("theirs"), 400),
        *rows(FUSED.format("qcoll") + "/tile:8", 50),
        *rows("matmul/impl:qcoll/elements:64", 10),
        *rows("matmul/impl:qcoll/elements:64/chunk:2048", 20),
        *rows("matmul/impl:plain/elements:64", 30),
        *rows("BM_sort/512/seconds:3/real_time", 70),
    ]
    text = show(benchmarks)
    assert re.search(r"impl +tile +time.*\n +qcoll +- +100 ns.*\n +qcoll +8 +50.0 ns", text)
    assert re.search(r"theirs +- +400 ns .* 0.25x", text)
    assert re.search(r"chunk +time.*\n +- +10.0 ns .* 3.00x\n +2K +20.0 ns", text)
    assert "BM_sort\n  argument 1=512 seconds=3\n" in text
    table = parse(show(benchmarks, "--csv"))
    assert [row["tile"] for row in table] == ["", "", "8", "", "", "", ""]
    assert [row["ranks"] for row in table[:4]] == ["2", "", "2", ""]
    last = table[-1]
    assert (last["op"], last["argument 1"], last["axis:seconds"]) == ("BM_sort", "512", "3")


@pytest.mark.parametrize(
    ("factor", "spread", "cell", "enough"),
    [
        (2, 0.002, "2.00x", False),
        (0.5, 0.002, "0.50x", True),
        (1.01, 0.002, "=1.01x", True),
        (1.2, 0.2, "~1.20x", False),
        (0.9, 0.2, "~0.90x", False),
    ],
)
def test_ratios_are_marked_by_their_verdicts(show, factor, spread, cell, enough):
    ours = rows(FUSED.format("qcoll") + "/workers:2", 100, spread)
    plain = rows(FUSED.format("plain") + "/workers:2", 100 * factor, spread)
    assert f" {cell}\n" in show(ours + plain)
    text = show(ours + rows(FUSED.format("qcoll"), 100 * factor, spread))
    assert f" {cell} " in text
    assert ("best, enough cores" in text) == enough


def test_a_table_is_one_block_and_wide_brings_the_other_columns(show):
    details = dict.fromkeys(["p50_ns", "p99_ns", "copy_ns", "wait_ns", "reduce_ns"], 50)
    details |= {"algbw": 1e9, "busbw": 1e9, "slowest_rank": 1, "slowest_by_ns": 20}
    name = "all-reduce/impl:{}/in:bf16/elements:4096"
    benchmarks = rows(name.format("qcoll"), 100, **details) + rows(name.format("theirs"), 400)
    text, wide = show(benchmarks), show(benchmarks, "--wide")
    assert re.findall(r"^ +(qcoll|theirs)\b", text, re.MULTILINE) == ["qcoll", "theirs"]
    assert max(map(len, text.splitlines()[1:])) <= 100
    assert re.search(r"--wide adds .*slowest", text)
    assert re.search(r"p50 .* algbw +busbw +slowest", wide)
    assert "--wide" not in wide


def test_users_text_stays_text(show):
    name = '=op()/impl:@x/+key:-1+"2",3/esc\x1b[2J:a\nb'
    members = {
        "context": {"cpu": "\x1b[2J", "date": "\x1b"},
        "sections": [{"title": "\x1b[2J", "families": [0, 0, 7, None]}, 3],
        "skipped": [{"name": "cast/\x1b", "reason": " =cmd|\x1b"}],
    }
    benchmarks = rows(name, 5, family_index=0)
    assert "\x1b" not in show(benchmarks, **members)
    timed, skipped = parse(show(benchmarks, "--csv", **members))
    assert (timed["op"], timed["impl"], timed["'+key"]) == ("'=op()", "'@x", '\'-1+"2",3')
    assert (timed["name"], skipped["reason"]) == (f"'{name}", "' =cmd|\x1b")


def test_failed_and_wrong_rows(show):
    benchmarks = [
        *rows(FUSED.format("qcoll"), 100, wrong=3),
        {"name": FUSED.format("plain"), "error_occurred": True, "error_message": "rank 1 died"},
    ]
    text = show(benchmarks)
    assert "WRONG: 1 of 1" in text
    assert f"failed: rank 1 died\n  {FUSED.format('plain')}\n" in text
    assert [row["status"] for row in parse(show(benchmarks, "--csv"))] == ["wrong", "failed"]


def test_bad_input(qcoll, show, tmp_path):
    assert "name a result file" in qcoll("show", status=2).stderr
    done = qcoll("show", OLD_RESULT, tmp_path / "none.json", status=2)
    assert (done.stdout, "none.json" in done.stderr) == ("", True)
    assert "newer qcoll" in show([], status=2, context={"qcoll_format_version": 2})
    assert 'entry 1 of "skipped"' in show([], status=2, skipped=[{"name": "cast"}])
    assert "limit of 256 axes" in show(rows("x" + "/1" * 300, 1), status=2)
    assert "no rows" in show([])


def test_a_list_of_skipped_cases_may_be_larger_than_one_value(show):
    skipped = [{"name": "x", "reason": "no room", "more": "." * (1 << 20)}] * 65
    assert "skipped: no room" in show([], skipped=skipped)


def test_tokens_have_their_snr_beside_the_tensors(show):
    snrs = {"snr_db": 50, "median_token_snr_db": 40, "worst_token_snr_db": 30}
    shown = show(rows(FUSED.format("qcoll"), 100, **snrs))
    assert re.search(r"SNR +median token +worst token\n.* 50.0 dB +40.0 dB +30.0 dB", shown)


def test_rows_that_shared_cpus_take_no_part_in_scaling(show):
    name = FUSED.format("qcoll") + "/workers:{}"
    real = rows(name.format(2), 1000) + rows(name.format(4), 625)
    table = show(real + rows(name.format(8), 9000, shared_cpus=True))
    assert re.search(r"^ +2 .* 1\.00x +100%$", table, re.MULTILINE)
    assert re.search(r"^ +4 .* 1\.60x +80% +best$", table, re.MULTILINE)
    assert re.search(r"^ +8 +9.00 us +\S+% +shared CPUs$", table, re.MULTILINE)
    assert "best, enough" not in table
    assert "speed-up" not in show(real[:5] + rows(name.format(8), 9000, shared_cpus=True))
