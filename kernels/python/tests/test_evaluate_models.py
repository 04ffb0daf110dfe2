"""qcoll.evaluate finds every sum of each kind of architecture, and splits it rightly."""

import copy

import pytest
from tiny_models import EXPERTS, WIDTH, WORDS, accuracy_of, evaluate, refusal_of, save_model

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
safetensors = pytest.importorskip("safetensors.torch")

LOCAL_EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2}
ROUTED_EXPERTS = {**EXPERTS, "n_routed_experts": 4, "n_group": 1, "topk_group": 1}
LATENT_ATTENTION = {"q_lora_rank": 32, "kv_lora_rank": 32, "qk_rope_head_dim": 8}
LINEAR_ATTENTION = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_num_key_heads": 2,
    "linear_num_value_heads": 2,
}
MAMBA = {"mamba_n_heads": 8, "mamba_d_head": 16, "mamba_d_state": 8, "mamba_chunk_size": 16}
PER_LAYER_INPUTS = {"vocab_size_per_layer_input": len(WORDS), "num_kv_shared_layers": 0}
TOWER = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
}
IMAGES = {**TOWER, "image_size": 28, "patch_size": 14}

# Each has its sums in both blocks, or as "block 0 | block 1", and its settings.
ARCHITECTURES = {
    "llama": ("self_attn.o_proj mlp.down_proj", {"intermediate_size": WIDTH}),
    "gpt2": ("attn.c_proj mlp.c_proj", {}),
    "opt": ("self_attn.out_proj fc2", {"ffn_dim": 96, "word_embed_proj_dim": 32}),
    "bloom": ("self_attention.dense mlp.dense_4h_to_h", {}),
    "mpt": ("attn.out_proj ffn.down_proj", {}),
    "phi3": ("self_attn.o_proj mlp.down_proj", {}),
    "gemma2": ("self_attn.o_proj mlp.down_proj", {}),
    "gemma3n_text": (
        "self_attn.o_proj mlp.down_proj",
        {**PER_LAYER_INPUTS, "layer_types": ["sliding_attention", "full_attention"]},
    ),
    # Attention and MLP side by side.
    "gptj": ("attn.out_proj mlp.fc_out", {"rotary_dim": 8}),
    "gpt_neox": ("attention.dense mlp.dense_4h_to_h", {}),
    "falcon": ("self_attention.dense mlp.dense_4h_to_h", {}),
    # Mixtures of experts.
    "mixtral": ("self_attn.o_proj mlp", LOCAL_EXPERTS),
    "qwen3_moe": ("self_attn.o_proj mlp", {**EXPERTS, "num_experts": WIDTH}),
    "gpt_oss": ("self_attn.o_proj mlp", LOCAL_EXPERTS),
    "jetmoe": ("self_attention mlp", {**LOCAL_EXPERTS, "num_attention_heads": None}),
    # With shared experts.
    "qwen2_moe": ("self_attn.o_proj mlp", {**EXPERTS, "shared_expert_intermediate_size": 48}),
    "deepseek_v3": (
        "self_attn.o_proj mlp.down_proj | self_attn.o_proj mlp",
        {**ROUTED_EXPERTS, **LATENT_ATTENTION, "first_k_dense_replace": 1},
    ),
    "llama4_text": ("self_attn.o_proj feed_forward", LOCAL_EXPERTS),
    "granitemoeshared": (
        "self_attn.o_proj block_sparse_moe shared_mlp.output_linear",
        {**LOCAL_EXPERTS, "shared_intermediate_size": 48},
    ),
    "gemma4_text": (
        "self_attn.o_proj mlp.down_proj experts",
        {**PER_LAYER_INPUTS, **EXPERTS, "enable_moe_block": True, "top_k_experts": 2},
    ),
    # Other mixers.
    "mamba": ("mixer.out_proj", {"intermediate_size": None}),
    "mamba2": ("mixer.out_proj", {"num_heads": 8, "head_dim": 16, "chunk_size": 16}),
    "rwkv": ("attention.output feed_forward.value", {}),
    "lfm2": (
        "conv.out_proj feed_forward.w2 | self_attn.out_proj feed_forward.w2",
        {"layer_types": ["conv", "full_attention"]},
    ),
    "jamba": (
        "mamba.out_proj feed_forward.down_proj | self_attn.o_proj feed_forward",
        {**EXPERTS, "attn_layer_period": 2, "attn_layer_offset": 1},
    ),
    "falcon_h1": (
        "mamba.out_proj self_attn.o_proj feed_forward.down_proj",
        {**MAMBA, "mamba_d_ssm": 128},
    ),
    "zamba2": (
        "shared_transformer.self_attn.o_proj shared_transformer.feed_forward.down_proj "
        "mamba_decoder.mamba.out_proj",
        {"layers_block_type": ["hybrid", "hybrid"], "chunk_size": 16},
    ),
    "qwen3_next": (
        "linear_attn.out_proj mlp | self_attn.o_proj mlp",
        {**EXPERTS, **LINEAR_ATTENTION},
    ),
    "nemotron_h": (
        "mixer.o_proj | mixer",
        {**ROUTED_EXPERTS, "layers_block_type": ["attention", "moe"], "moe_latent_size": 32},
    ),
    # With a vision tower.
    "gemma3": (
        "self_attn.o_proj mlp.down_proj",
        {"text_config": {}, "vision_config": IMAGES, "mm_tokens_per_image": 4},
    ),
    "mistral3": (
        "self_attn.o_proj mlp.down_proj",
        {"text_config": {"model_type": "mistral"}, "vision_config": IMAGES},
    ),
    "paligemma": ("self_attn.o_proj mlp.down_proj", {"text_config": {}, "vision_config": IMAGES}),
    "qwen3_5": (
        "linear_attn.out_proj mlp.down_proj | self_attn.o_proj mlp.down_proj",
        {"text_config": LINEAR_ATTENTION, "vision_config": {**TOWER, "depth": 2, "num_heads": 2}},
    ),
}


