"""Elementwise ops that are exact on exact operands."""

from __future__ import annotations

from dataclasses import replace

from builder import Builder, Rule, require
from element_types import (
    ALL_TYPES,
    BITS,
    C64,
    F32,
    FLOATS,
    I1,
    INTEGERS,
    NUMBERS,
    ORDERED,
    REALS,
    SIGNED,
    ElementType,
)
from values import ANY_BITS, ANYTHING, EXACT, FINITE, TRUTH, WHOLE, Facts, Value, added, loosened, multiplied


def partner(b: Builder, x: Value, need: Facts = ANYTHING) -> Value:
    return b.shaped(x.shape, x.element, need)


def in_any_order(b: Builder, x: Value, y: Value) -> list[Value]:
    return [x, y] if b.chance(0.5) else [y, x]


def add_or_subtract(b: Builder) -> Value:
    x = b.operand(NUMBERS)
    y = partner(b, x)
    mnemonic = b.random.choice(["add", "subtract"])
    wraps = mnemonic == "subtract" and x.element.kind == "unsigned"
    return b.apply(mnemonic, in_any_order(b, x, y), ANY_BITS if wraps else added(x.facts, y.facts, x.element))


def multiply(b: Builder) -> Value:
    x = b.operand(NUMBERS, FINITE)
    y = partner(b, x, FINITE)
    return b.apply("multiply", in_any_order(b, x, y), multiplied(x.facts, y.facts, x.element))


def extreme(b: Builder) -> Value:
    x = b.operand(ORDERED)
    y = partner(b, x)
    return b.apply(b.random.choice(["maximum", "minimum"]), in_any_order(b, x, y), loosened(x.facts | y.facts))


def divisors(b: Builder, x: Value) -> Value:
    """No zero and no -1, so only padding could trap."""
    numbers = [1, 2, 3, 5, 7] if x.element.kind == "unsigned" else [1, 2, 3, 5, 7, -2, -3]
    return b.given(b.arrays.choice(numbers, x.shape), x.element)


def divide_whole(b: Builder) -> Value:
    x = b.operand(REALS, WHOLE)
    if x.element.rounds or b.chance(0.5):
        return b.apply("remainder", [x, divisors(b, x)], loosened(x.facts.at_most(6)))
    return b.apply("divide", [x, divisors(b, x)], x.facts)


def integer_power(b: Builder) -> Value:
    x = b.operand(INTEGERS)
    return b.apply(
        "power", [x, b.given(b.arrays.integers(0, 4, x.shape), x.element)], Facts(max(x.facts.bound, 1) ** 3)
    )


def change_sign(b: Builder) -> Value:
    mnemonic = b.random.choice(["negate", "abs", "sign"])
    x = b.operand(NUMBERS) if mnemonic == "negate" else b.operand((*SIGNED, *FLOATS), EXACT)
    facts = replace(x.facts, bound=1) if mnemonic == "sign" else x.facts
    return b.apply(mnemonic, [x], ANY_BITS if x.element.kind == "unsigned" else loosened(facts))


def round_quarters(b: Builder) -> Value:
    x = b.operand(FLOATS, EXACT)
    # Quarters are exact, but calling them inexact keeps the promise that exact values are whole.
    fraction = replace(loosened(x.facts), error=x.element.epsilon)
    quarter = b.emit(
        "stablehlo.constant", " dense<2.500000e-01> : $type", [], x.shape, x.element, Facts(1, fraction.error)
    )
    mnemonic = b.random.choice(["floor", "ceil", "round_nearest_afz", "round_nearest_even"])
    return b.apply(mnemonic, [b.apply("multiply", [x, quarter], fraction)], loosened(x.facts))


def bitwise(b: Builder) -> Value:
    x = b.operand(BITS)
    mnemonic = b.random.choice(["and", "or", "xor", "not"])
    if mnemonic == "not":
        return b.apply(mnemonic, [x], ANY_BITS)
    y = partner(b, x)
    return b.apply(mnemonic, [x, y], Facts(2 * (x.facts | y.facts).bound))


def count_bits(b: Builder) -> Value:
    x = b.operand(INTEGERS)
    return b.apply(b.random.choice(["popcnt", "count_leading_zeros"]), [x], Facts(x.element.bits))


