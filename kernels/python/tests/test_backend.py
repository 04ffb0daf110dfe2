"""What the torch.distributed backend computes. Each test's body runs on every rank of a new job."""

import os

import pytest
import qcoll
from jobs import dist, job, served_by, strided, torch, total, values
from qcoll._options import options_from_environment


@job(3)
def test_sums_and_averages_whatever_the_strides(rank):
    lay_out = [torch.clone, strided, lambda x: x.t().contiguous().t().clone()][rank]
    with served_by("qcoll"):
        for dtype in (torch.float32, torch.float16, torch.bfloat16):
            for op, divisor in ((dist.ReduceOp.SUM, 1), (dist.ReduceOp.AVG, 3)):
                for columns in (0, 1, 577):
                    own = values(rank, 3, columns, dtype=dtype)
                    expected = total(range(3), 3, columns, dtype=dtype) / divisor
                    dist.all_reduce(x := lay_out(own), op)
                    assert torch.equal(x, expected)
                    dist.reduce_scatter(x := lay_out(own[0]), list(lay_out(own)), op)
                    assert torch.equal(x, expected[rank])
                    x = lay_out(own)  # the output overlaps the input
                    dist.reduce_scatter_single(x[1], x.flatten(), op)
                    assert torch.equal(x[1], expected[rank])


@job(3)
def test_a_mean_is_finite_where_the_fp32_sum_is(rank):
    x = torch.tensor([65504, -40000, rank == 0], dtype=torch.float16)
    expected = torch.tensor([65504, -40000, 1 / 3], dtype=torch.float16)
    dist.reduce_scatter_single(part := x.new_empty(1), x, dist.ReduceOp.AVG)
    dist.all_reduce(x, dist.ReduceOp.AVG)
    assert torch.equal(x, expected) and part == expected[rank]


@job(2)
def test_an_expanded_tensor_takes_the_sum_if_it_can_hold_it(rank):
    for dtype in (torch.float32, torch.int64):
        dist.all_reduce(x := values(rank, 3, 1, dtype=dtype).expand(2, 3, 4))
        assert torch.equal(x, total(range(2), 3, 1, dtype=dtype).expand(2, 3, 4))
    if rank == 0:
        with pytest.raises(RuntimeError, match="where the tensor is expanded"):
            dist.all_reduce(torch.ones(1).expand(4))
    else:
        dist.all_reduce(torch.arange(4.0))


@job(1)
def test_a_tensor_that_overlaps_itself_takes_only_what_it_can_hold(rank):
    windows = torch.arange(4.0).unfold(0, 3, 1)
    dist.all_reduce(windows)
    assert windows.tolist() == [[0, 1, 2], [1, 2, 3]]
    with pytest.raises(RuntimeError, match="overlaps itself"):
        dist.all_gather_single(windows, torch.arange(6.0).view(2, 3))


@job(1)
def test_a_tensor_whose_storage_was_freed_is_refused(rank):
    freed, shrunk, good = torch.ones(3)[1:], torch.ones(2), torch.ones(2)
    freed.untyped_storage().resize_(0)
    shrunk.untyped_storage().resize_(4)
    for call, *arguments in (
        (dist.all_reduce, freed),
        (dist.all_reduce, shrunk),
        (dist.broadcast, freed, 0),
        (dist.all_gather, [freed], good),
        (dist.all_gather_single, freed, good),
        (dist.reduce_scatter, good, [freed]),
    ):
        with pytest.raises(ValueError, match="has been freed"):
            call(*arguments, group=dist.new_group())


@job(3)
def test_every_call_takes_strided_and_negated_views(rank):
    def results(lay_out):
        def own(*shape):
            return lay_out(values(rank, *shape, dtype=torch.int64))

        def each():
            return [own(4) + peer for peer in range(3)]

        outs = [own(4) for _ in range(7)]
        wholes, lists = [own(3, 4) for _ in range(2)], [list(own(3, 4)) for _ in range(2)]
        dist.all_reduce(outs[0])
        dist.broadcast(outs[1], 1)
        dist.reduce(outs[2], 2, dist.ReduceOp.MAX)
        dist.scatter(outs[3], list(map(lay_out, each())) if rank == 0 else None)
        dist.reduce_scatter(outs[4], list(map(lay_out, each())))
        dist.reduce_scatter_single(outs[5], own(12))
        dist.all_to_all_single(wholes[0], own(3, 4))
        dist.gather(own(4), lists[0] if rank == 1 else None, 1)
        dist.all_to_all(lists[1], list(map(lay_out, each())))
        sent = dist.isend(own(4), (rank + 1) % 3)
        assert dist.recv(outs[6]) == (rank - 1) % 3 and sent.wait()
        if rank != 2:
            del outs[2]  # only the root's is defined
        return [x.tolist() for x in [*outs, *wholes, *lists[0], *lists[1]]]

    assert results(strided) == results(torch.clone)
    assert results(lambda x: torch._neg_view(-x)) == results(torch.clone)


