class GroupError(RuntimeError): ...

version: str

# The name, qc_type, bits, default scale (None for a float type) and dtypes of each type.
def types() -> list[tuple[str, int, int, str | None, str]]: ...
def is_valid(format: bytes, /) -> bool: ...
def convert(
    format: bytes,
    elements: int,
    input: object,
    input_type: int,
    scales: object,
    output: object,
    output_type: int,
    /,
) -> None: ...
def new_handle() -> object: ...
def join(
    handle: object,
    name: str,
    rank: int,
    ranks: int,
    workers: int,
    timeout_ms: int,
    cpus: bytes,
    memory_nodes: bytes,
    profile: str | None,
    placement: str,
    spin_us: int,
    openmp: bool,
    carrier: object,
    hosts: bytes,
    /,
) -> str: ...
def pack_tuning(handle: object, /) -> bytes: ...
def follow_tuning(handle: object, tuning: bytes, /) -> str: ...
def collective(
    handle: object,
    op: int,
    sum: int,
    format: bytes,
    elements: int,
    input: object,
    input_type: int,
    scales: object,
    output: object,
    output_type: int,
    /,
) -> None: ...
def barrier(handle: object, /) -> None: ...
def set_timeout(handle: object, timeout_ms: int, /) -> None: ...
def close(handle: object, /) -> str: ...
