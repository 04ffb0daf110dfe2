"""Uses release 0.2's backend of torch.distributed. Start two ranks of it with torchrun."""

import os

import qcoll
import torch
import torch.distributed as dist

SQUARES = torch.arange(256.0) ** 2


def summed(group=None):
    dist.all_reduce(x := SQUARES.clone(), group=group)
    return x


def group_with(**options):
    return dist.new_group(backend="qcoll", pg_options=qcoll.GroupOptions(**options))


os.environ.update(
    QCOLL_FORMAT="e4m3/mx/64", QCOLL_MIN_ELEMENTS="256", QCOLL_WORKERS="1", QCOLL_SUM="exact"
)
dist.init_process_group("qcoll")
mxfp8 = qcoll.Format("e4m3", scale="mx", group=64)
rounded = 2 * qcoll.dequantize(*qcoll.quantize(SQUARES, mxfp8), mxfp8)
assert not torch.equal(rounded, 2 * SQUARES)
assert torch.equal(summed(), rounded)
assert torch.equal(summed(group_with(format=mxfp8, min_elements=0, workers=1)), rounded)
assert torch.equal(summed(group_with(format=mxfp8, min_elements=257)), 2 * SQUARES)
assert torch.equal(summed(group_with(format=mxfp8, min_elements=0, sum="per-host")), 2 * SQUARES)
dist.destroy_process_group()
