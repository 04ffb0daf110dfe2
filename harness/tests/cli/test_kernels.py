"""Kernels of the user's own: loading, verifying, parameters, tuning and the report."""

import csv
import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import save_file

ROOT = Path(__file__).resolve().parents[3]
EXAMPLE = (ROOT / "kernels" / "examples" / "my_kernel.c").read_text()
BRIEF = ("--repetitions", 2, "--min-time", 1e-4)
HEADERS = "".join(f"#include <{name}.h>\n" for name in ("fenv", "math", "stdio", "stdlib"))
FIRST_LINE = "    const int64_t unroll ="
TAIL = "sum_blocks(call, done, 1, 1);"

# Takes most cases, through the public library. Its hook may spoil the output.
ANY_OP = """
#include <qcoll/kernel.h>
#include <string.h>
static bool accepts(const qc_kernel_call *c) {
    return c->op == QC_KERNEL_COPY || c->op == QC_KERNEL_QUANTIZE ||
           (c->op != QC_KERNEL_CAST && c->input_type > QC_BF16 && c->input_count == 1);
}
static void run(const qc_kernel_call *c) {
    const qc_kernel_input in = c->inputs[0];
    if (c->op == QC_KERNEL_QUANTIZE) {
        qc_quantize(c->format, c->elements, in.data, c->input_type, c->output, c->output_scales);
    } else if (c->op != QC_KERNEL_COPY) {
        qc_dequantize(c->format, c->elements, in.data, in.scales, c->output, c->output_type);
    } else if (in.scales) {
        memcpy(c->output, in.data, qc_codes_bytes(c->format, c->elements));
        memcpy(c->output_scales, in.scales, qc_scales_bytes(c->format, c->elements));
    } else {
        memcpy(c->output, in.data, c->elements * (c->input_type == QC_FP32 ? 4 : 2));
    }
    HOOK;
}
const qc_kernel qcoll_kernel = {QC_KERNEL_VERSION, accepts, run, NULL};
"""


@pytest.fixture
def build(tmp_path):
    """Builds the example, with each old text replaced by the new one that follows it."""

    def make(*edits, name="my_kernel.so", source=EXAMPLE, flags=(), compiler="cc"):
        for old, new in zip(edits[::2], edits[1::2], strict=True):
            assert old in source
            source = source.replace(old, new)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        command = [compiler, "-O1", "-ffp-contract=off", "-shared", "-fPIC", "-o", path]
        command += ["-I", ROOT / "kernels" / "include", "-x", "c++" if "++" in compiler else "c"]
        subprocess.run(
            [*command, "-", *flags, "-lm"], input=HEADERS + source, text=True, check=True
        )
        return path

    return make


@pytest.fixture
def sweep(qcoll, tmp_path):
    def run(*args, status=0):
        done = qcoll("sweep", *BRIEF, *args, "-o", "r.json", status=status, cwd=tmp_path)
        result = tmp_path / "r.json"
        done.rows = json.loads(result.read_text())["benchmarks"] if status < 2 else []
        return done

    return run


def at_start(statement):
    return FIRST_LINE, f"{statement}\n{FIRST_LINE}"


def test_the_example_is_verified_and_set_against_qcoll(build, sweep, qcoll, tmp_path):
    build()
    done = sweep(
        *("--impl", "qcoll,roofline,./my_kernel.so", "--elements", "1,1000,70001"),
        *("--format", "int8,e4m3", "--ranks", 3, "--param", "unroll=1,4", "--chunk", "auto,256"),
    )
    mine = [row for row in done.rows if "/impl:my_kernel/" in row["name"]]
    assert len(mine) == 3 * 2 * 2 * 2
    assert {row["name"].rsplit("/", 1)[1] for row in mine} == {"param.unroll:1", "param.unroll:4"}
    assert all(row["wrong"] == 0 and row["cpus"] for row in mine)
    assert "skipped 12 cases: my_kernel does not accept this fused of e4m3/pt" in done.stderr
    assert "vs qcoll" in done.stdout

    (tmp_path / "my_kernel.so").unlink()
    tables = done.stdout.removesuffix("Saved to r.json\n")
    assert tables.split("\n====")[0] in qcoll("show", tmp_path / "r.json").stdout
    table = list(csv.DictReader(qcoll("show", "--csv", tmp_path / "r.json").stdout.splitlines()))
    assert {row["param.unroll"] for row in table} == {"", "1", "4"}
    assert "" not in table[0]
    for baseline in ("impl=qcoll", "param.unroll=1"):
        done = qcoll("compare", tmp_path / "r.json", "--against", baseline, status=1)
        assert "Geometric mean" in done.stdout
        assert "my_kernel does not accept" in done.stderr