def shift(b: Builder) -> Value:
    x = b.operand(INTEGERS)
    amounts = b.given(b.arrays.integers(0, b.random.choice([4, x.element.bits + 3]), x.shape), x.element)
    mnemonic = b.random.choice(["shift_left", "shift_right_logical", "shift_right_arithmetic"])
    return b.apply(mnemonic, [x, amounts], ANY_BITS)


def compared(b: Builder, direction: str, x: Value, y: Value) -> Value:
    syntax = f" {direction}, $operands, {x.element.comparison} : $signature"
    return b.emit("stablehlo.compare", syntax, [x, y], x.shape, I1, TRUTH)


def compare(b: Builder) -> Value:
    x = b.operand(ALL_TYPES, EXACT)
    directions = ["EQ", "NE"] if x.element == C64 else ["EQ", "NE", "LT", "LE", "GT", "GE"]
    return compared(b, b.random.choice(directions), x, partner(b, x, EXACT))


def is_finite(b: Builder) -> Value:
    return b.apply("is_finite", [b.operand(FLOATS, EXACT)], TRUTH, I1)


def select(b: Builder) -> Value:
    x = b.operand()
    if x.element in ORDERED and x.facts.within(EXACT) and b.chance(0.5):
        predicate = compared(b, "LT", x, partner(b, x, EXACT))
    else:
        predicate = b.shaped(() if b.chance(0.2) else x.shape, I1)
    y = partner(b, x)
    syntax = f" $operands : {predicate.type}, $type"
    operands = [predicate, *in_any_order(b, x, y)]
    return b.emit("stablehlo.select", syntax, operands, x.shape, x.element, x.facts | y.facts)


def clamp(b: Builder) -> Value:
    x = b.operand(REALS)
    shape = () if b.chance(0.5) else x.shape
    low = b.given(b.arrays.integers(max(x.element.lowest, -4), 2, shape), x.element)
    high = b.given(b.arrays.integers(2, 7, shape), x.element)
    facts = replace(loosened(x.facts), bound=6)
    return b.emit("stablehlo.clamp", " $operands : $signature", [low, x, high], x.shape, x.element, facts)


def converted(b: Builder, x: Value, element: ElementType) -> Value:
    facts = x.facts
    require(x.element != C64 or element == C64)
    if x.element.rounds and not element.rounds:
        require(facts.within(WHOLE) and (element == I1 or facts.bound <= element.highest))
        if element.kind == "unsigned":
            x = b.apply("abs", [x], facts)
    elif x.element.kind == "signed" and element.kind == "unsigned":
        facts = ANY_BITS
    require(element != C64 or not facts.may_be_nonfinite)
    if facts.error:
        facts = replace(facts, error=facts.error + element.epsilon * facts.bound)
    return b.apply("convert", [x], facts, element)


def convert(b: Builder) -> Value:
    return converted(b, b.operand(ORDERED), b.element())


def bitcast(b: Builder) -> Value:
    x = b.operand(REALS, ANY_BITS)
    integer = b.element(tuple(element for element in INTEGERS if element.bits == x.element.bits))
    bits = b.apply("bitcast_convert", [x], ANY_BITS, integer)
    if not x.element.rounds or b.chance(0.5):
        return bits
    # Arbitrary bits would make subnormals, which devices may flush; clearing the sign is safe.
    mask = b.constant((1 << integer.bits - 1) - 1, integer, x.shape)
    return b.apply("bitcast_convert", [b.apply("and", [bits, mask], ANY_BITS)], x.facts, x.element)


def complex_parts(b: Builder) -> Value:
    require(C64 in b.types)
    x = b.operand((C64, F32), FINITE)
    if x.element == C64:
        return b.apply(b.random.choice(["real", "imag"]), [x], x.facts, F32)
    y = partner(b, x, FINITE)
    return b.emit("stablehlo.complex", " $operands : $type", [x, y], x.shape, C64, x.facts | y.facts)


RULES: list[Rule] = [
    *[add_or_subtract] * 4,
    *[multiply, extreme, select, convert] * 2,
    *[divide_whole, integer_power, change_sign, round_quarters, bitwise, count_bits, shift],
    *[compare, is_finite, clamp, bitcast, complex_parts],
]
