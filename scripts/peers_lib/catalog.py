"""Lists the peers, the other libraries that qcoll is timed against, and names their rows."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any


class CannotRunError(Exception):
    """Says why a peer cannot run here."""


@dataclass(frozen=True)
class Work:
    op: str
    size: str  # as in a row's name: elements:1024 or shape:96x4096
    type: str  # the element type of an all-reduce, such as bf16
    ranks: int  # the number of ranks, or for a kernel the number of inputs summed
    cpus: list[int]  # the CPU to which each process is pinned

    @staticmethod
    def of(row: dict[str, Any]) -> Work:
        """Returns the op, size, type, ranks and CPUs that one of qcoll's result rows measured."""
        op, *parts = row["name"].split("/")
        axes = dict(part.split(":", 1) for part in parts)
        size = next(f"{axis}:{axes[axis]}" for axis in ("shape", "elements") if axis in axes)
        cpus = [*map(int, row["cpus"].split("|"))]
        return Work(op, size, axes.get("out", ""), int(axes.get("ranks", 1)), cpus)

    @property
    def elements(self) -> int:
        return math.prod(map(int, self.size.partition(":")[2].split("x")))


@dataclass(frozen=True)
class Peer:
    name: str
    ops: dict[str, str]  # for each op, a template for what follows "OP/impl:NAME/" in a row's name
    work: str

    def row_name(self, work: Work) -> str:
        axes = self.ops[work.op].format(size=work.size, type=work.type, ranks=work.ranks)
        return f"{work.op}/impl:{self.name}/{axes}"


IN_PLACE = {
    "all-reduce": "in:{type}/out:{type}/{size}/ranks:{ranks}/workers:1/in-place:on/launch:processes"
}
KERNEL = {"fused": "format:int8/scale:pt/group:128/out:bf16/{size}/ranks:{ranks}/workers:1"}
Q8_0 = {
    "fused": "format:int8/out:bf16/{size}/ranks:{ranks}/workers:1",
    "quantize": "in:fp32/format:int8/{size}/workers:1",
}
FROM_PYTHON = "Timed from Python, with nothing subtracted."

PEERS = {
    peer.name: peer
    for peer in (
        Peer("gloo", IN_PLACE, f"Sends floats over loopback TCP. {FROM_PYTHON}"),
        Peer("deepspeed", IN_PLACE, "Sends floats through shared memory. Timed in C++."),
        Peer("oneccl", IN_PLACE, "Sends floats through Intel MPI's shared memory. Timed in C++."),
        Peer("ggml", Q8_0, "Uses q8_0: int8 with an fp16 scale per 32 elements. Timed in C."),
        Peer("numpy", KERNEL, f"Does qcoll's arithmetic in whole-array steps. {FROM_PYTHON}"),
        Peer("torch", KERNEL, f"Does qcoll's arithmetic in eager steps. {FROM_PYTHON}"),
        Peer("torch-compile", KERNEL, f"Compiles the same steps for each size. {FROM_PYTHON}"),
        Peer("vllm", IN_PLACE, "Sends floats through shared memory, without OpenMP. Timed in C++."),
    )
}
