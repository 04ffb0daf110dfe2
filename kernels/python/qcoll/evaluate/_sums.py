"""Finds the all-reduces of tensor parallelism: one after each mixer, MLP and mixture of experts.

A mixer is attention, or whatever takes its place. Each of these modules multiplies the residual
stream by some weights, and finishes with a matrix product that returns to the model's width (its
hidden size). This file calls that product an "end". The ends are the products to split over ranks.
"""

from typing import Any

from ._model import LINEAR_LAYERS, Model
from ._request import InputError
from ._split import Mixture, RowParallel, Sum
from ._trace import Call, Product, Weights, trace


def _is_layer(product: Product) -> bool:
    return isinstance(product.module, LINEAR_LAYERS)


def _experts_behind(end: Product) -> list[Product]:
    """Returns the experts' last matrix products that feed `end`, or [] if there are none.

    In some models the experts' output is narrower than the model, and `end` only projects it back
    up. The experts' products must then be split instead of `end`.
    """
    return [
        source
        for source in end.sources
        if end.module not in source.module.modules()
        and not _is_layer(source)
        and any(first.module is source.module for first in source.sources)
    ]


class _Finder:
    def __init__(self, model: Model, tokens: int) -> None:
        self.width, self.tokens, self.planned = model.width, tokens, model.planned_layers()
        self.names, self.refusal = model.names, model.cannot_split

    def ends_of(self, call: Call) -> set[Product]:
        """Returns a module's ends.

        They are its last products that have the model's width and are fed by an earlier product of
        the same module.
        """
        fitting = (p for p in call.last if p.outputs == self.width)
        return {p for p in fitting if not p.sources.isdisjoint(call.products)}

    def ends_within(self, call: Call) -> set[Product]:
        """Returns a module's ends. If they all come from its submodules, searches those as well.

        A module with an end of its own, such as attention, is not searched: it may contain a small
        MLP that only computes a gate, and needs no all-reduce.
        """
        ends = self.ends_of(call)
        if ends.issubset(p for inner in call.calls for p in self.ends_of(inner)):
            ends = ends.union(*map(self.ends_within, call.calls))
        return {p for p in ends if not p.is_gate}

    def all_ends(self, block: Call) -> set[Product]:
        ends = self.ends_of(block).union(*map(self.ends_within, block.calls))
        ends |= {p for p in block.products if p.module in self.planned and p.outputs == self.width}
        if not ends:
            raise self.refusal(block.module, f"no layer returns to its width of {self.width}")
        for product in block.last:
            if product not in ends and product.outputs >= self.width:
                raise self.refusal(
                    product.module, "it adds to the stream, but ends no mixer or MLP"
                )
        return ends

    def adapters(self, ends: set[Product]) -> set[Product]:
        """Returns the ends that belong to adapters: side branches of two layers, left unsplit.

        An adapter looks like an MLP. So an end counts as an adapter's only if Transformers'
        tensor-parallel plan omits it, and includes at least two of the block's other ends.
        """
        unplanned = {p for p in ends if p.module not in self.planned}
        if len(ends - unplanned) < 2:
            return set()
        return {p for p in unplanned if [source.outputs for source in p.sources] == [p.inputs]}

    def mixture(self, call: Call, products: list[Product]) -> Mixture:
        if any(product.weight is None for product in products):
            raise self.refusal(call.module, "it looks up or computes its weights as it runs")
        weights = Weights({product.weight for product in products})
        return Mixture(self.names[call.module], call.module, {p.inputs for p in products}, weights)

    def row_parallel(self, product: Product) -> RowParallel:
        if not _is_layer(product):
            raise self.refusal(product.module, "it ends in a product that is not a linear layer's")
        if product.rows < self.tokens:
            cause = "it sees only some tokens. Experts need Transformers 5 or later"
            raise self.refusal(product.module, cause)
        return RowParallel(self.names[product.module], product.module)

    def sums_of(self, block: Call) -> list[Sum]:
        ends = self.all_ends(block)
        sums: dict[Product, Sum] = {}
        for call in block.calls:
            own = [p for p in call.last if p in ends]
            products = [p for end in own for p in _experts_behind(end) or [end]]
            # A product outside a linear layer marks a mixture: its experts multiply by slices of
            # one stacked weight.
            if not all(map(_is_layer, products)):
                sums[own[-1]] = self.mixture(call, products)
                ends -= set(own)
        ends -= self.adapters(ends)
        return [
            sums.get(p) or self.row_parallel(p) for p in block.products if p in sums or p in ends
        ]


def find_sums(model: Model, tokens: Any) -> list[list[Sum]]:
    """Returns, for each of the model's blocks, the modules that need an all-reduce, in order."""
    # Keep one call for each block, even if the model runs that block twice.
    blocks = {block.module: block for block in trace(model, tokens)}
    if not blocks:
        raise InputError(f"found no blocks in '{model.name}' that text passes through")
    return list(map(_Finder(model, len(tokens)).sums_of, blocks.values()))
