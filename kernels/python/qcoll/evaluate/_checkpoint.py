"""Loads a Hugging Face checkpoint in fp32, and refuses one whose weights would load wrongly."""

import re
from typing import Any

import torch
import transformers

from ._request import InputError

# The quantization methods that Transformers can turn back into plain weights on a CPU.
DEQUANTIZED_METHODS = ("mxfp4", "fp8", "compressed-tensors")
# Matches the checkpoint keys that may safely go unused: masks and tables that the model computes
# for itself, and the quantization scales of activations and of the KV cache.
NOT_WEIGHTS = re.compile(
    r"\.((attn|attention)\.bias|masked_bias|causal_mask|inv_freq|embed_positions"
    r"|(input|output|activation|q|k|v|kv)_(global_)?(scale|zero_point))$"
)
# Matches the names of model classes that score text and predict no tokens. They must be refused by
# name, since with tied embeddings they would load as language models without an error.
SCORES_TEXT = re.compile("Classification|QuestionAnswering|Reward")
# The largest value of an e4m3 code: 448 in the OCP standard, and 240 on AMD and Gaudi hardware.
LARGEST_E4M3_CODES = 448, 240


def text_decoder(model: Any) -> Any:
    """Returns the part of the model that reads text.

    get_decoder() may wrongly return an output head named `decoder`. Such a head has no child
    modules, and the base model is returned in its place.
    """
    decoder = model.get_decoder()
    return decoder if any(decoder.children()) else model.base_model


def _auto_class(name: str, config: Any, predicts: bool) -> Any:
    causal = transformers.MODEL_FOR_CAUSAL_LM_MAPPING.get(type(config), None)
    if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
        kind = transformers.AutoModelForImageTextToText
    elif causal and (predicts or causal.__name__ in (config.architectures or ())):
        kind = transformers.AutoModelForCausalLM
    else:
        kind = None if predicts else transformers.AutoModel
    # Refuse an encoder, which would load as a causal model and predict nonsense.
    is_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    is_encoder = is_masked and not getattr(config, "is_decoder", False)
    if predicts and (not kind or config.is_encoder_decoder or is_encoder):
        raise InputError(
            f"'{name}' is not a decoder-only language model, so it cannot be measured; "
            "the tensors of a text encoder can be saved, with --save-tensors and no -o"
        )
    return kind


def _check_is_whole_model(name: str, config: Any, predicts: bool) -> None:
    """Refuses a checkpoint of which Transformers would silently load only a part."""
    classes = config.architectures or ()
    if classes and hasattr(config, "auto_map") and not hasattr(transformers, classes[0]):
        raise InputError(f"'{name}' is a {classes[0]}, which needs its own code; none is ever run")
    if predicts and (scorer := next(filter(SCORES_TEXT.search, classes), None)):
        raise InputError(
            f"'{name}' is a {scorer}, which predicts no tokens, so it cannot be measured; "
            "its tensors can be saved, with --save-tensors and no -o"
        )
    if transformers.utils.find_adapter_config_file(name):
        raise InputError(f"'{name}' has a PEFT adapter; merge it, as merge_and_unload() does")


def _obstacle_to_dequantizing(settings: dict[str, Any], text_config: Any) -> str | None:
    """Returns why a quantized checkpoint cannot be used, or None.

    Transformers would load each of these cases without an error, but with wrong weights.
    """
    if settings.get("quant_method") not in DEQUANTIZED_METHODS:
        return f"only these can be dequantized: {', '.join(DEQUANTIZED_METHODS)}"
    if settings.get("transform_config"):
        return "its weights are rotated too"
    groups = list((settings.get("config_groups") or {}).values())
    if len(groups) > 1:
        return "Transformers dequantizes only one of its schemes"
    scheme = (groups and groups[0].get("weights")) or {}
    has_experts = any(value for key, value in text_config.to_dict().items() if "expert" in key)
    if has_experts and (scheme.get("strategy") == "tensor_group" or not scheme.get("symmetric", 1)):
        return "Transformers drops the global scales and zero points of experts"
    return None


def _ask_to_dequantize(name: str, config: Any) -> str | None:
    """Sets the config to dequantize on loading, and returns the quantization method, if any."""
    text_config = config.get_text_config(decoder=True)
    settings = getattr(config, "quantization_config", None)
    settings = settings or getattr(text_config, "quantization_config", None)
    if not settings:
        return None
    method = str(settings.get("quant_method", "an unnamed method"))
    if obstacle := _obstacle_to_dequantizing(settings, text_config):
        raise InputError(
            f"'{name}' is quantized with {method}, and {obstacle}; "
            "give the model that it was made from"
        )
    settings["dequantize"] = True
    return method


