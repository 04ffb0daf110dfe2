"""The torch.distributed backend across hosts. The ranks only claim to be on different ones."""

import os
import signal
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import qcoll
from jobs import dist, job, served_by, torch

INT8 = qcoll.Format("int8")
FORMATS = None, INT8, qcoll.Format("int8r"), qcoll.Format("e2m1", mx_rule="floor")


def group_on(hosts, format=INT8, sum="per-host", workers=1):
    """A group of all ranks, with a letter in `hosts` for the host of each."""
    from qcoll._torch import collectives

    collectives.host = lambda: hosts[dist.get_rank()]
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


def per_host_sum(hosts, xs, format, sent_back):
    dtype = xs[0].dtype
    sums = dict.fromkeys(hosts, 0)
    for host, x in zip(hosts, xs, strict=True):
        sums[host] = sums[host] + x.float()
    if len(sums) == 1:
        return sums[hosts[0]].to(dtype)
    if format and format.codes == "int8r":  # its coefficients are summed, and turned back once
        total = on_one_host(list(sums.values()), format)
    else:
        total = sum(as_received(x, format, dtype) for x in sums.values())
    return (as_received(total, format, dtype) if sent_back and len(sums) > 2 else total).to(dtype)


def on_one_host(xs, format):
    def add(rank):
        with qcoll.Communicator(f"reference-{os.getpid()}", rank, len(xs)) as comm:
            return comm.all_reduce(xs[rank].clone(), format=format)

    with ThreadPoolExecutor(len(xs)) as pool:
        first, *_ = pool.map(add, range(len(xs)))
    return first


def check(group, rank, xs, reduced, scattered):
    for op, divisor in ((dist.ReduceOp.SUM, 1), (dist.ReduceOp.AVG, len(xs))):
        dist.all_reduce(x := xs[rank].clone(), op, group)
        assert torch.equal(x, reduced / divisor), (group._options, len(x))
        if len(x) % (128 * len(xs)) == 0:
            dist.reduce_scatter_single(out := x[: len(x) // len(xs)], xs[rank], op, group)
            assert torch.equal(out, scattered.chunk(len(xs))[rank] / divisor)


@job(4)
def test_per_host_sums_have_the_bits_of_their_definition(rank):
    for hosts in ("aaaa", "aabb", "baaa", "cbca", "abcd"):
        for format in FORMATS:
            group = group_on(hosts, format)
            for elements, dtype in ((333, torch.float32), (512 * 3, torch.bfloat16)):
                xs = inputs(4, elements, dtype)
                check(group, rank, xs, *(per_host_sum(hosts, xs, format, b) for b in (True, False)))
            dist.destroy_process_group(group)


@job(3)
def test_many_chunks_on_several_workers_in_the_background(rank):
    torch.set_num_threads(2)
    for hosts in ("aba", "abc"):
        group, xs = group_on(hosts, workers=2), inputs(3, 3 * 2**20 + 5, torch.float16)
        outs = [xs[rank].clone() for _ in range(2)]
        futures = [dist.all_reduce(x, group=group, async_op=True).get_future() for x in outs]
        torch.futures.wait_all(futures)
        expected = per_host_sum(hosts, xs, INT8, True)
        assert all(torch.equal(x, expected) for x in outs)


@job(3)
def test_exact_sums_do_not_depend_on_the_hosts(rank):
    group = group_on("aba", INT8, "exact")
    for elements in (0, 333, 3 * 2**18):
        xs = inputs(3, elements, torch.bfloat16)
        total = sum(as_received(x, INT8, x.dtype) for x in xs).bfloat16()
        check(group, rank, xs, total, total)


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
    kib = 256 << 2 * rank  # they would choose different chunks
    qcoll._native.pack_tuning = lambda _: struct.pack("2N?0N", kib << 10, kib << 12, rank > 0)
    with pytest.warns(RuntimeWarning, match="rank 0's of 256 and 1024 KiB"):
        dist.all_reduce(x := torch.full((2**20,), 127.0), group=group_on("abb", sum="exact"))
    assert x.unique().tolist() == [381]


@job(5, exits=[0, 0, 0, -signal.SIGKILL, -signal.SIGKILL])
def test_a_killed_host_is_noticed_before_the_timeout(rank):
    group, xs = joined_on("aabcc"), inputs(5, 2**20)
    expected = per_host_sum("aabcc", xs, INT8, True)
    dist.set_timeout(timedelta(hours=1), group)
    dist.barrier()
    if rank >= 3:  # in the middle of a call
        group._collectives.link.finish = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
    with pytest.raises(qcoll.GroupError, match="cannot reach rank"):
        while True:
            dist.all_reduce(x := xs[rank].clone(), group=group)
            assert torch.equal(x, expected)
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
    for when in ("joining", "waiting", "in the link's Python"):
        group = group_on("ab") if when == "joining" else joined_on("ab")
        if rank == 1:
            with pytest.raises(KeyboardInterrupt):
                if when == "in the link's Python":
                    group._collectives.link.start = interrupt
                else:
                    signal.setitimer(signal.ITIMER_REAL, 0.1)
                dist.all_reduce(torch.ones(8), group=group)
        dist.barrier()
        with pytest.raises(qcoll.GroupError):
            dist.all_reduce(torch.ones(8), group=group)


@job(2)
def test_leaving_ends_a_call_on_both_hosts(rank):
    group = joined_on("ab")
    if rank == 0:
        work = dist.all_reduce(torch.ones(2**20), group=group, async_op=True)
        while not group._collectives.link._works:
            time.sleep(0.001)
        group.abort()
        with pytest.raises(qcoll.GroupError):
            work.wait()
    dist.barrier()
    if rank == 1:
        with pytest.raises(qcoll.GroupError, match="cannot reach rank 0"):
            dist.all_reduce(torch.ones(2**20), group=group)
