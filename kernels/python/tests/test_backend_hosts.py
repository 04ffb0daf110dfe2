"""The torch.distributed backend across hosts. The ranks only claim to be on different ones."""

import ctypes
import os
import signal
import struct
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import pytest
import qcoll
from jobs import dist, job, served_by, torch

INT8 = qcoll.Format("int8")
FORMATS = None, INT8, qcoll.Format("int8r"), qcoll.Format("e2m1", mx_rule="floor")


def group_on(hosts, format=INT8, sum="per-host", workers=1):
    """A group of all ranks, with a letter in `hosts` for the host of each."""
    from qcoll._torch import joining

    joining.island = ord(hosts[dist.get_rank()])
    options = qcoll.GroupOptions(format=format, min_elements=0, sum=sum, workers=workers)
    return dist.new_group(pg_options=options)


def joined_on(hosts, **options):
    group = group_on(hosts, **options)
    dist.all_reduce(torch.ones(1), group=group)
    dist.barrier()
    return group


def inputs(ranks, elements, dtype=torch.float32):
    seeded = torch.Generator().manual_seed(elements)
    return list(torch.randn(ranks, elements, generator=seeded).to(dtype))


def as_received(x, format, dtype):
    if format is None:
        return x.to(dtype).float()
    return qcoll.dequantize(*qcoll.quantize(x, format), format, torch.empty(len(x)))


def per_host_sum(hosts, xs, format, sent_back, mean=False):
    """In fp32, before any division and the last rounding."""
    dtype = torch.float32 if mean and xs[0].dtype == torch.float16 else xs[0].dtype
    sums = dict.fromkeys(hosts, 0)
    for host, x in zip(hosts, xs, strict=True):
        sums[host] = sums[host] + x.float()
    if len(sums) == 1:
        return sums[hosts[0]]
    if format and format.codes == "int8r":  # its coefficients are summed, and turned back once
        total = on_one_host(list(sums.values()), format)
    else:
        total = sum(as_received(x, format, dtype) for x in sums.values())
    return as_received(total, format, dtype) if sent_back and len(sums) > 2 else total


def on_one_host(xs, format):
    def add(rank):
        with qcoll.Communicator(f"reference-{os.getpid()}", rank, len(xs)) as comm:
            return comm.all_reduce(xs[rank].clone(), format=format)

    with ThreadPoolExecutor(len(xs)) as pool:
        first, *_ = pool.map(add, range(len(xs)))
    return first