@pytest.mark.parametrize("baseline", ["my_kernel", "./my_kernel.so"])
def test_a_kernel_is_a_baseline_with_its_first_parameters(build, sweep, qcoll, tmp_path, baseline):
    impls = f"qcoll,{build()},{build(name='other.so')}"
    sweep("--impl", impls, "--elements", "256,512", "--param", "unroll=2,4")
    compare = ("compare", tmp_path / "r.json", "--against", f"impl={baseline}")
    done = qcoll(*compare)
    assert "No baseline" not in done.stdout
    rows = list(csv.DictReader(qcoll(*compare, "--csv").stdout.splitlines()))
    notes = [(row["name"].split("/")[1], row["note"]) for row in rows]
    differing = [pair for pair in notes if "against" in pair[1]]
    assert differing == [("impl:qcoll", "against unroll=2")] * 2
    assert len(rows) == 6


def test_a_kernel_gets_workers(build, sweep):
    done = sweep("--impl", build(), "--workers", 3, "--oversubscribe", "--elements", 5000)
    assert {(row["wrong"], row["active_workers"]) for row in done.rows} == {(0, 3)}


def test_a_cast_meets_the_special_values(build, sweep):
    body = """for (size_t i = 0; i < call->elements; i++)
        ((uint16_t *)call->output)[i] = to_bf16(((const float *)call->inputs[0].data)[i]);
    return;"""
    cast = ("QC_KERNEL_FUSED", "QC_KERNEL_CAST", "QC_INT8", "QC_FP32", *at_start(body))
    sweep("--op", "cast", "--impl", build(*cast))
    for slip in (("value != value", "0"), (" + (bits >> 16 & 1)", "")):
        done = sweep("--op", "cast", "--impl", build(*cast, *slip), "--elements", 64, status=1)
        assert "special values" in done.stderr


def test_the_header_suits_strict_c_and_cxx(build, sweep):
    strict = ("-Wall", "-Wextra", "-Wpedantic", "-Werror", "-fvisibility=hidden")
    c = build(name="c.so", flags=(*strict, "-std=c99"))
    cxx = build(name="cxx.so", flags=(*strict, "-std=c++11"), compiler="c++")
    assert [row["wrong"] for row in sweep("--impl", f"{c},{cxx}").rows] == [0] * 4


@pytest.fixture
def any_op(build, qcoll_path):
    library = next(qcoll_path.parent.rglob("libqcoll.so"), None)
    if not library:
        pytest.skip("libqcoll.so is not built")
    flags = ("-x", "none", library, f"-Wl,-rpath,{library.parent}")
    return lambda hook="": build("HOOK", hook, source=ANY_OP, flags=flags)


def test_right_kernels_pass_for_every_format(any_op, sweep):
    done = sweep(
        *("--impl", any_op(), "--op", "copy,reduce,fused,quantize", "--ranks", 1),
        *("--format", "int8,int8r,e4m3,e5m2,hif8,e2m1", "--scale", "pt,mx"),
        *("--in", "codes,fp16,fp32", "--elements", 333, "--repetitions", 1),
    )
    assert {row["name"].split("/")[0] for row in done.rows} == {
        "copy",
        "reduce",
        "fused",
        "quantize",
    }
    assert {row["wrong"] for row in done.rows} == {0}


