import importlib.util
import warnings

import pytest
import qcoll
from qcoll import Format

if importlib.util.find_spec("torch") is None:
    warnings.warn("torch is not installed, so tensors were NOT tested", stacklevel=1)
torch = pytest.importorskip("torch")


def values(seed, dtype):
    return torch.randn(4, 256, generator=torch.Generator().manual_seed(seed)).to(dtype)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_all_reduce_in_place_on_a_view(on_ranks, dtype):
    inputs = [values(rank, dtype) for rank in range(2)]
    total = (inputs[0].float() + inputs[1].float()).to(dtype)

    def task(comm):
        x = inputs[comm.rank].clone()
        comm.all_reduce(x[1:3])
        assert torch.equal(x[1:3], total[1:3])
        assert torch.equal(x[::3], inputs[comm.rank][::3])

    on_ranks(2, task)


@pytest.mark.parametrize(
    ("codes", "dtype"),
    [("int8", torch.int8), ("e4m3", torch.float8_e4m3fn), ("e5m2", torch.float8_e5m2)],
)
def test_codes_mean_what_torch_says(on_ranks, codes, dtype):
    format = Format(codes)
    quantized = [qcoll.quantize(values(rank, torch.bfloat16), format) for rank in range(2)]
    assert quantized[0][0].dtype == dtype
    wide = [x.float() * scales.repeat_interleave(128, 1) for x, scales in quantized]
    assert torch.equal(qcoll.dequantize(*quantized[0], format), wide[0])

    def task(comm):
        x, scales = quantized[comm.rank]
        return comm.all_reduce(x, torch.empty(4, 256).bfloat16(), format=format, scales=scales)

    assert all(torch.equal(out, sum(wide).bfloat16()) for out in on_ranks(2, task))


def test_an_empty_tensor(alone):
    assert alone.all_reduce(torch.empty(0, 8)).shape == (0, 8)


@pytest.mark.parametrize(
    ("x", "kind", "words"),
    [
        (torch.zeros(4, 8).T, ValueError, "not contiguous"),
        (torch.zeros(8, device="meta"), ValueError, "not on the CPU"),
        (torch.zeros(8, requires_grad=True), ValueError, "requires grad"),
        (torch.zeros(8, dtype=torch.int32), TypeError, "dtype int32"),
    ],
)
def test_bad_tensors(alone, x, kind, words):
    with pytest.raises(kind, match=words):
        alone.all_reduce(x)
