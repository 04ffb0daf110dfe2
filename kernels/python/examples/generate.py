"""Splits an unmodified Transformers model over torchrun's ranks, and prints the time per token.

torchrun --nproc-per-node 2 kernels/python/examples/generate.py --backend qcoll
"""

import argparse
import itertools
import os
import statistics
import time
from typing import Any

import torch
import torch.distributed as dist
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, DistributedConfig


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--backend", default="qcoll", help="qcoll, gloo or any other")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--dtype", default="float32", choices=["float32", "bfloat16", "float16"])
    parser.add_argument("--prompt", default="The three longest rivers of Europe are")
    parser.add_argument("--tokens", type=int, default=64)
    arguments = parser.parse_args()
    if arguments.tokens < 2:
        parser.error("--tokens must be at least 2")
    if "RANK" not in os.environ:
        parser.error("start it with torchrun")
    return arguments


def split(model: str, ranks: int) -> Any:
    """Returns the configuration that splits the model over the ranks by tensor parallelism.

    If the key-value heads do not divide evenly among the ranks, every rank computes attention for
    all heads.
    """
    config = AutoConfig.from_pretrained(model)
    if getattr(config, "num_key_value_heads", ranks) % ranks == 0:
        return DistributedConfig(tp_size=ranks)
    whole = {"colwise": "colwise_gather_output", "rowwise": "rowwise_split_input"}
    plan = {
        f"model.{layer}": whole.get(style, style)
        for layer, style in config.base_model_tp_plan.items()
        if "self_attn" in layer
    }
    return DistributedConfig(tp_size=ranks, tp_plan=plan)


def main() -> None:
    arguments = parse_arguments()
    dist.init_process_group(arguments.backend)
    ranks = dist.get_world_size()
    model = AutoModelForCausalLM.from_pretrained(
        arguments.model, dtype=arguments.dtype, distributed_config=split(arguments.model, ranks)
    )
    tokenizer = AutoTokenizer.from_pretrained(arguments.model)

    times = []

    def note_time(*_: Any) -> None:
        times.append(time.perf_counter())

    model.register_forward_hook(note_time)
    tokens = model.generate(
        **tokenizer(arguments.prompt, return_tensors="pt"),
        min_new_tokens=arguments.tokens,
        max_new_tokens=arguments.tokens,
        do_sample=False,
    )
    median = statistics.median(end - start for start, end in itertools.pairwise(times))
    if dist.get_rank() == 0:
        print(tokenizer.decode(tokens[0]))
        print(
            f"{arguments.backend}: {1e3 * median:.1f} ms per token (median); "
            f"ranks: {ranks}, threads each: {torch.get_num_threads()}"
        )
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