@pytest.mark.parametrize("scale", ["pt", "mx"])
def test_tolerance_counts_steps_between_codes(any_op, sweep, scale):
    hook = "unsigned char *code = c->output; if ((*code & 127) >= 2) *code -= 2"
    case = ("--impl", any_op(hook), "--op", "quantize", "--format", "e4m3", "--scale", scale)
    assert "2 ulps off" in sweep(*case, "--tolerance", 1, status=1).stderr
    assert "whose amax is" in sweep(*case, status=1).stderr
    sweep(*case, "--tolerance", 2)


def test_tolerance_admits_fused_multiply_adds(build, sweep):
    fused = ("+= product", "= fmaf(codes[start + i], scale, sums[start + i])")
    to_fp32 = ("QC_BF16", "QC_FP32", "uint16_t *", "float *", "to_bf16(sums[i])", "sums[i]")
    case = ("--impl", build(*fused, *to_fp32), "--out", "fp32")
    sweep(*case, status=1)
    assert "within a tolerance" in sweep(*case, "--tolerance", 2).stderr


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ((TAIL, "(void)done;"), ["with 1 element, element 0 is", "never to have been written"]),
        ((">> group_shift", ">> group_shift >> 20"), ["element 128 is", "its inputs are"]),
        ((" + (bits >> 16 & 1)", ""), ["1 ulp off"]),
        (("+= product", "+= scale != scale ? 0 : product"), ["special", "nan"]),
        (
            (TAIL, TAIL + "if (call->elements > 300000) ((short *)call->output)[299999] ^= 64;"),
            ["1 wrong element in", "element 299999 is"],
        ),
    ],
)
def test_a_wrong_element_is_shown(build, sweep, edit, said):
    done = sweep("--impl", f"qcoll,{build(*edit)}", "--elements", "512K", status=1)
    assert all(text in done.stderr for text in said), done.stderr
    for row in done.rows:
        assert (row["wrong"] > 0) == ("my_kernel" in row["name"]) == ("first_wrong" in row)


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("((volatile char *)call->inputs[1].data)[call->elements];", "end of inputs[1].data"),
        ("((volatile char *)call->inputs[0].scales)[-1];", "start of inputs[0].scales"),
        (
            "((short *)call->output)[call->elements] = 0;",
            "end of output, to offset 2 of its 2 bytes",
        ),
        ("*(char *)call->inputs[0].data = 0;", "wrote to its input"),
        ("fesetround(FE_TOWARDZERO);", "rounding or flush-to-zero mode"),
        ("abort();", "crashed with signal 6"),
        ("exit(0);", "exited with status 0"),
        ("if (call->elements > 300000) raise(SIGKILL);", "crashed with signal 9"),
        ("for (;;) {}", "hangs"),
        ("while (*(volatile size_t *)&call->elements > 300000) {}", "hangs"),
    ],
)
def test_a_failing_case_is_a_finding_and_the_others_are_kept(build, sweep, statement, said):
    edit = at_start(f"if (call->params[0] == 2) {{ {statement} }}")
    path = build(*edit, source="#include <signal.h>\n" + EXAMPLE)
    done = sweep(
        *("--impl", f"qcoll,{path}", "--elements", "512K", "--param", "unroll=1,2,4"),
        *("--timeout", 2 if said == "hangs" else 60),
        status=1,
    )
    (failed,) = [row for row in done.rows if row.get("error_occurred")]
    assert failed["name"].endswith("/param.unroll:2")
    assert said in failed["error_message"]
    assert f"{failed['error_message']}\n  while timing {failed['name']}" in done.stderr
    assert [row.get("wrong") for row in done.rows].count(0) == 3 * 2


STRAYS = [
    ("((char *)call->output)[-64] = 0;", "before the start of output, to offset -64"),
    ("((short *)call->output)[call->elements] = 0;", "past the end of output"),
    ("((char *)call->inputs[1].data)[-1] = 0;", "before the start of inputs[1].data"),
    ("((char *)call->inputs[1].data)[call->elements] = 0;", "past the end of inputs[1].data"),
    ("((char *)call->inputs[0].scales)[5] = 0x55;", "wrote to its input"),
]
STRAY_READS = [
    ("((volatile char *)call->inputs[0].data)[-1];", "before the start of inputs[0].data"),
    ("((volatile char *)call->inputs[0].data)[call->elements];", "past the end of inputs[0].data"),
]