def _choose_code_paths(config: Any) -> None:
    config._experts_implementation = "eager"  # one plain matrix product for each expert
    # Turn off bidirectional attention. PaliGemma uses it for an image and its prompt, but generates
    # text with causal attention, and generation is what is measured.
    text: Any = getattr(config, "text_config", None)
    if getattr(text, "use_bidirectional_attention", None) is True:
        text.use_bidirectional_attention = False


def _prefixes(model: Any, parts: set[Any]) -> tuple[str, ...]:
    return tuple(f"{name}." for name, part in model.named_modules() if part in parts)


def _missing_weights(model: Any, keys: set[str]) -> list[str]:
    """Of the `keys` that the checkpoint lacks, returns those that are needed to read text.

    The weights of a vision encoder or of a pooler are not needed.
    """
    if hasattr(model.config, "text_config"):
        parts = {text_decoder(model), model.get_input_embeddings(), model.get_output_embeddings()}
        if model not in parts:
            return [key for key in keys if key.startswith(_prefixes(model, parts))]
    return [key for key in keys if not key.startswith("pooler.")]


def _unused_weights(model: Any, keys: set[str]) -> list[str]:
    """Of the checkpoint's `keys` that were not loaded, returns those that text would have needed.

    Heads for other tasks are ignored, and so are the extra layers for speculative decoding.
    """
    prefix, config = f"{model.base_model_prefix}.", model.config.get_text_config(decoder=True)
    on_path = {*text_decoder(model).children(), model.get_output_embeddings()}
    parts = tuple(name.removeprefix(prefix) for name in _prefixes(model, on_path))
    drafts = [
        f"layers.{config.num_hidden_layers + n}."
        for n in range(getattr(config, "num_nextn_predict_layers", None) or 0)
    ]
    return [
        key
        for key in keys
        if key.removeprefix(prefix).startswith(parts)
        and not NOT_WEIGHTS.search(key)
        and not any(draft in key for draft in drafts)
    ]


def _holds_codes(matrix: Any) -> bool:
    """Guesses whether a matrix holds quantized codes and not weights.

    Transformers silently casts codes to floats if it does not find their scales.
    """
    largest = float(torch.linalg.vector_norm(matrix, torch.inf)) if matrix.numel() else 0.0
    is_whole = largest > 1 and largest.is_integer() and not matrix.frac().any()
    return is_whole or largest in LARGEST_E4M3_CODES


def _check_weights(name: str, model: Any, loaded: dict[str, Any]) -> None:
    if missing := _missing_weights(model, loaded["missing_keys"]):
        raise InputError(f"'{name}' has no weights for {min(missing)}")
    if unused := _unused_weights(model, loaded["unexpected_keys"]):
        raise InputError(
            f"'{name}' holds {min(unused)}, which Transformers would leave unused: either "
            "its config.json is another model's, or it is quantized in a way that is not applied"
        )
    for key, weight in model.named_parameters():
        if weight.ndim > 1 and weight.is_floating_point() and _holds_codes(weight.detach()):
            raise InputError(f"'{name}' is quantized: {key} holds codes, not weights")


def load(name: str, predicts: bool) -> tuple[Any, Any]:
    """Returns the model and its tokenizer. If `predicts` is set, the output head is required."""
    method = None
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        kind = _auto_class(name, config, predicts)
        _check_is_whole_model(name, config, predicts)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
        # If the tokenizer's files are missing, Transformers silently builds one with no vocabulary.
        if set(tokenizer.get_vocab()) <= {*tokenizer.get_added_vocab(), "▁"}:
            raise InputError(f"'{name}' has no tokenizer; copy its files beside the weights")
        method = _ask_to_dequantize(name, config)
        _choose_code_paths(config)
        model, loaded = kind.from_pretrained(
            name,
            config=config,
            dtype=torch.float32,
            trust_remote_code=False,
            output_loading_info=True,
        )
        _check_weights(name, model, loaded)
        return model.float().eval().requires_grad_(False), tokenizer
    except InputError:
        raise
    except Exception as error:  # each library involved raises its own types
        quantized = f", which is quantized with {method}" if method else ""
        raise InputError(f"cannot load '{name}'{quantized}: {error}") from None