def save(folder, kind, **settings):
    return save_model(folder, kind, **copy.deepcopy(ARCHITECTURES[kind][1]) | settings)


def shares_in(folder):
    return [safetensors.load_file(path)["x"].float() for path in sorted(folder.iterdir())]


@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_every_sum_of_every_block_is_measured(kind, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("qcoll.evaluate._measure.WORST_LAYERS", 100)
    save(tmp_path, kind)
    blocks = [block.split() for block in (ARCHITECTURES[kind][0].split("|") * 2)[:2]]
    due = sorted(f"{n}.{name}" for n, block in enumerate(blocks) for name in block)

    result = accuracy_of(tmp_path, "--ranks", 4, "--save-tensors", tmp_path / "tensors")
    assert (result["layers"], result["hidden_size"]) == (len(due), WIDTH)
    bf16, int8 = result["formats"]
    measured = sorted(layer["name"] for layer in int8["worst_layers"])
    assert [name[-len(end) :] for name, end in zip(measured, due, strict=True)] == due
    assert bf16["snr_db"] > 50 > int8["snr_db"] > 35
    assert 0 < bf16["kl_divergence"] < min(1e-4, int8["kl_divergence"])
    assert [share.shape for share in shares_in(tmp_path / "tensors")] == [(40, WIDTH)] * 4
    assert f".1.{blocks[1][-1]}, 40x{WIDTH} per rank" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("kind", "name", "input_axes"),
    [
        ("mixtral", "mlp", {"experts.down_proj": 2}),
        ("gpt_oss", "mlp", {"experts.down_proj": 1}),
        ("qwen2_moe", "mlp", {"experts.down_proj": 2, "shared_expert.down_proj.weight": 1}),
        ("nemotron_h", "mixer", {"experts.down_proj": 2, "shared_experts.down_proj.weight": 1}),
    ],
)
def test_a_rank_has_a_slice_of_every_expert_and_no_bias(kind, name, input_axes, tmp_path):
    from qcoll.evaluate._request import read_text

    model, ranks = save(tmp_path, kind), 4
    flags = ["--ranks", ranks, "--tokens", 30, "--layer", f"layers.1.{name}"]
    assert evaluate(tmp_path, *flags, "--save-tensors", tmp_path / "tensors") == 0

    mixture, inputs = model.base_model.layers[1].get_submodule(name), []
    with mixture.register_forward_pre_hook(lambda _, args: inputs.extend(args)):
        model(torch.tensor([[WORDS[word] for word in read_text(None).split()[:30]]]))
    for rank, share in enumerate(shares_in(tmp_path / "tensors")):
        own = copy.deepcopy(mixture)
        getattr(own.experts, "down_proj_bias", torch.zeros(1)).zero_()
        for weight, axis in input_axes.items():
            for other, run in enumerate(own.get_parameter(weight).chunk(ranks, axis)):
                run.mul_(other == rank)
        due = own(*inputs)[0].reshape(share.shape)
        assert (share - due).norm() < 2**-8 * due.norm()


