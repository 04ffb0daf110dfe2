"""How the backend's calls fail, and how its groups and its processes end."""

import contextlib
import ctypes
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import qcoll
from jobs import dist, job, run_scripts, torch


def new_group(joined):
    group = dist.new_group(timeout=timedelta(hours=1))
    if joined:
        dist.all_reduce(torch.ones(1), group=group)
    dist.barrier()
    return group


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
def test_ranks_that_gather_different_things_are_told(rank):
    for x, words in (
        (torch.ones(3 + rank, dtype=torch.uint8), "size"),
        (torch.ones(4, dtype=[torch.int16, torch.bfloat16][rank]), "tag or dtype"),
    ):
        with pytest.raises(qcoll.GroupError, match=f"disagree on the {words}"):
            dist.all_gather_single(x.repeat(2), x, dist.new_group())


@job(3)
def test_a_call_that_fails_on_one_rank_breaks_the_group(rank):
    too_large = torch.ones(1).expand(2**60)
    for joined in (False, True):
        for dtype in (torch.float32, torch.int64):  # through libqcoll, and through Gloo
            group = new_group(joined)
            first = too_large if rank == 0 else torch.ones(4, dtype=dtype)
            xs = first, torch.ones(4, dtype=dtype)
            for work in [dist.all_reduce(x, group=group, async_op=True) for x in xs]:
                with pytest.raises(RuntimeError):
                    work.wait()
            with pytest.raises(qcoll.GroupError, match="broken"):
                dist.barrier(group)


@contextlib.contextmanager
def no_new_threads():
    libc, usual, huge = ctypes.CDLL(None), *(ctypes.create_string_buffer(256) for _ in range(2))
    libc.pthread_getattr_default_np(usual)
    libc.pthread_attr_setstacksize(huge, ctypes.c_size_t(2**60))
    libc.pthread_setattr_default_np(huge)
    try:
        yield
    finally:
        libc.pthread_setattr_default_np(usual)


@job(2)
def test_a_thread_that_cannot_start_fails_the_call(rank):
    without_runner, without_completer = new_group(joined=True), new_group(joined=True)
    if rank == 1:
        with pytest.raises(qcoll.GroupError):
            dist.all_reduce(torch.ones(1), group=without_runner)
        dist.recv(torch.ones(1), 0)
        dist.all_reduce(torch.ones(1), group=without_completer)
        return
    future = dist.all_reduce(torch.ones(1), group=without_completer, async_op=True).get_future()
    with no_new_threads():
        with pytest.raises(qcoll.GroupError, match="cannot start a thread"):
            dist.all_reduce(torch.ones(1), group=without_runner, async_op=True)
        with pytest.raises(qcoll.GroupError):
            dist.all_reduce(torch.ones(1), group=without_runner)
        dist.send(torch.ones(1), 1)
        with pytest.raises(qcoll.GroupError, match="cannot start a thread"):
            future.wait()


@job(2)
def test_destroying_finishes_calls_and_frees_the_group(rank):
    def resources():
        with open("/proc/self/maps") as maps:
            return maps.read().count("memfd:"), len(os.listdir("/proc/self/task"))

    dist.barrier()  # the default group joins at its first call
    before, group = resources(), new_group(joined=True)
    assert resources()[0] > before[0]
    future = dist.all_reduce(x := torch.ones(1), group=group, async_op=True).get_future()
    dist.destroy_process_group(group)
    assert x == 2 and future.done()
    for _ in range(1000):  # the kernel may list a thread for a moment after it was joined
        time.sleep(0.01 * (resources() != before))
    assert resources() == before


@job(2)
def test_destroying_finishes_the_calls_that_callbacks_make(rank):
    def again(_):
        time.sleep(0.2)
        dist.all_reduce(x, group=group)

    group, x = new_group(joined=True), torch.ones(1)
    time.sleep(0.2 * rank)
    chained = dist.all_reduce(x, group=group, async_op=True).get_future().then(again)
    dist.destroy_process_group(group)
    chained.wait()
    assert x == 4


@job(2)
def test_destroying_waits_for_another_threads_call(rank):
    group, x = new_group(joined=True), torch.ones(1)
    backend = group._get_backend(x.device)
    if rank == 1:
        dist.recv(torch.ones(1), 0)
        dist.all_reduce(x, group=group)
        return
    with ThreadPoolExecutor() as pool:
        call = pool.submit(dist.all_reduce, x, group=group)
        while backend._get_sequence_number_for_group() < 2:
            time.sleep(0.01)
        time.sleep(0.2)
        threading.Timer(0.2, dist.send, (torch.ones(1), 1)).start()
        dist.destroy_process_group(group)
        assert x == 2
        call.result()


@job(2)
def test_a_forked_child_is_refused_and_does_no_harm(rank):
    dist.all_reduce(x := torch.ones(1))
    if not (child := os.fork()):
        refusals = 0
        try:
            signal.alarm(30)
            for call in (
                lambda: dist.all_reduce(x),
                lambda: dist.all_reduce(x, async_op=True),
                lambda: dist.send(x, 1 - rank),
                dist.barrier,
            ):
                with pytest.raises(RuntimeError, match="fork"):
                    call()
                refusals += 1
        finally:
            os._exit(refusals)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 4
    dist.barrier()
    dist.all_reduce(x)
    assert x == 4


