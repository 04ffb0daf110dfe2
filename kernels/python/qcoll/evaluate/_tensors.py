"""Saves each rank's input to one of the model's all-reduces."""

import argparse
import sys
from typing import Any

import torch
from safetensors.torch import save

from ._files import tensor_paths, write_files
from ._model import LINEAR_LAYERS, PROBE_TOKENS, Model
from ._request import InputError, public_name
from ._split import RowParallel, Sum, check_split, split
from ._sums import find_sums


def _choose_sum(model: Model, tokens: Any, asked: str | None) -> Sum:
    if asked and isinstance(layer := model.modules.get(asked), LINEAR_LAYERS):
        return RowParallel(asked, layer)
    blocks = find_sums(model, tokens)
    middle = blocks[len(blocks) // 2]
    if asked is None:
        return middle[-1]
    if named := [one for block in blocks for one in block if one.name == asked]:
        return named[0]
    raise InputError(
        f"there is no linear layer or mixture '{asked}'; "
        f"--layer takes names such as {', '.join(one.name for one in middle)}"
    )


def _shares_of(model: Model, chosen: Sum, ranks: int, tokens: Any) -> list[Any]:
    seen = []

    def add(_: str, shares: list[Any]) -> Any:
        seen.append(shares)
        return sum(shares)

    check_split(model, [chosen], ranks, tokens[:PROBE_TOKENS])
    with split([chosen], ranks, add):
        model.run(tokens)
    if not seen:
        raise InputError(f"the text did not pass through '{chosen.name}'; choose another --layer")
    return seen[0]


def capture(model: Model, text: str, asked: argparse.Namespace) -> tuple[str, list[Any]]:
    """Returns the name of the --layer, and the ranks' partial results, which sum to its output."""
    limit = min(asked.tokens, model.context_tokens())
    tokens = torch.tensor(model.tokenizer(text, truncation=True, max_length=limit).input_ids)
    model.check_tokens(tokens)
    chosen = _choose_sum(model, tokens[:PROBE_TOKENS], asked.layer)
    return chosen.name, _shares_of(model, chosen, asked.ranks, tokens)


def save_shares(name: str, shares: list[Any], asked: argparse.Namespace) -> str:
    """Writes a file for each rank, prints their paths, and returns a line that describes them."""
    notes = {"qcoll_format_version": "1", "model": public_name(asked.model), "layer": name}
    files = [save({"x": share.bfloat16()}, notes) for share in shares]
    paths = tensor_paths(asked)
    write_files(dict(zip(paths, files, strict=True)))
    print(*paths, sep="\n", file=sys.stderr if str(asked.output) == "-" else sys.stdout)
    return "{}, {}x{} per rank".format(name, *shares[0].shape)
