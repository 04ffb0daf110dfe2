"""Sets up, calls and checks each library to be timed, importing it only when it runs."""

import atexit
import ctypes
import importlib
import itertools
import os
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np

from . import vllm_source
from .catalog import Work

BF16 = ml_dtypes.bfloat16
TYPES = {"bf16": BF16, "fp32": np.float32}
GROUP = 128
Q8_0_GROUP, Q8_0_BYTES = 32, 34


class Comm:
    """One rank, which talks to the others through files in a shared folder."""

    def __init__(self, folder: Path, rank: int, ranks: int) -> None:
        self.folder, self.rank, self.ranks = folder, rank, ranks
        self.messages = itertools.count()

    def share(self, message: bytes, nap_seconds: float = 0.001) -> bytes:
        """Gives rank 0's message to every rank."""
        path = self.folder / f"message{next(self.messages)}"
        if self.rank == 0:
            path.with_suffix(".partial").write_bytes(message)
            path.with_suffix(".partial").replace(path)
        while not path.exists():
            time.sleep(nap_seconds)
        return path.read_bytes()

    def barrier(self) -> None:
        name = f"barrier{next(self.messages)}"
        (self.folder / f"{name}-{self.rank}").touch()
        while len(list(self.folder.glob(f"{name}-*"))) < self.ranks:
            time.sleep(0.001)


@dataclass(frozen=True)
class Call:
    repeat: Callable[[int], object]
    count_wrong: Callable[[], int]
    bytes: int  # the size of one rank's input and output


Preparer = Callable[[Work], Call]
Library = tuple[str, Preparer]  # the library's version, and its Preparer


