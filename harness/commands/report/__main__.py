"""Reads the JSON that `qcoll report` sends to standard input, and prints the HTML page."""

import importlib.util
import json
import sys

EXIT_CANNOT_DRAW = 3  # On this status, report.c tries the next Python.


def can_draw() -> bool:
    if importlib.util.find_spec("matplotlib") is None:
        return False
    import matplotlib

    return tuple(int(part) for part in matplotlib.__version__.split(".")[:2]) >= (3, 6)


def main() -> int:
    if not can_draw():
        return EXIT_CANNOT_DRAW
    from .page import render
    from .results import load_runs
    from .series import load_series

    feed = json.loads(sys.stdin.buffer.read().decode(errors="replace"))
    sys.stdout.buffer.write(render(load_runs(feed), load_series(feed)).encode())
    return 0


if __name__ == "__main__":
    sys.exit(main())