@pytest.mark.parametrize(("statement", "said"), STRAYS + STRAY_READS)
def test_the_very_calls_of_a_row_are_guarded(build, sweep, statement, said):
    """Only a worker's share of 1M elements, and the last chunk of 724K, have these lengths."""
    is_special = "call->elements == 512 << 10 || call->elements == 300 << 10"
    path = build(*at_start(f"if (call->params[0] == 2 && ({is_special})) {{ {statement} }}"))
    for case in (["--workers", 2, "--oversubscribe"], ["--chunk", "724K"]):
        done = sweep("--impl", path, "--elements", "1M", "--param", "unroll=1,2", *case, status=1)
        (failed,) = [row for row in done.rows if row.get("error_occurred")]
        assert failed["name"].endswith("unroll:2")
        assert said in failed["error_message"]


@pytest.mark.parametrize(("statement", "said"), STRAYS)
def test_the_timed_buffers_are_guarded_too(build, sweep, statement, said):
    """No trial call has the alignment that this row gives the output."""
    is_timed = "call->elements == 1000 && (size_t)call->output % 64 == 6"
    path = build(*at_start(f"if ({is_timed}) {{ {statement} }}"))
    (row,) = sweep("--impl", path, "--elements", 1000, "--misalign", 3, status=1).rows
    assert row["error_message"].startswith("in the timed calls")
    assert said in row["error_message"]


def test_a_store_that_is_aligned_down_is_found(build, sweep):
    edit = at_start("*(char *)((size_t)call->output & ~(size_t)63) = 0;")
    assert "before the start of output" in sweep("--impl", build(*edit), status=1).stderr


def test_a_path_for_long_calls_meets_the_special_values(build, sweep):
    edit = ("+= product", "+= call->elements > 300000 && scale != scale ? 0 : product")
    done = sweep("--impl", build(*edit), "--elements", "512K", status=1)
    assert "524288 elements of special values" in done.stderr


@pytest.mark.parametrize("name", ["./my_kernel.so", "plain"])
def test_an_impl_that_runs_in_no_case_is_named(build, sweep, qcoll, tmp_path, name):
    build()
    flags = ("--impl", f"qcoll,{name}", "--elements", "1K", "--workers", 1, "--oversubscribe")
    assert "skipped 1 case" in sweep(*flags, "--op", "all-reduce").stderr
    said = qcoll("compare", "r.json", "r.json", cwd=tmp_path, status=1).stderr
    assert f"all-reduce/impl:{Path(name).stem}/" in said
    tune = qcoll("tune", *flags, "--op", "all-reduce", "--dry-run", cwd=tmp_path, status=None)
    assert "skipped 1 case" in tune.stderr
    assert "skipped" not in sweep(*flags, "--op", "all-reduce,fused").stderr


def test_all_gives_each_kernel_the_values_that_it_declares(build, sweep):
    impls = f"qcoll,{build()},{build('1,2,4', '4,1', name='b.so')}"
    rows = sweep("--impl", impls, "--param", "unroll=ALL", "--repetitions", 1).rows
    assert [row["axes"].get("param.unroll") for row in rows] == [None, 1, 2, 4, 4, 1]


def test_what_a_kernel_prints_stays_out_of_the_result(build, qcoll):
    path = build(*at_start('if (call->elements == 7) printf("hello");'))
    done = qcoll("sweep", *BRIEF, "--impl", path, "-o", "-")
    assert len(json.loads(done.stdout)["benchmarks"]) == 2
    assert "hello" in done.stderr


def test_a_mode_that_loading_sets_is_undone(build, sweep):
    setter = "__attribute__((constructor)) static void set(void) { fesetround(FE_UPWARD); }"
    sweep("--impl", build(source=EXAMPLE + setter))


