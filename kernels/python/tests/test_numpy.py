"""Results against NumPy's own arithmetic, bit for bit, and what is refused."""

import re
import subprocess
import sys

import ml_dtypes
import numpy as np
import pytest
import qcoll
from qcoll import Format

FLOATS = ["float32", "float16", "bfloat16"]
FORMATS = [
    Format("int8"),
    Format("e4m3"),
    Format("e5m2", group=64),
    Format("e4m3", "mx"),
    Format("e5m2", "mx", mx_rule="floor"),
    Format("e2m1"),
]
INT8 = FORMATS[0]


def values(seed, shape, dtype="float32"):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def decode(codes, scales, format, elements):
    if format.codes == "e2m1":
        nibbles = np.stack([codes & 15, codes >> 4], -1)
        codes = nibbles.view(ml_dtypes.float4_e2m1fn)
    if format.scale == "mx":
        scales = np.ldexp(np.float32(1), scales.astype(int) - 127)
    return (
        codes.ravel()[:elements].astype("float32") * scales.ravel().repeat(format.group)[:elements]
    )


def same_bits(got, expected):
    return got.tobytes() == expected.astype(got.dtype).tobytes()


@pytest.mark.parametrize("format", FORMATS, ids=str)
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("shape", [(3, 256), (5, 77), (1,), (0, 128), ()])
def test_codes_mean_what_numpy_says(format, dtype, shape):
    x = np.asarray(values(1, shape, dtype))
    codes, scales = qcoll.quantize(x, format)
    expected = 0 + decode(codes, scales, format, x.size)  # a sum of one: -0 comes out as +0
    assert same_bits(qcoll.dequantize(codes, scales, format, np.empty_like(x)), expected)
    wide = x.astype("float32").ravel()
    assert np.linalg.norm(expected - wide) <= 0.3 * np.linalg.norm(wide)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64"])
def test_reductions_are_numpys(on_ranks, dtype):
    xs = (1000 * values(1, (3, 77), "float64")).astype(dtype)
    expected = {"sum": xs[0] + xs[1] + xs[2], "max": xs.max(0), "min": xs.min(0)}
    expected["mean"] = expected["sum"] / 3

    def task(comm):
        for reduction, result in expected.items():
            assert same_bits(comm.all_reduce(xs[comm.rank].copy(), reduction=reduction), result)
        out = np.empty(counts[comm.rank], dtype)
        return comm.reduce_scatter(xs[comm.rank], out, input_counts=counts)

    counts = [70, 0, 7]
    assert same_bits(np.concatenate(on_ranks(3, task)), expected["sum"])


def test_each_rank_has_its_own_factor(on_ranks):
    xs, factors = values(2, (2, 99)), np.float32([0.3, -7])

    def task(comm):
        x = xs[comm.rank].copy()
        return comm.all_reduce(x, reduction="premul-sum", factor=factors[comm.rank])

    for result in on_ranks(2, task):
        assert same_bits(result, xs[0] * factors[0] + xs[1] * factors[1])


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "complex128", "S3"])
def test_any_dtype_is_moved(on_ranks, dtype):
    counts = np.array([[0, 0, 0], [5, 0, 1], [2, 300, 2]])
    xs = [
        (9 * values(rank, row.sum())).astype(int).astype(dtype) for rank, row in enumerate(counts)
    ]

    def task(comm):
        x, sent, received = xs[comm.rank], counts[comm.rank], counts[:, comm.rank]
        assert same_bits(
            comm.broadcast(np.resize(x, 6) if len(x) else np.zeros(6, dtype), 1), xs[1]
        )
        out = np.empty(counts.sum(), dtype)
        assert same_bits(comm.all_gather(x, out, output_counts=counts.sum(1)), np.concatenate(xs))
        out = np.empty(received.sum(), dtype)
        return comm.all_to_all(x, out, input_counts=sent, output_counts=received)

    for rank, result in enumerate(on_ranks(3, task)):
        parts = [np.split(x, row.cumsum())[rank] for x, row in zip(xs, counts, strict=True)]
        assert same_bits(result, np.concatenate(parts))


def test_per_host_sums_on_one_host_are_not_quantized(on_ranks):
    xs = [values(rank, 512) for rank in range(2)]

    def task(comm):
        x, half = xs[comm.rank], np.empty(256, "float32")
        comm.reduce_scatter(x, half, format=INT8, sum="per-host")
        assert same_bits(half, sum(xs).reshape(2, -1)[comm.rank])
        assert same_bits(comm.all_reduce(x.copy(), format=INT8, sum="per-host"), sum(xs))

    on_ranks(2, task)


