"""The plugin, through vLLM's own tensor-parallel group. docs/pytorch.md says how to run it."""

import os
import sys

import pytest
from qcoll._torch import register_vllm


def test_it_is_off_unless_asked_for(monkeypatch):
    monkeypatch.delenv("QCOLL_VLLM", raising=False)
    register_vllm()
    assert "qcoll._torch.vllm" not in sys.modules
    monkeypatch.setenv("QCOLL_VLLM", "please")
    with pytest.raises(ValueError, match="QCOLL_VLLM=please"):
        register_vllm()


def run_rank(rank, store):
    import torch
    from vllm import distributed

    distributed.init_distributed_environment(2, rank, f"file://{store}", rank, "gloo")
    group = distributed.init_model_parallel_group([[0, 1]], rank, "gloo", group_name="tp")

    def layer(x):
        x = group.all_reduce(x * (rank + 1))
        return [group.all_gather(x + rank, dim) for dim in (0, -1)]

    assert group.all_reduce(torch.tensor([rank + 1])) == 3
    for run in (layer, torch.compile(layer, fullgraph=True)):
        x = torch.arange(24).view(3, 8).bfloat16()
        run(x)
        with torch.autograd.profiler.profile() as profile:
            results = run(x)
        for dim, result in enumerate(results):
            assert torch.equal(result, torch.cat([3 * x, 3 * x + 1], dim))
        names = {event.name for event in profile.function_events}
        assert {"qcoll::vllm_all_reduce", "qcoll::vllm_all_gather"} <= names
        assert not any(name.startswith("gloo") for name in names)
    group.destroy()
    distributed.destroy_distributed_environment()


def test_the_tensor_parallel_group(tmp_path, monkeypatch):
    monkeypatch.setenv("QCOLL_VLLM", "1")
    monkeypatch.setenv("VLLM_TARGET_DEVICE", "cpu")
    monkeypatch.setenv("VLLM_DIST_IDENT", str(os.getpid()))  # as vLLM's workers do
    pytest.importorskip("vllm")
    from torch.multiprocessing import start_processes
    from vllm import envs, plugins

    plugins.load_general_plugins()
    assert "QCOLL_VLLM" in envs.compile_factors()
    start_processes(run_rank, (tmp_path / "store",), 2, start_method="fork")