@pytest.mark.parametrize(
    ("file", "name"),
    [("my dir/My Kernel (2).so", "my_kernel_2"), ("a:b=<é>.so.1", "a_b"), ("v1.2.so", "v1_2")],
)
def test_rows_are_named_after_the_file(build, sweep, file, name):
    build(name=file)
    assert sweep("--impl", f"{file}, ./{file}").rows[0]["name"].startswith(f"fused/impl:{name}/")


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        (("qcoll_kernel", "other"), "does not export qcoll_kernel"),
        (("{QC_KERNEL_VERSION,", "{QC_KERNEL_VERSION + 1,"), "is of kernel version 2"),
        (("accepts, run,", "NULL, run,"), "needs both accepts and run"),
        (at_start("void missing(void); missing();"), "undefined symbol: missing"),
        (('"unroll"', '"Un/roll"'), "not a parameter's name"),
        (('"1,2,4"', '"1,two"'), "its parameter unroll: 'two'"),
        (('"1,2,4"', '"0..1K+1"'), "limit of 128 values"),
        (('"1,2,4"', '"1,all"'), "list the values"),
        (('"1,2,4"', "NULL"), "no value given"),
        (("{NULL, NULL}", '{"unroll", "1"}, {NULL, NULL}'), "two parameters named unroll"),
        (
            ("enum { PARAM", "__attribute__((constructor)) void f(void) { exit(3); } enum { PARAM"),
            "status 3",
        ),
    ],
)
def test_a_file_that_is_no_kernel_is_refused(build, sweep, edit, said):
    path = build(*edit)
    error = sweep("--impl", path, status=2).stderr
    assert said in error
    assert str(path) in error


def test_bad_paths_and_parameters_are_refused(build, sweep, qcoll, tmp_path):
    path = build()
    build(name="other/my_kernel.so")
    shutil.copy(path, tmp_path / "Plain.so")
    (tmp_path / "source.c").write_text(EXAMPLE)
    for args, said in [
        (["./gone.so"], "No such file"),
        (["./other"], "not a file"),
        (["./source.c"], "a kernel is a shared object"),
        (["Plain.so"], "the built-in plain"),
        (["my_kernel.so,other/my_kernel.so"], "would both be named my_kernel"),
        ([path, "--param", "unrol=2"], "did you mean 'unroll'"),
        ([path, "--param", "chunk=2"], "set by --chunk"),
        ([path, "--param", "unroll"], "expected NAME=LIST"),
        ([path, "--param", "unroll=3"], "no unroll of 3, only 1, 2, 4"),
        ([path, "--param", "unroll="], "unroll has no values"),
        ([path, "--op", "all-reduce"], "cannot run the collective all-reduce"),
        (["qcoll", "--param", "unroll=2"], "no kernel in --impl"),
    ]:
        assert said in sweep("--impl", *args, status=2).stderr
    assert "is an input" in qcoll("sweep", "--impl", path, "-o", path, status=2).stderr


def test_each_kernel_has_only_its_own_parameters(build, sweep, tmp_path):
    build(name="a.so")
    build(
        '{"unroll"',
        '{"chunk", "8,16"}, {"unroll"',
        "{ PARAM_UNROLL",
        "{ PARAM_UNROLL = 1",
        name="b.so",
    )
    (tmp_path / "s.ini").write_bytes(b"impl = a.so, b.so\r\nParam = Chunk = 8, 16, unroll=2\r\n")
    names = {row["name"] for row in sweep("s.ini").rows}
    assert {(name.split("/")[1], name.split("memory:local")[1]) for name in names} == {
        ("impl:a", "/param.unroll:2"),
        ("impl:b", "/param.chunk:8/param.unroll:2"),
        ("impl:b", "/param.chunk:16/param.unroll:2"),
    }


