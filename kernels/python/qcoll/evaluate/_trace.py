"""Traces one forward pass, to find each matmul by a weight and which earlier ones feed it."""

import contextlib
import weakref
from bisect import bisect
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ._model import LINEAR_LAYERS, Model

aten = torch.ops.aten
# Linear layers, matmul and einsum all end in one of these. The factors are the last two arguments.
MATRIX_PRODUCTS = (aten.mm.default, aten.addmm.default, aten.bmm.default, aten.baddbmm.default)
# A gate is an op whose output only weights or selects other values, such as a router's softmax. The
# trace does not follow data through a gate.
GATES = (aten.sigmoid.default, aten._softmax.default, aten._safe_softmax.default, aten.topk.default)


def tensors_in(values: Any) -> list[Any]:
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


class Weights:
    """Finds the parameter that a tensor is a view of, such as one expert's slice of a stack."""

    def __init__(self, parameters: Iterable[Any]) -> None:
        self._parameters = sorted(parameters, key=torch.Tensor.data_ptr)
        self._starts = [parameter.data_ptr() for parameter in self._parameters]

    def behind(self, tensor: Any) -> Any:
        n = bisect(self._starts, tensor.data_ptr()) - 1
        is_inside = n >= 0 and tensor.data_ptr() < self._starts[n] + self._parameters[n].nbytes
        return self._parameters[n] if is_inside else None


@dataclass(eq=False)
class Product:
    """One multiplication of activations by a weight matrix."""

    module: Any  # the innermost module that was running
    weight: Any  # the parameter, or None if the matrix was computed or gathered from parameters
    rows: int
    inputs: int
    outputs: int
    sources: frozenset["Product"]  # the products that feed this one directly
    is_gate: bool = False


@dataclass(eq=False)
class Call:
    """One traced call of a transformer block, or of a module within it."""

    module: Any
    calls: list["Call"] = field(default_factory=list)
    products: list[Product] = field(default_factory=list)  # in order, including inner calls'
    last: list[Product] = field(default_factory=list)  # the products that feed the output directly


class _Tracer(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, model: Model) -> None:
        super().__init__()
        lists = [part for part in model.modules.values() if isinstance(part, torch.nn.ModuleList)]
        self.blocks = {x for blocks in lists for x in blocks if not isinstance(x, LINEAR_LAYERS)}
        self.weights = Weights({weight for block in self.blocks for weight in block.parameters()})
        self.refusal = model.cannot_split
        self.finished: list[Call] = []
        self.running: list[Call] = []
        # Track tensors by their storage, so that a write through one view shows in the others.
        self.sources: Any = weakref.WeakKeyDictionary()
        self.made_of_weights: Any = weakref.WeakSet()

    def enter(self, module: Any, _: Any) -> None:
        if self.running or module in self.blocks:
            self.running.append(Call(module))

    def leave(self, module: Any, _: Any, output: Any) -> None:
        if not self.running:
            return
        call = self.running.pop()
        sources = self.sources_of(tensors_in(output)[:1])
        call.last = [product for product in call.products if product in sources]
        if self.running:
            self.running[-1].calls.append(call)
            self.running[-1].products += call.products
        else:
            self.finished.append(call)
            self.sources.clear()

    def sources_of(self, tensors: list[Any]) -> frozenset[Product]:
        return frozenset().union(*(self.sources.get(x.untyped_storage(), ()) for x in tensors))

    def is_weight(self, x: Any) -> bool:
        return self.weights.behind(x) is not None or x.untyped_storage() in self.made_of_weights

    def add_product(self, left: Any, right: Any) -> Product:
        x, matrix = (left, right) if self.is_weight(right) else (right.mT, left.mT)
        call, weight = self.running[-1], self.weights.behind(matrix)
        rows, (inputs, outputs) = x.shape[:-1].numel(), matrix.shape[-2:]
        product = Product(call.module, weight, rows, inputs, outputs, self.sources_of([x]))
        call.products.append(product)
        return product

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = op(*args, **(kwargs or {}))
        if not self.running or op.is_view:
            return result
        # Follow only float tensors, since integer ones are indices that merely choose values.
        values = [x for x in tensors_in((args, kwargs)) if x.is_floating_point()]
        is_weight = bool(values) and all(map(self.is_weight, values))
        if op in MATRIX_PRODUCTS and self.is_weight(args[-2]) != self.is_weight(args[-1]):
            sources = self.sources_of(args[:-2]) | {self.add_product(*args[-2:])}
        elif op not in MATRIX_PRODUCTS and "mm" in op.name() and any(map(self.is_weight, values)):
            raise self.refusal(self.running[-1].module, f"it multiplies with {op.name()}")
        elif op in GATES:
            sources = frozenset()
            for product in self.sources_of(values):
                product.is_gate = True
        else:
            sources = self.sources_of(values)
        for storage in (x.untyped_storage() for x in tensors_in(result)):
            self.sources[storage] = sources
            (self.made_of_weights.add if is_weight else self.made_of_weights.discard)(storage)
        return result


def trace(model: Model, tokens: Any) -> list[Call]:
    """Returns, in order, each call of a transformer block that multiplied by a weight.

    The blocks of a vision encoder do not appear, since text does not pass through them.
    """
    tracer = _Tracer(model)
    with contextlib.ExitStack() as hooks, tracer:
        for module in model.modules.values():
            hooks.enter_context(module.register_forward_pre_hook(tracer.enter))
            hooks.enter_context(module.register_forward_hook(tracer.leave))
        model.run(tokens)
    return [block for block in tracer.finished if block.products]
