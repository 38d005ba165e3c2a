"""General matrix products."""

from __future__ import annotations

import math
from dataclasses import dataclass

from builder import Builder, require
from element_types import BF16, F16, F32, I8, I32, NUMBERS
from values import FINITE, Value, multiplied, sum_of

ACCUMULATORS = {BF16: F32, F16: F32, I8: I32}


@dataclass
class Side:
    value: Value
    batching: list[int]
    contracting: list[int]

    def extents(self, dimensions: list[int]) -> list[int]:
        return [self.value.shape[d] for d in dimensions]

    @property
    def free(self) -> list[int]:
        return [d for d in range(self.value.rank) if d not in self.batching + self.contracting]


def matching_dimensions(b: Builder, y: Value, extents: list[int]) -> list[int]:
    """Distinct dimensions of `y` with these extents, as far as there are any."""
    chosen: list[int] = []
    for extent in extents:
        chosen += [d for d in b.shuffled(y.rank) if y.shape[d] == extent and d not in chosen][:1]
    return chosen


def other_side(b: Builder, first: Side) -> Side:
    shared = first.extents(first.batching + first.contracting)
    element = first.value.element
    y = b.existing(
        lambda v: (
            v.element == element and v.facts.within(FINITE) and len(matching_dimensions(b, v, shared)) == len(shared)
        )
    )
    if not y or b.chance(0.5):
        shape = shared + [b.extent() for _ in range(b.random.choice([0, 1, 1, 1, 2]))]
        require(len(shape) <= 4)
        y = b.argument(b.random.sample(shape, len(shape)), element, FINITE.at_most(9))
    dimensions = matching_dimensions(b, y, shared)
    return Side(y, dimensions[: len(first.batching)], dimensions[len(first.batching) :])


def dot_general(b: Builder) -> Value:
    x = b.operand(NUMBERS, FINITE, range(1, 5))
    order = b.shuffled(x.rank)
    contracted, batched = b.random.choice([0, 1, 1, 1, 1, 1, 2, 2]), b.random.choice([0, 0, 0, 1, 1, 2])
    first = Side(x, order[contracted : contracted + batched], order[:contracted])
    lhs, rhs = b.random.sample([first, other_side(b, first)], 2)
    shape = lhs.extents(lhs.batching + lhs.free) + rhs.extents(rhs.free)
    require(len(shape) <= 4)

    options = [f"batching_dims = {lhs.batching} x {rhs.batching}"] if lhs.batching else []
    options.append(f"contracting_dims = {lhs.contracting} x {rhs.contracting}")
    options += b.random.choice([[], ["precision = [DEFAULT, DEFAULT]"], ["precision = [HIGHEST, HIGHEST]"]])
    element = ACCUMULATORS.get(x.element, x.element) if b.chance(0.5) else x.element
    term = multiplied(lhs.value.facts, rhs.value.facts, x.element)
    facts = sum_of(term, math.prod(lhs.extents(lhs.contracting)), element)
    syntax = f" $operands, {', '.join(options)} : $signature"
    return b.emit("stablehlo.dot_general", syntax, [lhs.value, rhs.value], shape, element, facts)
