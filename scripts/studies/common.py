"""What the studies share: running a program, reading a row's name, and printing a table."""

import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NoReturn

ROOT = Path(__file__).resolve().parents[2]

Row = dict[str, Any]  # A row of a result file, or of `qcoll compare --json`.


def fail(message: str) -> NoReturn:
    print(f"{Path(sys.argv[0]).name}: {message}", file=sys.stderr)
    sys.exit(2)


def run(*command: object, statuses: Sequence[int] = (0,), **options: Any) -> str:
    """Returns a command's output, or exits if it fails. `options` go to subprocess.run."""
    words = [str(word) for word in command]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    try:
        done = subprocess.run(words, text=True, check=False, **options)
    except OSError as error:
        fail(str(error))
    if done.returncode not in statuses:
        fail(f"{shlex.join(words)} failed:\n{done.stdout or ''}{done.stderr or ''}")
    return done.stdout or ""


def axes_of(row: Row) -> dict[str, str]:
    return dict(part.split(":", 1) for part in f"op:{row['name']}".split("/") if ":" in part)


def print_table(heads: Sequence[object], rows: Iterable[Iterable[object]]) -> None:
    """Prints a Markdown table. Each row appears as soon as `rows` yields it."""
    print("|", " | ".join(map(str, heads)), "|")
    print("|---" * len(heads) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
