"""Runs qcoll.evaluate, which measures the accuracy that a model loses if its sums are quantized."""

import argparse
import sys
from collections.abc import Callable
from typing import Any

from . import _files, _output, _request


def _run(asked: argparse.Namespace, say: Callable[[str], None]) -> None:
    _request.check(asked)
    formats = _request.formats(asked) if asked.measures else []
    text = _request.read_text(asked.text)
    _files.check(asked)
    if asked.measures:
        say(f"loading {asked.model}")
    try:  # imported this late because importing torch takes seconds
        from . import _tensors
        from ._model import Model
    except ImportError as error:
        raise _request.InputError(f"{error}; run: pip install torch transformers") from None
    model = Model(asked.model, predicts=asked.measures)
    captured = _tensors.capture(model, text, asked) if asked.save_tensors else None
    if asked.measures:
        from ._measure import measure

        _report(measure(model, text, formats, asked, say), asked, say)
    if captured:  # save last, so that a model that fails a check leaves no files
        say(_tensors.save_shares(*captured, asked))


def _report(result: dict[str, Any], asked: argparse.Namespace, say: Callable[[str], None]) -> None:
    if str(asked.output) == "-":
        print(_output.as_json(result), end="")
        return
    try:
        if asked.output:
            _files.write_files({asked.output: _output.as_json(result).encode()})
    finally:
        print(_output.as_table(result), flush=True)
    if asked.output:
        say(f"wrote {asked.output}; give it to qcoll report or qcoll tune as --accuracy")


def main(argv: list[str], name: str = "evaluate") -> int:
    """Runs the command and returns its exit status. Messages start with `name`."""

    def say(message: str) -> None:
        print(f"{name}: {message}", file=sys.stderr)

    try:
        _run(_request.parse(argv), say)
    except _request.InputError as error:
        say(str(error))
        return 2
    except KeyboardInterrupt:
        say("interrupted")
        return 130
    return 0
