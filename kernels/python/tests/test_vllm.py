"""The plugin, through vLLM's own groups. scripts/ci/test-vllm provides vLLM."""

import contextlib
import os
import signal
import sys

import pytest
import qcoll
from qcoll._torch import register_vllm


def test_it_is_off_unless_asked_for(monkeypatch):
    monkeypatch.delenv("QCOLL_VLLM", raising=False)
    monkeypatch.delitem(sys.modules, "qcoll._torch.vllm", raising=False)
    register_vllm()
    assert "qcoll._torch.vllm" not in sys.modules
    monkeypatch.setenv("QCOLL_VLLM", "please")
    with pytest.raises(ValueError, match="QCOLL_VLLM=please"):
        register_vllm()


@pytest.fixture
def on_hosts(tmp_path, monkeypatch):
    """Runs body(rank, join) on a rank for each letter of `hosts`, and returns their log."""
    monkeypatch.setenv("QCOLL_VLLM", "1")
    monkeypatch.setenv("VLLM_TARGET_DEVICE", "cpu")
    monkeypatch.setenv("VLLM_DIST_IDENT", str(os.getpid()))  # as vLLM's workers do
    pytest.importorskip("vllm")
    import logging

    import torch
    from qcoll._torch import joining
    from vllm import distributed, plugins

    plugins.load_general_plugins()

    def run_rank(rank, hosts, body):
        def join(name="tp"):
            ranks = [list(range(len(hosts)))]
            return distributed.init_model_parallel_group(ranks, rank, "gloo", group_name=name)

        torch.set_num_threads(1)
        logging.getLogger("vllm").addHandler(logging.FileHandler(tmp_path / "log"))
        logging.getLogger("vllm").setLevel(logging.INFO)
        joining.island = ord(hosts[rank])
        store = f"file://{tmp_path}/store"
        distributed.init_distributed_environment(len(hosts), rank, store, rank, "gloo")
        body(rank, join)
        torch.distributed.barrier()

    def run(hosts, body, **environment):
        for variable, value in environment.items():
            monkeypatch.setenv(variable, value)
        torch.multiprocessing.start_processes(
            run_rank, (hosts, body), len(hosts), start_method="fork"
        )
        return [line for line in (tmp_path / "log").read_text().splitlines() if "qcoll: " in line]

    return run


def operators_of(run, *arguments):
    import torch

    run(*arguments)
    with torch.autograd.profiler.profile() as profile:
        result = run(*arguments)
    names = {event.name for event in profile.function_events}
    return result, {name for name in names if name.startswith(("qcoll", "gloo"))}


def test_sums_and_gathers_eager_and_compiled(on_hosts):
    def body(rank, join):
        import torch

        def layer(x):
            x = group.all_reduce(x * (rank + 1))
            return [group.all_gather((x + rank).T.contiguous().T, dim) for dim in (0, -1)]

        group, x = join(), torch.arange(24).view(3, 8).bfloat16()
        for run, operators in (
            (layer, {"qcoll::all_gather"}),
            (torch.compile(layer, fullgraph=True), {"qcoll::all_gather", "qcoll::all_reduce"}),
        ):
            results, seen = operators_of(run, x)
            for dim, result in enumerate(results):
                assert torch.equal(result, torch.cat([6 * x + peer for peer in range(3)], dim))
            assert seen == operators
        assert torch.equal(group.all_reduce(x.clone().T), 3 * x.T)
        assert group.all_reduce(torch.tensor([rank + 1])) == 6
        odd = group.all_gather(torch.full((3,), rank, dtype=torch.uint8))
        assert odd.tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2]

        with pytest.raises(RuntimeError, match="disagree on the size"):
            group.all_gather(torch.ones(4 + rank))
        communicator = group.device_communicator
        group.destroy()
        with pytest.raises(RuntimeError, match="is closed"):
            communicator.all_gather(x)

    (line,) = on_hosts("aaa", body)
    assert "ranks=3 hosts=1 workers=1 format=none min_elements=65536 sum=exact profile=none" in line


