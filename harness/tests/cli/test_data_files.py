"""`sweep --data`: what the files decide, and the error that is measured on them."""

import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

SHAPE = (6, 640)


@pytest.fixture
def sweep(qcoll, tmp_path):
    """Sweeps one file per dict of tensors, and gives the rows and stderr."""

    def run(ranks, *options, status=0):
        result = tmp_path / "result.json"
        for rank, tensors in enumerate(ranks):
            save_file(tensors, tmp_path / f"rank{rank}.safetensors")
            options += ("--data", tmp_path / f"rank{rank}.safetensors")
        quick = ["--repetitions", "1", "--min-time", "0.001", "--oversubscribe"]
        done = qcoll("sweep", *options, *quick, "-o", result, status=status)
        return [] if status else json.loads(result.read_text())["benchmarks"], done.stderr

    return run


def test_error_is_against_the_exact_sum_of_the_files(sweep):
    values = np.random.default_rng(1).standard_normal((3, *SHAPE)).astype(np.float32)
    rows, _ = sweep(
        [{"x": x} for x in values],
        *["--op", "all-reduce,reduce-scatter", "--impl", "unquantized", "--out", "fp16"],
    )
    exact = values.astype(np.float64).sum(axis=0)
    error = (values[0] + values[1] + values[2]).astype(np.float16) - exact
    assert len(rows) == 2
    for row in rows:
        assert "/in:fp32/out:fp16/shape:6x640/ranks:3/" in row["name"]
        assert row["wrong"] == 0
        assert row["snr_db"] == pytest.approx(10 * np.log10((exact**2).sum() / (error**2).sum()))
        assert row["max_error"] == pytest.approx(abs(error).max())
        assert row["bias"] == pytest.approx(error.mean())


def test_codes_keep_their_format_and_other_cases_are_skipped(sweep):
    random = np.random.default_rng(2)
    ranks = [
        {
            "x": random.integers(0, 256, SHAPE, dtype=np.uint8),  # NaN codes among them
            "scales": random.integers(120, 130, (6, 20), dtype=np.uint8),
        }
        for _ in range(2)
    ]
    options = ["--op", "fused,all-reduce", "--format", "e4m3", "--group", "32,64", "--ranks", "2,3"]
    rows, said = sweep(ranks, *options)
    assert [row["wrong"] for row in rows] == [0, 0]
    assert all("/in:codes/format:e4m3/scale:mx/group:32/" in row["name"] for row in rows)
    assert "hold e4m3/mx codes in groups of 32" in said
    assert "only 2 ranks" in said


def test_values_from_files_need_files(sweep):
    assert "needs --data" in sweep([], "--values", "files", status=2)[1]


def test_snr_of_the_median_and_the_worst_token(sweep):
    values = np.random.default_rng(3).standard_normal((2, 8, 640)).astype(np.float32)
    values[:, 0] = 0  # padding, which does not count
    values[:, 1] = 4096  # exact, and nearly all of the signal
    values[:, 6] *= 1e-6  # subnormal in fp16
    options = ["--op", "all-reduce,reduce-scatter", "--impl", "unquantized", "--out", "fp16"]
    rows, _ = sweep([{"x": x} for x in values], *options)
    exact = values.astype(np.float64).sum(axis=0)[2:]
    error = (values[0] + values[1]).astype(np.float16)[2:] - exact
    tokens = [*10 * np.log10((exact**2).sum(1) / (error**2).sum(1)), np.inf]
    assert len(rows) == 2
    for row in rows:
        assert row["median_token_snr_db"] == pytest.approx(np.median(tokens), abs=0.051)
        assert row["worst_token_snr_db"] == pytest.approx(min(tokens))
        assert row["snr_db"] > row["median_token_snr_db"] + 40


def test_without_a_shape_there_are_no_tokens(sweep):
    (row,), _ = sweep([{"x": np.float32([0.1] * 64)}], "--op", "all-reduce")
    assert [name for name in row if "snr" in name] == ["snr_db", "bf16_snr_db"]


