"""The torch.distributed backend. Each test's body runs on every rank of a new job."""

import os
import signal
import subprocess
import sys
import threading
from datetime import timedelta

import pytest
import qcoll
from jobs import dist, job, served_by, torch
from qcoll._options import options_from_environment


def values(rank, *shape, dtype=torch.float32):
    """Small whole numbers, whose sums are exact in any order."""
    return torch.randint(0, 9, shape, generator=torch.Generator().manual_seed(rank)).to(dtype)


def total(ranks, *shape, **dtype):
    return sum(values(rank, *shape, **dtype) for rank in ranks)


def strided(x):
    return torch.stack([x, x], -1)[..., 0]


@job(3)
def test_sums_and_averages_whatever_the_strides(rank):
    lay_out = [torch.clone, strided, lambda x: torch._neg_view(-x)][rank]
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
    assert dist.get_backend() == dist.group.WORLD.name() == "qcoll"
    for dtype, op, expected in (
        (torch.int64, dist.ReduceOp.SUM, 3),
        (torch.float64, dist.ReduceOp.SUM, 3),
        (torch.float32, dist.ReduceOp.MAX, 2),
    ):
        dist.all_reduce(x := torch.tensor([rank + 1], dtype=dtype), op)
        assert x == expected
    dist.all_reduce(x := torch.eye(2)[rank].to_sparse())
    assert x.to_dense().tolist() == [1, 1]
    dist.broadcast(x := torch.tensor([rank]), 1)
    assert x == 1
    dist.all_to_all_single(x := torch.empty(2), torch.full((2,), float(rank)))
    assert x.tolist() == [0, 1]
    dist.barrier()
    dist.monitored_barrier()
    with pytest.raises(RuntimeError):
        dist.all_gather_single(torch.empty(3), torch.empty(2))


@job(2)
def test_async_calls_neither_block_nor_need_a_wait(rank):
    groups = [dist.new_group(), dist.new_group()]
    with torch.inference_mode():
        xs = [strided(values(rank, 8)) for _ in range(4)]
    order = [0, 1] if rank else [1, 0]
    works = [dist.all_reduce(xs[i], group=groups[i], async_op=True) for i in order]
    assert all(work.wait() and work.is_completed() for work in works)

    if rank == 0:
        work = dist.all_reduce(xs[2], async_op=True)
        with pytest.raises(RuntimeError, match="timed out"):
            work.wait(timedelta(milliseconds=10))
        dist.send(torch.zeros(1), 1)
        dist.recv(torch.zeros(1), 1)
        work.wait()
    else:
        dist.recv(torch.zeros(1), 0)
        dist.all_reduce(xs[2])
        dist.send(torch.zeros(1), 0)

    def again(future):  # as PowerSGD's hook does
        return dist.all_reduce(future.value()[0].div(2), async_op=True).get_future().wait()[0]

    result = dist.all_reduce(xs[3], async_op=True).get_future().then(again).wait()
    assert all(torch.equal(x, total(range(2), 8)) for x in [*xs, result])


@job(2)
def test_calls_keep_their_order(rank):
    xs = [values(rank, size) for size in range(1, 2000, 7)]
    waits = values(rank + 2, len(xs)).tolist()  # the ranks wait at different calls
    for x, wait in zip(xs, waits, strict=True):
        work = dist.all_reduce(x, async_op=wait > 1)
        if wait == 2:
            work.wait()
    dist.barrier()
    assert all(torch.equal(x, total(range(2), len(x))) for x in xs)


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


CAN_SPLIT = torch.__version__ >= "2.16"  # 2.14 refuses without an accelerator, on Gloo too


def check_split(rank):
    ranks = [[2, 0], [1]][rank % 2]
    group = dist.split_group(split_ranks=[[2, 0], [1]])
    dist.all_gather_single(out := torch.empty(len(ranks)), torch.tensor([rank * 1.0]), group)
    assert out.tolist() == ranks == dist.get_process_group_ranks(group)
    assert group.name() == "qcoll"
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


@job(2)
def test_timeouts(rank):
    groups = [dist.new_group(), dist.new_group()]
    dist.all_reduce(torch.ones(1), group=groups[0])  # the other has yet to join
    if rank == 0:
        for group in groups:
            dist.set_timeout(timedelta(milliseconds=50), group)
            with pytest.raises(qcoll.GroupError, match="rank 1 did not"):
                dist.all_reduce(torch.ones(1), group=group)
            with pytest.raises(RuntimeError):
                dist.all_reduce(torch.ones(1), group=group, async_op=True).get_future().wait()
    dist.barrier()


