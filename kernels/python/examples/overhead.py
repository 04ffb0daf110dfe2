"""Measures the overhead of a call from Python, with one rank and next to no data."""

import importlib.util
import os
import statistics
import timeit

import numpy as np
import qcoll


def main() -> None:
    arrays: dict[str, object] = {"NumPy": np.zeros(128, "bfloat16")}
    if importlib.util.find_spec("torch"):
        import torch

        arrays["torch"] = torch.zeros(128, dtype=torch.bfloat16)

    calls = 20_000
    with qcoll.Communicator(f"overhead-{os.getpid()}", 0, 1) as comm:
        for library, x in arrays.items():
            names = {"comm": comm, "x": x, "int8": qcoll.Format("int8")}
            for call in ("comm.all_reduce(x)", "comm.all_reduce(x, format=int8)"):
                seconds = statistics.median(timeit.repeat(call, number=calls, globals=names))
                print(f"{library:6} {call:32} {1e6 * seconds / calls:.2f} us")


if __name__ == "__main__":
    main()
