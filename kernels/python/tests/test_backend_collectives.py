"""The backend's calls beside the sum of floats, and the training steps that make them."""

import pytest
from jobs import dist, job, served_by, torch, values

Op = dist.ReduceOp
MOVED = torch.bool, torch.int16, torch.int64, torch.bfloat16, torch.float64, torch.complex64


@job(3)
def test_reductions_of_every_type(rank):
    dtypes = torch.uint8, torch.int16, torch.int32, torch.int64, torch.half, torch.float64
    with served_by("qcoll"):
        for dtype in dtypes:
            xs = torch.stack([values(peer, 3, 5, dtype=dtype) for peer in range(3)])
            mean = xs.sum(0) / 3 if dtype.is_floating_point else xs.sum(0) // 3
            for op, expected in (
                (Op.SUM, xs.sum(0)),
                (Op.AVG, mean),
                (Op.MAX, xs.amax(0)),
                (Op.MIN, xs.amin(0)),
            ):
                dist.all_reduce(x := xs[rank].clone(), op)
                assert torch.equal(x, expected.to(dtype))
                dist.reduce(x := xs[rank].clone(), 1, op)
                assert torch.equal(x, expected.to(dtype) if rank == 1 else xs[rank])
        dist.all_reduce(x := torch.tensor([rank == 0, True, False]))
        assert x.tolist() == [True, True, False]
        dist.all_reduce(x := torch.tensor([1 + 2j * rank]))
        assert x == 3 + 6j


@job(2)
def test_each_rank_has_its_own_factor(rank):
    premultiplied = dist._make_nccl_premul_sum([0.5, -2.0][rank])
    with served_by("qcoll"):
        dist.all_reduce(x := torch.tensor([4.0, 6.0]), premultiplied)
    assert x.tolist() == [-6, -9]


@job(3)
def test_rooted_calls_move_any_dtype(rank):
    with served_by("qcoll"):
        for dtype in MOVED:
            for root in range(3):
                xs = [values(peer, 2 * peer, 3, dtype=dtype) for peer in range(3)]
                dist.broadcast(x := xs[2].clone() if rank == root else xs[2] * False, root)
                assert torch.equal(x, xs[2])
                outs = [torch.zeros_like(x) for x in xs]
                dist.gather(xs[rank], outs if rank == root else None, root)
                assert rank != root or all(map(torch.equal, outs, xs))
                dist.scatter(x := torch.zeros_like(xs[rank]), xs if rank == root else None, root)
                assert torch.equal(x, xs[rank])


@job(3)
def test_uneven_slices(rank):
    rows = [[1, 1, 1], [0, 4, 0], [2, 0, 5]]  # from each rank to each
    with served_by("qcoll"):
        for dtype in MOVED:
            xs = [values(peer, sum(rows[peer]), 3, dtype=dtype) for peer in range(3)]
            parts = [xs[peer].split(rows[peer])[rank] for peer in range(3)]
            out = torch.zeros_like(torch.cat(parts))
            # Rank 0 leaves out its even splits, which the others cannot know.
            dist.all_to_all_single(
                out, xs[rank], list(map(len, parts)), rows[rank] if rank else None
            )
            assert torch.equal(out, torch.cat(parts))
            dist.all_gather(outs := [torch.zeros_like(x) for x in xs], xs[rank])
            assert all(map(torch.equal, outs, xs))
        dist.reduce_scatter(x := torch.empty(rank), [torch.ones(peer) for peer in range(3)])
        assert x.tolist() == [3] * rank


@job(3)
def test_objects_and_the_barrier(rank):
    with served_by("qcoll"):
        dist.broadcast_object_list(objects := [{"from": rank}], 2)
        dist.gather_object("x" * rank, gathered := [None] * 3 if rank == 0 else None)
        dist.scatter_object_list(own := [None], ["a", "bb", "ccc"], 1)
        dist.barrier()
    assert objects == [{"from": 2}] and own == [["a", "bb", "ccc"][rank]]
    assert rank or gathered == ["", "x", "xx"]


@job(2)
def test_ranks_that_differ_in_a_count_or_a_dtype_are_told(rank):
    x = torch.ones(2)
    with pytest.raises(RuntimeError, match="rank 0 sends 1 elements to rank 1, which expects 2"):
        splits = [1 + rank, 1]
        dist.all_to_all_single(torch.empty(sum(splits)), x, splits, group=dist.new_group())
    with pytest.raises(RuntimeError, match="the tag or dtype"):
        dist.broadcast(x.to([torch.int8, torch.uint8][rank]), 0, dist.new_group())


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.used = torch.nn.Sequential(torch.nn.Linear(8, 6), torch.nn.BatchNorm1d(6))
        self.unused = torch.nn.Linear(8, 6)

    def forward(self, x):
        return self.used(x)


def ddp(group):
    model = torch.nn.parallel.DistributedDataParallel(
        Model(), process_group=group, find_unused_parameters=True
    )
    return model, torch.optim.Adam(model.parameters())


def zero(group):
    from torch.distributed.optim import ZeroRedundancyOptimizer

    model, _ = ddp(group)
    return model, ZeroRedundancyOptimizer(model.parameters(), torch.optim.Adam, group)


def fsdp(group):
    from torch.distributed.fsdp import fully_shard

    model = fully_shard(Model().used, mesh=dist.DeviceMesh.from_group(group, "cpu"))
    return model, torch.optim.Adam(model.parameters())


@job(2)
def test_training_makes_no_call_through_gloo_and_has_its_losses(rank):
    def losses(wrap, backend):
        torch.manual_seed(0)
        group, found = dist.new_group(backend=backend), []
        with served_by(backend):
            model, optimizer = wrap(group)
            for step in range(4):
                loss = (model(values(2 * step + rank, 5, 8)) - 1).square().mean()
                loss.backward()
                optimizer.step()
                optimizer.zero_grad()
                found.append(loss.item())
        return found

    for wrap in (ddp, zero, fsdp):
        assert losses(wrap, "qcoll") == losses(wrap, "gloo")
