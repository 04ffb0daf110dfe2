"""`qcoll run` against NumPy, on files that the safetensors package writes and reads."""

import io
import json
import os
import pickle
import struct
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import safetensors
import safetensors.numpy

FLOATS = {"fp32": np.float32, "fp16": np.float16, "bf16": ml_dtypes.bfloat16}
FLOAT_DTYPES = {"F32": np.float32, "F16": np.float16, "BF16": ml_dtypes.bfloat16}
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

    def save(ranks):
        paths = [tmp_path / f"rank {rank}.safetensors" for rank in range(len(ranks))]
        for path, tensors in zip(paths, ranks, strict=True):
            if isinstance(tensors, bytes):
                path.write_bytes(tensors)
            else:
                safetensors.numpy.save_file(tensors, path, metadata={"format": "pt"})
        return paths

    return save


@pytest.fixture
def run(qcoll, files, tmp_path):
    """Returns each rank's output, and keeps stderr as `said`."""

    def outputs(ranks, *flags, count=None):
        output = tmp_path / "out.safetensors"
        outputs.said = qcoll("run", *flags, "-o", output, *files(ranks)).stderr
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
@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f2", ">f2"])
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
    assert run.said == "qcoll: warning: these tensors are not used: 'zero_points'\n"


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


@pytest.mark.parametrize(("shape", "span"), [((32, 64), 32), ((128, 128), 128), ((96, 96), 96)])
def test_scales_that_could_be_per_channel_get_a_warning(run, rng, shape, span):
    rank = quantized(rng, shape, group=span)
    rank["scales"] = rank["scales"].ravel()
    assert_same_bits(run([rank]), summed([dequantized(rank, span)]))
    assert "per column (channel)" in run.said
    run([rank], "--group", span & -span)
    assert "warning" not in run.said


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
    "x is F64": {"x": np.ones(4)},
    "not codes": {**GOOD, **FLOAT},
    "with --format": {**GOOD, "x": GOOD["x"].view(np.uint8)},
    "scales are F64": {**GOOD, "scales": np.ones((4, 2))},
    "mx scales go with": {**GOOD, "scales": np.ones((4, 2), np.uint8)},
    "(4, 3) do not fit": {**GOOD, "scales": np.ones((4, 3), np.float32)},
    "(2, 4) do not fit": {**GOOD, "scales": np.ones((2, 4), np.float32)},
    "(4, 1) do not fit": {"x": np.ones((4, 100), np.int8), "scales": np.ones((4, 1), np.float32)},
    "groups of 64, but": {**GOOD, "scales": np.ones((4, 4), np.float32)},
    "(8, 128) in groups": {"x": GOOD["x"].reshape(8, 128), "scales": GOOD["scales"].reshape(8, 1)},
    "holds fp32": FLOAT,
    "a scale per column": {**GOOD, "scales": np.ones((1, 256), np.float32)},
    "never unpickled": pickle.dumps(0x1950A86A20F9469CFC6C, 2),  # how torch.save once began
    "holds no tensors": raw_file({}),
    "never loaded": npy(np.array([{}])),
    "holds records": npy(np.zeros(2, "f4,f4")),
    "dtype is '<f8'": npy(np.ones(2)),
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
        ([GOOD], "--op all-gather", "take floats"),
        ([GOOD], "--impl roofline", "--impl"),
        ([GOOD], "--out fp16,fp32", "one value"),
        ([GOOD], "--format e4m3", "x is I8"),
        ([GOOD], "--scale mx", "the files give pt"),
        ([GOOD], "--group 64", "the files give 128"),
        ([GOOD], "--shape 5x256", "the files give 4x256"),
        ([GOOD], "--tensor y", "--tensor takes one of 'scales', 'x'"),
        ([GOOD], "--scales-tensor y", "no tensor named y"),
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


def test_the_output_may_replace_an_input(qcoll, files):
    paths = files([FLOAT, FLOAT])
    qcoll("run", "--out", "fp32", "-o", paths[0], *paths)
    assert_same_bits([safetensors.numpy.load_file(paths[0])["rank1"]], 2 * FLOAT["x"])
