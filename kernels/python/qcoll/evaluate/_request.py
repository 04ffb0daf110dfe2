"""Parses the command line, and checks it before anything slow starts."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qcoll import Format

MAX_RANKS = 64
MAX_TEXT_CHARACTERS = 1 << 20
DEFAULT_CODES = "int8r,int8,e4m3,e2m1"


class InputError(Exception):
    """A problem with the user's input. Its message is printed without a traceback."""


def parse(argv: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m qcoll.evaluate",
        description="Splits a language model over ranks as tensor parallelism does, sums through "
        "qcoll in each format, and shows how far the predictions move. Lists take commas.",
        epilog="Example: %(prog)s openai-community/gpt2 --ranks 4 --group 32,128 -o accuracy.json",
    )
    add = parser.add_argument
    add("model", help="a Hugging Face name such as openai-community/gpt2, or a folder")
    add("--ranks", type=int, default=2, metavar="N", help=f"1 to {MAX_RANKS}; default 2")
    add(
        "--sum",
        type=str.lower,
        choices=("exact", "per-host"),
        default="exact",
        help="per-host quantizes each host's sum, not each rank's share; default exact",
    )
    add("--hosts", type=int, metavar="N", help="for --sum per-host: how many share the ranks")
    for flag, about in {
        "--format": f"the codes; default {DEFAULT_CODES}. Unquantized bf16 is always measured",
        "--scale": "pt or mx; default pt, but mx for e2m1, and both without --format",
        "--group": "elements per scale, such as 32,128 or 32..1024; default 128 for pt, 32 for mx",
        "--mx-rule": "ceil or floor; default ceil",
    }.items():
        add(flag, type=_words, action="extend", metavar="LIST", help=about)
    add("--text", type=Path, metavar="FILE", help="UTF-8; default a page of English prose")
    add("--tokens", type=int, default=4096, metavar="N", help="at most this many; default 4096")
    add("-o", "--output", type=Path, metavar="FILE", help="JSON, for qcoll report and qcoll tune")
    add(
        "--save-tensors",
        type=Path,
        metavar="FOLDER",
        help="save each rank's input to one all-reduce, for --data; without -o, do only this",
    )
    add(
        "--layer",
        metavar="NAME",
        help="the linear layer or mixture to save; default the middle block's last",
    )
    asked = parser.parse_args(argv)
    # Treat `-o /dev/stdout` as `-o -`. Replacing the file behind it would break a shell's `>>`.
    with contextlib.suppress(OSError):
        if asked.output and os.path.samestat(asked.output.stat(), os.fstat(1)):
            asked.output = Path("-")
    asked.measures = bool(asked.output or not asked.save_tensors)
    return asked


def _check_hosts(asked: argparse.Namespace) -> None:
    if asked.sum == "exact":
        if asked.hosts is not None:
            raise InputError("exact sums are the same on any hosts; --hosts needs --sum per-host")
    elif asked.hosts is None or asked.hosts < 2:
        raise InputError("--sum per-host needs --hosts 2 or more; on one, it quantizes nothing")
    elif asked.ranks % asked.hosts:
        raise InputError(f"--ranks {asked.ranks} does not divide among --hosts {asked.hosts}")
    elif not asked.measures:
        raise InputError("tensors are saved before any sum; to measure --sum too, add -o FILE")


def check(asked: argparse.Namespace) -> None:
    if asked.model.startswith((".", "/", "~")) and not os.path.isdir(asked.model):
        raise InputError(f"cannot load '{asked.model}': there is no such folder")
    if not 1 <= asked.ranks <= MAX_RANKS:
        raise InputError(f"--ranks must be from 1 to {MAX_RANKS}")
    _check_hosts(asked)
    if asked.tokens < 1:
        raise InputError("--tokens must be at least 1")
    if asked.layer and not asked.save_tensors:
        raise InputError("--layer names the layer to save, so it needs --save-tensors FOLDER")
    if not asked.measures and (asked.format or asked.scale or asked.group or asked.mx_rule):
        raise InputError("tensors are saved unquantized; to measure formats too, add -o FILE")


def read_text(path: Path | None) -> str:
    path = path or Path(__file__).with_name("sample.txt")
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TEXT_CHARACTERS)
    except OSError as error:
        raise InputError(f"cannot read '{path}': {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"cannot read '{path}': it is not UTF-8; save it as that") from None
    if not text.strip():
        raise InputError(f"'{path}' holds no text")
    return text


def formats(asked: argparse.Namespace) -> list[Format]:
    """Returns every valid combination of the listed codes, scales, groups and rules."""
    from qcoll import Format

    codes = asked.format or _words(DEFAULT_CODES)
    scales = asked.scale or ([None] if asked.format else ["pt", "mx"])
    groups: list[int | None] = [size for word in asked.group or () for size in _groups(word)]
    groups = groups or [None]
    rules = asked.mx_rule or ["ceil"]
    codes = [name for name in codes if name != "bf16"]
    try:  # check each value alone, so that a typo is an error and not a skipped combination
        for name, scale, group, rule in itertools.product(codes, scales, groups, rules):
            Format(name)
            Format("e4m3", scale, group, rule)
    except ValueError as error:
        raise InputError("--" + str(error).replace("codes", "format").replace("_", "-")) from None
    found = []
    for name, scale, group, rule in itertools.product(codes, scales, groups, rules):
        with contextlib.suppress(ValueError):
            is_mx = Format(name, scale).scale == "mx"
            found.append(Format(name, scale, group, rule if is_mx else "ceil"))
    if codes and not found:
        raise InputError(f"--format {','.join(codes)} does not take --scale {scales[0]}")
    return list(dict.fromkeys(found))


def _words(text: str) -> list[str]:
    if words := text.lower().replace(",", " ").split():
        return words
    raise argparse.ArgumentTypeError("the list is empty")


def _groups(word: str) -> list[int]:
    """Parses a group size such as 32, or a range such as 32..128, meaning 32, 64 and 128."""
    try:
        ends = [int(end[:-1]) << 10 if end[-1:] == "k" else int(end) for end in word.split("..", 1)]
    except ValueError:
        ends = [0]
    if not 0 < ends[0] <= ends[-1]:
        raise InputError(f"--group is '{word}'; it must be a count, or a range such as 32..1024")
    return [ends[0] << step for step in range((ends[-1] // ends[0]).bit_length())]


def public_name(model: str) -> str:
    """Returns the model's name for an output file, with any user's home folder hidden."""
    if home := os.path.expanduser("~").rstrip("/"):
        model = re.sub(f"^{re.escape(home)}(?=/|$)", "~", model)
    return re.sub(r"(/(home|[Uu]sers)/)[^/]+", r"\1...", model)