@pytest.mark.parametrize("name", ["dp", "ep"])
@pytest.mark.parametrize("sizes", [[2, 0, 5], [0, 1, 0], None])
def test_a_mixture_gathers_its_tokens_and_scatters_their_sums(on_hosts, name, sizes):
    def body(rank, join):
        import torch

        def layer(hidden, experts):
            hidden, experts = group.all_gatherv([hidden, experts], dim=0, sizes=sizes)
            return experts, group.reduce_scatterv(hidden * (rank + 1), dim=0, sizes=sizes)

        group, rows = join(name), sizes or [2, 2, 2]
        hidden = torch.arange(8 * sum(rows)).view(-1, 8).bfloat16() % 16
        experts = torch.arange(2 * sum(rows), dtype=torch.int16).view(-1, 2)
        own = hidden.split(rows)[rank], experts.split(rows)[rank]
        for run in (layer, torch.compile(layer, backend="aot_eager", fullgraph=True)):
            (all_experts, sums), seen = operators_of(run, *own)
            assert torch.equal(all_experts, experts) and torch.equal(sums, 6 * own[0])
            assert seen == {"qcoll::all_gatherv", "qcoll::reduce_scatterv"}

    (line,) = on_hosts("aaa", body)
    assert f"group {name}:0 is on qcoll" in line


def test_gather_and_reduce_scatter_along_any_dimension(on_hosts):
    def body(rank, join):
        import torch

        group, x = join(), torch.arange(48.0).view(2, 4, 6)
        for dim in (0, 1, -1):
            gathered, seen = operators_of(group.gather, x + rank, 1, dim)
            assert torch.equal(gathered, torch.cat([x, x + 1], dim)) if rank else gathered is None
            scattered, also = operators_of(group.reduce_scatter, x + rank, dim)
            assert torch.equal(scattered, (2 * x + 1).chunk(2, dim)[rank])
            assert seen | also == {"qcoll::gather", "qcoll::reduce_scatterv"}
            by_vllm = group.reduce_scatter(x.to(torch.int8), dim)
            assert torch.equal(by_vllm, (2 * x).to(torch.int8).chunk(2, dim)[rank])
        with pytest.raises(IndexError):
            group.gather(x, 1, 3)
        with pytest.raises(RuntimeError, match="input_counts add up to 72"):
            group.reduce_scatterv(x, 0, [1, 2])

    on_hosts("aa", body)


@pytest.mark.parametrize(("hosts", "sum"), [("aa", "exact"), ("ab", "exact"), ("aba", "per-host")])
def test_long_sums_are_quantized_on_one_host_or_several(on_hosts, hosts, sum):
    def body(rank, join):
        import torch

        def received(x):
            return qcoll.dequantize(*qcoll.quantize(x, int8), int8)

        group, int8 = join(), qcoll.Format("int8")
        for elements in (1023, 1024):
            xs = torch.randn(len(hosts), elements, generator=torch.Generator().manual_seed(1))
            sent = [xs[0] + xs[2], xs[1]] if sum == "per-host" else list(xs)
            first, second = map(received, sent) if elements == 1024 else sent
            for run in (group.all_reduce, torch.compile(group.all_reduce, backend="aot_eager")):
                assert torch.equal(run(xs[rank].clone()), first + second)
        assert group.all_gather(torch.tensor([rank])).tolist() == list(range(len(hosts)))

    (line,) = on_hosts(hosts, body, QCOLL_FORMAT="int8", QCOLL_MIN_ELEMENTS="1K", QCOLL_SUM=sum)
    assert f"hosts={len(set(hosts))} workers=1 format=int8/pt/128 min_elements=1024" in line


def test_a_signal_handlers_exception_outlives_the_operator_that_it_interrupts(on_hosts):
    def body(rank, join):
        import torch

        group = join()
        if rank == 0:
            signal.signal(signal.SIGALRM, lambda *_: sys.exit())  # as vLLM's workers end
            with pytest.raises(SystemExit):
                signal.setitimer(signal.ITIMER_REAL, 0.2)
                with contextlib.suppress(Exception):  # their loop goes on after any of these
                    group.all_gather(torch.ones(1))

    on_hosts("aa", body)


def test_plain_sums_across_hosts_stay_with_vllm(on_hosts):
    def body(rank, join):
        import torch

        result, seen = operators_of(lambda group: group.all_reduce(torch.ones(1)), join())
        assert (result, seen) == (2, {"gloo:all_reduce"})

    (line,) = on_hosts("ab", body)
    assert "stays with vLLM, since it spans hosts" in line


def test_bad_settings_are_refused_at_start_up(on_hosts, monkeypatch):
    def body(rank, join):
        with pytest.raises(ValueError, match="no-such-profile"):
            join()

    assert on_hosts("aa", body, QCOLL_PROFILE="no-such-profile") == []
    monkeypatch.setenv("QCOLL_FORMAT", "int9")
    with pytest.raises(ValueError, match="QCOLL_FORMAT=int9"):
        register_vllm()


def test_compiled_graphs_are_cached_by_the_settings(on_hosts, monkeypatch):
    from vllm import envs

    before = envs.compile_factors()
    monkeypatch.setenv("QCOLL_SUM", "per-host")
    assert "QCOLL_VLLM" in before and envs.compile_factors() != before