def check(group, rank, xs, sum_of):
    """`sum_of` takes whether the sum is sent back, and whether it is for a mean."""
    for op, divisor in ((dist.ReduceOp.SUM, 1), (dist.ReduceOp.AVG, len(xs))):
        reduced, scattered = ((sum_of(back, divisor > 1) / divisor) for back in (True, False))
        dist.all_reduce(x := xs[rank].clone(), op, group)
        assert torch.equal(x, reduced.to(x.dtype)), (op, x.dtype, len(x))
        if len(x) % (128 * len(xs)) == 0:
            dist.reduce_scatter_single(out := x[: len(x) // len(xs)], xs[rank], op, group)
            assert torch.equal(out, scattered.to(x.dtype).chunk(len(xs))[rank])


@job(4)
def test_per_host_sums_have_the_bits_of_their_definition(rank):
    for hosts in ("aaaa", "aabb", "baaa", "cbca", "abcd"):
        for format in FORMATS:
            group = group_on(hosts, format)
            for elements, dtype in (
                (333, torch.float32),
                (1536, torch.bfloat16),
                (512, torch.half),
            ):
                xs = inputs(4, elements, dtype)
                check(group, rank, xs, partial(per_host_sum, hosts, xs, format))
            dist.destroy_process_group(group)


@job(3)
def test_many_chunks_on_several_workers_in_the_background(rank):
    torch.set_num_threads(2)
    for hosts in ("aba", "abc"):
        group, xs = group_on(hosts, workers=2), inputs(3, 3 * 2**20 + 5, torch.float16)
        outs = [xs[rank].clone() for _ in range(2)]
        futures = [dist.all_reduce(x, group=group, async_op=True).get_future() for x in outs]
        torch.futures.wait_all(futures)
        expected = per_host_sum(hosts, xs, INT8, True).half()
        assert all(torch.equal(x, expected) for x in outs)


@job(3)
def test_exact_sums_do_not_depend_on_the_hosts(rank):
    group = group_on("aba", INT8, "exact")
    for elements in (0, 333, 3 * 2**18):
        xs = inputs(3, elements, torch.bfloat16)
        total = sum(as_received(x, INT8, x.dtype) for x in xs)
        check(group, rank, xs, lambda *_, total=total: total)


@job(4)
def test_a_mean_is_finite_where_a_hosts_sum_is_not(rank):
    for hosts in ("aabb", "aabc"):
        x = torch.full((8,), 65504, dtype=torch.float16)
        dist.all_reduce(x, dist.ReduceOp.AVG, group_on(hosts, None))
        assert x.unique().tolist() == [65504]


@job(2)
def test_gloo_keeps_a_group_that_asks_for_nothing(rank):
    group = group_on("ab", None, "exact")
    with served_by("gloo"):
        dist.all_reduce(x := torch.ones(8), group=group)
    assert x.tolist() == [2] * 8


@job(2)
def test_gloo_keeps_all_gather_and_its_tags(rank):
    policy = os.sched_getscheduler(0)
    group = joined_on("ab")
    assert os.sched_getscheduler(0) == policy
    with served_by("gloo"):
        dist.all_gather_single(out := torch.empty(2), torch.tensor([rank * 1.0]), group)
    assert out.tolist() == [0, 1]
    receipt = dist.irecv(out, 1 - rank, group)
    with served_by("qcoll", "gloo"):
        dist.all_reduce(x := torch.full((8,), 127.0), group=group)
    dist.send(torch.full((2,), 7.0), 1 - rank, group)
    receipt.wait()
    assert (out.tolist(), x.tolist()) == ([7] * 2, [254] * 8)


@job(2)
def test_ranks_that_differ_are_told(rank):
    with pytest.raises(ValueError, match="ranks differ"):
        group_on("ab", sum="exact" if rank else "per-host")
    with pytest.raises(qcoll.GroupError, match="disagree on the size"):
        dist.all_reduce(torch.ones(2**20 if rank else 8), group=group_on("ab"))
    qcoll._native.version += "1" * rank
    with pytest.raises(ValueError, match="ranks differ"):
        group_on("ab")


@job(3)
def test_every_host_is_tuned_for_rank_0s_caches(rank):
    from qcoll._torch.joining import Carrier

    def with_other_caches(carrier, tuning):
        return broadcast(carrier, struct.pack("2N", 3 << 16, 3 << 20) + tuning[16:])

    broadcast, Carrier.broadcast = Carrier.broadcast, with_other_caches
    with pytest.warns(RuntimeWarning, match="rank 0's of 192 and 3072 KiB"):
        dist.all_reduce(x := torch.full((2**20,), 127.0), group=group_on("abb", sum="exact"))
    assert x.unique().tolist() == [381]


@job(2)
def test_packets_move_while_another_thread_holds_the_gil(rank):
    group, x = joined_on("ab"), torch.full((2**22,), 127.0)
    sums = ctypes.cast(x.data_ptr(), ctypes.POINTER(ctypes.c_float))
    sys.setswitchinterval(1000)
    work, deadline = dist.all_reduce(x, group=group, async_op=True), time.monotonic() + 100
    while sums[2**22 - 1] != 254 and time.monotonic() < deadline:
        pass
    assert sums[2**22 - 1] == 254 and work.wait()


@job(5, exits=[0, 0, 0, -signal.SIGKILL, -signal.SIGKILL])
def test_a_killed_host_is_noticed_before_the_timeout(rank):
    group, xs = joined_on("aabcc"), inputs(5, 2**20)
    expected = per_host_sum("aabcc", xs, INT8, True)
    dist.set_timeout(timedelta(hours=1), group)
    dist.barrier()
    if rank >= 3:  # most likely in the middle of a call
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGKILL)).start()
    with pytest.raises(qcoll.GroupError, match=r"cannot reach rank|has died"):
        while True:
            dist.all_reduce(x := xs[rank].clone(), group=group)
            assert torch.equal(x, expected)
    time.sleep(60 * (rank >= 3))
    with pytest.raises(qcoll.GroupError):
        dist.all_reduce(x, group=group)


