"""Language models with random weights, small enough to evaluate in a moment."""

import json

import pytest
from qcoll.evaluate import _request
from qcoll.evaluate._command import main

WORDS = {word: n for n, word in enumerate(sorted({"?", *_request.read_text(None).split()}))}
WIDTH = 64
SIZES = {
    "vocab_size": len(WORDS),
    "hidden_size": WIDTH,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 4,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
EXPERTS = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 32}


def save_model(folder, kind, auto="AutoModelForCausalLM", **settings):
    """Returns the model. With a `text_config`, that is what takes the common sizes."""
    torch = pytest.importorskip("torch")
    transformers = pytest.importorskip("transformers")
    import tokenizers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel(WORDS, "?"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    transformers.PreTrainedTokenizerFast(tokenizer_object=words).save_pretrained(folder)
    if "text_config" in settings:
        auto = "AutoModelForImageTextToText"
        settings["text_config"] = SIZES | settings["text_config"]
    else:
        settings = {key: value for key, value in (SIZES | settings).items() if value is not None}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **settings)
    model = getattr(transformers, auto).from_config(config).eval().requires_grad_(False)
    for name, values in model.named_parameters():
        if name.endswith("bias"):
            torch.nn.init.normal_(values, std=0.1)
    model.save_pretrained(folder)
    return model


def evaluate(*words):
    return main([str(word) for word in words])


def accuracy_of(folder, *flags):
    path = folder / "accuracy.json"
    assert evaluate(folder, "--format", "int8", "--tokens", 40, "-o", path, *flags) == 0
    return json.loads(path.read_text())


def refusal_of(folder, capsys, *flags):
    """The message, once it is certain that no file was written."""
    out = folder / "out"
    out.mkdir()
    assert (
        evaluate(folder, "--tokens", 40, "-o", out / "a.json", "--save-tensors", out, *flags) == 2
    )
    assert not list(out.iterdir())
    return capsys.readouterr().err.rpartition("evaluate: ")[2]
