"""GPT-2 with its MLPs split over the ranks: time per token and perplexity for each all-reduce.

torchrun --nproc-per-node 2 kernels/python/examples/gpt2.py
"""

import argparse
import math
import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import qcoll
import torch
import torch.distributed as dist
from transformers import AutoTokenizer, GPT2LMHeadModel

AllReduce = Callable[[Any], object]  # in place


class SplitMlps:
    """Each rank keeps some columns of every first matrix, and the same rows of the second."""

    def __init__(self, model: Any, rank: int, ranks: int) -> None:
        self.all_reduce: AllReduce = dist.all_reduce
        self.all_reduce_seconds = 0.0
        for block in model.transformer.h:
            mlp = block.mlp
            up, up_bias, down = (
                whole.tensor_split(ranks, dim)[rank].clone(memory_format=torch.contiguous_format)
                for whole, dim in ((mlp.c_fc.weight, 1), (mlp.c_fc.bias, 0), (mlp.c_proj.weight, 0))
            )
            mlp.forward = partial(self.forward, up, up_bias, mlp.act, down, mlp.c_proj.bias)

    def forward(self, up: Any, up_bias: Any, act: Any, down: Any, down_bias: Any, x: Any) -> Any:
        # The model runs in fp32, which every CPU multiplies quickly; the ranks exchange bf16.
        partial_sum = (act(x @ up + up_bias) @ down).bfloat16()
        start = time.perf_counter()
        self.all_reduce(partial_sum)
        self.all_reduce_seconds += time.perf_counter() - start
        return partial_sum + down_bias


def perplexity(model: Any, tokens: Any) -> float:
    logits = model(tokens).logits[0, :-1]
    return math.exp(torch.nn.functional.cross_entropy(logits, tokens[0, 1:]))


def decode(
    model: Any, mlps: SplitMlps, ways: dict[str, AllReduce], tokens: Any
) -> dict[str, list[tuple[float, float]]]:
    """Seconds per token, whole and in all-reduce. The ways take turns, so that drift hits all."""
    caches = dict.fromkeys(ways)
    seconds: dict[str, list[tuple[float, float]]] = {name: [] for name in ways}
    for token in tokens.split(1, dim=1):
        for name, all_reduce in ways.items():
            mlps.all_reduce, mlps.all_reduce_seconds = all_reduce, 0.0
            start = time.perf_counter()
            caches[name] = model(token, caches[name])[1]  # by position: its name varies
            seconds[name].append((time.perf_counter() - start, mlps.all_reduce_seconds))
    return seconds


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--model", default="openai-community/gpt2", help="a GPT-2, or its folder")
    parser.add_argument("--text", type=Path, default=Path(__file__).with_name("sample.txt"))
    parser.add_argument("--tokens", type=int, default=100, help="how many to time")
    parser.add_argument("--format", nargs="+", type=qcoll.Format, default=[qcoll.Format("int8")])
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    torch.set_grad_enabled(False)
    model = GPT2LMHeadModel.from_pretrained(arguments.model).eval()
    text = arguments.text.read_text(encoding="utf-8-sig")
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    tokens = tokenizer(text, return_tensors="pt", truncation=True).input_ids
    unsplit = perplexity(model, tokens)

    dist.init_process_group("gloo")
    with qcoll.Communicator() as comm:
        ways: dict[str, AllReduce] = {"Gloo bf16": dist.all_reduce, "qcoll bf16": comm.all_reduce}
        for format in arguments.format:
            ways[f"qcoll {format.codes}"] = partial(comm.all_reduce, format=format)
        mlps = SplitMlps(model, comm.rank, comm.ranks)
        seconds = decode(model, mlps, ways, tokens[:, : arguments.tokens])

        lines = [f"{'':12}{'ms per token':>14}{'in all-reduce':>15}{'perplexity':>12}"]
        for name, mlps.all_reduce in ways.items():
            whole, inside = (
                1e3 * statistics.median(part) for part in zip(*seconds[name], strict=True)
            )
            lines.append(f"{name:12}{whole:14.2f}{inside:15.2f}{perplexity(model, tokens):12.3f}")
        lines.append(f"{'not split':41}{unsplit:12.3f}")
        lines.append(f"Medians; perplexity over {tokens.numel()} tokens; {comm.ranks} ranks.")
        if comm.rank == 0:
            print("\n".join(lines))
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
