"""qcoll.evaluate measures the weights that a checkpoint stands for, or refuses it."""

import json

import pytest
from tiny_models import EXPERTS, accuracy_of, evaluate, refusal_of, save_model

torch = pytest.importorskip("torch")
safetensors = pytest.importorskip("safetensors.torch")

E2M1 = torch.kron(torch.tensor([1, -1]), torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6]))


def weights_in(folder):
    stored = safetensors.load_file(folder / "model.safetensors")
    return {name: weight.clone() for name, weight in stored.items()}


def rewrite(folder, weights, **settings):
    safetensors.save_file(weights, folder / "model.safetensors", {"format": "pt"})
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | settings))


# Each of these gives the weight that its codes stand for, and what is stored, by the name's ending.


def mxfp4(weight):
    experts, inputs, outputs = weight.shape
    codes = torch.randint(16, (experts, outputs, inputs // 32, 32), dtype=torch.uint8)
    scales = torch.randint(120, 123, codes.shape[:-1], dtype=torch.uint8)
    values = E2M1[codes.long()] * 2.0 ** (scales[..., None] - 127.0)
    blocks = codes[..., ::2] | codes[..., 1::2] << 4
    return values.flatten(2).mT.contiguous(), {"_blocks": blocks, "_scales": scales}


def by_channel(dtype):
    def quantize(weight):
        scale = weight.abs().amax(1, keepdim=True) / (448 if dtype.is_floating_point else 127)
        codes = (weight / scale).round().to(dtype)
        return codes.float() * scale, {"": codes, "_scale": scale}

    return quantize


def fp8_blocks(weight):
    scale = (1 + torch.rand(len(weight) // 32, weight.shape[1] // 32)) / 512
    spread = torch.kron(scale, torch.ones(32, 32))
    codes = (weight / spread).to(torch.float8_e4m3fn)
    return codes.float() * spread, {"": codes, "_scale_inv": scale}


def nvfp4(weight):
    codes = torch.randint(16, weight.shape, dtype=torch.uint8)
    scale = torch.randint(1, 9, (len(weight), weight.shape[1] // 16))
    stored = {
        "_packed": codes[:, ::2] | codes[:, 1::2] << 4,
        "_scale": scale.to(torch.float8_e4m3fn),
        "_global_scale": torch.tensor([128.0]),
    }
    return E2M1[codes.long()] * scale.repeat_interleave(16, 1) / 128, stored


def pack_int4(codes):
    nibbles = (codes + 8).unflatten(1, (-1, 8)) << torch.arange(0, 32, 4)
    return nibbles.sum(-1).int()


def int4_groups(zero_points):
    def quantize(weight):
        codes = torch.randint(-8, 8, weight.shape)
        scale = (1 + torch.rand(len(weight), weight.shape[1] // 32)) / 64
        zero = torch.randint(-2, 3, scale.shape) * zero_points
        stored = {"_packed": pack_int4(codes), "_scale": scale, "_shape": torch.tensor(codes.shape)}
        if zero_points:
            stored["_zero_point"] = pack_int4(zero.T).T.contiguous()
        return (codes - zero.repeat_interleave(32, 1)) * scale.repeat_interleave(32, 1), stored

    return quantize


def compressed(format, **weights):
    group = {"targets": ["Linear"], "weights": {"num_bits": 8, "strategy": "channel"} | weights}
    return {
        "quant_method": "compressed-tensors",
        "format": format,
        "quantization_status": "compressed",
        "ignore": ["lm_head", "re:.*mlp.gate$"],
        "config_groups": {"group_0": group},
    }


INT8 = compressed("int-quantized", type="int")
INT4 = {"type": "int", "num_bits": 4, "strategy": "group", "group_size": 32}
NVFP4 = {"type": "float", "num_bits": 4, "strategy": "tensor_group", "group_size": 16}
SCHEMES = {
    "nvfp4": (nvfp4, compressed("nvfp4-pack-quantized", **NVFP4)),
    "mxfp4": (mxfp4, {"quant_method": "mxfp4"}),
    "fp8": (fp8_blocks, {"quant_method": "fp8", "weight_block_size": [32, 32]}),
    "int8": (by_channel(torch.int8), INT8),
    "e4m3": (by_channel(torch.float8_e4m3fn), compressed("float-quantized", type="float")),
    "int4": (int4_groups(False), compressed("pack-quantized", **INT4)),
    "int4 with zero points": (
        int4_groups(True),
        compressed("pack-quantized", **INT4, symmetric=False),
    ),
}


def quantized(folder, kind, quantize):
    """Saves the model with the weights that the codes stand for, and returns what is stored."""
    experts = {"qwen3_moe": EXPERTS, "gpt_oss": {"num_local_experts": 4}}.get(kind, {})
    save_model(folder, kind, **experts, head_dim=16, initializer_range=0.1)
    plain, stored = weights_in(folder), {}
    for name, weight in plain.items():
        parts = {"": weight}
        if name.endswith("_proj" if quantize is mxfp4 else "_proj.weight"):
            plain[name], parts = quantize(weight)
        stored |= {name + ending: part for ending, part in parts.items()}
    rewrite(folder, plain)
    return stored


@pytest.mark.parametrize(
    ("kind", "scheme"),
    [("gpt_oss", "mxfp4")]
    + [("qwen3", scheme) for scheme in SCHEMES if scheme != "mxfp4"]
    + [("qwen3_moe", scheme) for scheme in ("fp8", "e4m3", "int4")],
)
def test_quantized_weights_are_multiplied_out(kind, scheme, tmp_path):
    quantize, settings = SCHEMES[scheme]
    if needed := {"fp8": "accelerate", "compressed-tensors": "compressed_tensors"}.get(
        settings["quant_method"]
    ):
        pytest.importorskip(needed)
    stored = quantized(tmp_path, kind, quantize)
    due = accuracy_of(tmp_path)["perplexity"]
    rewrite(tmp_path, stored, quantization_config=settings)
    assert accuracy_of(tmp_path)["perplexity"] == pytest.approx(due, rel=1e-4)


@pytest.mark.parametrize("scheme", ["nvfp4", "int4 with zero points"])
def test_experts_that_would_lose_a_scale_are_refused(scheme, tmp_path, capsys):
    quantize, settings = SCHEMES[scheme]
    rewrite(tmp_path, quantized(tmp_path, "qwen3_moe", quantize), quantization_config=settings)
    assert "global scales and zero points of experts" in refusal_of(tmp_path, capsys)


@pytest.mark.parametrize("kind", ["qwen3", "qwen3_moe"])
@pytest.mark.parametrize(
    "settings",
    [
        None,
        {"quant_method": "modelopt"},
        {"quant_method": "gptq", "bits": 8},
        {"quant_algo": "FP8"},
        {"quant_method": "mxfp4"},
        INT8 | {"transform_config": {"config_groups": {"u": {"type": "hadamard"}}}},
        INT8 | {"config_groups": dict.fromkeys("ab", INT8["config_groups"]["group_0"])},
    ],
)
def test_codes_are_never_taken_for_weights(kind, settings, tmp_path, capsys):
    stored = quantized(tmp_path, kind, by_channel(torch.float8_e4m3fn))
    rewrite(tmp_path, stored, quantization_config=settings)
    assert "quantized" in refusal_of(tmp_path, capsys)


@pytest.mark.parametrize("codes", [torch.int8, torch.float8_e4m3fn])
def test_codes_without_their_scales_are_refused(codes, tmp_path, capsys):
    stored = quantized(tmp_path, "qwen3", by_channel(codes))
    rewrite(tmp_path, {name: x for name, x in stored.items() if not name.endswith("_scale")})
    assert "quantized" in refusal_of(tmp_path, capsys)


@pytest.mark.parametrize("measures", [True, False])
def test_missing_weights_are_refused(measures, tmp_path, capsys):
    save_model(tmp_path, "llama")
    weights = weights_in(tmp_path)
    del weights["model.layers.0.mlp.up_proj.weight"]
    rewrite(tmp_path, weights)
    assert evaluate(tmp_path, *([] if measures else ["--save-tensors", tmp_path])) == 2
    assert "layers.0.mlp.up_proj.weight" in capsys.readouterr().err.splitlines()[-1]


def test_an_image_text_model_needs_only_its_text_weights(tmp_path, capsys):
    tower = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    save_model(tmp_path, "gemma3", text_config={}, vision_config=tower)
    due = accuracy_of(tmp_path)
    weights = {name: x for name, x in weights_in(tmp_path).items() if "vision" not in name}
    rewrite(tmp_path, weights)
    assert accuracy_of(tmp_path) == due
    rewrite(tmp_path, {name: x for name, x in weights.items() if "1.mlp.up_proj" not in name})
    assert "1.mlp.up_proj" in refusal_of(tmp_path, capsys)


@pytest.mark.parametrize(
    ("settings", "unused"),
    [({"num_hidden_layers": 1}, "layers.1."), ({"attention_bias": False}, "k_proj.bias")],
)
def test_weights_that_the_config_leaves_out_are_refused(settings, unused, tmp_path, capsys):
    save_model(tmp_path, "llama", attention_bias=True)
    rewrite(tmp_path, weights_in(tmp_path), **settings)
    assert unused in refusal_of(tmp_path, capsys)


def test_tensors_that_change_nothing_may_stay_unused(tmp_path):
    save_model(tmp_path, "llama")
    due = accuracy_of(tmp_path)
    names = (
        "v_head.summary.weight",
        "model.layers.0.self_attn.masked_bias",
        "model.layers.0.self_attn.k_scale",
        "model.layers.2.eh_proj.weight",
    )
    extra = {name: torch.ones(1) for name in names}
    rewrite(tmp_path, weights_in(tmp_path) | extra, num_nextn_predict_layers=1)
    assert accuracy_of(tmp_path) == due


@pytest.mark.parametrize("kind", ["gpt2", "llama", "qwen2", "gemma2"])
def test_a_folder_without_a_tokenizer_is_refused(kind, tmp_path, capsys):
    save_model(tmp_path, kind)
    for path in tmp_path.glob("tokenizer*"):
        path.unlink()
    assert "tokenizer" in refusal_of(tmp_path, capsys)


def test_a_model_with_its_own_code_is_measured_only_if_transformers_has_its_class(tmp_path, capsys):
    save_model(tmp_path, "llama")
    own = {"AutoModelForCausalLM": "modeling_my.MyForCausalLM"}
    rewrite(tmp_path, weights_in(tmp_path), auto_map=own)
    assert accuracy_of(tmp_path)["layers"]
    rewrite(tmp_path, weights_in(tmp_path), architectures=["MyForCausalLM"])
    assert "MyForCausalLM, which needs its own code" in refusal_of(tmp_path, capsys)


def test_an_adapter_is_not_left_out(tmp_path, capsys):
    save_model(tmp_path, "llama")
    (tmp_path / "adapter_config.json").write_text('{"peft_type": "LORA"}')
    assert "PEFT adapter" in refusal_of(tmp_path, capsys)


def test_a_reward_model_gets_no_perplexity(tmp_path, capsys):
    save_model(tmp_path, "qwen2", "AutoModelForSequenceClassification", tie_word_embeddings=True)
    assert "predicts no tokens" in refusal_of(tmp_path, capsys)


def test_gaudis_codes_are_not_taken_for_weights(tmp_path, capsys):
    save_model(tmp_path, "llama")
    weights = weights_in(tmp_path)
    weight = weights[name := "model.layers.0.mlp.down_proj.weight"]
    weights[name] = (weight / weight.abs().max() * 240).to(torch.float8_e4m3fn)
    rewrite(tmp_path, weights)
    assert "holds codes" in refusal_of(tmp_path, capsys)
