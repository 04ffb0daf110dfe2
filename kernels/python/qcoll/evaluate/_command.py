"""The command's steps."""

import argparse
import sys
from collections.abc import Callable

from . import _output, _request


def _run(asked: argparse.Namespace, say: Callable[[str], None]) -> None:
    _request.check(asked)
    formats = _request.formats(asked) if asked.measures else []
    text = _request.read_text(asked.text)
    if asked.measures:
        say(f"loading {asked.model}")
    try:  # only now, since it takes seconds
        from . import _model, _tensors
    except ImportError as error:
        raise _request.InputError(f"{error}; run: pip install torch transformers") from None
    model, tokenizer = _model.load(asked.model, predicts=asked.measures)
    if asked.save_tensors:
        say(_tensors.save_tensors(model, tokenizer, text, asked))
    if not asked.measures:
        return

    from ._measure import measure

    result = measure(model, tokenizer, text, formats, asked, say)
    if str(asked.output) == "-":
        print(_output.as_json(result), end="")
        return
    try:
        if asked.output:
            _output.write_file(asked.output, _output.as_json(result).encode())
    finally:
        print(_output.as_table(result), flush=True)
    if asked.output:
        say(f"wrote {asked.output}; give it to qcoll report or qcoll tune as --accuracy")


def main(argv: list[str], name: str = "evaluate") -> int:
    """Returns the exit status. Messages start with `name`."""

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
