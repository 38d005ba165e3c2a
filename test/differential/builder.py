"""What op families build with: operands that meet a requirement, and ops whose results stay comparable."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from random import Random

import numpy as np
from element_types import ALL_TYPES, F32, I32, Array, ElementType, Types
from meshes import Mesh, Sharding
from numpy.typing import ArrayLike
from printing import dense
from program import Argument, Op, Region
from values import ANYTHING, Facts, Shape, Value, draw, facts_of

MOST_ELEMENTS = 8000
MOST_DRAWN_ELEMENTS = 1000
# A tolerance beyond this share of the bound would hide real differences.
LOOSEST_ERROR = 0.05

# Adds an op, with whatever feeds it, and returns the values that later ops may use.
Rule = Callable[["Builder"], Value | Sequence[Value]]


class UnsuitableError(Exception):
    """The random choices led to an op that is invalid, too large or not comparable. The builder tries again."""


def require(condition: object) -> None:
    if not condition:
        raise UnsuitableError


def new_value(shape: Sequence[int], element: ElementType, facts: Facts) -> Value:
    require(min(shape, default=0) >= 0 and math.prod(max(extent, 1) for extent in shape) <= MOST_ELEMENTS)
    if not element.rounds:
        # Integers wrap, which is exact too.
        return Value(tuple(shape), element, Facts(min(facts.bound, max(element.highest, -element.lowest))))
    require(facts.bound <= element.highest and facts.error <= LOOSEST_ERROR * max(facts.bound, 1))
    return Value(tuple(shape), element, facts)


class Builder:
    def __init__(self, random: Random, mesh: Mesh, families: Mapping[str, Sequence[Rule]], types: Types) -> None:
        self.random = random
        self.arrays = np.random.default_rng(random.getrandbits(64))
        self.mesh = mesh
        self.families = families
        self.types = types
        self.arguments: list[Argument] = []
        self.ops: list[Op] = []
        self.visible: list[Value] = []
        self.depth = 0
        # Few extents a program, so that its tensors often fit each other.
        self.extents = [
            random.randint(1, 13),
            random.randint(2, 13),
            random.randint(2, 7),
            random.choice([2, 4, 8, 12]),
        ]

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def shuffled(self, count: int) -> list[int]:
        return self.random.sample(range(count), count)

    def some_dimensions(self, rank: int) -> list[int]:
        return sorted(self.random.sample(range(rank), self.random.randint(1, rank)))

    def extent(self, *, may_be_empty: bool = True) -> int:
        if may_be_empty and self.chance(0.012):
            return 0
        return 1 if self.chance(0.06) else self.random.choice(self.extents)

    def shape(self, ranks: range = range(5), *, may_be_empty: bool = True) -> Shape:
        (rank,) = self.random.choices(ranks, [(1, 5, 9, 5, 2, 0.3)[rank] for rank in ranks])
        shape = [self.extent(may_be_empty=may_be_empty) for _ in range(rank)]
        while math.prod(max(extent, 1) for extent in shape) > MOST_DRAWN_ELEMENTS:
            dimension = self.random.randrange(rank)
            shape[dimension] = (shape[dimension] + 1) // 2
        return tuple(shape)

    def element(self, types: Types = ALL_TYPES) -> ElementType:
        allowed = [element for element in types if element in self.types]
        require(allowed)
        return self.random.choices(allowed, [{F32: 6, I32: 3}.get(element, 1) for element in allowed])[0]

    def existing(self, is_suitable: Callable[[Value], bool]) -> Value | None:
        """Prefers recent values, which makes chains."""
        suitable = [value for value in self.visible if is_suitable(value)]
        return self.random.choices(suitable, [2.0**i for i in range(len(suitable))])[0] if suitable else None

    def operand(
        self, types: Types = ALL_TYPES, need: Facts = ANYTHING, ranks: range = range(5), *, may_be_empty: bool = True
    ) -> Value:
        """A value of any shape: an earlier one as a rule, or else a new argument."""
        found = self.existing(
            lambda v: v.element in types and v.facts.within(need) and v.rank in ranks and (may_be_empty or v.size > 0)
        )
        if found and self.chance(0.9):
            return found
        return self.argument(self.shape(ranks, may_be_empty=may_be_empty), self.element(types), need)

    def shaped(self, shape: Sequence[int], element: ElementType, need: Facts = ANYTHING) -> Value:
        found = self.existing(lambda v: (v.shape, v.element) == (tuple(shape), element) and v.facts.within(need))
        return found if found and self.chance(0.6) else self.argument(shape, element, need)

    def facts_for(self, element: ElementType, need: Facts = ANYTHING) -> Facts:
        bound = self.random.choice([3, 3, 9, 9, 60] if element.rounds else [3, 9, 9, 100, math.inf])
        may_be_nonfinite = need.may_be_nonfinite and element.kind == "float" and self.chance(0.2)
        return Facts(min(bound, need.bound), may_be_nonfinite=may_be_nonfinite)

    def argument(self, shape: Sequence[int], element: ElementType, need: Facts = ANYTHING) -> Value:
        value = new_value(shape, element, self.facts_for(element, need))
        self.arguments.append(Argument(value, draw(self.arrays, value.shape, element, value.facts)))
        self.publish(value)
        return value

    def given(self, numbers: ArrayLike, element: ElementType) -> Value:
        """Exactly these whole numbers, as an argument or now and then as a constant."""
        data: Array = np.asarray(numbers).astype(element.scalar)
        if self.chance(0.2):
            return self.constant(data, element)
        value = new_value(data.shape, element, facts_of(data, element))
        self.arguments.append(Argument(value, data))
        return value

    def constant(self, numbers: ArrayLike, element: ElementType, splat: Shape | None = None) -> Value:
        data: Array = np.asarray(numbers).astype(element.scalar)
        shape = data.shape if splat is None else splat
        syntax = f" {dense(data, element)} : $type"
        return self.emit("stablehlo.constant", syntax, [], shape, element, facts_of(data, element))

    def emit(
        self,
        name: str,
        syntax: str,
        operands: Sequence[Value],
        shape: Sequence[int],
        element: ElementType,
        facts: Facts,
    ) -> Value:
        return self.emit_many(name, syntax, operands, [new_value(shape, element, facts)])[0]

    def emit_many(
        self,
        name: str,
        syntax: str,
        operands: Sequence[Value],
        results: Sequence[Value],
        regions: Sequence[Region] = (),
        sharding: Sharding | None = None,
    ) -> list[Value]:
        """`results` only gives types and facts; the values returned are new."""
        fresh = [replace(result, is_general=False) for result in results]
        self.ops.append(Op(name, syntax, tuple(operands), tuple(fresh), tuple(regions), sharding))
        return fresh

    def apply(
        self, mnemonic: str, operands: Sequence[Value], facts: Facts, element: ElementType | None = None
    ) -> Value:
        """An elementwise op, whose result has the first operand's type unless `element` is given."""
        syntax = " $operands : $signature" if element else " $operands : $type"
        first = operands[0]
        return self.emit(f"stablehlo.{mnemonic}", syntax, operands, first.shape, element or first.element, facts)

    def publish(self, *values: Value) -> None:
        for value in values:
            value.is_general = True
        self.visible += values

    @contextmanager
    def nested(self) -> Iterator[list[Op]]:
        """Collects the ops of a region, whose values are not visible after it."""
        outer_ops, outer_visible = self.ops, self.visible
        self.ops, self.visible = [], list(outer_visible)
        self.depth += 1
        try:
            yield self.ops
        finally:
            self.ops, self.visible = outer_ops, outer_visible
            self.depth -= 1

    def grow(self, steps: int) -> None:
        for _ in range(steps):
            rules = self.families[self.random.choice(list(self.families))]
            # Staying with the family keeps the fussy ones as frequent as the rest.
            for _ in range(8):
                if self.attempt(self.random.choice(rules)):
                    break

    def attempt(self, rule: Rule) -> bool:
        arguments, ops, visible = len(self.arguments), len(self.ops), len(self.visible)
        try:
            made = rule(self)
        except UnsuitableError:
            del self.arguments[arguments:], self.ops[ops:], self.visible[visible:]
            return False
        self.publish(*([made] if isinstance(made, Value) else made))
        return True
