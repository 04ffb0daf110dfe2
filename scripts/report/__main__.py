"""Writes the page for the result files named as arguments to standard output."""

import importlib.util
import sys

EXIT_USAGE = 2
EXIT_CANNOT_DRAW = 3  # harness/cli/report.c then tries the next Python


def can_draw() -> bool:
    if importlib.util.find_spec("matplotlib") is None:
        return False
    import matplotlib

    return tuple(int(part) for part in matplotlib.__version__.split(".")[:2]) >= (3, 6)


def main(paths: list[str]) -> int:
    if not can_draw():
        return EXIT_CANNOT_DRAW
    from .page import render
    from .results import BadFileError, load_runs

    try:
        runs = load_runs(paths)
    except BadFileError as error:
        print(f"qcoll: {error}", file=sys.stderr)
        return EXIT_USAGE
    sys.stdout.buffer.write(render(runs).encode())
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
