"""Computes a module's output as tensor parallelism does: as the sum of a share from each rank."""

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from transformers.pytorch_utils import Conv1D

from ._model import Model
from ._request import InputError
from ._trace import MATRIX_PRODUCTS, Weights

# The largest relative error allowed between a module's split and unsplit outputs. It is far above
# fp32's rounding error, and far below bf16's.
TOLERANCE = 2e-4

# An Add takes the name of a Sum and the ranks' shares, each of shape (tokens, outputs), and returns
# the shares' total.
Add = Callable[[str, list[Any]], Any]


class Sum:
    """A module whose output takes one all-reduce. Any bias is added once, afterwards."""

    def __init__(self, name: str, module: Any, inputs: set[int]) -> None:
        self.name, self.module, self.inputs = name, module, inputs

    def forward(self, ranks: int, add: Add, *args: Any, **kwargs: Any) -> Any:
        """Replaces the module's forward(): computes each rank's share, and sums with `add`."""
        raise NotImplementedError


class RowParallel(Sum):
    """A linear layer in which each rank has an equal slice of the input features."""

    def __init__(self, name: str, layer: Any) -> None:
        self.weight = layer.weight if isinstance(layer, Conv1D) else layer.weight.T
        super().__init__(name, layer, {len(self.weight)})

    def forward(self, ranks: int, add: Add, *args: Any, **kwargs: Any) -> Any:
        x, bias = args[0], self.module.bias
        runs = zip(
            x.reshape(-1, x.shape[-1]).chunk(ranks, 1), self.weight.chunk(ranks), strict=True
        )
        total = add(self.name, [part @ rows for part, rows in runs]).reshape(*x.shape[:-1], -1)
        return total if bias is None else total + bias


class _OneRank(TorchDispatchMode):  # type: ignore[misc]
    """Computes one rank's share of a module's output.

    A matmul by a weight in `split` uses only that rank's slice of the input features. With `rank`
    None, it uses no features, which leaves only its bias. The other matmuls are mostly the same for
    every rank, so their results are cached in `known`.
    """

    def __init__(self, split: Weights, rank: int | None, ranks: int, known: list[Any]) -> None:
        super().__init__()
        self.split, self.rank, self.ranks, self.known = split, rank, ranks, known
        self.count = 0

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        op_itself = partial(op, **(kwargs or {}))
        if op not in MATRIX_PRODUCTS:
            return op_itself(*args)
        *bias, left, right = args
        if any(self.split.behind(x) is not None for x in (left, right)):
            each = left.shape[-1] // self.ranks
            run = slice(0) if self.rank is None else slice(self.rank * each, (self.rank + 1) * each)
            return op_itself(*bias, left[..., run], right[..., run, :])
        if self.count == len(self.known):
            self.known.append((args, op_itself(*args)))
        known_args, result = self.known[self.count]
        self.count += 1
        is_same = all(x.is_set_to(y) or x.equal(y) for x, y in zip(args, known_args, strict=True))
        return result.clone() if is_same else op_itself(*args)


class Mixture(Sum):
    """A mixture of experts, with its router. Each rank has a slice of every expert's hidden units.

    Models store and call their experts in many ways, so the module's own forward() is run once for
    each rank, under _OneRank.
    """

    def __init__(self, name: str, module: Any, inputs: set[int], split: Weights) -> None:
        super().__init__(name, module, inputs)
        self.split = split

    def forward(self, ranks: int, add: Add, *args: Any, **kwargs: Any) -> Any:
        known: list[Any] = []

        def run(rank: int | None) -> Any:
            with _OneRank(self.split, rank, ranks, known):
                return type(self.module).forward(self.module, *args, **kwargs)

        output = run(None)
        bias = _first(output)
        shares = [(_first(run(rank)) - bias).flatten(0, -2) for rank in range(ranks)]
        total = add(self.name, shares).reshape(bias.shape) + bias
        return (total, *output[1:]) if isinstance(output, tuple) else total


def _first(output: Any) -> Any:
    return output[0] if isinstance(output, tuple) else output


def is_close(ours: Any, due: Any) -> bool:
    return bool(ours.shape == due.shape and torch.dist(ours, due) <= TOLERANCE * due.norm())


@contextlib.contextmanager
def split(sums: list[Sum], ranks: int, add: Add) -> Iterator[None]:
    """Within this context, each module in `sums` computes a share per rank, and `add` sums them."""
    with contextlib.ExitStack() as stack:
        for one in sums:
            one.module.forward = partial(one.forward, ranks, add)
            stack.callback(delattr, one.module, "forward")
        yield


def check_split(model: Model, sums: list[Sum], ranks: int, tokens: Any) -> None:
    """Raises unless each sum's shares add up to what its module gives when it is not split."""

    def compare(one: Sum, _: Any, args: Any, kwargs: Any, output: Any) -> None:
        if not _first(output).isfinite().all():
            raise InputError(f"'{one.name}' gives NaN or infinity, even in fp32 and not split")
        ours = one.forward(ranks, lambda _, shares: sum(shares), *args, **kwargs)
        if not is_close(_first(ours), _first(output)):
            raise model.cannot_split(one.module, "its output is not the sum of the ranks' shares")

    with contextlib.ExitStack() as hooks:
        for one in sums:
            if uneven := [count for count in one.inputs if count % ranks]:
                raise InputError(
                    f"the {min(uneven)} inputs of '{one.name}' do not divide among {ranks} ranks"
                )
            hook = one.module.register_forward_hook(partial(compare, one), with_kwargs=True)
            hooks.enter_context(hook)
        model.run(tokens)