def test_shape_takes_the_first_rows(sweep):
    values = np.random.default_rng(4).standard_normal((2, *SHAPE)).astype(np.float32)
    options = ["--op", "all-reduce", "--rank-dim", "0", "--shape"]
    rows, said = sweep([{"hidden": values}], *options, "2x640,7x640,2x64")
    (alone,), _ = sweep([{"x": x[:2]} for x in values], "--op", "all-reduce")
    assert [(row["name"], row["snr_db"]) for row in rows] == [(alone["name"], alone["snr_db"])]
    assert "not the first rows" in said
    (row,), said = sweep([{"hidden": values}], *options, "2x64")
    assert "/shape:6x640/" in row["name"]
    assert "decides the shape" in said


def test_npy_files_follow_one_flag(sweep, tmp_path):
    paths = [tmp_path / name for name in ("a.npy", "b.NPY")]
    for path in paths:
        with path.open("wb") as file:
            np.save(file, np.full(SHAPE, 0x3F80, np.uint16))
    (row,), _ = sweep([], "--op", "all-reduce", "--in", "bf16", "--data", *paths)
    assert "/shape:6x640/ranks:2/" in row["name"]
    assert row["wrong"] == 0


def test_rows_that_end_in_a_short_group(sweep):
    random = np.random.default_rng(5)
    rank = {
        "x": random.integers(-127, 128, (4, 192), dtype=np.int8),
        "scales": random.uniform(size=(4, 2)).astype(np.float32),
    }
    assert "--scales-per 1x96" in sweep([rank] * 2, "--op", "all-reduce", status=2)[1]
    (row,), said = sweep([rank] * 2, "--op", "all-reduce", "--group", "128")
    assert "/in:codes/format:int8/scale:pt/group:64/" in row["name"]
    assert "repeated for groups of 64" in said


@pytest.mark.parametrize("columns", [192, 200])
def test_codes_give_the_errors_of_their_values(sweep, columns):
    random = np.random.default_rng(6)
    x = random.normal(size=(4, columns)).astype(ml_dtypes.float8_e4m3fn)
    scales = random.uniform(size=(4, 2)).astype(np.float32)
    options = ["--op", "all-reduce", "--in", "fp32"]
    (row,), _ = sweep([{"x": x, "scales": scales}] * 2, *options, "--scales-per", "1x128")
    values = x.astype(np.float64) * scales.repeat(128, 1)[:, :columns]
    group = ["--group", "64"] if columns == 192 else []
    (due,), _ = sweep([{"x": values}] * 2, *options, "--format", "e4m3", *group)
    assert (row["name"], row["snr_db"]) == (due["name"], due["snr_db"])


def test_zero_points_are_refused(sweep):
    rank = {"x": np.ones(64, np.int8), "scales": np.float32([1]), "zero_point": np.int8([3])}
    assert "holds zero points" in sweep([rank], "--op", "all-reduce", status=2)[1]


def test_fewer_ranks_take_the_files_of_the_lowest_numbers(sweep, tmp_path):
    paths = [tmp_path / f"{number}.npy" for number in (1, 10, 2)]
    for path, value in zip(paths, [1, 0.1, 2], strict=True):
        np.save(path, np.full(SHAPE, value, np.float64))
    options = ["--op", "all-reduce", "--impl", "unquantized", "--ranks", "2"]
    (row,), _ = sweep([], *options, "--data", *paths)
    assert row["max_error"] == 0  # bf16 holds 1 + 2, but not 1 + 0.1


def test_no_conversion_makes_a_value_infinite(sweep):
    x = np.ones(SHAPE, np.float32)
    x[0, 0], x[2, 1] = np.inf, 65520
    options = ["--op", "all-reduce", "--in", "fp16,bf16", "--shape", "2x640,3x640"]
    rows, said = sweep([{"x": np.ones(SHAPE, np.float32)}, {"x": x}], *options)
    assert "element 1281 of --data is too large for fp16" in said
    assert sorted("/in:fp16/" in row["name"] for row in rows) == [False, False, True]


def test_flags_about_files_need_files(sweep):
    assert "need --data" in sweep([], "--op", "copy", "--rank-dim", "0", status=2)[1]
