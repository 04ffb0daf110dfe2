import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import qcoll


@pytest.fixture
def name():
    return uuid.uuid4().hex


@pytest.fixture
def on_ranks(name):
    """Runs task(comm) on one thread per rank. It can only end if the GIL is released."""

    def run(ranks, task, **options):
        def one(rank):
            with qcoll.Communicator(name, rank, ranks, **{"timeout": 20, **options}) as comm:
                return task(comm)

        with ThreadPoolExecutor(ranks) as pool:
            return list(pool.map(one, range(ranks)))

    return run


@pytest.fixture
def alone(name):
    with qcoll.Communicator(name, 0, 1) as comm:
        yield comm
