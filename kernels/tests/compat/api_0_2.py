"""Uses the names that release 0.2 added to the Python package, but for those that need torch."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import qcoll

INT8R = qcoll.Format("int8r", group=64)
# One value to a group. Its transform is flat, so int8r holds it exactly.
SPIKES = 127 * np.eye(4, 64, dtype=np.float32)
SQUARES = np.arange(256, dtype=np.float32) ** 2


def run_rank(rank):
    with qcoll.Communicator(f"api-0.2-{os.getpid()}", rank, 2, spin=0, openmp=True) as group:
        assert (group.all_reduce(SPIKES.copy(), format=INT8R, sum="exact") == 2 * SPIKES).all()
        # On one host nothing is quantized.
        assert (group.all_reduce(SQUARES.copy(), format=INT8R, sum="per-host") == 2 * SQUARES).all()
        part = group.reduce_scatter(SQUARES, np.empty(128, np.float32), sum="per-host")
        assert (part == 2 * np.split(SQUARES, 2)[rank]).all()


with ThreadPoolExecutor(2) as pool:
    list(pool.map(run_rank, range(2)))
print(f"qcoll {qcoll.__version__}: the collectives are right")
