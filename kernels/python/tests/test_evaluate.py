"""qcoll.evaluate and scripts/capture, on tiny models with random weights."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import qcoll
from qcoll.evaluate import _output, _request
from tiny_models import evaluate, save_model

CAPTURE = Path(__file__).resolve().parents[3] / "scripts" / "capture"


@pytest.fixture(scope="module", params=["gpt2", "llama"])
def model(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    save_model(folder, request.param, hidden_size=96, max_position_embeddings=64)
    return folder


def test_coarser_formats_diverge_more(model, tmp_path, capsys):
    path = tmp_path / "accuracy.json"
    flags = ["--ranks", 4, "--format", "int8,e4m3,e2m1", "--tokens", 150]
    assert evaluate(model, *flags, "-o", path) == 0
    result = json.loads(path.read_text())
    assert [result[key] for key in ("tokens", "layers", "hidden_size")] == [150, 4, 96]
    rows = result["formats"]
    assert [row["format"] for row in rows] == ["bf16", "int8", "e4m3", "e2m1"]
    divergences = [row["kl_divergence"] for row in rows]
    assert divergences == sorted(set(divergences))
    assert 0 < divergences[0] < 1e-5  # the split itself loses nothing, not even a bias
    assert rows[0]["perplexity"] == pytest.approx(result["perplexity"], rel=1e-3)
    assert f"{divergences[-1]:.6f}" in capsys.readouterr().out


def test_no_file_names_a_home_folder(model, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(model.parent))
    flags = ["--format", "int8", "--tokens", 16, "--save-tensors", tmp_path]
    assert evaluate(model, *flags, "-o", tmp_path / "accuracy.json") == 0
    for name in ("accuracy.json", "rank0.safetensors"):
        assert f'"~/{model.name}"'.encode() in (tmp_path / name).read_bytes()
    assert _request.public_name("/mnt/home/ada/m") == "/mnt/home/.../m"
    assert _request.public_name("openai-community/gpt2") == "openai-community/gpt2"


def test_the_output_says_which_sum_was_measured(model, tmp_path, capsys):
    def measured(*flags):
        path = tmp_path / "accuracy.json"
        common = ["--ranks", 4, "--format", "e2m1", "--tokens", 64, "-o", path]
        assert evaluate(model, *common, *flags) == 0
        result = json.loads(path.read_text())
        head = [result[key] for key in ("qcoll_format_version", "sum", "hosts")]
        return head, result["formats"][1]["snr_db"], capsys.readouterr().out

    head, one_way, table = measured()
    assert head == [1, "exact", None]
    assert "4 ranks, exact sums" in table
    head, both_ways, table = measured("--sum", "per-host", "--hosts", 4)
    assert head == [2, "per-host", 4]
    assert "4 ranks on 4 hosts, per-host sums" in table
    assert one_way - both_ways == pytest.approx(3, abs=1)  # twice the noise


@pytest.mark.parametrize("hosts", [2, 3, 6])
@pytest.mark.parametrize("codes", [None, "int8", "e4m3"])
def test_per_host_sums_follow_their_definition(hosts, codes):
    torch = pytest.importorskip("torch")
    from qcoll.evaluate._ranks import all_reduce_among

    format = codes and qcoll.Format(codes)
    parts = torch.randn(6, 5, 200, generator=torch.Generator().manual_seed(hosts)).bfloat16()

    def as_sent(x):
        return qcoll.dequantize(*qcoll.quantize(x, format), format) if format else x.bfloat16()

    due = sum(as_sent(sum(host)).float() for host in parts.float().chunk(hosts))
    due = as_sent(due) if hosts > 2 else due
    with all_reduce_among(6, hosts) as all_reduce:
        assert torch.equal(all_reduce(list(parts), format), due.bfloat16())


def test_divergence_is_from_the_whole_model_to_the_split_one():
    torch = pytest.importorskip("torch")
    pytest.importorskip("transformers")
    from qcoll.evaluate._measure import Trial

    ours, due = 3 * torch.randn(2, 40, 9, generator=torch.Generator().manual_seed(0))
    trial = Trial(None)
    trial.add_predictions(ours, due, torch.arange(40) % 9)
    whole, split = (torch.distributions.Categorical(logits=x) for x in (due, ours))
    expected = torch.distributions.kl_divergence(whole, split)
    assert torch.allclose(torch.cat(trial.divergences).float(), expected, atol=1e-5)


def test_saved_tensors_add_up_to_the_layers_output(model, tmp_path, capsys):
    from safetensors.torch import load_file

    assert evaluate(model, "--ranks", 1, "--save-tensors", tmp_path / "1") == 0
    assert capsys.readouterr().out == f"{tmp_path}/1/rank0.safetensors\n"
    flags = ["--format", "bf16", "--tokens", 64, "-o", "-"]
    assert evaluate(model, "--ranks", 4, "--save-tensors", tmp_path / "4", *flags) == 0
    assert json.loads(capsys.readouterr().out)["tokens"] == 64
    whole, split = (
        sum(load_file(path)["x"].float() for path in (tmp_path / name).iterdir()) for name in "14"
    )
    assert whole.shape == (64, 96)
    assert (split - whole).norm() < 0.01 * whole.norm()
    assert evaluate(model, "--ranks", 2, "--save-tensors", tmp_path / "4") == 2  # stale files


def test_capture_takes_an_encoder_and_needs_no_library(tmp_path, capsys):
    encoder = tmp_path / "bert"
    save_model(encoder, "bert", "AutoModel", hidden_size=96)
    (tmp_path / "qcoll.py").write_text("raise ImportError")
    done = subprocess.run(
        [sys.executable, CAPTURE, encoder, "-o", tmp_path, "--tokens", "8"],
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert done.stdout.split() == [str(tmp_path / f"rank{rank}.safetensors") for rank in (0, 1)]
    assert "capture: encoder.layer.1.output.dense, 8x96 per rank" in done.stderr
    assert evaluate(encoder) == 2
    assert "not a decoder-only" in capsys.readouterr().err


def test_formats_are_the_combinations_that_exist():
    flags = "m --format INT8,e2m1,bf16 --format int8 --scale pt,mx --group 512..1K --mx-rule floor"
    assert _request.formats(_request.parse(flags.split())) == [
        *(qcoll.Format("int8", "pt", group) for group in (512, 1024)),
        *(qcoll.Format("e2m1", "mx", group, "floor") for group in (512, 1024)),
    ]


def test_what_is_not_finite_is_written_as_null():
    text = _output.as_json({"a": [float("nan"), float("inf"), 1 / 3]})
    assert json.loads(text) == {"a": [None, None, 0.333333]}


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--format int8,int3", "--format is 'int3'"),
        ("--format int8 --scale mx", "does not take"),
        ("--group 32,100", "--group is 100"),
        ("--group 64..32", "--group is '64..32'"),
        ("--ranks 65", "--ranks"),
        ("--hosts 2", "needs --sum per-host"),
        ("--sum per-host", "needs --hosts"),
        ("--sum Per-Host --hosts 1", "needs --hosts 2 or more"),
        ("--sum per-host --hosts 3 --ranks 4", "does not divide"),
        ("--sum per-host --hosts 2 --save-tensors t", "add -o"),
        ("--layer x", "needs --save-tensors"),
        ("--save-tensors t --format int8", "add -o"),
        ("--text absent.txt", "absent.txt"),
        ("-o absent/a.json", "no folder"),
    ],
)
def test_bad_flags_are_refused_before_the_model_loads(flags, cause, capsys):
    assert evaluate("model", *flags.split()) == 2
    assert cause in capsys.readouterr().err
