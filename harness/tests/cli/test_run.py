"""`qcoll run` against NumPy, on files that the safetensors package writes and reads."""

import io
import json
import os
import pickle
import re
import struct
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy

FLOATS = {"fp32": np.float32, "fp16": np.float16, "bf16": ml_dtypes.bfloat16}
FLOAT_DTYPES = {"F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16, "F64": np.float64}
CODES = {
    "int8": np.int8,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e2m1": ml_dtypes.float4_e2m1fn,
}
E8M0 = ml_dtypes.float8_e8m0fnu


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def files(tmp_path):
    """Saves one file for each dictionary of tensors, and returns the paths."""

    def save(ranks, names=None):
        names = names or [f"rank {rank}.safetensors" for rank in range(len(ranks))]
        paths = [tmp_path / name for name in names]
        for path, tensors in zip(paths, ranks, strict=True):
            path.parent.mkdir(exist_ok=True)
            if isinstance(tensors, bytes):
                path.write_bytes(tensors)
            else:
                safetensors.numpy.save_file(tensors, path, metadata={"format": "pt"})
        return paths

    return save


@pytest.fixture
def run(qcoll, files, tmp_path):
    """Returns each rank's output, or None for a refusal that `may_refuse`. stderr is in `said`."""

    def outputs(ranks, *flags, count=None, names=None, may_refuse=False):
        output = tmp_path / "out.safetensors"
        done = qcoll("run", *flags, "-o", output, *files(ranks, names), status=None)
        outputs.said = done.stderr
        if may_refuse and done.returncode == 2:
            return None
        assert done.returncode == 0, done.stderr
        tensors = dict(safetensors.deserialize(output.read_bytes()))
        assert len(tensors) == (count or len(ranks))
        found = [tensors[f"rank{rank}"] for rank in range(len(tensors))]
        return [
            np.frombuffer(t["data"], FLOAT_DTYPES[t["dtype"]]).reshape(t["shape"]) for t in found
        ]

    return outputs


@pytest.fixture
def refusal(qcoll, files, tmp_path):
    """Returns the message, having checked that an earlier output is all that is left."""

    def message(ranks, *flags):
        output = tmp_path / "out.safetensors"
        output.write_text("earlier")
        paths = files(ranks)
        done = qcoll("run", *flags, "-o", output, *paths, status=2)
        assert output.read_text() == "earlier"
        assert list(tmp_path.glob("out*")) == [output]
        return done.stderr

    return message


def quantized(rng, shape, codes="int8", scale="pt", group=128):
    x = np.clip(rng.normal(0, 3 if codes == "e2m1" else 40, shape), -127, 127).astype(CODES[codes])
    groups = (*shape[:-1], -(-shape[-1] // group))
    scales = np.exp2(rng.uniform(-12, 2, groups)).astype(np.float32 if scale == "pt" else E8M0)
    return {"x": x, "scales": scales}


def dequantized(tensors, group=128):
    x = tensors["x"].astype(np.float32)
    scales = np.repeat(tensors["scales"].astype(np.float32).ravel(), group)
    return x * scales[: x.size].reshape(x.shape)


def summed(terms, out="bf16"):
    total = np.zeros(terms[0].shape, np.float32)
    for term in terms:
        total += term.astype(np.float32)
    return total.astype(FLOATS[out])


def assert_same_bits(outputs, expected):
    if isinstance(expected, np.ndarray):
        expected = [expected] * len(outputs)
    for got, want in zip(outputs, expected, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        np.testing.assert_array_equal(got.view(f"u{got.itemsize}"), want.view(f"u{want.itemsize}"))


def raw_file(header, body=b""):
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + body


def entry(dtype, shape, start, end):
    return {"dtype": dtype, "shape": shape, "data_offsets": [start, end]}


@pytest.mark.parametrize("out", FLOATS)
@pytest.mark.parametrize(
    ("codes", "scale", "group"),
    [("int8", "pt", 128), ("e4m3", "pt", 1024), ("e5m2", "pt", 32), ("e4m3", "mx", 32),
     ("e5m2", "mx", 256)],
)  # fmt: skip
def test_format_follows_from_the_files(run, rng, codes, scale, group, out):
    ranks = [quantized(rng, (2, 3, 2048), codes, scale, group) for _ in range(3)]
    total = summed([dequantized(rank, group) for rank in ranks], out)
    assert_same_bits(run(ranks, "--op", "all-reduce", "--out", out), total)
    slices = np.split(total.reshape(6, 2048), 3)
    assert_same_bits(run(ranks, "--op", "reduce-scatter", "--out", out), slices)


@pytest.mark.parametrize("seed", range(24))
def test_tuning_never_changes_the_bits(run, seed):
    rng = np.random.default_rng(seed)
    count, scatter = int(rng.choice([1, 2, 3, 5, 8])), seed % 2
    elements = count * 128 * int(rng.integers(1, 90)) if scatter else int(rng.integers(129, 60000))
    ranks = [quantized(rng, (elements,)) for _ in range(count)]
    flags = {
        "--op": "reduce-scatter" if scatter else "all-reduce",
        "--impl": rng.choice(["qcoll", "reference"]),
        "--chunk": rng.choice(["auto", "dynamic", "upstream", "128", "3072", "16M"]),
        "--workers": rng.choice(["1", "2", "5"]),
        "--algorithm": rng.choice(["auto", "one-shot", "two-shot"]),
        "--isa": rng.choice(["auto", "scalar"]),
    }
    total = summed([dequantized(rank) for rank in ranks])
    outputs = run(ranks, *(word for flag in flags.items() for word in flag))
    assert_same_bits(outputs, np.split(total, count) if scatter else total)


def test_64_ranks(run, rng):
    ranks = [quantized(rng, (1, 256)) for _ in range(64)]
    assert_same_bits(run(ranks), summed([dequantized(rank) for rank in ranks]))


@pytest.mark.parametrize("shape", [(0, 256), (4, 0), (1,), (1, 100), (129,)])
def test_empty_tensors_and_short_groups(run, rng, shape):
    ranks = [quantized(rng, shape) for _ in range(2)]
    assert_same_bits(run(ranks, "--group", "128"), summed([dequantized(rank) for rank in ranks]))


@pytest.mark.parametrize("shape", [(2, 3, 4), (6, 4), (6, 2, 2), (2, 3, 2, 2), (24,), (24, 1)])
@pytest.mark.parametrize("dtype", [E8M0, np.uint8])
def test_shapes_of_mx_scales(run, rng, shape, dtype):
    rank = quantized(rng, (2, 3, 128), "e4m3", "mx", 32)
    stored = {**rank, "scales": rank["scales"].view(dtype).reshape(shape), "extra": np.arange(3)}
    assert_same_bits(run([stored]), summed([dequantized(rank, 32)]))


def hadamard(group, back=False):
    """One group of int8r, as docs/formats.md defines it."""
    signs = np.float32([(-1) ** bin(i & i >> 1).count("1") for i in range(len(group))])
    exponents = [k for k in range(10, -1, -1) if len(group) >> k & 1]
    pieces, first = [], 0
    for k in exponents:
        v, sign = group[first : first + 2**k], signs[first : first + 2**k]
        gain = 2 ** (exponents[0] // 2 - k // 2)
        v = v if back else v * (sign / 2**k / gain)
        for stage in reversed(range(k)) if back else range(k):
            low, high = v.reshape(-1, 2, 2**stage).swapaxes(0, 1)
            v = np.stack([low + high, low - high], 1).ravel()
        pieces.append(v * (sign * gain) + 0 if back else v)
        first += 2**k
    return np.concatenate(pieces)


def by_groups(function, x, group):
    return np.concatenate([function(x[i : i + group]) for i in range(0, len(x), group)])


@pytest.mark.parametrize(
    ("group", "elements", "out"),
    [(32, 333, "fp32"), (64, 96, "fp16"), (128, 4160, "bf16"), (128, 2381, "fp32"),
     (1024, 3071, "fp32")],
)  # fmt: skip
def test_int8r_is_as_documented(run, rng, group, elements, out):
    floats = [{"x": rng.standard_t(3, elements).astype(FLOATS[out])} for _ in range(2)]
    ranks = []
    for rank in floats:
        v = by_groups(hadamard, rank["x"].astype(np.float32), group)
        amax = by_groups(lambda g: abs(g).max(keepdims=True), v, group)
        factors = np.repeat(np.float32(127) / amax, group)[:elements].astype(np.float64)
        ranks.append({"x": np.rint(v * factors).astype(np.int8), "scales": amax / np.float32(127)})
    total = summed([dequantized(rank, group) for rank in ranks], "fp32")
    expected = by_groups(lambda g: hadamard(g, back=True), total, group).astype(FLOATS[out])
    flags = ("--format", "int8r", "--group", str(group), "--out", out)
    assert_same_bits(run(floats, *flags), expected)
    assert_same_bits(run(ranks, *flags), expected)
    assert_same_bits(run(ranks, "--out", "fp32"), total)  # without --format, I8 is int8


def test_int8r_codes_are_never_regrouped(refusal):
    rank = {"x": np.ones((4, 192), np.int8), "scales": np.ones(6, np.float32)}
    assert "groups of 128" in refusal([rank], "--format", "int8r", "--shape", "1x192")
    by_token = {**rank, "scales": np.ones((4, 1), np.float32)}
    assert "give --group" in refusal([by_token], "--format", "int8r")
    short_groups = {**rank, "scales": np.ones((4, 2), np.float32)}
    assert "last group may be short" in refusal([short_groups], "--format=int8r", "--group=128")
    by_column = {**rank, "scales": np.ones((1, 192), np.float32)}
    assert "one scale each" in refusal([by_column], "--format", "int8r")


def test_hif8_as_bytes(run):
    rank = {"x": np.uint8([0x00, 0x08, 0x88, 0x10, 0x6E]), "scales": np.float32([0.5])}
    outputs = run([rank, rank], "--format", "hif8", "--out", "fp32")
    assert_same_bits(outputs, np.float32([0, 1, -1, 2, 32768]))


def test_e2m1_as_bytes_and_as_f4(run, rng):
    ranks = [quantized(rng, (2, 64), "e2m1", "mx", 32) for _ in range(2)]
    total = summed([dequantized(rank, 32) for rank in ranks])
    for rank in ranks:
        nibbles = rank["x"].view(np.uint8)
        rank["x"] = nibbles[:, ::2] | nibbles[:, 1::2] << 4
    assert_same_bits(run(ranks, "--format", "e2m1"), total)
    # NumPy has no packed type. This is the header that PyTorch's float4_e2m1fn_x2 gets.
    header = {"scales": entry("F8_E8M0", [2, 2], 0, 4), "x": entry("F4", [2, 64], 4, 68)}
    packed = [raw_file(header, rank["scales"].tobytes() + rank["x"].tobytes()) for rank in ranks]
    assert_same_bits(run(packed), total)


@pytest.mark.parametrize("dtype", FLOATS.values())
def test_floats_without_a_format_are_not_quantized(run, rng, dtype):
    terms = rng.normal(size=(3, 2, 333)).astype(dtype)
    ranks = [{"x": term} for term in terms]
    assert_same_bits(run(ranks, "--out", "fp32"), summed(terms, "fp32"))
    assert_same_bits(run(ranks, "--op", "all-gather"), terms.reshape(6, 333))


@pytest.mark.parametrize("rule", ["ceil", "floor"])
@pytest.mark.parametrize("codes", ["e4m3", "e5m2", "e2m1"])
def test_floats_are_quantized_to_mx(run, rng, codes, rule):
    terms = rng.standard_t(3, (2, 8, 256)).astype(ml_dtypes.bfloat16)
    groups = terms.astype(np.float64).reshape(2, -1, 64)
    amax, largest = abs(groups).max(-1, keepdims=True), float(ml_dtypes.finfo(CODES[codes]).max)
    exponents = {
        "ceil": np.ceil(np.log2(amax / largest)),
        "floor": np.floor(np.log2(amax)) - np.floor(np.log2(largest)),
    }
    scales = np.exp2(exponents[rule])
    rounded = np.clip(groups / scales, -largest, largest).astype(CODES[codes]).astype(np.float64)
    flags = ["--format", codes, "--scale", "mx", "--group", "64", "--mx-rule", rule]
    outputs = run([{"x": term} for term in terms], *flags, "--out", "fp32")
    assert_same_bits(outputs, summed((rounded * scales).reshape(terms.shape), "fp32"))


def test_floats_are_quantized_to_int8_within_half_a_step(run, rng):
    x = rng.normal(size=(16, 128)).astype(np.float32)
    (got,) = run([{"x": x}], "--format", "int8", "--out", "fp32")
    steps = abs(got - x) / (abs(x).max(1, keepdims=True) / 127)
    assert 0.4 < steps.max() < 0.5001


def npy(array, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, array, version)
    return stream.getvalue()


def raw_npy(header, body=b""):
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header.encode() + body


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f8", ">f8", "<f4", ">f4", "<f2", ">f2"])
def test_npy_in_every_layout(run, rng, version, order, dtype):
    terms = rng.normal(size=(2, 3, 5, 7)).astype(dtype)
    ranks = [npy(terms[0].copy(order), version), {"x": terms[1].astype(dtype[1:])}]
    assert_same_bits(run(ranks, "--out", "fp32"), summed(terms, "fp32"))
    assert not run.said


@pytest.mark.parametrize("shape", [(), (0,), (5,), (3, 0, 2)])
def test_npy_of_few_elements(run, shape):
    x = np.full(shape, 1.5, np.float32)
    assert_same_bits(run([npy(x)], "--out", "fp32"), x)


def test_npy_header_of_another_writer(run):
    header = '{ "shape":(1L,2L) ,"fortran_order":False,\t"descr":"=f4"}\r\n'
    x = np.float32([[1, 2]])
    assert_same_bits(run([raw_npy(header, x.tobytes())], "--out", "fp32"), x)


@pytest.mark.parametrize("view", [ml_dtypes.bfloat16, np.uint16, np.int16])
def test_bf16_in_npy_must_be_declared(run, refusal, rng, view):
    terms = rng.normal(size=(2, 4, 8)).astype(ml_dtypes.bfloat16)
    ranks = [npy(term.view(view)) for term in terms]
    assert "--in bf16" in refusal(ranks)
    assert "--in bf16" in refusal(ranks, "--in", "fp16")
    assert_same_bits(run(ranks, "--in", "bf16"), summed(terms))


def test_tensors_of_any_name(run, rng):
    rank = quantized(rng, (2, 256))
    x, total = dequantized(rank), summed([dequantized(rank)])
    assert_same_bits(run([{"hidden": x}]), total)
    assert "one file is one rank" in run.said
    assert_same_bits(run([{"q": rank["x"], "scales": rank["scales"]}]), total)
    assert_same_bits(run([{**rank, "hidden": 2 * x}], "--tensor", "hidden"), summed([2 * x]))
    named = {"l.0.q": rank["x"], "l.0.s": rank["scales"], "zero_points": np.zeros(4, np.int8)}
    outputs = run([named] * 2, "--tensor", "l.0.q", "--scales-tensor", "l.0.s")
    assert_same_bits(outputs, summed([x, x]))
    assert run.said == "qcoll: these tensors are not used: 'zero_points'\n"


@pytest.mark.parametrize("dim", range(3))
def test_ranks_stacked_in_one_tensor(run, rng, dim):
    ranks = [quantized(rng, (5, 256)) for _ in range(3)]
    terms = [dequantized(rank) for rank in ranks]
    stacked = {name: np.stack([rank[name] for rank in ranks], dim) for name in ("x", "scales")}
    assert_same_bits(run([stacked], "--rank-dim", dim, count=3), summed(terms))
    assert not run.said
    outputs = run([npy(np.stack(terms, dim))], "--rank-dim", dim, "--op", "all-gather", count=3)
    assert_same_bits(outputs, np.concatenate(terms))


@pytest.mark.parametrize("scales", [[0.5], [0.5, 3]])
def test_stacked_ranks_with_a_scale_each_or_one_for_all(run, rng, scales):
    x, scales = quantized(rng, (2, 3, 999))["x"], np.float32(scales)
    outputs = run([{"x": x, "scales": scales}], "--rank-dim", 0, count=2)
    assert_same_bits(outputs, summed(x * scales.reshape(-1, 1, 1)))


@pytest.mark.parametrize("dtype", [*FLOATS.values(), E8M0])
@pytest.mark.parametrize("columns", [352, 4096])
@pytest.mark.parametrize("shape", [(), (1,), (1, 1), (6,), (6, 1), (2, 3), (2, 3, 1)])
def test_one_scale_per_tensor_or_token(run, rng, dtype, columns, shape):
    x = quantized(rng, (2, 3, columns), "e4m3")["x"]
    scales = np.array(np.exp2(rng.uniform(-8, 2, shape))).astype(dtype)
    term = x.astype(np.float32).reshape(6, columns) * scales.astype(np.float32).reshape(-1, 1)
    outputs = run([{"x": x, "scales": scales}] * 2, "--op", "reduce-scatter", "--out", "fp32")
    assert_same_bits(outputs, np.split(summed([term, term], "fp32"), 2))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("span", [128, 96, 2048])
def test_16_bit_scales_for_parts_of_a_row(run, rng, dtype, span):
    rank = quantized(rng, (3, 6144), group=span)
    rank["scales"] = rank["scales"].astype(dtype)
    assert_same_bits(run([rank]), summed([dequantized(rank, span)]))


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_mxfp4_in_blocks(run, rng, dtype):
    rank = quantized(rng, (3, 128), "e2m1", "mx", 32)
    nibbles = rank["x"].view(np.uint8)
    blocks = (nibbles[:, ::2] | nibbles[:, 1::2] << 4).reshape(3, 4, 16).view(dtype)
    stored = {"x": blocks, "scales": rank["scales"].view(np.uint8)}
    assert_same_bits(run([stored], "--format", "e2m1"), summed([dequantized(rank, 32)]))


def tiled(rng, shape, tile, codes="int8", scale="pt"):
    """Codes with a scale for each tile, and their values. A number for `tile` gives flat groups."""
    whole, tile = ((np.prod(shape),), (tile,)) if np.isscalar(tile) else (shape, tile)
    x = quantized(rng, shape, codes)["x"]
    counts = [-(-size // side) for size, side in zip(whole, tile, strict=True)]
    scales = np.exp2(rng.uniform(-12, 2, counts)).astype(np.float32 if scale == "pt" else E8M0)
    each = scales[np.ix_(*(np.arange(n) // side for n, side in zip(whole, tile, strict=True)))]
    values = x.astype(np.float32) * each.astype(np.float32).reshape(shape)
    return {"x": x, "scales": scales}, values


def reshaped(rank, shape):
    return {**rank, "scales": rank["scales"].reshape(shape)}


def offered(message):
    return re.findall(r"^  --scales-per (\w+): ", message, re.MULTILINE)


@pytest.mark.parametrize(
    ("shape", "tile"),
    [((256, 384), (128, 128)), ((200, 300), (128, 128)), ((192, 192), (128, 128)),
     ((100, 576), (128, 128)), ((3, 130, 256), (1, 128, 128)), ((128, 192), (64, 64)),
     ((4, 2880), (1, 128)), ((4, 333), (1, 32)), ((4, 100), (1, 100)), ((3, 768), (1, 768)),
     ((64, 64), (64, 1)), ((2, 3, 64), (1, 3, 64)), ((4, 512), (1, 128)), ((192,), (128,))],
)  # fmt: skip
@pytest.mark.parametrize("scale", ["pt", "mx"])
def test_scales_with_one_reading_need_no_flag(run, rng, shape, tile, scale):
    ranks, terms = zip(*(tiled(rng, shape, tile, "e4m3", scale) for _ in range(2)), strict=True)
    assert_same_bits(run(ranks, "--out", "fp32"), summed(terms, "fp32"))
    assert not run.said


@pytest.mark.parametrize("dim", range(3))
def test_scales_that_lack_one_dimension(run, rng, dim):
    shape = (4, 8, 64)
    rank, values = tiled(rng, shape, [size if i == dim else 1 for i, size in enumerate(shape)])
    assert_same_bits(run([reshaped(rank, np.delete(shape, dim))] * 2), summed([values] * 2))


@pytest.mark.parametrize(
    ("shape", "scales", "readings"),
    [
        ((32, 64), (64,), {"1x32": (1, 32), "column": (32, 1)}),
        ((96, 96), (96,), {"row": (1, 96), "column": (96, 1)}),
        ((4, 192), (4, 2), {"1x128": (1, 128), "1x96": (1, 96)}),
        ((4, 200), (4, 2), {"1x128": (1, 128), "1x100": (1, 100)}),
        ((3, 768), (3,), {"row": (1, 768), "flat": 1024}),
        ((2, 251), (4,), {"1x128": (1, 128), "flat": 128}),
        ((2048, 3), (3,), {"flat": 2048, "column": (2048, 1)}),
        ((8, 30, 32), (8,), {"flat": 1024, "1x30x32": (1, 30, 32)}),
        ((4, 8, 64), (8, 1), {"flat": 256, "4x1x64": (4, 1, 64)}),
        ((4, 64, 64), (4, 64), {"row": (1, 1, 64), "1x64x1": (1, 64, 1)}),
        ((2, 2, 3, 3), (2, 2, 3), {"row": (1, 1, 1, 3), "1x1x3x1": (1, 1, 3, 1)}),
        ((32, 4096), (1, 32), {"32x128": (32, 128)}),  # or one for each row, transposed
        ((4, 96), (4, 4), {"1x24": (1, 24)}),  # or groups of 32, padded
    ],
)
def test_scales_in_doubt_need_a_flag(run, refusal, rng, shape, scales, readings):
    for name, tile in readings.items():
        rank, values = tiled(rng, shape, tile)
        ranks = [reshaped(rank, scales)] * 2
        assert offered(refusal(ranks)) == list(readings)
        assert_same_bits(run(ranks, "--scales-per", name), summed([values] * 2))


@pytest.mark.parametrize(
    ("shape", "width", "scales", "group"),
    [((32, 64), 32, -1, 32), ((128, 128), 128, -1, 128), ((96, 96), 96, -1, 32),
     ((4, 192), 128, (4, 2), 128), ((4, 256), 256, -1, 64), ((4, 200), 128, (4, 2), 128)],
)  # fmt: skip
def test_group_says_how_to_read_scales(run, rng, shape, width, scales, group):
    rank, values = tiled(rng, shape, (1, width))
    outputs = run([reshaped(rank, scales)] * 2, "--group", group, "--op", "reduce-scatter")
    assert_same_bits(outputs, np.split(summed([values] * 2), 2))


@pytest.mark.parametrize(("shape", "scales", "group"), [((4, 192), (4, 2), 64), ((2, 100), 2, 128)])
def test_a_group_that_fits_two_readings_says_nothing(refusal, shape, scales, group):
    rank = {"x": np.ones(shape, np.int8), "scales": np.ones(scales, np.float32)}
    assert len(offered(refusal([rank], "--group", group))) == 2


@pytest.mark.parametrize(
    "flags", ["--format e2m1", "--format e2m1 --scale mx --group 32 --in codes --impl reference"]
)
def test_codes_that_fit_no_group_are_not_quantized_again(run, rng, flags):
    rank, values = tiled(rng, (3, 70), (1, 32), "e2m1", "mx")
    nibbles = rank["x"].view(np.uint8)
    rank["x"] = nibbles[:, ::2] | nibbles[:, 1::2] << 4
    assert_same_bits(run([rank] * 2, *flags.split()), summed([values] * 2))


def test_codes_and_dequantized_codes_do_not_mix(refusal, rng):
    ranks = [tiled(rng, (4, 200), tile)[0] for tile in (128, (1, 128))]
    assert "fit no group, but" in refusal(ranks, "--group", 128)


def random_layout(rng):
    """The shape of x, a tile, and the shape in which a user might save the scales."""
    rows = int(rng.choice([1, 2, 3, 4, 32, 64, 96, 128, 130, 256]))
    columns = int(rng.choice([rows, 32 * rng.integers(1, 13), rng.integers(1, 400)]))
    shape = (*rng.choice([1, 2, 3], rng.integers(2)).tolist(), rows, columns)
    ones, group = (1,) * (len(shape) - 2), int(rng.choice([32, 64, 128, 256]))
    part = int(rng.choice([n for n in range(1, columns + 1) if columns % n == 0]))
    by_row = (np.prod(shape[:-1]), -1)
    layouts = [
        (group, [-1]),
        ((*ones, 1, group), [None, by_row, -1]),
        ((*ones, 1, part), [None, by_row]),
        ((*ones, 1, columns), [None, by_row, shape[:-1], -1]),
        ((*shape[:-1], 1), [None, -1, (1, -1)]),
        ((*ones, group, group), [None]),
    ]
    tile, stored = layouts[rng.integers(len(layouts))]
    return shape, tile, stored[rng.integers(len(stored))]


@pytest.mark.parametrize("seed", range(8))
def test_any_layout_is_read_rightly_or_refused(run, seed):
    rng = np.random.default_rng(seed)
    taken = 0
    for _ in range(25):
        shape, tile, stored = random_layout(rng)
        scale = rng.choice(["pt", "mx"])
        ranks, terms = zip(*(tiled(rng, shape, tile, "e4m3", scale) for _ in range(2)), strict=True)
        ranks = [rank if stored is None else reshaped(rank, stored) for rank in ranks]
        total = summed(terms, "fp32")
        name = "flat" if np.isscalar(tile) else "x".join(map(str, tile))
        assert_same_bits(run(ranks, "--out=fp32", "--scales-per", name), total)
        if outputs := run(ranks, "--out=fp32", may_refuse=True):
            assert_same_bits(outputs, total)
            taken += 1
            continue
        sums = [run(ranks, "--out=fp32", "--scales-per", name)[0] for name in offered(run.said)]
        assert sum(np.array_equal(got, total) for got in sums) == 1, (shape, tile, stored)
    assert taken > 10


LAYER = "layers.1.k_proj."


def layer(rng, **others):
    """A checkpoint's layer between two others, the flags that pick it, and its values."""
    rank, values = tiled(rng, (4, 256), (1, 128))
    tensors = {"weight": rank["x"], "weight_scale": rank["scales"], **others}
    tensors = {LAYER + name: tensor for name, tensor in tensors.items()}
    for name in ("layers.10.k_proj.weight_zero_point", "layers.1.scale", "logit_scale"):
        tensors[name] = np.float32([3])
    flags = ["--tensor", LAYER + "weight", "--scales-tensor", LAYER + "weight_scale"]
    return tensors, flags, values


@pytest.mark.parametrize(
    "name",
    ["zero_point", "zero_points", "weight_zero_point", "qzeros", "zeros", "offsets", "x_zp",
     "weight_offset", "w_zeroPoint", "ZERO-POINT", "weight._shift", "biases", "mins", "z"],
)  # fmt: skip
@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.float16, np.float64, CODES["e4m3"]])
def test_zero_points_must_be_zero(run, refusal, rng, name, dtype):
    zeros = (-np.zeros((4, 2))).astype(dtype)
    tensors, flags, values = layer(rng, **{name: zeros})
    assert_same_bits(run([tensors], *flags), summed([values]))
    zeros[-1, -1] = 4
    assert f"'{LAYER}{name}' holds zero points" in refusal([tensors], *flags)
    assert f"1.safetensors: '{name}' holds zero points" in refusal([GOOD, {**GOOD, name: zeros}])


@pytest.mark.parametrize(
    ("name", "harmless", "harmful"),
    [
        ("weight_scale_2", np.float32([1]), np.float32([0.5])),
        ("weight_global_scale", np.float32([1]), np.float32([448])),
        ("weight_scale_inv", np.ones((1, 2)), np.zeros((1, 2))),
        ("g_idx", np.arange(256, dtype=np.int32) // 128, np.arange(256, dtype=np.int32) % 2),
        ("weight_g_idx", np.full(256, -1), np.arange(256)[::-1] // 128),
    ],
)
def test_other_tensors_that_change_the_values(run, refusal, rng, name, harmless, harmful):
    tensors, flags, values = layer(rng, **{name: harmless})
    assert_same_bits(run([tensors], *flags), summed([values]))
    assert f"'{LAYER}{name}'" in refusal([{**tensors, LAYER + name: harmful}], *flags)


def test_what_belongs_to_other_tensors_does_no_harm(run, rng):
    names = ["input_scale", "input_zero_point", "k_scale", "bias", "weight_shape", "topk_idx"]
    tensors, flags, values = layer(rng, **dict.fromkeys(names, np.float32([2, 3, 4, 5])))
    assert_same_bits(run([tensors], *flags), summed([values]))
    hidden = {"x": values, "logit_scale": np.float32([2]), "offsets": np.arange(3)}
    assert_same_bits(run([hidden]), summed([values]))


@pytest.mark.parametrize(
    "pattern", ["{tensor}{n}", "{tensor}.{n}", "r{n}_{tensor}", "{n}/{tensor}"]
)
def test_zero_points_go_with_the_codes_of_their_name(run, refusal, pattern):
    ranks = {1: GOOD, 10: {**GOOD, "zp": np.int8([3])}}
    tensors = {
        pattern.format(tensor=name, n=n): tensor
        for n, rank in ranks.items()
        for name, tensor in {**rank, "scales": 2 * rank["scales"]}.items()
    }
    flags = f"--tensor {pattern} --scales-tensor {pattern.replace('tensor', 'scales')}"
    first, second = (flags.format(tensor="x", scales="scales", n=n).split() for n in ranks)
    assert_same_bits(run([tensors], *first), summed([2 * GOOD["x"]]))
    assert "zero points" in refusal([tensors], *second)


@pytest.mark.parametrize("shape", [(), (1,), (4,)])
def test_zero_points_of_any_name_beside_few_scales(refusal, shape):
    rank = {"x": GOOD["x"], "scales": np.ones(shape, np.float32), "z": np.full(shape, 3, np.int8)}
    assert "'z' holds zero points" in refusal([rank])


def test_only_codes_can_own_zero_points(refusal):
    others = {"input_ids": np.arange(4), "input": FLOAT["x"], "input_zero_point": np.int8([3])}
    assert "zero points" in refusal([{**GOOD, **others}])


def test_codes_saved_as_floats_and_maxima_saved_as_scales(refusal):
    upcast = {"weight": FLOAT["x"], "weight_scale_inv": np.float32([[2, 3]])}
    assert "'weight_scale_inv' holds scales" in refusal([upcast], "--tensor", "weight")
    maxima = {"weight": GOOD["x"], "SCB": np.float32([1, 2, 3, 4])}
    assert "largest magnitudes" in refusal([maxima], "--scales-tensor", "SCB")


def test_float64_is_rounded_once_to_fp32(run, refusal, rng):
    largest = float(np.finfo(np.float32).max)
    x = np.float64([1 + 2**-24, 1 + 2**-24 + 2**-50, 1e-45, 1e-300, -np.inf, largest + 2**102])
    for rank in (npy(x), {"x": x}):
        assert_same_bits(run([rank], "--in", "fp32", "--out", "fp32"), x.astype(np.float32))
    x[-1] = -(largest + 2**103)
    assert "element 5 of x is -3.40282e+38, too large" in refusal([npy(x)])
    rank = {"x": GOOD["x"], "scales": rng.uniform(size=(4, 2))}
    assert_same_bits(run([rank], "--out", "fp32"), dequantized(rank))
    assert "of scales is 1e+39" in refusal([{**rank, "scales": np.full((4, 2), 1e39)}])


def test_float64_is_kept_when_it_is_moved_or_asked_for(run, refusal):
    x, y = np.full(3, 1e8 + 1), np.full(3, -1e8)
    for flag in ("--in", "--out"):
        assert run([npy(x), npy(y)], flag, "fp64")[0].tolist() == [1] * 3
    assert run([npy(x), npy(y)], "--op", "all-gather")[1].tolist() == [*x, *y]
    assert "must be fp32, fp16 or bf16" in refusal([FLOAT], "--out", "fp64")


@pytest.mark.parametrize(
    ("tensors", "x", "culprit"),
    [
        ("w13 w13_scale w13_scale_2 w2 w2_scale", "w13", "w13_scale_2"),
        ("x x_scale act_zero_point act_mask", "x", "act_zero_point"),
        ("x x_scale zpt", "x", "zpt"),
        ("floats floats_scale mask", "floats", "floats_scale"),
    ],
)
def test_a_neighbour_hides_no_scale_or_zero_point(refusal, tensors, x, culprit):
    def tensor(name):
        if name in ("w13", "w2", "x", "floats"):
            return np.ones((4, 128), np.float32 if name == "floats" else np.int8)
        return np.full(4, 2, bool if "mask" in name else np.float32)

    flags = () if x == "floats" else ("--scales-tensor", f"{x}_scale")
    rank = {name: tensor(name) for name in tensors.split()}
    assert f"'{culprit}' holds" in refusal([rank], "--tensor", x, *flags)


def gathered(run, numbers, pattern="rank{}.npy"):
    """The order in which the files with these numbers are taken."""
    ranks = [npy(np.float32([number])) for number in numbers]
    names = [pattern.format(number) for number in numbers]
    return run(ranks, "--op", "all-gather", names=names)[0].tolist()


@pytest.mark.parametrize("pattern", ["rank{}.npy", "rank{}/x.npy", "tp{}_of_12", "{}-h8.npy"])
@pytest.mark.parametrize(
    "collation", [str, lambda name: re.sub(r"[\W_]", "", name), lambda name: re.split("[_.]", name)]
)
def test_a_shell_pattern_is_taken_in_the_order_of_its_numbers(run, pattern, collation):
    numbers = sorted(range(12), key=lambda number: collation(pattern.format(number)))
    assert gathered(run, numbers, pattern) == list(range(12))
    assert re.search(".*".join(re.escape(pattern.format(n)) for n in range(12)), run.said)


@pytest.mark.parametrize(
    "numbers", [range(12), range(11, -1, -1), [2, 0, 1], [10, 11, 0, 1], [2, 10, 3], [1, 10, 1, 2]]
)
def test_a_typed_order_stays(run, numbers):
    assert gathered(run, numbers) == list(numbers)
    assert not run.said


def test_files_that_end_in_their_ranks_stay_in_order(run):
    ranks, names = [npy(np.float32([i])) for i in (0, 1)], ["node12_rank0.npy", "node7_rank1.npy"]
    assert run(ranks, "--op", "all-gather", names=names)[0].tolist() == [0, 1]


def test_each_of_two_patterns_is_put_in_order(run):
    names = [f"{folder}/{number}.npy" for folder in "ba" for number in (1, 10, 2)]
    ranks = [npy(np.float32([i])) for i in range(6)]
    assert run(ranks, "--op", "all-gather", names=names)[0].tolist() == [0, 2, 1, 3, 5, 4]


def test_group_chooses_how_a_lone_scale_is_repeated(run, rng):
    rank = {"x": quantized(rng, (2, 96))["x"], "scales": np.float32([2])}
    outputs = run([rank] * 2, "--op", "reduce-scatter", "--group", 32)
    assert_same_bits(outputs, np.split(summed([rank["x"]] * 4), 2))


def test_shape_takes_the_first_rows(run, rng):
    ranks = [quantized(rng, (2, 4, 256)) for _ in range(2)]
    total = summed([dequantized(rank) for rank in ranks]).reshape(8, 256)
    assert_same_bits(run(ranks, "--shape", "3x256"), total[:3])


@pytest.mark.parametrize("kind", ["tensor", "dictionary", "npz"])
def test_the_line_that_converts_an_archive_works(qcoll, run, tmp_path, kind):
    x = np.arange(6, dtype=np.float32).reshape(2, 3)
    path = tmp_path / ("it's $x.npz" if kind == "npz" else "it's $x.pt")
    if kind == "npz":
        np.savez(path, x.T)
    else:
        torch = pytest.importorskip("torch")
        saved = torch.from_numpy(x).T
        saved = {"hidden": saved} if kind == "dictionary" else saved
        torch.save(saved, path)
    line = qcoll("run", "-o", tmp_path / "out", path, status=2).stderr.splitlines()[-1]
    subprocess.run(["sh", "-c", line.replace("python", '"$0"', 1), sys.executable], check=True)
    converted = path.with_name(path.name + ".safetensors").read_bytes()
    assert_same_bits(run([converted], "--out", "fp32"), x.T.copy())


GOOD = {"x": np.ones((4, 256), np.int8), "scales": np.ones((4, 2), np.float32)}
GOOD_BYTES = safetensors.numpy.save(GOOD)
FLOAT = {"x": np.ones((4, 256), np.float32)}
BAD_FILES = {
    "is empty": b"",
    "cut short before its header": GOOD_BYTES[:5],
    "header claims": GOOD_BYTES[:40],
    "the file is cut short": GOOD_BYTES[:-1],
    "1 bytes follow": GOOD_BYTES + b"\0",
    "not a safetensors file": b"PK\3\4 as torch.save writes",
    "claims 18446744073709551615": b"\xff" * 8 + b"{}",
    "limit of 8": raw_file(b"{}" + b" " * (8 << 20)),
    "not valid JSON": raw_file(b'{"x": '),
    "too deep": raw_file(b'{"x":' + b"[" * 100000),
    "no dtype": raw_file({"x": 3}),
    "at most 16 sizes": raw_file({"x": entry("F32", [1] * 17, 0, 4)}, b"four"),
    "not a list": raw_file({"x": entry("F32", [-1], 0, 4)}, b"four"),
    "2^48": raw_file({"x": entry("F32", [2**32, 2**32], 0, 0)}),
    "not a start and an end": raw_file({"x": entry("F32", [1], 4, 0)}, b"four"),
    "does not fit its 4 bytes": raw_file({"x": entry("F32", [2], 0, 4)}, b"four"),
    "overlaps": raw_file({name: entry("F32", [1], 0, 4) for name in "xy"}, b"four"),
    "no tensor owns": raw_file({"x": entry("F16", [1], 2, 4)}, b"four"),
    "no tensor named x": {"y": GOOD["x"], "z": GOOD["scales"]},
    "no tensor named scales": {"x": GOOD["x"]},
    "x is I64": {"x": np.ones(4, np.int64)},
    "not codes": {**GOOD, **FLOAT},
    "with --format": {**GOOD, "x": GOOD["x"].view(np.uint8)},
    "scales are F8_E4M3": {**GOOD, "scales": np.ones((4, 2), CODES["e4m3"])},
    "mx scales go with": {**GOOD, "scales": np.ones((4, 2), np.uint8)},
    "(4, 3) do not fit": {**GOOD, "scales": np.ones((4, 3), np.float32)},
    "(2, 4) do not fit": {**GOOD, "scales": np.ones((2, 4), np.float32)},
    "groups of 64, but": {**GOOD, "scales": np.ones((4, 4), np.float32)},
    "(8, 128) in groups": {"x": GOOD["x"].reshape(8, 128), "scales": GOOD["scales"].reshape(8, 1)},
    "holds fp32": FLOAT,
    "fit no group, but": {**GOOD, "scales": np.ones((1, 256), np.float32)},
    "never unpickled": pickle.dumps(0x1950A86A20F9469CFC6C, 2),  # how torch.save once began
    "holds no tensors": raw_file({}),
    "never loaded": npy(np.array([{}])),
    "holds records": npy(np.zeros(2, "f4,f4")),
    "dtype is '<c8'": npy(np.ones(2, np.complex64)),
    "dtype is '|i1'": npy(GOOD["x"]),
    "needs 4096 bytes, not 4095": npy(FLOAT["x"])[:-1],
    "2 bytes follow the array": npy(FLOAT["x"]) + b"\r\n",
    "claims 118 bytes": npy(FLOAT["x"])[:40],
    "version 4.0": b"\x93NUMPY\4\0" + bytes(8),
    "tuple of at most 16": npy(np.ones([1] * 17, np.float32)),
    "not a dictionary": raw_npy("{'descr': '<f4', 'shape': ()}", b"four"),
    "past the limit": raw_npy(f"{{'descr':'<f4','fortran_order':True,'shape':({2**70},)}}"),
}


@pytest.mark.parametrize("cause", BAD_FILES)
def test_a_bad_file_is_named(refusal, cause):
    message = refusal([GOOD, BAD_FILES[cause], GOOD])
    assert "rank 1.safetensors: " in message
    assert cause in message


def test_what_is_not_a_file_is_named(qcoll, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path in (tmp_path / "missing", tmp_path / "pipe", tmp_path):
        assert f"{path}: " in qcoll("run", "-o", tmp_path / "out", path, status=2).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("ranks", "flags", "cause"),
    [
        ([], "", "1 to 64 ranks"),
        ([GOOD] * 65, "", "not 65"),
        ([GOOD] * 3, "--op reduce-scatter", "4 rows of x among 3 ranks"),
        ([FLOAT] * 2, "--op reduce-scatter --format int8 --group 1024", "group"),
        ([GOOD], "--op fused", "--op"),
        ([GOOD], "--op all-gather", "only a sum"),
        ([tiled(np.random.default_rng(1), (4, 7), (1, 7))[0]], "--op all-gather", "only a sum"),
        ([GOOD], "--impl roofline", "--impl"),
        ([GOOD], "--out fp16,fp32", "one value"),
        ([GOOD], "--format e4m3", "x is I8"),
        ([GOOD], "--scale mx", "the files give pt"),
        ([GOOD], "--group 64", "the files give 128"),
        ([GOOD], "--shape 5x256", "the files give 4x256"),
        ([GOOD], "--tensor y", "--tensor takes one of 'scales', 'x'"),
        ([GOOD], "--scales-tensor y", "no tensor named y"),
        ([GOOD], "--scales-per channel", "not row, column, flat or a tile"),
        ([GOOD], "--scales-per 0x128", "not row, column, flat or a tile"),
        ([GOOD], "--scales-per row", "needs (4, 1). They fit:\n  --scales-per 1x128"),
        ([reshaped(GOOD, (2, 4))], "--scales-per 1x128", "needs (4, 2)"),
        ([FLOAT], "--scales-per row", "is for codes"),
        ([{"rank2": FLOAT["x"], "rank10": FLOAT["x"]}], "", "--tensor takes one of"),
        ([GOOD] * 2, "--rank-dim 0", "takes one file"),
        ([GOOD], "--rank-dim 2", "no such dimension"),
        ([GOOD], "--rank-dim 1", "gives 256 ranks"),
        ([{**GOOD, "scales": np.ones(8, np.float32)}], "--rank-dim 0", "not have the 4 ranks"),
        ([GOOD], "--ranks 2", "the files give 1"),
        ([GOOD], "--shape 8x128", "the files give 4x256"),
        ([GOOD], "--elements 512", "the files give 1024"),
        ([GOOD], "--launch processes", "always uses threads"),
        ([GOOD], "--profile no-such-profile", "no-such-profile"),
        ([FLOAT], "--scale mx", "needs --format"),
        ([FLOAT], "--format int8 --scale mx", "mx scales go with"),
        ([FLOAT], "--op all-gather --out fp16", "--out"),
    ],
)
def test_flags_that_do_not_fit(refusal, ranks, flags, cause):
    assert cause in refusal(ranks, *flags.split())


@pytest.mark.parametrize("size", ["--shape=4x256", "--elements=1K"])
def test_flags_may_repeat_what_the_files_say(run, size):
    flags = "--in codes --format int8 --scale pt --group 128 --ranks 1 --launch threads".split()
    assert_same_bits(run([GOOD], size, *flags), summed([GOOD["x"]]))


def test_an_output_is_needed_and_must_be_writable(qcoll, files, tmp_path):
    assert "-o" in qcoll("run", *files([GOOD]), status=2).stderr
    output = tmp_path / "missing" / "out"
    assert str(output) in qcoll("run", "-o", output, *files([GOOD]), status=2).stderr


def test_a_forgotten_output_name_costs_no_input(qcoll, files):
    first, *others = files([FLOAT] * 3)
    before = first.read_bytes()
    assert "another rank's input" in qcoll("run", "-o", first, *others, status=2).stderr
    assert first.read_bytes() == before
    first.unlink()
    for _ in range(2):
        qcoll("run", "-o", first, *others)


def test_the_output_may_replace_an_input(qcoll, files):
    paths = files([FLOAT, FLOAT])
    qcoll("run", "--out", "fp32", "-o", paths[0], *paths)
    assert_same_bits([safetensors.numpy.load_file(paths[0])["rank1"]], 2 * FLOAT["x"])
