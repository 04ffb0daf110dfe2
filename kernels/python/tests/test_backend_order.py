"""The order of the backend's calls, and its futures."""

import threading
import time
from datetime import timedelta
from itertools import pairwise

import pytest
from jobs import dist, job, strided, torch, total, values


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
def test_calls_through_gloo_keep_that_order_too(rank):
    kinds, waits = values(7, 200).tolist(), values(rank, 200).tolist()
    x, expected = torch.tensor([rank + 1.0]), [1, 2]
    for kind, wait in zip(kinds, waits, strict=True):
        if kind < 3:
            work, expected = dist.all_reduce(x, async_op=wait > 1), [sum(expected)] * 2
        elif kind < 6:
            work, expected = dist.broadcast(x, 1, async_op=wait > 1), [expected[1]] * 2
        else:
            work = dist.all_reduce(x, dist.ReduceOp.MIN, async_op=wait > 1)
            expected = [min(expected)] * 2
        if wait == 2:
            work.wait()
    dist.barrier()
    assert x.item() == expected[rank]


@job(2)
def test_sends_pass_calls_that_wait(rank):
    if rank == 1:
        dist.recv(torch.ones(1), 0)
    works = [dist.all_reduce(torch.ones(4), async_op=True), dist.barrier(async_op=True)]
    if rank == 0:
        assert not any(work.is_completed() for work in works)
        dist.send(torch.ones(1), 1)
    assert all(work.wait() for work in works)


def held_back(rank, count):
    """Calls that cannot finish on rank 0 before it has called the function that comes with them."""
    if rank == 1:
        dist.recv(torch.ones(1), 0)
    works = [dist.all_reduce(torch.ones(4), async_op=True) for _ in range(count)]
    return works, lambda: rank or dist.send(torch.ones(1), 1)


@job(2)
def test_callbacks_have_run_when_wait_returns(rank):
    for timeout in [timedelta(0), timedelta(seconds=60)] * 20:
        (work,), let_go = held_back(rank, 1)
        future, ran = work.get_future(), []
        future.then(lambda _, work=work, ran=ran: ran.append(work.wait()))
        let_go()
        work.wait(timeout)
        assert future.done() and ran == [True]


@job(2)
def test_a_call_that_is_polled_completes_after_its_callbacks(rank):
    (work,), let_go = held_back(rank, 1)
    work.get_future().then(lambda done: (time.sleep(0.1), done.value()[0].div_(2)))
    outcome = work.get_future_result()
    if rank == 0:
        with pytest.raises(RuntimeError, match="before result"):
            work.result()
    let_go()
    while not work.is_completed():
        time.sleep(0.001)
    assert work.result()[0].tolist() == [1] * 4 and outcome.wait() == 0


@job(2)
def test_callbacks_may_wait_for_later_futures_and_for_the_program(rank):
    works, let_go = held_back(rank, 12)
    futures, go_on = [work.get_future() for work in works], threading.Event()
    chained = [
        future.then(lambda done, later=later: done.value()[0] + later.wait()[0])
        for future, later in pairwise(futures)
    ]
    if rank == 0:
        chained.append(futures[0].then(lambda _: go_on.wait() * torch.full((4,), 4)))
    let_go()
    dist.all_reduce(torch.ones(1))
    go_on.set()
    assert all(future.wait().tolist() == [4] * 4 for future in chained)
