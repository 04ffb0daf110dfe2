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
    ranks: int  # for a kernel, the number of inputs summed
    cpus: list[int]  # one per process

    @staticmethod
    def of(row: dict[str, Any]) -> Work:
        """Returns the op, size, ranks and CPUs of one of qcoll's result rows."""
        op, *parts = row["name"].split("/")
        axes = dict(part.split(":", 1) for part in parts)
        size = next(f"{axis}:{axes[axis]}" for axis in ("shape", "elements") if axis in axes)
        return Work(op, size, int(axes.get("ranks", 1)), [*map(int, row["cpus"].split("|"))])

    @property
    def elements(self) -> int:
        return math.prod(map(int, self.size.partition(":")[2].split("x")))


@dataclass(frozen=True)
class Peer:
    name: str
    ops: dict[str, str]  # for each op, the part of a row's name after `impl`
    work: str
    own_rows: tuple[str, ...] = ()  # if given, the flags of the qcoll sweep to compare with

    def row_name(self, work: Work) -> str:
        axes = self.ops[work.op].format(size=work.size, ranks=work.ranks)
        return f"{work.op}/impl:{self.name}/{axes}"


COLLECTIVE = {"all-reduce": "in:bf16/out:bf16/{size}/ranks:{ranks}/workers:1/launch:processes"}
IN_PLACE = {"all-reduce": COLLECTIVE["all-reduce"].replace("/launch", "/in-place:on/launch")}
KERNEL = {"fused": "format:int8/scale:pt/group:128/out:bf16/{size}/ranks:{ranks}/workers:1"}
Q8_0 = {
    "fused": "format:int8/out:bf16/{size}/ranks:{ranks}/workers:1",
    "quantize": "in:fp32/format:int8/{size}/workers:1",
}
FROM_PYTHON = "Timed from Python, with nothing subtracted."

PEERS = {
    peer.name: peer
    for peer in (
        Peer("gloo", COLLECTIVE, f"Sends bf16 over loopback TCP, in place. {FROM_PYTHON}"),
        Peer("deepspeed", COLLECTIVE, "Sends bf16 through shared memory, in place. Timed in C++."),
        Peer("oneccl", COLLECTIVE, "Sends bf16 through Intel MPI's shared memory. Timed in C++."),
        Peer("ggml", Q8_0, "Uses q8_0: int8 with an fp16 scale per 32 elements. Timed in C."),
        Peer("numpy", KERNEL, f"Does qcoll's arithmetic in whole-array steps. {FROM_PYTHON}"),
        Peer("torch", KERNEL, f"Does qcoll's arithmetic in eager steps. {FROM_PYTHON}"),
        Peer("torch-compile", KERNEL, f"Compiles the same steps for each size. {FROM_PYTHON}"),
        Peer(
            "vllm",
            IN_PLACE,
            "Sends bf16 through shared memory, in place. Built without OpenMP. Timed in C++.",
            ("--impl", "qcoll,unquantized", "--in", "bf16", "--in-place", "on"),
        ),
    )
}