def aligned(values: Any) -> Any:
    """Returns a copy that starts on a cache line, as qcoll's own buffers do."""
    room = np.empty(values.nbytes + 64, np.uint8)
    start = -room.ctypes.data % 64
    copy = room[start : start + values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy


def normal_values(rank: int, elements: int) -> Any:
    return np.random.default_rng(rank).standard_normal(elements, np.float32)


def count_far(got: Any, expected: Any, tolerance: Any) -> int:
    return int(np.count_nonzero(~(abs(got.astype(np.float32) - expected) <= tolerance)))


def address(array: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(array.ctypes.data)


def in_python(step: Callable[[], object]) -> Callable[[int], None]:
    def repeat(iterations: int) -> None:
        for _ in range(iterations):
            step()

    return repeat


# ---- All-reduces, in place ----


def all_reduces(comm: Comm, loop: Callable[[Any], Callable[[int], object]]) -> Preparer:
    """Returns a Preparer that sets up and checks one library's in-place all-reduce.

    `loop` takes a rank's array, and returns a function that all-reduces it a given number of times.
    """

    def prepare(work: Work) -> Call:
        dtype = TYPES[work.type]
        x = aligned(normal_values(comm.rank, work.elements).astype(dtype))

        def count_wrong() -> int:
            total, magnitude = np.zeros((2, work.elements), np.float32)
            for rank in range(comm.ranks):
                values = normal_values(rank, work.elements).astype(dtype).astype(np.float32)
                total += values
                magnitude += abs(values)
            # Allow one rounding error (the dtype's eps, relative) for each addition.
            return count_far(x, total, magnitude * comm.ranks * float(ml_dtypes.finfo(dtype).eps))

        return Call(loop(x), count_wrong, 2 * x.nbytes)

    return prepare


def as_tensor(array: Any) -> Any:
    import torch

    if array.dtype == BF16:
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def gloo(comm: Comm) -> Library:
    import torch
    import torch.distributed as dist

    store = dist.FileStore(str(comm.folder / "store"), comm.ranks)
    dist.init_process_group("gloo", store=store, rank=comm.rank, world_size=comm.ranks)
    atexit.register(dist.destroy_process_group)

    def loop(x: Any) -> Callable[[int], object]:
        return in_python(partial(dist.all_reduce, as_tensor(x)))

    return f"PyTorch {torch.__version__}", all_reduces(comm, loop)


def require_avx512_on_x86(what: str) -> None:
    import torch

    if os.uname().machine == "x86_64" and torch.backends.cpu.get_cpu_capability() != "AVX512":
        sys.exit(f"{what} needs AVX-512")


def deepspeed(comm: Comm) -> Library:
    # DeepSpeed opens no socket here: the address and port only name its shared memory.
    os.environ.update(
        DS_ACCELERATOR="cpu",
        LOCAL_SIZE=str(comm.ranks),
        MASTER_ADDR="127.0.0.1",
        MASTER_PORT=comm.folder.name,
    )
    import torch
    from torch.utils import cpp_extension

    package = importlib.import_module("deepspeed")
    builders = importlib.import_module("deepspeed.ops.op_builder.cpu")
    source = str(Path(__file__).with_name("deepspeed.cpp"))
    cpp_extension.load("qcoll_peers_loop", [source], extra_cflags=["-O2"], is_python_module=False)
    builders.ShareMemCommBuilder().load(verbose=False).initialize(comm.ranks, comm.rank)

    def loop(x: Any) -> Callable[[int], object]:
        if x.dtype == BF16:
            require_avx512_on_x86("its bf16 all-reduce")
        return partial(torch.ops.qcoll_peers.repeat_all_reduce, as_tensor(x))

    return f"DeepSpeed {package.__version__}", all_reduces(comm, loop)


def vllm(comm: Comm) -> Library:
    import torch
    from torch.utils import cpp_extension

    require_avx512_on_x86("its all-reduce")
    cpp_extension.load(
        "qcoll_peers_vllm",
        [str(Path(__file__).with_name("vllm.cpp"))],
        # Omit -fopenmp: each rank has one thread, so vLLM's parallel loop would only add overhead.
        extra_cflags=["-O3", "-march=native", "-DNDEBUG"],
        extra_include_paths=[str(vllm_source.SOURCE)],
        is_python_module=False,
    )
    native, name, threads = torch.ops.qcoll_vllm, f"vllm_{comm.folder.name}", 1
    handle = native.create(name, comm.ranks, comm.rank, threads)
    comm.barrier()
    native.join(handle, name)
    comm.barrier()

    def loop(x: Any) -> Callable[[int], object]:
        return partial(native.repeat_all_reduce, handle, as_tensor(x))

    return f"vLLM {vllm_source.VERSION}", all_reduces(comm, loop)


def oneccl(comm: Comm) -> Library:
    native = ctypes.CDLL(str(comm.folder / "loop.so"))
    store = ctypes.create_string_buffer(native.address_bytes())
    native.start(comm.rank, store)
    native.join(comm.rank, comm.ranks, comm.share(store.raw))
    atexit.register(native.leave)
    native.version.restype = ctypes.c_char_p

    def loop(x: Any) -> Callable[[int], object]:
        return partial(native.repeat, address(x), ctypes.c_size_t(x.size), x.dtype == BF16)

    return native.version().decode(), all_reduces(comm, loop)


# ---- Kernels on int8 ----


def ggml(comm: Comm) -> Library:
    native = ctypes.CDLL(str(comm.folder / "loop.so"))
    native.start.restype = ctypes.c_char_p

    def prepare(work: Work) -> Call:
        if work.elements % Q8_0_GROUP:
            sys.exit(f"q8_0 takes whole groups of {Q8_0_GROUP} elements")
        elements = ctypes.c_int64(work.elements)
        blocks = aligned(np.zeros((work.ranks, work.elements // Q8_0_GROUP, Q8_0_BYTES), np.uint8))
        total = np.zeros(work.elements, np.float32)
        for rank in range(work.ranks):
            x = aligned(normal_values(rank, work.elements))
            native.repeat_quantize(address(x), address(blocks[rank]), elements, 1)
            total += x
        out = aligned(np.zeros(work.elements, BF16))

        def fused(iterations: int) -> None:
            native.repeat_fused(address(blocks), work.ranks, address(out), elements, iterations)

        def quantize(iterations: int) -> None:
            native.repeat_quantize(address(x), address(blocks[-1]), elements, iterations)

        def count_wrong() -> int:
            fused(1)
            # Allow each input an error of 1/16, which is one int8 step for values up to 8.
            return count_far(out, total, work.ranks / 16)

        if work.op == "quantize":
            return Call(quantize, count_wrong, x.nbytes + blocks[-1].nbytes)
        return Call(fused, count_wrong, blocks.nbytes + out.nbytes)

    return native.start().decode(), prepare


def fused_inputs(work: Work) -> tuple[list[Any], list[Any], Any]:
    """Returns each input's codes and scales, and the output, all with one row per group."""
    if work.elements % GROUP:
        sys.exit(f"this kernel takes whole groups of {GROUP} elements")
    random, groups = np.random.default_rng(0), work.elements // GROUP
    codes = [
        aligned(random.integers(-127, 128, (groups, GROUP), np.int8)) for _ in range(work.ranks)
    ]
    scales = [random.random((groups, 1), np.float32) + 0.5 for _ in range(work.ranks)]
    return codes, scales, aligned(np.zeros((groups, GROUP), BF16))


def fused_call(step: Callable[[], object], codes: list[Any], scales: list[Any], out: Any) -> Call:
    def count_wrong() -> int:
        total = sum(code * scale for code, scale in zip(codes, scales, strict=True))
        return count_far(out, total, np.abs(total) / 128 + 1e-3)

    return Call(in_python(step), count_wrong, sum(part.nbytes for part in (*codes, *scales, out)))


def numpy(_: Comm) -> Library:
    def prepare(work: Work) -> Call:
        codes, scales, out = fused_inputs(work)
        total, product = np.empty((2, *out.shape), np.float32)

        def step() -> None:
            np.multiply(codes[0], scales[0], out=total)
            for code, scale in zip(codes[1:], scales[1:], strict=True):
                np.add(total, np.multiply(code, scale, out=product), out=total)
            out[...] = total

        return fused_call(step, codes, scales, out)

    return f"NumPy {np.__version__}", prepare


def pytorch(compiled: bool, _: Comm) -> Library:
    import torch

    def one_expression(codes: list[Any], scales: list[Any], out: Any) -> None:
        out.copy_(sum(code * scale for code, scale in zip(codes, scales, strict=True)))

    def steps(codes: list[Any], scales: list[Any], out: Any, total: Any, wide: Any) -> None:
        total.copy_(codes[0]).mul_(scales[0])  # reuses arrays, to avoid page faults
        for code, scale in zip(codes[1:], scales[1:], strict=True):
            total.addcmul_(wide.copy_(code), scale)
        out.copy_(total)

    def prepare(work: Work) -> Call:
        codes, scales, out = fused_inputs(work)
        tensors = [*map(torch.from_numpy, codes)], [*map(torch.from_numpy, scales)], as_tensor(out)
        if compiled:
            step = partial(torch.compile(one_expression, dynamic=False, fullgraph=True), *tensors)
        else:
            step = partial(steps, *tensors, *torch.empty(2, *out.shape))
        return fused_call(step, codes, scales, out)

    torch.set_grad_enabled(False)
    # torch.compile compiles again for each size, so raise its limit on recompilations.
    torch._dynamo.config.cache_size_limit = 256
    return f"PyTorch {torch.__version__}", prepare


LIBRARIES: dict[str, Callable[[Comm], Library]] = {
    "gloo": gloo,
    "deepspeed": deepspeed,
    "vllm": vllm,
    "oneccl": oneccl,
    "ggml": ggml,
    "numpy": numpy,
    "torch": partial(pytorch, False),
    "torch-compile": partial(pytorch, True),
}
