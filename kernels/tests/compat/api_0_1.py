"""Uses every name of release 0.1's Python package."""

import os
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import qcoll

# Small whole numbers, which e4m3 holds exactly under a power-of-two scale.
INPUTS = np.random.default_rng(1).integers(-8, 9, (2, 4, 256)).astype(ml_dtypes.bfloat16)
TOTAL = INPUTS.astype(np.float32).sum(axis=0)
MXFP8 = qcoll.Format("e4m3", scale="mx", group=32, mx_rule="ceil")


def run_rank(rank):
    x = INPUTS[rank]
    codes, scales = qcoll.quantize(x, MXFP8)
    assert (qcoll.dequantize(codes, scales, MXFP8) == x).all()

    with qcoll.Communicator(
        f"api-0.1-{os.getpid()}",
        rank,
        2,
        workers=1,
        cpus=None,
        memory_nodes=(),
        timeout=30,
        profile="",
        placement="numa",
    ) as group:
        assert (group.rank, group.ranks) == (rank, 2)
        assert (group.all_reduce(x.copy(), format=MXFP8) == TOTAL).all()
        part = group.reduce_scatter(codes, np.empty_like(TOTAL[:2]), format=MXFP8, scales=scales)
        assert (group.all_gather(part, np.empty_like(TOTAL)) == TOTAL).all()
        group.barrier()


with ThreadPoolExecutor(2) as pool:
    list(pool.map(run_rank, range(2)))
assert issubclass(qcoll.GroupError, Exception)
print(f"qcoll {qcoll.__version__}: the collectives are right")