@job(4)
def test_a_stopped_host_is_an_error_on_every_rank(rank):
    groups = [joined_on("aabc"), joined_on("aabc", sum="exact"), group_on("aabc")]
    dist.all_gather_object(processes := [None] * 4, os.getpid())
    others = dist.new_group([0, 1, 2], backend="gloo")
    if rank == 3:
        os.kill(os.getpid(), signal.SIGSTOP)
    for group in groups:  # rank 3 comes too late
        dist.set_timeout(timedelta(milliseconds=300), group)
        with pytest.raises(qcoll.GroupError):
            dist.all_reduce(torch.ones(2**20), group=group)
    if rank < 3:
        dist.barrier(others)
    if rank == 0:
        os.kill(processes[3], signal.SIGCONT)
    dist.all_reduce(x := torch.full((8,), 127.0), group=group_on("aabc"))
    assert x.tolist() == [4 * 127] * 8


@job(2)
def test_ctrl_c_ends_a_wait_and_tells_the_other_host(rank):
    def interrupt(*_):
        raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, interrupt)
    group = joined_on("ab")
    if rank == 1:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.3)
            dist.all_reduce(torch.ones(8), group=group)
    dist.barrier()
    with pytest.raises(qcoll.GroupError):
        dist.all_reduce(torch.ones(8), group=group)


@job(2, TORCH_GLOO_LAZY_INIT="1")
def test_an_unused_group_can_be_destroyed_alone(rank):
    group = group_on("ab")
    if rank == 0:
        dist.destroy_process_group(group)
    dist.barrier()
    if rank == 1:
        with pytest.raises(qcoll.GroupError, match="cannot reach rank 0"):
            dist.all_reduce(torch.ones(8), group=group)


@job(2, GLOO_SOCKET_IFNAME="lo,lo")
def test_leaving_ends_a_call_on_every_interface(rank):
    torch.set_num_threads(2)
    group = joined_on("ab", workers=2)
    if rank == 0:
        work = dist.all_reduce(torch.ones(2**20), group=group, async_op=True)
        time.sleep(0.2)
        group.abort()
        with pytest.raises(qcoll.GroupError):
            work.wait()
    dist.barrier()
    if rank == 1:
        with pytest.raises(qcoll.GroupError, match="cannot reach rank 0"):
            dist.all_reduce(torch.ones(2**20), group=group)


@job(2)
def test_gloo_is_kept_from_overflowing_a_mean_or_overwriting_its_input(rank):
    group = group_on("ab", format=None, sum="exact")
    with served_by("gloo"):
        dist.all_reduce(x := torch.full((4,), 40000.0).half(), dist.ReduceOp.AVG, group)
        assert x.tolist() == [40000] * 4
        dist.reduce_scatter_single(out := x[:2].clone(), x, dist.ReduceOp.AVG, group)
        assert out.tolist() == [40000] * 2
        xs = inputs(2, 1 << 20)
        dist.all_to_all_single(x := xs[rank].clone(), x, group=group)
        assert torch.equal(x, torch.cat([each.chunk(2)[rank] for each in xs]))


@job(2)
def test_a_maximum_through_gloo_keeps_a_nan(rank):
    group = group_on("ab", format=None, sum="exact")
    nan, inf = torch.nan, torch.inf
    given = torch.tensor([[nan, 1, -2, -inf, 0.5, -0.25], [1, nan, -3, inf, -4, 0]])
    with served_by("gloo"):
        for dtype in (torch.half, torch.bfloat16, torch.float32, torch.float64):
            for op, due in ((dist.ReduceOp.MAX, given.amax(0)), (dist.ReduceOp.MIN, given.amin(0))):
                dist.all_reduce(x := given[rank].to(dtype, copy=True), op, group)
                dist.all_reduce(first := given[rank, 0].to(dtype, copy=True), op, group)
                dist.reduce_scatter_single(half := x[:3].clone(), given[rank].to(dtype), op, group)
                all_due = torch.cat([due, due[:1], due.chunk(2)[rank]]).to(dtype)
                got = torch.cat([x, first[None], half])
                torch.testing.assert_close(got, all_due, rtol=0, atol=0, equal_nan=True)
