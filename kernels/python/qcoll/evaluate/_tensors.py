"""Saving what each rank would add to one layer's all-reduce."""

import argparse
import sys
from typing import Any

from safetensors.torch import save

from ._model import MLP_OUTPUTS, check_split, context_tokens, linear_layers, partial_sums
from ._output import write_file
from ._request import InputError


def _choose_layer(names: list[str], asked: str | None) -> str:
    if asked in names:
        return asked
    outputs = [name for name in names if name.endswith(MLP_OUTPUTS) and "attention" not in name]
    if asked is None and outputs:
        return outputs[len(outputs) // 2]
    cause = f"there is no linear layer '{asked}'" if asked else "found no MLP"
    raise InputError(f"{cause}; --layer takes one of {', '.join(names)}")


def _layer_input(model: Any, name: str, tokens: Any) -> Any:
    body, seen = model.base_model, []
    with body.get_submodule(name).register_forward_pre_hook(lambda _, x: seen.append(x[0])):
        (body.get_encoder() if model.config.is_encoder_decoder else body)(tokens)
    if not seen:
        raise InputError(f"the text did not pass through '{name}'; choose another --layer")
    return seen[0]


def save_tensors(model: Any, tokenizer: Any, text: str, asked: argparse.Namespace) -> str:
    """Prints each file's path, and returns what they hold."""
    layers, folder, ranks = linear_layers(model), asked.save_tensors, asked.ranks
    name = _choose_layer(list(layers), asked.layer)
    check_split(name, layers[name], ranks)
    width = len(str(ranks - 1))  # so that a glob lists the ranks in order
    paths = [folder / f"rank{rank:0{width}}.safetensors" for rank in range(ranks)]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to '{folder}': {error.strerror}") from None
    if stale := sorted(set(folder.glob("rank*.safetensors")) - set(paths)):
        raise InputError(f"'{stale[0]}' is from a capture with other ranks; choose another folder")

    limit = min(asked.tokens, context_tokens(model, tokenizer))
    tokens = tokenizer(text, return_tensors="pt", truncation=True, max_length=limit).input_ids
    parts = partial_sums(layers[name], _layer_input(model, name, tokens), ranks)
    notes = {"qcoll_format_version": "1", "model": asked.model, "layer": name}
    for path, part in zip(paths, parts, strict=True):
        write_file(path, save({"x": part.bfloat16()}, notes))
        print(path, file=sys.stderr if str(asked.output) == "-" else sys.stdout)
    return "{}, {}x{} per rank".format(name, *parts[0].shape)