@job(3, exits=[0, 0, -signal.SIGKILL])
def test_a_killed_rank_is_noticed(rank):
    dist.all_reduce(torch.ones(1))
    dist.barrier()
    if rank == 2:
        os.kill(os.getpid(), signal.SIGKILL)
    with pytest.raises(qcoll.GroupError, match="rank 2 has died"):
        dist.all_reduce(torch.ones(1), async_op=True).wait()


@job(2)
def test_destroying_finishes_calls_and_frees_the_group(rank):
    def windows():
        with open("/proc/self/maps") as maps:
            return maps.read().count("memfd:")

    before, group = (windows(), threading.active_count()), dist.new_group()
    dist.all_reduce(torch.ones(1), group=group)
    assert windows() > before[0]
    dist.all_reduce(x := torch.ones(1), group=group, async_op=True)
    dist.destroy_process_group(group)
    assert x == 2
    assert (windows(), threading.active_count()) == before


@job(2)
def test_a_signal_handler_cannot_wait_for_the_call_that_it_interrupts(rank):
    def interrupt(group, joined, runs_on):
        def handler(*_):
            if not group._queue._blocked or not group._queue._turn.locked():
                signal.setitimer(signal.ITIMER_REAL, 0.02)  # too early
                return
            for call in (
                lambda: dist.barrier(group),
                lambda: dist.all_reduce(torch.ones(1), group=group),
                lambda: dist.all_reduce(torch.ones(1), group=group, async_op=True),
                *(work.wait for work in works),
            ):
                with pytest.raises(RuntimeError, match="signal handler"):
                    call()
            dist.destroy_process_group(group)

        count = 0 if runs_on == "sync" else 2
        work_module._HEAD_START_SECONDS = 1 if runs_on == "waiter" else 0
        works = [dist.all_reduce(torch.ones(1), group=group, async_op=True) for _ in range(count)]
        while runs_on == "background" and not group._queue._turn.locked():
            os.sched_yield()
        signal.signal(signal.SIGALRM, handler)
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        with pytest.raises(qcoll.GroupError, match="closed during the call"):
            works[0].wait() if works else group.allreduce([torch.ones(1)], sync)
        for work in works[1:]:
            with pytest.raises(RuntimeError, match="closed" if joined else "shut down"):
                work.wait()

    from qcoll._torch import work as work_module

    sync = dist.AllreduceOptions()  # dist.all_reduce() hides the errors of a destroyed group
    sync.asyncOp = False
    for joined in (False, True):
        for runs_on in ("sync", "waiter", "background"):
            group = dist.new_group()
            if joined:
                dist.all_reduce(torch.ones(1), group=group)
            if rank == 0:
                interrupt(group, joined, runs_on)
            dist.barrier()


EXITING = """
import atexit, sys, threading, torch, torch.distributed as dist
import qcoll._torch.collectives, qcoll._torch.work

qcoll._torch.collectives.host = lambda: sys.argv[3][rank]
qcoll._torch.work._EXIT_SECONDS = 0.2
rank = int(sys.argv[1])
dist.init_process_group("qcoll", sys.argv[2], rank=rank, world_size=2)
unjoined, joined = (dist.new_group(pg_options=qcoll.GroupOptions(workers=2)) for _ in range(2))
dist.all_reduce(torch.ones(1), group=joined)

def add(group=None):
    return dist.all_reduce(torch.ones(2**20), group=group, async_op=True).get_future()

def after_main():
    threading.main_thread().join()
    print(add().wait()[0][0].item())

atexit.register(lambda: print(add().wait()[0][0].item()))
threading.Thread(target=after_main).start()
if rank == 0:
    futures = [add(group) for group in (unjoined, joined, joined)]
sys.exit(3)
"""


@pytest.mark.parametrize("hosts", ["aa", "ab"])
def test_exit_ends_calls_that_no_peer_answers_and_allows_late_ones(tmp_path, hosts):
    command = [sys.executable, "-c", EXITING]
    ranks = [
        subprocess.Popen(
            [*command, rank, f"file://{tmp_path}/store", hosts], stdout=subprocess.PIPE
        )
        for rank in "01"
    ]
    try:
        assert [rank.communicate(timeout=240)[0] for rank in ranks] == [b"2.0\n2.0\n"] * 2
        assert [rank.returncode for rank in ranks] == [3, 3]
    finally:
        for rank in ranks:
            rank.kill()
