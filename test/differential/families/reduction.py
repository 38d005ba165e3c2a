"""Reductions over whole dimensions."""

from __future__ import annotations

import math
from dataclasses import replace
from textwrap import indent

from builder import Builder, new_value
from element_types import I32, NUMBERS, REALS
from values import EXACT, WHOLE, Facts, Value, added, loosened, tensor_type

from families.combiners import IDEMPOTENT, combined, comparison, identity, initial_value, random_combiner
from families.creation import iota_along
from families.movement import NOT_SCALAR


def reduced(b: Builder, mnemonic: str, x: Value, initial: Value, dimensions: list[int]) -> Value:
    count = math.prod(x.shape[d] for d in dimensions)
    facts = combined(mnemonic, x.facts | initial.facts if mnemonic in IDEMPOTENT else x.facts, count, x.element)
    if mnemonic == "add":
        facts = added(facts, initial.facts, x.element)
    shape = [extent for d, extent in enumerate(x.shape) if d not in dimensions]
    syntax = f"($0 init: $1) applies stablehlo.{mnemonic} across dimensions = {dimensions} : $signature"
    return b.emit("stablehlo.reduce", syntax, [x, initial], shape, x.element, facts)


def reduce(b: Builder) -> Value:
    x = b.operand(ranks=NOT_SCALAR)
    mnemonic = random_combiner(b, x)
    dimensions = [] if b.chance(0.02) else b.some_dimensions(x.rank)
    return reduced(b, mnemonic, x, initial_value(b, mnemonic, x.element), dimensions)


def sum_from_nonzero(b: Builder) -> Value:
    """The initial value must be added once, not once a shard."""
    # XLA adds it more than once when it splits a long or a concatenated operand, so this one is an argument.
    x = b.argument(b.shape(NOT_SCALAR), b.element(NUMBERS), WHOLE)
    return reduced(b, "add", x, b.given(b.random.randint(1, 9), x.element), b.some_dimensions(x.rank))


def arg_extreme(b: Builder) -> list[Value]:
    """JAX's argmax or argmin: a NaN wins, and the lowest index breaks ties."""
    x = b.operand(REALS, EXACT, NOT_SCALAR, may_be_empty=False)
    d = b.random.randrange(x.rank)
    mnemonic, direction = b.random.choice([("maximum", "GT"), ("minimum", "LT")])
    scalar, index, flag = tensor_type((), x.element), "tensor<i32>", "tensor<i1>"
    lines = [
        comparison("beats", direction, "%lhs, %rhs", x.element),
        comparison("same", "EQ", "%lhs, %rhs", x.element),
        comparison("lhs_nan", "NE", "%lhs, %lhs", x.element),
        comparison("rhs_nan", "NE", "%rhs, %rhs", x.element),
        comparison("earlier", "LT", "%lhs_at, %rhs_at", I32),
        # Unlike JAX's, two NaNs tie as well, so that the order of combination cannot matter.
        f"%rhs_number = stablehlo.not %rhs_nan : {flag}",
        f"%only_nan = stablehlo.and %lhs_nan, %rhs_number : {flag}",
        f"%both_nan = stablehlo.and %lhs_nan, %rhs_nan : {flag}",
        f"%ties = stablehlo.or %same, %both_nan : {flag}",
        f"%wins_tie = stablehlo.and %ties, %earlier : {flag}",
        f"%wins_outright = stablehlo.or %beats, %only_nan : {flag}",
        f"%wins = stablehlo.or %wins_outright, %wins_tie : {flag}",
        f"%best = stablehlo.select %wins, %lhs, %rhs : {flag}, {scalar}",
        f"%best_at = stablehlo.select %wins, %lhs_at, %rhs_at : {flag}, {index}",
        f"stablehlo.return %best, %best_at : {scalar}, {index}",
    ]
    syntax = (
        f"($0 init: $2), ($1 init: $3) across dimensions = [{d}] : $signature\n"
        f" reducer(%lhs: {scalar}, %rhs: {scalar}) (%lhs_at: {index}, %rhs_at: {index}) {{\n"
    ) + (indent("\n".join(lines), "  ") + "\n}")
    operands = [x, iota_along(b, x.shape, I32, d), identity(b, mnemonic, x.element), b.constant(0, I32)]
    shape = x.shape[:d] + x.shape[d + 1 :]
    results = [replace(x, shape=shape, facts=loosened(x.facts)), new_value(shape, I32, Facts(x.shape[d]))]
    return b.emit_many("stablehlo.reduce", syntax, operands, results)
