"""Uses the names that release 0.3 added to the Python package."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import qcoll

INPUTS = np.array([[1, 8, -3], [4, 2, -6]])


def run_rank(rank):
    x, counts = INPUTS[rank], [1, 2]
    with qcoll.Communicator(f"api-0.3-{os.getpid()}", rank, 2) as comm:
        assert comm.broadcast(x.copy(), root=1).tolist() == [4, 2, -6]
        assert comm.all_reduce(x.copy(), reduction="min").tolist() == [1, 2, -6]
        scaled = comm.all_reduce(x.astype(float), reduction="premul-sum", factor=rank + 1)
        assert scaled.tolist() == [9, 12, -15]
        part = comm.reduce_scatter(x, np.empty(counts[rank], int), input_counts=counts)
        assert comm.all_gather(part, np.empty(3, int), output_counts=counts).tolist() == [5, 10, -9]
        arriving = [counts[rank]] * 2
        out = np.empty(sum(arriving), int)
        comm.all_to_all(x, out, input_counts=counts, output_counts=arriving)
        assert out.tolist() == [[1, 4], [8, -3, 2, -6]][rank]


with ThreadPoolExecutor(2) as pool:
    list(pool.map(run_rank, range(2)))
