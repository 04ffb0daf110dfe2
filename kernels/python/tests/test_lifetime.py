"""Joining, waiting, and every way in which a wait can end badly."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import contextmanager

import numpy as np
import pytest
import qcoll


@contextmanager
def python(code, **environment):
    command = [sys.executable, "-u", "-c", "import numpy as np, os, qcoll, time\n" + code]
    with subprocess.Popen(
        command,
        env=os.environ | environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def pair(name):
    with ThreadPoolExecutor(2) as pool:
        comms = list(pool.map(lambda rank: qcoll.Communicator(name, rank, 2), range(2)))
    with comms[0], comms[1]:
        yield comms


def test_a_killed_peer_is_named(name):
    with (
        python(f"c = qcoll.Communicator('{name}', 1, 2); print(); time.sleep(60)") as peer,
        qcoll.Communicator(name, 0, 2) as comm,
    ):
        peer.stdout.readline()
        peer.kill()
        for _ in range(2):
            with pytest.raises(qcoll.GroupError, match="rank 1"):
                comm.all_reduce(np.ones(8, "float32"))


def test_a_peer_that_never_joins(name):
    with pytest.raises(qcoll.GroupError, match="1"):
        qcoll.Communicator(name, 0, 2, timeout=0.1)


def test_ranks_that_disagree(on_ranks):
    def task(comm):
        with pytest.raises(qcoll.GroupError):
            comm.all_reduce(np.ones(8 + comm.rank, "float32"))

    on_ranks(2, task)


def interrupt(process):
    process.stdout.readline()
    time.sleep(0.2)
    process.send_signal(signal.SIGINT)
    return process.communicate(timeout=20)[1].splitlines()[-1]


# A shell starts background jobs with SIGINT ignored.
LISTEN = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"


def test_ctrl_c_while_joining(name):
    with python(f"{LISTEN}print(); qcoll.Communicator('{name}', 0, 2)") as process:
        assert interrupt(process) == "KeyboardInterrupt"


@pytest.mark.parametrize("workers", [1, 3])
def test_ctrl_c_while_waiting(name, workers):
    code = f"""{LISTEN}comm = qcoll.Communicator('{name}', 0, 2, workers={workers})
print(); comm.all_reduce(np.ones(1 << 20, 'float32'))"""
    with python(code) as process, qcoll.Communicator(name, 1, 2, workers=workers):
        assert interrupt(process) == "KeyboardInterrupt"


def start_waiting(pool, comm):
    """Of two calls at once, one is refused; so the other is known to be waiting."""
    calls = [pool.submit(comm.barrier) for _ in range(2)]
    (refused,), (waiting,) = wait(calls, timeout=20, return_when=FIRST_COMPLETED)
    with pytest.raises(RuntimeError, match="in another call"):
        refused.result()
    return waiting


def test_a_second_thread_is_refused_and_the_first_goes_on(pair):
    with ThreadPoolExecutor(2) as pool:
        waiting = start_waiting(pool, pair[0])
        pair[1].barrier()
        assert waiting.result(timeout=20) is None


def test_close_ends_a_wait_in_another_thread(pair):
    with ThreadPoolExecutor(2) as pool:
        waiting = start_waiting(pool, pair[0])
        pair[0].close()
        with pytest.raises(qcoll.GroupError, match="closed during the call"):
            waiting.result(timeout=20)
    with pytest.raises(RuntimeError, match="is closed"):
        pair[0].barrier()


def test_a_forked_child_is_refused_and_does_no_harm(name):
    code = f"""comm = qcoll.Communicator('{name}', 0, 1, workers=2)
if os.fork() == 0:
    try: comm.barrier()
    except RuntimeError as error: print(error)
    comm.close()
else:
    print(os.wait()[1], comm.all_reduce(np.ones(1 << 20, 'float32')).sum() == 1 << 20)"""
    with python(code) as process:
        said = process.communicate(timeout=20)[0]
    assert said.splitlines() == ["a communicator does not survive fork()", "0 True"]


def torchrun(name, rank, ranks, here):
    return {
        "RANK": str(rank),
        "WORLD_SIZE": str(ranks),
        "LOCAL_WORLD_SIZE": str(here),
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": "1",
        "TORCHELASTIC_RUN_ID": name,
    }


def test_two_communicators_from_torchruns_environment(name):
    code = """for comm in [qcoll.Communicator(), qcoll.Communicator()]:
    print(comm.all_reduce(np.full(1, comm.rank + 1, 'float32'))[0])"""
    with (
        python(code, **torchrun(name, 0, 2, 2)) as first,
        python(code, **torchrun(name, 1, 2, 2)) as second,
    ):
        for process in (first, second):
            assert process.communicate(timeout=60) == ("3.0\n3.0\n", "")


def test_several_hosts_and_no_torchrun_are_refused(name, monkeypatch):
    for key, value in torchrun(name, 0, 4, 2).items():
        monkeypatch.setenv(key, value)
    with pytest.raises(ValueError, match="one host only"):
        qcoll.Communicator()
    monkeypatch.delenv("RANK")
    with pytest.raises(ValueError, match="RANK is not set"):
        qcoll.Communicator()


@pytest.mark.parametrize("spin", [0, 1e-9, 0.01])
def test_any_spin_gives_the_same_sums(on_ranks, spin):
    sums = on_ranks(2, lambda comm: comm.all_reduce(np.ones(8, np.float32)), spin=spin)
    assert np.array_equal(sums, np.full((2, 8), 2))


def test_a_bad_spin_is_named(name):
    with pytest.raises(ValueError, match="spin is -1"):
        qcoll.Communicator(name, 0, 1, spin=-1)


FORKED_RANK = """
import multiprocessing

def rank():
    global comm
    comm = qcoll.Communicator(f"forked-{os.getpid()}", 0, 1)
    for _ in range(50):
        comm.all_reduce(np.zeros(4096, "float32"))

multiprocessing.get_context("fork").Process(target=rank).start()
"""


def test_a_child_of_multiprocessing_that_never_closes_keeps_its_record(tmp_path):
    with python(FORKED_RANK, QCOLL_RECORD=str(tmp_path / "job.record")) as process:
        assert process.communicate(timeout=60) == ("", "")
    assert " calls=50 " in (tmp_path / "job.record").read_text()
