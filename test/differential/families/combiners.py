"""The scalar regions of reductions, windows, scatters and sorts."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from textwrap import indent

from builder import Builder
from element_types import I1, ElementType
from values import ANYTHING, WHOLE, Facts, Value, loosened, sum_of, tensor_type

IDEMPOTENT = ("maximum", "minimum", "and", "or")


def scalar_region(elements: Sequence[ElementType], lines: Sequence[str]) -> str:
    """Its parameters are %lhs0, %rhs0, %lhs1 and so on."""
    pairs = (f"%{side}{i}: {tensor_type((), element)}" for i, element in enumerate(elements) for side in ("lhs", "rhs"))
    return f"{{\n^bb0({', '.join(pairs)}):\n" + indent("\n".join(lines), "  ") + "\n}"


def comparison(name: str, direction: str, operands: str, element: ElementType, kind: str | None = None) -> str:
    scalar = tensor_type((), element)
    types = f"({scalar}, {scalar}) -> tensor<i1>"
    return f"%{name} = stablehlo.compare {direction}, {operands}, {kind or element.comparison} : {types}"


def combining_region(mnemonic: str, element: ElementType) -> str:
    scalar = tensor_type((), element)
    lines = [f"%both = stablehlo.{mnemonic} %lhs0, %rhs0 : {scalar}", f"stablehlo.return %both : {scalar}"]
    return scalar_region([element], lines)


def random_combiner(b: Builder, x: Value) -> str:
    if x.element == I1:
        return b.random.choice(["and", "or", "xor"])
    mnemonics = ["add"] * 4
    if x.element.kind != "complex":
        mnemonics += ["maximum", "maximum", "minimum"]
    if not x.element.rounds:
        mnemonics += ["and", "or", "xor"]
    if x.facts.within(WHOLE):
        mnemonics.append("multiply")
    return b.random.choice(mnemonics)


def identity(b: Builder, mnemonic: str, element: ElementType) -> Value:
    lowest, highest = (-math.inf, math.inf) if element.rounds else (element.lowest, element.highest)
    all_ones = -1 if element.kind == "signed" else highest
    return b.constant({"multiply": 1, "maximum": lowest, "minimum": highest, "and": all_ones}.get(mnemonic, 0), element)


def initial_value(b: Builder, mnemonic: str, element: ElementType) -> Value:
    """It may be folded in any number of times, so only an idempotent combiner can take any value."""
    if mnemonic in IDEMPOTENT and b.chance(0.3):
        return b.shaped((), element, ANYTHING)
    return identity(b, mnemonic, element)


def combined(mnemonic: str, term: Facts, count: int, element: ElementType) -> Facts:
    """Holds for up to `count` terms, and for none unless the combiner is idempotent."""
    if mnemonic == "add":
        return sum_of(term, count, element)
    if mnemonic == "multiply":
        factor = max(term.bound, 1) * (2 if element.kind == "complex" else 1)
        return Facts(2 ** min(count * math.log2(factor), 99) + 1, has_loose_sign=True)
    if mnemonic in ("maximum", "minimum"):
        return loosened(term)
    return replace(term, bound=2 * term.bound)
