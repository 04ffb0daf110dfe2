"""Uses every name of release 0.2's Python package, but for those that need torch."""

import os
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import qcoll

# Small whole numbers, which e4m3 holds exactly under a power-of-two scale.
INPUTS = np.random.default_rng(1).integers(-8, 9, (2, 4, 256)).astype(ml_dtypes.bfloat16)
TOTAL = INPUTS.astype(np.float32).sum(axis=0)
MXFP8 = qcoll.Format("e4m3", scale="mx", group=32, mx_rule="ceil")
INT8R = qcoll.Format("int8r", group=64)
# One value to a group. Its transform is flat, so int8r holds it exactly.
SPIKES = 127 * np.eye(4, 64, dtype=np.float32)
SQUARES = np.arange(256, dtype=np.float32) ** 2


def run_rank(rank):
    x = INPUTS[rank]
    codes, scales = qcoll.quantize(x, MXFP8)
    assert (qcoll.dequantize(codes, scales, MXFP8) == x).all()

    with qcoll.Communicator(
        f"api-0.2-{os.getpid()}",
        rank,
        2,
        workers=1,
        cpus=None,
        memory_nodes=(),
        timeout=30,
        profile="",
        placement="numa",
        spin=0,
        openmp=True,
    ) as group:
        assert (group.rank, group.ranks) == (rank, 2)
        assert (group.all_reduce(x.copy(), format=MXFP8) == TOTAL).all()
        part = group.reduce_scatter(codes, np.empty_like(TOTAL[:2]), format=MXFP8, scales=scales)
        assert (group.all_gather(part, np.empty_like(TOTAL)) == TOTAL).all()
        assert (group.all_reduce(SPIKES.copy(), format=INT8R, sum="exact") == 2 * SPIKES).all()
        # On one host nothing is quantized.
        assert (group.all_reduce(SQUARES.copy(), format=INT8R, sum="per-host") == 2 * SQUARES).all()
        part = group.reduce_scatter(SQUARES, np.empty(128, np.float32), sum="per-host")
        assert (part == 2 * np.split(SQUARES, 2)[rank]).all()
        group.barrier()


with ThreadPoolExecutor(2) as pool:
    list(pool.map(run_rank, range(2)))
assert issubclass(qcoll.GroupError, Exception)
print(f"qcoll {qcoll.__version__}: the collectives are right")
