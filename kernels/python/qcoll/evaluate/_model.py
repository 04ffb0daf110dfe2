"""Wraps a Hugging Face model, and runs only the part of it that reads text."""

import re
from typing import Any

import torch
from transformers.pytorch_utils import Conv1D

from ._checkpoint import load, text_decoder
from ._request import InputError

LINEAR_LAYERS = (torch.nn.Linear, Conv1D)
CONTEXT_KEYS = ("max_position_embeddings", "max_seq_len", "max_target_positions")
PROBE_TOKENS = 16  # a pass over this many tokens is enough to trace a model's structure


class Model:
    def __init__(self, name: str, predicts: bool) -> None:
        whole, self.tokenizer = load(name, predicts)
        self.name, self._whole = name, whole
        self._config = whole.config.get_text_config(decoder=True)
        self.width: int = getattr(self._config, "hidden_size", 0)
        decoder = text_decoder(whole)
        # Run the innermost module that can generate, as a multimodal wrapper may need images.
        heads = [x for x in whole.modules() if hasattr(x, "generate") and decoder in x.modules()]
        self._reader = heads[-1] if heads else whole
        if whole.config.is_encoder_decoder:
            self._reader = whole.get_encoder()
        # Name modules relative to the base model, so that their names are the same whether or not
        # the model was loaded with an output head.
        self.modules: dict[str, Any] = dict(whole.base_model.named_modules())
        self.names = {module: name for name, module in self.modules.items()}

    def cannot_split(self, module: Any, cause: str) -> InputError:
        return InputError(f"cannot split '{self.names[module]}': {cause}")

    def context_tokens(self) -> int:
        """Returns the most tokens that one forward pass can take."""
        # Models like RoBERTa start their position ids at padding_idx + 1, so fewer tokens fit.
        skipped = getattr(self.modules.get("embeddings"), "padding_idx", None)
        skipped = skipped + 1 if skipped and "embeddings.position_embeddings" in self.modules else 0
        limits = [(getattr(self._config, key, None) or 0) - skipped for key in CONTEXT_KEYS]
        return int(min(limit for limit in (*limits, self.tokenizer.model_max_length) if limit > 0))

    def planned_layers(self) -> set[Any]:
        """Returns the layers that Transformers' tensor-parallel plan makes row-parallel."""
        plan = getattr(self._whole, "tp_plan", None) or {}
        return {
            layer
            for name, layer in self._whole.named_modules()
            if plan.get(re.sub(r"\.\d+\b", ".*", name), "").startswith("rowwise")
        }

    def run(self, tokens: Any) -> Any:
        try:
            return self._reader(input_ids=tokens[None], use_cache=False)
        except InputError:
            raise
        except Exception as error:  # each architecture raises its own types
            raise InputError(
                f"'{self.name}' fails when given only text: {type(error).__name__}: {error}"
            ) from None

    def predict(self, tokens: Any) -> Any:
        """Returns the logits, of shape (tokens, vocabulary size)."""
        logits = getattr(self.run(tokens), "logits", None)
        if logits is None or logits.shape[:-1] != (1, len(tokens)):
            raise InputError(f"'{self.name}' does not make one prediction for each token")
        return logits[0]

    def check_tokens(self, tokens: Any) -> None:
        if not len(tokens):
            raise InputError(f"the tokenizer of '{self.name}' finds no tokens in the text")
        if tokens.max() >= (words := getattr(self._config, "vocab_size", torch.inf)):
            raise InputError(
                f"the tokenizer of '{self.name}' is another model's: "
                f"it gives token {tokens.max()}, and the model has {words}"
            )
