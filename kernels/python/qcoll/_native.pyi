from collections.abc import Iterable
from typing import Any, Literal, TypeVar

from ._format import Format, Sum

_Array = TypeVar("_Array")
_Reduction = Literal["sum", "mean", "max", "min", "premul-sum"]

class GroupError(RuntimeError): ...

version: str

# Returns the name, qc_type, bits, default scale and dtypes of each type of codes.
def code_types() -> list[tuple[str, int, int, str, str]]: ...
def finish_records() -> None: ...
def is_valid(format: Format, /) -> bool: ...
def check_array(array: object, format: Format, holds_codes: bool, /) -> None: ...
def quantize_into(codes: object, scales: object, x: object, format: Format, /) -> None: ...
def dequantize_into(out: object, codes: object, scales: object, format: Format, /) -> None: ...

# Returns a 64-bit number for each rank, which identifies its host.
def find_hosts(carrier: object, rank: int, ranks: int, island: int, /) -> bytes: ...

class Handle:
    @property
    def rank(self) -> int: ...
    @property
    def ranks(self) -> int: ...
    def all_reduce(
        self,
        x: _Array,
        out: _Array | None = None,
        *,
        format: Format | None = None,
        scales: _Array | None = None,
        sum: Sum = "exact",
        reduction: _Reduction = "sum",
        factor: float | None = None,
    ) -> _Array: ...
    def reduce_scatter(
        self,
        x: _Array,
        out: _Array,
        *,
        format: Format | None = None,
        scales: _Array | None = None,
        sum: Sum = "exact",
        reduction: _Reduction = "sum",
        factor: float | None = None,
        input_counts: Iterable[int] | None = None,
    ) -> _Array: ...
    def all_gather(
        self, x: _Array, out: _Array, *, output_counts: Iterable[int] | None = None
    ) -> _Array: ...
    def broadcast(self, x: _Array, root: int = 0) -> _Array: ...
    def all_to_all(
        self,
        x: _Array,
        out: _Array,
        *,
        input_counts: Iterable[int] | None = None,
        output_counts: Iterable[int] | None = None,
    ) -> _Array: ...
    def barrier(self) -> None: ...

    # With `joins` false, joining is put off until the first collective, and `cpus`, `memory_nodes`
    # and `placement` must not be given. `format`, `min_elements` and `sum` say how to quantize the
    # sums that torch and vLLM ask for.
    def _open(
        self,
        name: str,
        rank: int,
        ranks: int,
        workers: int,
        timeout_ms: int,
        profile: bytes,
        joins: bool,
        cpus: bytes = ...,
        memory_nodes: bytes = ...,
        placement: str | None = ...,
        spin_us: int = ...,
        openmp: bool = ...,
        window_bytes: int = ...,
        format: Format | None = ...,
        min_elements: int = ...,
        sum: int = ...,
    ) -> None: ...
    def _join_hosts(self, carrier: object, hosts: bytes, /) -> None: ...
    def _sum_as_told(self, x: _Array, /) -> _Array: ...
    def _serve_operators(self, key: int, /) -> None: ...
    def _as_capsule(self) -> Any: ...
    def _take_warnings(self) -> str: ...
    def _close(self) -> None: ...
