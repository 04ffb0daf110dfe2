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
        (torch.zeros(8, dtype=torch.int16), TypeError, "dtype int16"),
    ],
)
def test_bad_tensors(alone, x, kind, words):
    with pytest.raises(kind, match=words):
        alone.all_reduce(x)


@pytest.fixture(scope="module")
def mesh():
    from torch.distributed.device_mesh import init_device_mesh

    dist = torch.distributed
    dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
    yield init_device_mesh("cpu", (1,))
    dist.destroy_process_group()


def without_memory(mesh):
    from torch._subclasses.fake_tensor import FakeTensorMode
    from torch.distributed._functional_collectives import AsyncCollectiveTensor
    from torch.distributed.tensor import Shard, distribute_tensor

    x = torch.ones(4, 64)
    yield distribute_tensor(x, mesh, [Shard(0)])
    yield AsyncCollectiveTensor(x)
    yield AsyncCollectiveTensor(torch.ones(5, 64)[1:])  # its pointer is its offset, so not null
    with FakeTensorMode():
        fake = torch.ones(4, 64)
    yield fake
    yield x.to_sparse()
    yield x.to_mkldnn()
    for size in (0, 16):
        shrunk = torch.ones(5, 64)[1:]
        shrunk.untyped_storage().resize_(size)
        yield shrunk


@pytest.mark.filterwarnings("ignore:Accessing the data pointer")
def test_a_tensor_without_memory_is_refused_in_every_role(alone, mesh):
    good, int8 = torch.ones(4, 64), Format("int8")
    codes, scales = qcoll.quantize(good, int8)
    uses = [
        alone.all_reduce,
        lambda x: alone.all_reduce(x, good),
        lambda x: alone.reduce_scatter(good, x),
        lambda x: alone.all_gather(x, good),
        lambda x: qcoll.quantize(x, int8),
        lambda x: qcoll.dequantize(codes, x, int8),
        lambda x: qcoll.dequantize(codes, scales, int8, x),
    ]
    for x in without_memory(mesh):
        for use in uses:
            with pytest.raises(TypeError, match="without memory of its own"):
                use(x)


def test_a_negated_view_is_refused(alone):
    with pytest.raises(ValueError, match="resolve_neg"):
        alone.all_reduce(torch._neg_view(torch.ones(8)))


def test_autograd_notices_every_write(alone):
    source, int8 = torch.ones(128), Format("int8")
    writes = [
        alone.all_reduce,
        lambda out: alone.all_reduce(source, out),
        lambda out: alone.reduce_scatter(source, out),
        lambda out: alone.all_gather(source, out),
        lambda out: qcoll.dequantize(*qcoll.quantize(source, int8), int8, out),
    ]
    for write in writes:
        saved = torch.ones(128)
        loss = (torch.ones(128, requires_grad=True) * saved).sum()
        write(saved)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    assert source._version == 0


def test_inference_tensors_and_parameters_can_be_written(alone):
    with torch.inference_mode():
        assert alone.all_reduce(torch.ones(8)).sum() == 8
    with torch.no_grad():
        assert alone.all_reduce(torch.nn.Parameter(torch.ones(8))).sum() == 8