@pytest.mark.parametrize("by_config", [False, True])
def test_a_replay_loads_only_what_its_command_line_names(build, sweep, qcoll, tmp_path, by_config):
    mark = '__attribute__((constructor)) static void mark(void) { fopen("loaded", "w"); }'
    build(source=EXAMPLE + mark)
    build(name="mine/my_kernel.so")
    (tmp_path / "s.ini").write_text("impl = qcoll, ./my_kernel.so\nparam = unroll=4\n")
    sweep(*(["s.ini"] if by_config else ["--impl", "qcoll,./my_kernel.so", "--param", "unroll=4"]))
    (tmp_path / "loaded").unlink()
    os.rename(tmp_path / "r.json", tmp_path / "theirs.json")

    replay = ("--replay", "theirs.json")
    assert "loads no code by itself" in sweep(*replay, status=2).stderr
    sweep(*replay, "--impl", "my_kernel", status=2)
    assert len(sweep(*replay, "--impl", "qcoll").rows) == 2
    assert sweep(*replay, "--impl", "mine/my_kernel.so").rows[0]["name"].endswith("unroll:4")
    assert len(sweep(*replay, "--impl", "mine/my_kernel.so", "--param", "unroll=2").rows) == 2
    qcoll("compare", "theirs.json", "theirs.json", cwd=tmp_path)
    assert not (tmp_path / "loaded").exists()


def test_tune_writes_a_config_that_sweep_runs(build, sweep, qcoll, tmp_path):
    build()
    tune = ("tune", "--impl", "./my_kernel.so", "--elements", "1K,4K", "--workers", 1)
    assert "3 values" in qcoll(*tune, "--dry-run", cwd=tmp_path).stdout
    done = qcoll(*tune, "--param", "unroll=2,4", "--repetitions", 3, "-o", "t.ini", cwd=tmp_path)
    printed = [
        line.split()[1] for line in done.stdout.splitlines() if line.split()[:1] in (["1K"], ["4K"])
    ]
    assert "qcoll-config = 1\n" in (tmp_path / "t.ini").read_text()
    names = dict.fromkeys(row["name"] for row in sweep("t.ini").rows)
    assert [name[-1] for name in names if "my_kernel" in name] == printed
    assert len(names) == 4
    assert set(printed) <= {"2", "4"}


def test_a_tuned_config_reads_the_tensors_as_tune_did(build, sweep, qcoll, tmp_path):
    build()
    codes, scales = np.ones((3, 8, 256), np.int8), np.ones((3, 8, 2), np.float32)
    save_file({"a": codes, "b": codes[:, 1:], "s": scales}, tmp_path / "x.safetensors")
    reading = "--data x.safetensors --tensor a --scales-tensor s --scales-per 1x128 --rank-dim 0"
    words = f"tune --impl ./my_kernel.so --workers 1 --repetitions 3 -o t.ini {reading}"
    qcoll(*words.split(), cwd=tmp_path)
    assert all("/ranks:3/" in row["name"] for row in sweep("t.ini").rows)


@pytest.fixture
def tune(qcoll, tmp_path):
    def run(path, *flags, status):
        case = ("--op", "fused", "--elements", "1K,8K", "--workers", 1, "--repetitions", 3)
        return qcoll("tune", "--impl", path, *case, *flags, "-o", tmp_path / "t.ini", status=status)

    return run


def test_tune_keeps_the_old_config_if_no_value_works(build, tune, tmp_path):
    (tmp_path / "t.ini").write_text("old")
    assert "element 0 is" in tune(build(TAIL, "(void)done;"), status=1).stderr
    assert [path.read_text() for path in tmp_path.glob("t*")] == ["old"]


@pytest.mark.parametrize("bad", [1, 4])
@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("return;", "never to have been written"),
        ("abort();", "signal 6"),
        ("for (;;) {}", "hangs"),
        ("if (call->elements == 8192) ((char *)call->output)[-1] = 0;", "before the start"),
    ],
)
def test_tune_goes_on_without_a_bad_value(build, tune, sweep, tmp_path, bad, statement, said):
    """The bad value would win, as the others sleep."""
    edit = f"if (call->params[0] == {bad}) {{ {statement} }} else usleep(500);"
    path = build(*at_start(edit), source="#include <unistd.h>\n" + EXAMPLE)
    done = tune(path, "--param", "unroll=all", status=1)
    assert done.stderr.count(said) == done.stderr.count(f"/param.unroll:{bad}") == 1
    mine = [row["axes"] for row in sweep("t.ini").rows if "kernel_path" in row]
    assert {row["elements"] for row in mine} == {1024, 8192}
    assert bad not in {row["param.unroll"] for row in mine}


