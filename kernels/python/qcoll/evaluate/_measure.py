"""Running the split model in each format, against the whole one in fp32."""

import argparse
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from qcoll import Format

from . import _model
from ._output import Progress
from ._ranks import AllReduce, all_reduce_among
from ._request import InputError

PASS_TOKENS = 1024  # bounds the memory for logits
RUN_TOKENS = 16  # neighbours err alike, so the standard error is over runs of them
WORST_LAYERS = 5


def _decibels(signal: Any, noise: Any) -> Any:
    return torch.where(noise == 0, torch.inf, 10 * torch.log10(signal / noise))


class Trial:
    """One format, and its errors so far, by token."""

    def __init__(self, format: Format | None) -> None:
        self.format = format
        self.name = f"{format.codes}/{format.scale}, group {format.group}" if format else "bf16"
        self.divergences: list[Any] = []
        self.changes: list[Any] = []
        self.losses: list[Any] = []
        self.energies: dict[str, list[Any]] = defaultdict(list)  # by layer: signal, noise

    def forward(self, all_reduce: AllReduce, ranks: int, name: str, layer: Any, x: Any) -> Any:
        """In place of a row-parallel layer's."""
        parts = _model.partial_sums(layer, x, ranks)
        exact = sum(parts)
        total = all_reduce([part.bfloat16() for part in parts], self.format).float()
        self.energies[name].append(torch.stack([exact, total - exact]).double().square().sum(-1))
        total = total.reshape(*x.shape[:-1], -1)
        return total if layer.bias is None else total + layer.bias

    def add_predictions(self, logits: Any, reference: Any, tokens: Any) -> None:
        self.changes.append(logits.argmax(-1) != reference.argmax(-1))
        self.losses.append(_losses(logits, tokens))
        for ours, due in zip(logits.split(RUN_TOKENS), reference.split(RUN_TOKENS), strict=True):
            # bf16's divergence is near the rounding error of fp32.
            log_q, log_p = ours.double().log_softmax(-1), due.double().log_softmax(-1)
            terms = torch.where(log_p == -torch.inf, 0, log_p.exp() * (log_p - log_q))
            self.divergences.append(terms.sum(-1).clamp(min=0))

    def row(self) -> dict[str, Any]:
        layers: list[dict[str, Any]] = []
        for name, passes in self.energies.items():
            energies = torch.cat(passes, 1)
            whole, median = _decibels(*energies.sum(1)), _decibels(*energies).median()
            layers.append(
                {"name": name, "snr_db": whole.item(), "median_token_snr_db": median.item()}
            )
        layers.sort(key=lambda layer: layer["median_token_snr_db"])
        runs = torch.stack([run.mean() for run in self.divergences])
        error = (runs.var() / len(runs)).sqrt().item() if len(runs) > 1 else None
        format = self.format
        return {
            "format": format.codes if format else "bf16",
            "scale": format and format.scale,
            "group": format and format.group,
            "mx_rule": format.mx_rule if format and format.scale == "mx" else None,
            "kl_divergence": torch.cat(self.divergences).mean().item(),
            "kl_standard_error": error,
            "top_token_changed": torch.cat(self.changes).double().mean().item(),
            "perplexity": _perplexity(self.losses),
            "snr_db": torch.tensor([layer["snr_db"] for layer in layers]).median().item(),
            "worst_layers": layers[:WORST_LAYERS],
        }


def _losses(logits: Any, tokens: Any) -> Any:
    return torch.nn.functional.cross_entropy(logits[:-1], tokens[1:], reduction="none")


def _perplexity(losses: list[Any]) -> float:
    return float(torch.cat(losses).double().mean().exp())


def _row_parallel_layers(model: Any, ranks: int, say: Callable[[str], None]) -> dict[str, Any]:
    layers = {
        name: layer
        for name, layer in _model.linear_layers(model).items()
        if name.endswith(_model.MLP_OUTPUTS + _model.ATTENTION_OUTPUTS) and "expert" not in name
    }
    if not layers:
        raise InputError(f"found no row-parallel layer in a '{model.config.model_type}' model")
    for name, layer in layers.items():
        _model.check_split(name, layer, ranks)
    kinds = dict.fromkeys(re.sub(r".*\.\d+\.", "", name) for name in layers)
    say(f"splitting {len(layers)} layers: {', '.join(kinds)}")
    if not any(name.endswith(_model.MLP_OUTPUTS) for name in layers) or any(
        "expert" in name for name, _ in model.named_modules()
    ):
        say("warning: its MLPs or experts stay whole, so the real loss is larger than shown")
    return layers


def _passages(model: Any, tokenizer: Any, text: str, limit: int) -> list[Any]:
    """The text's first tokens, in pieces that each start as a text of their own would."""
    ids = tokenizer(text, add_special_tokens=False, verbose=False).input_ids
    bos = tokenizer.bos_token_id
    start = [bos] if tokenizer("a").input_ids[0] == bos else []
    length = min(PASS_TOKENS, _model.context_tokens(model, tokenizer))
    passages = []
    while (room := min(length, limit) - len(start)) > 0 and ids:
        passages.append(torch.tensor(start + ids[:room]))
        ids, limit = ids[room:], limit - len(passages[-1])
    if not passages or len(passages[0]) < 2:
        raise InputError("a prediction needs at least 2 tokens: give more --text or --tokens")
    return passages


def _predict(model: Any, tokens: Any) -> Any:
    return model(tokens[None], use_cache=False).logits[0]


def measure(
    model: Any,
    tokenizer: Any,
    text: str,
    formats: list[Format],
    asked: argparse.Namespace,
    say: Callable[[str], None],
) -> dict[str, Any]:
    """The accuracy file's contents."""
    layers = _row_parallel_layers(model, asked.ranks, say)
    passages = _passages(model, tokenizer, text, asked.tokens)
    trials, losses = [Trial(format) for format in (None, *formats)], []
    progress = Progress(sum(map(len, passages)) * (1 + len(trials)), say)
    with all_reduce_among(asked.ranks, asked.hosts) as all_reduce:
        for tokens in passages:
            progress.start("fp32, not split", len(tokens))
            reference = _predict(model, tokens)
            losses.append(_losses(reference, tokens))
            for trial in trials:
                progress.start(trial.name, len(tokens))
                for name, layer in layers.items():
                    layer.forward = partial(trial.forward, all_reduce, asked.ranks, name, layer)
                trial.add_predictions(_predict(model, tokens), reference, tokens)
                for layer in layers.values():
                    del layer.forward
    if not trials[0].energies:
        raise InputError("the text passed through none of the layers that were split")
    return {
        # A reader of version 1 knows no "sum", and would take these figures for exact ones.
        "qcoll_format_version": 2 if asked.hosts else 1,
        "kind": "accuracy",
        "model": asked.model,
        "ranks": asked.ranks,
        "sum": asked.sum,
        "hosts": asked.hosts,
        "tokens": sum(map(len, passages)),
        "hidden_size": _model.weight_of(next(iter(layers.values()))).shape[1],
        "layers": len(trials[0].energies),
        "perplexity": _perplexity(losses),
        "formats": [trial.row() for trial in trials],
    }