@job(2)
def test_a_conjugated_view_is_written_and_gloo_is_left_alone(rank):
    def own():
        return torch.full((2,), complex(1, rank + 1))

    dist.reduce_scatter_single(out := own().conj(), own().repeat(2).conj())
    assert out.tolist() == [2 - 3j] * 2
    dist.all_reduce(x := own().conj().imag, async_op=True).wait()
    assert x.tolist() == [-3] * 2

    # Gloo would send a view's memory as it is, so it must still get torch's copy.
    gloo = dist.new_group(backend="gloo")
    dist.all_gather_single(out := torch.empty(4), torch._neg_view(torch.ones(2)), gloo)
    assert out.tolist() == [-1] * 4


@job(3)
def test_all_gather_of_any_dtype(rank):
    lay_out = strided if rank == 1 else torch.clone
    dtypes = torch.bool, torch.int8, torch.int64, torch.float64, torch.bfloat16, torch.complex64
    with served_by("qcoll"):
        for dtype in dtypes:
            for shape in ((), (0,), (3, 5), (4,)):
                expected = torch.stack([values(peer, *shape, dtype=dtype) for peer in range(3)])
                x, out = lay_out(expected[rank]), lay_out(torch.zeros_like(expected))
                dist.all_gather_single(out, x)
                assert torch.equal(out, expected)
                dist.all_gather(list(out.zero_()), x)
                assert torch.equal(out, expected)
        every = torch.arange(-(2**15), 2**15, dtype=torch.int16)  # NaNs too, to libqcoll
        dist.all_gather_single(out := every.new_zeros(3, 2**16), every)
        assert torch.equal(out, every.expand(3, -1))
        dist.all_gather_object(objects := [None] * 3, "x" * rank)
        assert objects == ["", "x", "xx"]


@job(2)
def test_gloo_does_the_rest(rank):
    assert dist.get_backend() == "qcoll"
    for op, expected in ((dist.ReduceOp.PRODUCT, 6), (dist.ReduceOp.BXOR, 1)):
        with served_by("gloo"):
            dist.all_reduce(x := torch.tensor([rank + 2]), op)
        assert x == expected
    dist.all_reduce(x := torch.eye(2)[rank].to_sparse())
    assert x.to_dense().tolist() == [1, 1]
    dist.monitored_barrier()
    with pytest.raises(ValueError, match="the output has 3 elements, but the call gives 4"):
        dist.all_gather_single(torch.empty(3), torch.empty(2))


@job(2)
def test_other_spellings_of_a_call(rank):
    group, xs = dist.group.WORLD, [torch.ones(4) for _ in range(4)]
    parameter = torch.nn.Parameter(torch.ones(4))
    loss = (parameter * parameter).sum()
    with served_by("qcoll"):
        group.allreduce(xs[0]).wait()
        group.allreduce([xs[1]], op=dist.ReduceOp.SUM).wait()
        with dist._coalescing_manager():
            dist.all_reduce(xs[2])
            dist.all_reduce(xs[3])
        dist.all_reduce(parameter)
    assert all(x.tolist() == [2] * 4 for x in [*xs, parameter])
    loss.backward()


@job(2)
def test_dtensor_and_compiled_collectives(rank):
    from torch.distributed import _functional_collectives as functional
    from torch.distributed.tensor import DTensor, Partial, Shard, init_device_mesh

    mesh = init_device_mesh("cpu", (1, 2), mesh_dim_names=("dp", "tp"))["tp"]
    x, expected = values(rank, 4, 6), total(range(2), 4, 6)

    @torch.compile(fullgraph=True, backend="aot_eager")
    def compiled(x):
        dist.all_reduce(x := x * 2)
        return functional.all_reduce(x, "avg", mesh) + 1

    assert torch.equal(compiled(x), 2 * expected + 1)
    with served_by("qcoll"):
        assert torch.equal(compiled(x), 2 * expected + 1)
        partial = DTensor.from_local(x, mesh, [Partial()])
        assert torch.equal(partial.full_tensor(), expected)
        assert torch.equal(partial.redistribute(mesh, [Shard(1)]).full_tensor(), expected)
        y = functional.all_reduce(x, "sum", mesh)
        dist.all_reduce(y := y.wait() if rank else y)
        assert torch.equal(y, 2 * expected)


@job(2)
def test_calls_may_be_left_for_a_graph_to_wait_for(rank):
    from torch.distributed import _functional_collectives as functional

    x = torch.ones(1)
    with functional.allow_inflight_collective_as_graph_input_ctx():
        for is_async, expected in ((False, 2), (True, 4)):
            dist.all_reduce(x, async_op=is_async)
            assert functional.wait_tensor(x) == expected