def test_tune_goes_on_without_a_broken_kernel(build, tune, sweep):
    broken = build(*at_start("abort();"), name="broken.so")
    assert "no value worked" in tune(f"{broken},{build()}", status=1).stdout
    assert {row["axes"]["impl"] for row in sweep("t.ini").rows} == {"qcoll", "my_kernel"}


def test_tune_marks_a_ratio_from_too_few_samples(build, tune):
    table = tune(build(), "--budget", 0.001, status=0).stdout
    (row,) = [line.split() for line in table.splitlines() if "(too little time)" in line]
    assert row[4] == "~1.00x"
    assert row[5][0] in "~-"
    assert "raise --budget" in table


def test_tune_trusts_no_ratio_from_shared_cpus(build, tune):
    shared = ("--workers", 2, "--place", min(os.sched_getaffinity(0)), "--oversubscribe")
    table = tune(build(), *shared, "--budget", 2, status=0).stdout
    rows = [line.split() for line in table.splitlines() if line.endswith(", on shared CPUs")]
    assert rows
    assert {cell[0] for row in rows for cell in row[4:6]} <= set("~-")
    assert "on shared CPUs" not in table.partition("workers=2")[0]


def test_tune_names_the_cases_that_are_not_of_the_kernel(build, tune):
    said = tune(f"plain,{build()}", "--dry-run", status=0).stderr
    assert "left out 2 cases without a kernel of yours:\n  fused/impl:plain/" in said


@pytest.fixture
def paired(qcoll, tmp_path):
    def run(old, new, *flags, status, rounds=2):
        (scratch := tmp_path / "scratch").mkdir(exist_ok=True)
        command = ["--paired", old, new, "--rounds", rounds, "--json", "--", "--elements", "4K"]
        env = {"TMPDIR": scratch}
        done = qcoll("compare", *command, *flags, status=status, cwd=tmp_path, env=env)
        assert list(scratch.iterdir()) == []
        done.report = json.loads(done.stdout) if status < 2 else None
        return done

    return run


@pytest.mark.parametrize(
    ("old", "new"), [("base/k.so", "k.so"), ("before", "a, b.so.1"), ("k.so", "plain.so")]
)
def test_two_builds_of_a_kernel_are_paired_whatever_their_names(build, paired, old, new):
    build(name=old)
    build(*at_start("usleep(5000);"), source="#include <unistd.h>\n" + EXAMPLE, name=new)
    (row,) = paired(old, new, "--min-time", 1e-4, rounds=10, status=1).report["rows"]
    assert row["verdict"] == "slower"


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ((TAIL, "(void)done;"), "element 0 is"),
        (at_start("abort();"), "signal 6"),
        (("return call->op", "return call->input_count == 2 && call->op"), "does not accept"),
        (('"1,2,4"', '"1,2"'), "missing from the new"),
    ],
)
def test_a_broken_build_of_a_kernel_is_no_pass(build, paired, edit, said):
    good, bad = build(name="good.so"), build(*edit, name="bad.so")
    flags = ("--ranks", "2,3", "--param", "unroll=all", "--impl", "qcoll")
    assert said in paired(good, bad, *flags, status=1).stderr
    assert paired(bad, good, *flags, status=0).report["faults"] == {}


def test_a_new_default_is_set_against_the_old_one(build, paired):
    (row,) = paired(build(name="old.so"), build("1,2,4", "4,2,1"), status=0).report["rows"]
    assert (row["name"][-8:], row["note"]) == ("unroll:4", "against unroll=1")


def test_a_paired_kernel_finds_the_libraries_beside_it(build, paired):
    build(source="void help(void) {}", name="lib/libhelp.so")
    beside = ("-L", build(name="lib/old.so").parent, "-lhelp", "-Wl,-rpath,$ORIGIN")
    new = build(*at_start("void help(void); help();"), name="lib/new.so", flags=beside)
    paired("lib/old.so", new, status=0)