@pytest.mark.parametrize(
    ("kind", "settings", "cause"),
    [
        ("bloom", {"pretraining_tp": 2, "slow_but_exact": True}, "cannot split 'h.0."),
        ("doge", {"is_moe": True, "num_experts": 16, "num_experts_per_tok": 2}, "'layers.0.mlp'"),
        ("gemma3_text", {"use_bidirectional_attention": True}, "looks ahead"),
        ("mixtral", {**LOCAL_EXPERTS, "intermediate_size": 33}, "33 inputs of 'layers.1.mlp'"),
        ("llama", {"vocab_size": 100}, "tokenizer"),
        ("llama", {"rms_norm_eps": -1.0}, "NaN"),
    ],
)
def test_what_cannot_be_measured_is_refused(kind, settings, cause, tmp_path, capsys):
    save_model(tmp_path, kind, **settings)
    assert cause in refusal_of(tmp_path, capsys)


def test_a_mixture_that_is_no_sum_of_shares_is_refused(tmp_path, monkeypatch, capsys):
    block = type(save(tmp_path, "mixtral").model.layers[0].mlp)
    forward = block.forward
    monkeypatch.setattr(block, "forward", lambda *args: forward(*args).relu())
    assert "cannot split 'layers.1.mlp': its output is not the sum" in refusal_of(tmp_path, capsys)


def test_experts_that_a_fused_kernel_hides_are_refused(tmp_path, monkeypatch, capsys):
    def fuse(config):
        config._experts_implementation = "grouped_mm"

    monkeypatch.setattr("qcoll.evaluate._checkpoint._choose_code_paths", fuse)
    save(tmp_path, "mixtral")
    assert "mlp.experts': it multiplies with" in refusal_of(tmp_path, capsys)


def test_a_mixer_without_a_sum_is_refused(tmp_path, monkeypatch, capsys):
    mixer = type(save(tmp_path, "llama").model.layers[0].self_attn)
    monkeypatch.setattr(mixer, "forward", lambda self, **x: (self.v_proj(x["hidden_states"]), None))
    assert "cannot split 'layers.0.self_attn.v_proj'" in refusal_of(tmp_path, capsys)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("gpt2", {"n_positions": 24}),
        ("mpt", {"max_seq_len": 24}),
        ("roberta", {"max_position_embeddings": 26, "pad_token_id": 1, "is_decoder": True}),
        ("gemma3", {**ARCHITECTURES["gemma3"][1], "text_config": {"max_position_embeddings": 24}}),
    ],
)
def test_the_text_is_cut_to_the_context(kind, settings, tmp_path):
    save_model(tmp_path, kind, **settings)
    assert accuracy_of(tmp_path, "--save-tensors", tmp_path / "tensors")["tokens"] == 40
    assert shares_in(tmp_path / "tensors")[0].shape == (24, WIDTH)


def test_an_unknown_layer_is_refused_with_examples(tmp_path, capsys):
    save(tmp_path, "mixtral")
    said = refusal_of(tmp_path, capsys, "--layer", "mlp")
    assert "such as layers.1.self_attn.o_proj, layers.1.mlp" in said
