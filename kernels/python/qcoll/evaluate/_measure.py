"""Runs the model tensor-parallel with each format, and compares with the unsplit model in fp32."""

import argparse
import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from qcoll import Format

from ._model import PROBE_TOKENS, Model
from ._output import Progress
from ._ranks import AllReduce, all_reduce_among
from ._request import InputError, public_name
from ._split import Sum, check_split, is_close, split
from ._sums import find_sums

PASS_TOKENS = 1024  # tokens per forward pass, which bounds the memory for logits
# The standard error is computed from the means of runs of this many tokens, since the errors of
# neighbouring tokens are correlated.
RUN_TOKENS = 16
WORST_LAYERS = 5
# Some models give a token a logit of -inf. This value replaces it when logits are compared.
FORBIDDEN_LOGIT = -1000


def _decibels(signal: Any, noise: Any) -> Any:
    return torch.where(noise == 0, torch.inf, 10 * torch.log10(signal / noise))


class Trial:
    """One format under test, and the errors that it has caused so far for each token."""

    def __init__(self, format: Format | None) -> None:
        self.format = format
        self.name = f"{format.codes}/{format.scale}, group {format.group}" if format else "bf16"
        self.divergences: list[Any] = []
        self.changes: list[Any] = []
        self.losses: list[Any] = []
        # For each layer, the sum of squares of each token's exact output, and of its error.
        self.energies: dict[str, list[Any]] = defaultdict(list)

    def add(self, all_reduce: AllReduce, name: str, shares: list[Any]) -> Any:
        exact = sum(shares)
        total = all_reduce([share.bfloat16() for share in shares], self.format).float()
        self.energies[name].append(torch.stack([exact, total - exact]).double().square().sum(-1))
        return total

    def add_predictions(self, logits: Any, reference: Any, tokens: Any) -> None:
        self.changes.append(logits.argmax(-1) != reference.argmax(-1))
        self.losses.append(_losses(logits, tokens))
        for ours, due in zip(logits.split(RUN_TOKENS), reference.split(RUN_TOKENS), strict=True):
            # Use float64, since the divergence that bf16 causes is near fp32's rounding error.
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


def _checked_sums(model: Model, ranks: int, probe: Any) -> list[Sum]:
    sums = [one for block in find_sums(model, probe) for one in block]
    check_split(model, sums, ranks, probe)
    half = len(probe) // 2
    alone, followed = model.predict(probe[:half]), model.predict(probe)[:half]
    if not is_close(alone.clamp(min=FORBIDDEN_LOGIT), followed.clamp(min=FORBIDDEN_LOGIT)):
        raise InputError(f"'{model.name}' looks ahead in the text, so it does not predict it")
    return sums


def _passages(model: Model, text: str, limit: int) -> list[Any]:
    """Cuts the text's first `limit` tokens into passages that each fit one forward pass.

    Each starts with the BOS token if the tokenizer puts one before a text.
    """
    tokenizer = model.tokenizer
    ids = tokenizer(text, add_special_tokens=False, verbose=False).input_ids
    bos = tokenizer.bos_token_id
    start = [bos] if tokenizer("a").input_ids[:1] == [bos] else []
    length = min(PASS_TOKENS, model.context_tokens())
    passages = []
    while (room := min(length, limit) - len(start)) > 0 and ids:
        passages.append(torch.tensor(start + ids[:room]))
        ids, limit = ids[room:], limit - len(passages[-1])
    if not passages or len(passages[0]) < 2:
        raise InputError("a prediction needs at least 2 tokens: give more --text or --tokens")
    model.check_tokens(torch.cat(passages))
    return passages


def measure(
    model: Model,
    text: str,
    formats: list[Format],
    asked: argparse.Namespace,
    say: Callable[[str], None],
) -> dict[str, Any]:
    """Measures every format, and returns the results that -o saves as JSON."""
    passages = _passages(model, text, asked.tokens)
    sums = _checked_sums(model, asked.ranks, passages[0][:PROBE_TOKENS])
    kinds = dict.fromkeys(re.sub(r".*?\.\d+\.", "", one.name, count=1) for one in sums)
    say(f"splitting {len(sums)} layers: {', '.join(kinds)}")
    trials, losses = [Trial(format) for format in (None, *formats)], []
    progress = Progress(sum(map(len, passages)) * (1 + len(trials)), say)
    with all_reduce_among(asked.ranks, asked.hosts) as all_reduce:
        for tokens in passages:
            progress.start("fp32, not split", len(tokens))
            reference = model.predict(tokens)
            losses.append(_losses(reference, tokens))
            if not losses[-1].isfinite().all():
                raise InputError(f"'{model.name}' predicts NaN or infinity, even when not split")
            for trial in trials:
                progress.start(trial.name, len(tokens))
                with split(sums, asked.ranks, partial(trial.add, all_reduce)):
                    trial.add_predictions(model.predict(tokens), reference, tokens)
    return {
        # Results of --sum per-host get file format version 2. A program that knows only version 1
        # would ignore the "sum" key, and mistake them for results of --sum exact.
        "qcoll_format_version": 2 if asked.hosts else 1,
        "kind": "accuracy",
        "model": public_name(asked.model),
        "ranks": asked.ranks,
        "sum": asked.sum,
        "hosts": asked.hosts,
        "tokens": sum(map(len, passages)),
        "hidden_size": model.width,
        "layers": len(sums),
        "perplexity": _perplexity(losses),
        "formats": [trial.row() for trial in trials],
    }