def test_a_gate_that_would_not_compare_the_kernel_fails(
    build, paired, sweep, qcoll, qcoll_path, tmp_path
):
    path, idle = build(), build("return call->op", "return false && call->op", name="idle.so")
    (tmp_path / "s.ini").write_text("impl = qcoll, ./my_kernel.so\n")
    for arguments, said in [
        ((qcoll_path, qcoll_path, "--impl", f"qcoll,{path}"), "--paired OLD.so NEW.so"),
        ((qcoll_path, qcoll_path, "s.ini"), "--paired OLD.so NEW.so"),
        ((idle, path, "--impl", path), "leave it out of --impl"),
        ((qcoll_path, path), "not a shared object"),
        ((path, "gone.so"), "'gone.so': No such file"),
        ((path, idle), "does not accept"),
    ]:
        assert said in paired(*arguments, status=2).stderr
    assert "no row of your kernel" in paired(idle, path, "--impl", "qcoll", status=1).stderr

    sweep("--impl", f"qcoll,{build(name='old.so')}")
    os.rename(tmp_path / "r.json", tmp_path / "old.json")
    sweep("s.ini")
    done = qcoll("compare", "old.json", "r.json", cwd=tmp_path, status=1)
    assert "no row of your kernel" in done.stderr


def test_a_kernel_is_set_against_the_fastest_of_qcolls_settings(build, sweep, qcoll, tmp_path):
    flags = ("--impl", f"qcoll,{build()}", "--elements", "4K", "--prefetch", "off")
    assert "vs qcoll" in sweep(*flags, "--block", "1K,2K", "--store", "cached").stdout
    path = tmp_path / "r.json"
    result = json.loads(path.read_text())
    for row in result["benchmarks"]:
        row["real_time"] = 1 if "/block:2048/" in row["name"] else 2
    path.write_text(json.dumps(result))
    (pair,) = json.loads(qcoll("compare", path, "--against", "impl=qcoll", "--json").stdout)["rows"]
    assert pair["ratio"] == pytest.approx(2)


def test_a_saved_result_still_says_what_went_wrong(build, sweep, qcoll, tmp_path):
    pytest.importorskip("matplotlib")
    short, lost = build(TAIL, "(void)done;"), build(*at_start("abort();"), name="lost.so")
    done = sweep("--impl", f"qcoll,{short},{lost}", "--elements", "4K", status=1)
    reasons = {row.get("first_wrong") or row.get("error_message") for row in done.rows} - {None}
    assert len(reasons) == 2
    page = tmp_path / "r.html"
    qcoll("report", tmp_path / "r.json", "-o", page)
    tables, rows = (qcoll("show", tmp_path / "r.json", *flag).stdout for flag in ([], ["--csv"]))
    for reason in reasons:
        assert reason in tables
        assert reason in rows
        assert html.unescape(page.read_text()).count(reason) == 2  # a warning, and a table


def test_the_report_sets_a_kernel_against_qcoll(build, sweep, qcoll, tmp_path):
    pytest.importorskip("matplotlib")
    sweep("--impl", f"qcoll,{build()}", "--elements", "1K,4K", "--param", "unroll=1,2")
    qcoll("report", "r.json", "-o", "r.html", cwd=tmp_path)
    page = (tmp_path / "r.html").read_text()
    assert "my_kernel fused runs at" in page
    assert "the speed of qcoll" in page
    assert re.search(r"The best settings.*>unroll<", page, re.DOTALL)


def test_a_kernel_that_goes_wrong_after_its_first_repetition(build, sweep, tmp_path):
    # The output is filled with NaNs before each check, so only a checked repetition meets them.
    late = """static int checks;
        if (call->elements == 999 && (*(uint16_t *)call->output & 0x7fff) > 0x7f80) checks++;
        if (checks > 5) return;"""
    build(*at_start(late))
    case = "--op", "fused", "--impl", "./my_kernel.so", "--elements", 999
    rows = sweep(*case, "--repetitions", 6, status=1).rows
    assert (rows[0]["wrong"], rows[-1]["wrong"]) == (0, 999)