@job(2)
def test_tracing_and_modes_see_the_call_and_not_its_insides(rank):
    from torch.fx.experimental.proxy_tensor import make_fx

    def layer(x):
        dist.all_reduce(y := (x * 2).T)
        return y

    x, expected = values(rank, 2, 3), 2 * total(range(2), 2, 3).T
    graph = make_fx(layer)(x)
    assert "allreduce" in graph.code and "copy_" not in graph.code
    assert torch.equal(torch.func.functionalize(layer)(x), expected)
    with torch.autocast("cpu"):
        dist.reduce_scatter(out := torch.empty(3).half(), list(x.half()))
    assert torch.equal(2 * out, expected.T[rank])


@job(2)
def test_a_compiled_step_of_ddp_shows_in_the_profiler(rank):
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(3, 1, bias=False))
    step = torch.compile(lambda x: model(x).sum().backward(), backend="eager")
    step(values(rank, 1, 3))
    assert torch.equal(model.module.weight.grad, total(range(2), 1, 3) / 2)
    with torch.autograd.profiler.profile() as profile:
        for _ in range(3):
            model(values(rank, 1, 3)).sum().backward()
    assert [event.name for event in profile.function_events].count("qcoll:all_reduce") == 3


@job(2)
def test_another_backend_may_have_the_other_devices(rank):
    group = dist.new_group(backend="cpu:qcoll,cuda:gloo")
    with served_by("qcoll"):
        dist.all_reduce(x := torch.ones(1), group=group)
    assert x == 2


CAN_SPLIT = torch.__version__ >= "2.16"  # 2.14 refuses without an accelerator, on Gloo too


def check_split(rank):
    ranks = [[2, 0], [1]][rank % 2]
    group = dist.split_group(split_ranks=[[2, 0], [1]])
    dist.all_gather_single(out := torch.empty(len(ranks)), torch.tensor([rank * 1.0]), group)
    assert out.tolist() == ranks == dist.get_process_group_ranks(group)
    assert dist.get_backend(group) == "qcoll"
    dist.broadcast(x := torch.tensor([rank]), ranks[0], group)
    assert x == ranks[0]
    dist.destroy_process_group(group)


@pytest.mark.skipif(not CAN_SPLIT, reason="this PyTorch does not split CPU groups")
@job(3)
def test_split_group(rank):
    check_split(rank)


@job(3, TORCH_DISTRIBUTED_DEBUG="DETAIL")
def test_debug_detail_compares_shapes(rank):
    if CAN_SPLIT:
        check_split(rank)
    with served_by("qcoll", "gloo"):
        dist.all_reduce(x := values(rank, 8))
    assert torch.equal(x, total(range(3), 8))
    with pytest.raises(RuntimeError, match="mismatch"):
        dist.all_reduce(torch.ones((2, 4) if rank else (4, 2)))


@job(2, QCOLL_FORMAT=" E4M3/mx/64 ", QCOLL_MIN_ELEMENTS="1K")
def test_quantizing_is_as_asked(rank):
    def check(group, elements, format):
        xs = [values(peer, elements) / 7 for peer in range(2)]
        sent = [qcoll.dequantize(*qcoll.quantize(x, format), format) for x in xs] if format else xs
        dist.reduce_scatter_single(out := torch.empty(elements // 2), xs[rank], group=group)
        assert torch.equal(out, sum(sent if len(out) % 128 == 0 else xs).chunk(2)[rank])
        dist.all_reduce(x := xs[rank].clone(), group=group)
        assert torch.equal(x, sum(sent))

    check(None, 768, None)
    check(None, 1024, qcoll.Format("e4m3", "mx", 64))
    check(None, 1030, qcoll.Format("e4m3", "mx", 64))
    check(dist.new_group(pg_options=qcoll.GroupOptions()), 2**17, None)
    options = qcoll.GroupOptions(format=qcoll.Format("int8"), min_elements=0)
    check(dist.new_group(pg_options=options), 256, options.format)
    with pytest.raises(ValueError, match="ranks differ"):
        dist.new_group(pg_options=options if rank else None)


@pytest.mark.parametrize(
    ("variable", "text"),
    [
        ("QCOLL_FORMAT", "int9"),
        ("QCOLL_FORMAT", "int8/pt/many"),
        ("QCOLL_MIN_ELEMENTS", "-1"),
        ("QCOLL_WORKERS", "0"),
        ("QCOLL_SUM", "per_host"),
    ],
)
def test_a_bad_variable_is_named(monkeypatch, variable, text):
    monkeypatch.setenv(variable, text)
    with pytest.raises(ValueError, match=f"{variable}={text}: "):
        options_from_environment()


@job(2, QCOLL_RECORD="")  # recording takes a thread
def test_workers_are_torchs_threads(rank):
    torch.set_num_threads(2 + rank)
    x, expected = values(rank, 2**22), total(range(2), 2**22)
    group = dist.new_group(pg_options=qcoll.GroupOptions(workers=4))
    threads = set(os.listdir("/proc/self/task"))
    dist.all_reduce(x, group=group)
    assert torch.equal(x, expected)
    assert set(os.listdir("/proc/self/task")) <= threads