@job(2)
def test_a_store_serves_one_group_after_another(rank):
    from qcoll._torch import joining

    joining.island = rank
    store, options = (
        dist.PrefixStore("kept", dist.group.WORLD.get_group_store()),
        qcoll.GroupOptions(sum="per-host"),
    )
    for late in (0, 1, 0):
        dist.destroy_process_group()
        time.sleep(0.2 * (rank == late))
        dist.init_process_group(
            "qcoll", None, timedelta(seconds=20), 2, rank, store, pg_options=options
        )
        dist.all_reduce(x := torch.ones(1))
        assert x == 2


def is_in_call(frame):
    """Whether a signal has interrupted a call, and not the Python around it."""
    with open(frame.f_code.co_filename) as source:
        line = source.readlines()[frame.f_lineno - 1]
    return line.rstrip().endswith("# in the call")


def wait_in_call(group, dtype, how):
    options, xs = dist.AllreduceOptions(), [torch.ones(1, dtype=dtype)]
    options.asyncOp = how != "plain"
    work = options.asyncOp and group.allreduce(xs, options)
    if how == "background":
        time.sleep(0.1)
    signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
    try:
        work.wait() if work else group.allreduce(xs, options)  # in the call
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def for_each_wait(rank, check):
    for joined, dtype in ((False, torch.float32), (True, torch.float32), (True, torch.int64)):
        for how in ("plain", "waiter", "background"):
            group = new_group(joined)
            if rank == 0:
                check(group, dtype, how)
            dist.barrier()
            with pytest.raises(RuntimeError):
                for _ in range(2):  # rank 1 may have all that it needs for the first
                    group.allreduce([torch.ones(1, dtype=dtype)]).wait()


@job(2)
def test_ctrl_c_ends_any_wait(rank):
    def check(group, dtype, how):
        with pytest.raises(KeyboardInterrupt):
            wait_in_call(group, dtype, how)
        group.abort()

    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for_each_wait(rank, check)


@job(2)
def test_a_signal_handler_cannot_wait_for_the_call_that_it_interrupts(rank):
    def check(group, dtype, how):
        def handler(_, frame):
            if not is_in_call(frame):
                return
            signal.setitimer(signal.ITIMER_REAL, 0)
            for is_async in (False, True):
                with pytest.raises(RuntimeError, match="signal handler"):
                    dist.all_reduce(torch.ones(1), group=group, async_op=is_async)
            dist.destroy_process_group(group)

        signal.signal(signal.SIGALRM, handler)
        with pytest.raises(qcoll.GroupError, match="shut down"):
            wait_in_call(group, dtype, how)

    for_each_wait(rank, check)


EXITING = """
import atexit, os, sys, threading, torch, torch.distributed as dist
import qcoll._torch.joining

def add(group=None):
    return dist.all_reduce(torch.ones(2**20), group=group, async_op=True).get_future()

atexit.register(lambda: print(add().wait()[0][0].item()))  # before there is a group
rank = int(sys.argv[1])
qcoll._torch.joining.island = ord(sys.argv[3][rank])
dist.init_process_group("qcoll", sys.argv[2], rank=rank, world_size=2)
options = qcoll.GroupOptions(workers=2, sum="per-host")
unjoined, joined, on_gloo = (dist.new_group(pg_options=options) for _ in range(3))
dist.all_reduce(torch.ones(1), group=joined)

if not (child := os.fork()):
    atexit._clear()  # as multiprocessing does
    os._exit(0)
os.waitpid(child, 0)

def after_main():
    threading.main_thread().join()
    print(add().wait()[0][0].item())

threading.Thread(target=after_main).start()
if rank == 0:
    futures = [add(group).then(len) for group in (unjoined, joined, joined)]
    dist.broadcast(torch.ones(1), 1, on_gloo, async_op=True)
sys.exit(3)
"""


@pytest.mark.parametrize("hosts", ["aa", "ab"])
def test_exit_ends_calls_that_no_peer_answers_and_allows_late_ones(tmp_path, hosts):
    for status, printed, errors in run_scripts(EXITING, 2, tmp_path, hosts):
        assert (status, printed) == (3, "2.0\n2.0\n"), errors


DAEMONS = """
import os, sys, threading, time, torch, torch.distributed as dist

rank = int(sys.argv[1])
dist.init_process_group("qcoll", sys.argv[2], rank=rank, world_size=2)

def wait_with_callback(group):
    work = dist.all_reduce(torch.ones(1), group=group, async_op=True)
    work.get_future().then(bool)
    work.wait()

def add(group):
    dist.all_reduce(torch.ones(1), group=group)

for call in (add, dist.barrier, wait_with_callback):
    add(group := dist.new_group())
    if rank == 0:
        threading.Thread(target=call, args=[group], daemon=True).start()
time.sleep(0.2)
try:
    dist.recv(torch.ones(1), 0) if rank else None  # until rank 0 has gone
except RuntimeError:
    pass
"""


def test_exit_leaves_daemon_threads_in_their_calls(tmp_path):
    assert [rank[::2] for rank in run_scripts(DAEMONS, 2, tmp_path)] == [(0, "")] * 2
