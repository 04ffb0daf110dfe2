"""Compiles qcoll's torch.distributed backend for the installed torch, ahead of its first use.

The result is kept in $QCOLL_CACHE, by default ~/.cache/qcoll. $CXX names the compiler.
"""

import argparse
import sys

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m qcoll.build", description=__doc__)
    parser.parse_args()
    try:
        from ._torch.compiled import load

        print(load().__file__)
    except (ImportError, RuntimeError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        sys.exit(2)
