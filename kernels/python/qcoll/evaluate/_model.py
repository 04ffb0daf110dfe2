"""Loading a Hugging Face model, and splitting its linear layers as tensor parallelism does."""

from typing import Any

import torch
import transformers
from transformers.pytorch_utils import Conv1D

from ._request import InputError

# How the names of row-parallel layers end.
MLP_OUTPUTS = ("mlp.c_proj", "down_proj", "dense_4h_to_h", "fc2", "fc_out", "output.dense", ".wo")
ATTENTION_OUTPUTS = ("attn.c_proj", "o_proj", "out_proj", "attention.dense", "attn.dense")


def load(name: str, predicts: bool) -> tuple[Any, Any]:
    """The model in fp32, with its head if it `predicts`, and its tokenizer."""
    kind = transformers.AutoModelForCausalLM if predicts else transformers.AutoModel
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        # An encoder would load as a causal model too, and predict nonsense.
        is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
        is_encoder = is_masked and not getattr(config, "is_decoder", False)
        if predicts and (config.is_encoder_decoder or is_encoder):
            raise InputError(
                f"'{name}' is not a decoder-only language model, so it cannot be measured; "
                "--save-tensors without -o still works"
            )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        model, loaded = kind.from_pretrained(
            name, trust_remote_code=False, output_loading_info=True
        )
    except InputError:
        raise
    except Exception as error:  # each library on the way has its own
        raise InputError(f"cannot load '{name}': {error}") from None
    if predicts and loaded["missing_keys"]:
        raise InputError(f"'{name}' has no weights for {min(loaded['missing_keys'])}")
    return model.float().eval().requires_grad_(False), tokenizer


def context_tokens(model: Any, tokenizer: Any) -> int:
    """The most that one pass can take."""
    positions = getattr(model.config, "max_position_embeddings", None) or -1
    return int(min(limit for limit in (positions, tokenizer.model_max_length) if limit > 0))


def linear_layers(model: Any) -> dict[str, Any]:
    """By name within the model's body, which is the same with and without a head."""
    layers = model.base_model.named_modules()
    return {name: layer for name, layer in layers if isinstance(layer, (Conv1D, torch.nn.Linear))}


def weight_of(layer: Any) -> Any:
    """As inputs by outputs."""
    return layer.weight if isinstance(layer, Conv1D) else layer.weight.T


def check_split(name: str, layer: Any, ranks: int) -> None:
    if (inputs := len(weight_of(layer))) % ranks:
        raise InputError(f"the {inputs} inputs of '{name}' do not divide among {ranks} ranks")


def partial_sums(layer: Any, x: Any, ranks: int) -> list[Any]:
    """Each rank's share of the output, as tokens by outputs, without the bias."""
    inputs = x.reshape(-1, x.shape[-1]).chunk(ranks, 1)
    return [part @ rows for part, rows in zip(inputs, weight_of(layer).chunk(ranks), strict=True)]