def test_shapes_and_dtypes():
    x = values(1, (2, 3, 256))
    for format, code_type, code_columns, scale_type, scale_columns in [
        (INT8, "int8", 256, "float32", 2),
        (Format("int8r"), "int8", 256, "float32", 2),
        (Format("e4m3", "mx"), "float8_e4m3fn", 256, "uint8", 8),
        (Format("hif8"), "uint8", 256, "float32", 2),
        (Format("e2m1"), "uint8", 128, "uint8", 8),
    ]:
        codes, scales = qcoll.quantize(x, format)
        assert (codes.dtype, codes.shape) == (code_type, (2, 3, code_columns))
        assert (scales.dtype, scales.shape) == (scale_type, (2, 3, scale_columns))
        back = qcoll.dequantize(codes, scales, format)
        assert (back.dtype, back.shape) == (x.dtype, x.shape)
        assert np.linalg.norm(back - x) < 0.2 * np.linalg.norm(x)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("ranks", "workers"), [(1, 1), (2, 2), (3, 1)])
def test_unquantized_collectives(on_ranks, dtype, ranks, workers):
    inputs = [values(rank, (6, 1000), dtype) for rank in range(ranks)]
    total = sum(x.astype("float32") for x in inputs)

    def task(comm):
        x = inputs[comm.rank].copy()
        part = comm.reduce_scatter(x, np.empty((6 // ranks, 1000), dtype))
        assert same_bits(part, np.split(total, ranks)[comm.rank])
        assert same_bits(comm.all_gather(part, np.empty_like(x)), total)
        comm.barrier()
        assert comm.all_reduce(x) is x
        assert same_bits(x, total)

    on_ranks(ranks, task, workers=workers)


@pytest.mark.parametrize("format", FORMATS, ids=str)
def test_quantized_collectives(on_ranks, format):
    inputs = [values(rank, (4, 384), "bfloat16") for rank in range(2)]
    quantized = [qcoll.quantize(x, format) for x in inputs]
    total = sum(decode(*pair, format, 4 * 384) for pair in quantized)

    def task(comm):
        codes, scales = quantized[comm.rank]
        out = np.empty((4, 384), "float32")
        assert same_bits(comm.all_reduce(codes, out, format=format, scales=scales), total)
        part = comm.reduce_scatter(codes, np.empty(768, "float16"), format=format, scales=scales)
        assert same_bits(part, np.split(total, 2)[comm.rank])
        assert same_bits(comm.all_reduce(inputs[comm.rank].copy(), format=format), total)

    on_ranks(2, task)


def zeros(shape=256, dtype="float32"):
    return np.zeros(shape, dtype)


def overlapping(comm):
    x = zeros()
    comm.all_reduce(x[:200], x[56:])


def dequantize_onto_codes(_):
    x = zeros()
    qcoll.dequantize(x.view("int8")[:256], zeros(2), INT8, x)


@pytest.mark.parametrize(
    ("call", "kind", "words"),
    [
        (lambda c: c.all_reduce([1.0]), TypeError, "x is a list"),
        (lambda c: c.all_reduce(zeros(dtype="int16")), TypeError, "dtype int16"),
        (lambda c: c.all_reduce(zeros(dtype="float64"), format=INT8), TypeError, "dtype float64"),
        (lambda c: c.all_reduce(zeros(), reduction="prod"), ValueError, "one of sum, mean, max"),
        (lambda c: c.all_reduce(zeros(), factor=2), TypeError, "go together"),
        (lambda c: c.all_reduce(zeros(), reduction="max", format=INT8), ValueError, "never quant"),
        (lambda c: c.broadcast(zeros(), 1), ValueError, "the root is 1"),
        (lambda c: c.broadcast(zeros(dtype=object)), TypeError, "plain memory"),
        (lambda c: c.all_to_all(zeros(), zeros(), input_counts=[1, 2]), ValueError, "has 2 items"),
        (lambda c: c.all_to_all(zeros(), zeros(), input_counts=[-1]), ValueError, "negative"),
        (lambda c: c.all_to_all(zeros(), zeros(), output_counts=[9]), ValueError, "call gives 9"),
        (
            lambda c: c.all_reduce(zeros(dtype=np.dtype("f4").newbyteorder())),
            TypeError,
            "dtype .f4",
        ),
        (lambda c: c.all_reduce(zeros()[::2]), ValueError, "not contiguous"),
        (lambda c: c.all_reduce(zeros((4, 8)).T), ValueError, "not contiguous"),
        (lambda c: c.all_reduce(np.frombuffer(bytes(64), "float32")), ValueError, "read-only"),
        (lambda c: c.all_reduce(zeros((4, 8)), zeros((8, 4))), ValueError, r"shape \(4, 8\)"),
        (lambda c: c.all_reduce(zeros(), format="int8"), TypeError, "qcoll.Format"),
        (
            lambda c: c.all_reduce(zeros(dtype="int8"), format=INT8, scales=zeros(2)),
            TypeError,
            "out",
        ),
        (
            lambda c: c.all_reduce(zeros(dtype="int8"), zeros(), scales=zeros(2)),
            TypeError,
            "format",
        ),
        (lambda c: c.reduce_scatter(zeros(), zeros(100)), ValueError, "x has 256 elements"),
        (lambda c: c.all_gather(zeros(), zeros(100)), ValueError, "out has 100"),
        (lambda c: c.all_gather(zeros(), zeros(dtype="float16")), TypeError, "same dtype"),
        (overlapping, ValueError, "overlap"),
        (dequantize_onto_codes, ValueError, "overlap"),
        (
            lambda _: qcoll.dequantize(zeros(dtype="int8"), zeros(1), INT8),
            ValueError,
            "scales has 1",
        ),
        (
            lambda _: qcoll.dequantize(zeros(9, "int8"), zeros(2), INT8, zeros()),
            ValueError,
            "codes has",
        ),
        (
            lambda _: qcoll.dequantize(zeros(dtype="uint8"), zeros(2), INT8),
            TypeError,
            "must be int8",
        ),
        (lambda _: Format("int4"), ValueError, "one of int8"),
        (lambda _: Format("int8", "mx"), ValueError, "do not take mx"),
        (lambda _: Format("int8", group=48), ValueError, "group is 48"),
        (lambda _: qcoll.Communicator("a", 2, 2), ValueError, "rank"),
        (
            lambda c: c.all_reduce(np.ones(3, "f4"), sum="host"),
            ValueError,
            "one of exact, per-host",
        ),
        (lambda _: qcoll.GroupOptions(sum=None), ValueError, "sum is None"),
        (lambda _: qcoll.Communicator("a", 0), TypeError, "all of name"),
        (lambda _: qcoll.Communicator("a", 0, 1, cpus=[0, 1]), ValueError, "cpus lists 2"),
        (lambda _: qcoll.Communicator("a", 0, 1, timeout=0), ValueError, "timeout"),
        (lambda _: qcoll.Communicator("a", 0, 1, profile="no-such-profile"), ValueError, "no-such"),
    ],
)
def test_bad_arguments_are_named_and_do_no_harm(alone, call, kind, words):
    with pytest.raises(kind, match=words):
        call(alone)
    assert alone.all_reduce(np.ones(3, "float32")).tolist() == [1, 1, 1]


@pytest.fixture
def profile(name, tmp_path):
    """One for this machine, whose CPU and instruction set are learnt from qcoll's warnings."""
    path = tmp_path / "my.profile"

    def write(cpu, isa):
        path.write_text(
            f"qcoll-profile 1\nversion {qcoll.__version__}\ncpu {cpu}\nisa {isa}\n"
            "job op=all-reduce ranks=2 workers=1 format=fp32 in=fp32 place=l3\n"
            "elements=1..1K chunk=auto active-workers=auto algorithm=auto store=auto\nend\n"
        )

    def true_value(cpu, isa):
        write(cpu, isa)
        with pytest.warns(RuntimeWarning, match="is not used") as said:
            qcoll.Communicator(name, 0, 1, profile=path).close()
        (warning,) = said
        return re.search(r"; this is (.*)\); run", str(warning.message))[1]

    cpu = true_value("none", "none")
    write(cpu, true_value(cpu, "none"))
    return path


@pytest.mark.filterwarnings("error")
def test_a_profile_applies_by_placement_and_a_miss_is_a_warning(on_ranks, profile):
    def task(comm):
        comm.all_reduce(np.ones(64, "float32"))

    on_ranks(2, task, profile=profile, placement="l3")
    with pytest.raises(RuntimeWarning, match=r"no entry for .* op=all-reduce .* place=numa"):
        on_ranks(2, task, profile=profile)


def test_torch_may_be_blocked():
    script = (
        "import sys; sys.modules['torch'] = None; import numpy, qcoll; "
        "print(qcoll.quantize(numpy.ones(1, 'float32'), qcoll.Format('int8'))[0])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[127]\n"


@pytest.mark.parametrize(
    ("codes", "scales", "fits"),
    [
        *(((4, 256), scales, True) for scales in [(8,), (4, 2), (4, 2, 1), (1, 4, 2)]),
        ((1024,), (4, 2), True),
        ((4, 2, 128), (4, 2), True),
        ((4, 120), (4,), True),
        ((4, 256), (2, 4), False),  # transposed
        ((4, 256), (2, 4, 1), False),
        ((128, 256), (1, 256), False),  # per column
        ((128, 256), (256, 1), False),
        ((128, 128), (1, 128), False),
        ((4, 120), (4, 1), False),  # per row
        ((2, 224), (2, 2), False),  # with a short group in each row
    ],
)
def test_scales_must_follow_the_groups(codes, scales, fits):
    codes, scales = np.ones(codes, "int8"), values(0, scales)
    if fits:
        due = decode(codes, scales, INT8, codes.size)
        assert same_bits(qcoll.dequantize(codes, scales, INT8), due)
    else:
        with pytest.raises(ValueError, match="not one scale for each 128"):
            qcoll.dequantize(codes, scales, INT8)
