"""Starts the qcoll program, which pip installs inside the qcoll package's folder.

This module is not part of the package, since importing the package loads NumPy and ml_dtypes, which
takes longer than most commands do.
"""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

PREFIX = Path(__file__).parent / "qcoll/_program"


def why_not_built() -> str:
    missing = PREFIX / "missing.txt"
    if not missing.exists():
        return "it was turned off with QCOLL_HARNESS"
    return (
        "packages were missing. On Debian or Ubuntu, run\n"
        f"    apt-get install {missing.read_text()}\n"
        "and then repeat the pip command with --force-reinstall --no-deps --no-cache-dir"
    )


def main() -> NoReturn:
    program = PREFIX / "bin/qcoll"
    if not program.exists():
        print(f"qcoll: only the library was installed, since {why_not_built()}", file=sys.stderr)
        sys.exit(2)
    os.environ["QCOLL_PYTHON"] = os.environ.get("QCOLL_PYTHON") or sys.executable
    # Python ignores these signals, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, [str(program), *sys.argv[1:]])
