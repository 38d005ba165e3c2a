"""Loops, branches and calls, with random code inside."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from builder import Builder, new_value, require
from element_types import I32, REALS
from program import CALL, CASE, ON_HOST, WHILE, Region
from values import WHOLE, Facts, Value, added, loosened

from families.dynamic_slices import sliced_at, updated_at
from families.elementwise import compared, converted
from families.movement import padded, reshaped
from families.reduction import reduced

DEEPEST = 2
MODULUS = 23
# What a region may hand on. A loop's facts must hold after any number of trips, so updates wrap round.
CARRIED = WHOLE.at_most(60)
COUNTER = Facts(64)


def carried_like(x: Value) -> Value:
    return new_value(x.shape, x.element, CARRIED)


def fitted(b: Builder, x: Value, like: Value) -> Value:
    """`x` cut or padded to the shape of `like`, and converted to its type."""
    if x.shape != like.shape:
        is_flattened = x.rank != like.rank
        x = reshaped(b, x, [x.size]) if is_flattened else x
        growth = [new - old for new, old in zip([like.size] if is_flattened else like.shape, x.shape, strict=True)]
        x = padded(b, x, b.constant(1, x.element), [0] * x.rank, growth, [0] * x.rank)
        x = reshaped(b, x, like.shape) if is_flattened else x
    return x if x.element == like.element else converted(b, x, like.element)


def next_value(b: Builder, carry: Value) -> Value:
    """A value that can take the place of `carry`, usually made from it and from a recent one."""
    unchanged = b.existing(lambda v: v.type == carry.type and v.facts.within(CARRIED))
    if unchanged and b.chance(0.3):
        return unchanged
    room = WHOLE.at_most(carry.element.highest - CARRIED.bound)
    recent = b.existing(lambda v: v.element in REALS and v.facts.within(room))
    update = fitted(b, recent or carry, carry)
    total = b.apply("add", [carry, update], added(carry.facts, update.facts, carry.element))
    return b.apply("remainder", [total, b.constant(MODULUS, carry.element, carry.shape)], loosened(Facts(MODULUS)))


def some_carries(b: Builder) -> list[Value]:
    require(b.depth < DEEPEST)
    first = b.operand(REALS, CARRIED)
    # Values of one type can trade places.
    count = b.random.randint(0, 2)
    others = [
        b.shaped(first.shape, first.element, CARRIED) if b.chance(0.5) else b.operand(REALS, CARRIED)
        for _ in range(count)
    ]
    return [first, *others]


def emit_loop(
    b: Builder,
    initial: Sequence[Value],
    condition: Callable[[Value, list[Value]], Value],
    body: Callable[[Value, list[Value]], list[Value]],
) -> list[Value]:
    """Both functions take the counter and the carries."""
    start, step = b.random.choice([(0, 1)] * 5 + [(1, 1), (0, 2), (-1, 1)])
    operands = [b.constant(start, I32), *initial]
    counter, carries = new_value((), I32, COUNTER), [carried_like(value) for value in initial]
    parameters = (counter, *carries)
    with b.nested() as condition_ops:
        goes_on = condition(counter, carries)
    with b.nested() as body_ops:
        b.publish(*parameters)
        updated = body(counter, carries)
        yields = (b.apply("add", [counter, b.constant(step, I32)], COUNTER), *updated)
    regions = [Region(parameters, tuple(condition_ops), (goes_on,)), Region(parameters, tuple(body_ops), yields)]
    results = b.emit_many(WHILE, "", operands, parameters, regions)
    return results if b.chance(0.3) else results[1:]


def loop(b: Builder) -> list[Value]:
    kind = b.random.choice(["counted", "counted", "given", "data"])
    trips = b.random.choice([0, 1, 2, 3, 3, 4, 5])

    def condition(counter: Value, carries: list[Value]) -> Value:
        in_range = compared(b, "LT", counter, b.given(trips, I32) if kind == "given" else b.constant(trips, I32))
        if kind != "data":
            return in_range
        x = converted(b, carries[0], I32)
        total = reduced(b, "add", x, b.constant(0, I32), list(range(x.rank)))
        residue = b.apply("remainder", [total, b.constant(4, I32)], Facts(3))
        return b.apply("and", [in_range, compared(b, "NE", residue, b.constant(0, I32))], in_range.facts)

    def body(_: Value, carries: list[Value]) -> list[Value]:
        b.grow(b.random.randint(0, 3))
        return [next_value(b, carry) for carry in carries]

    return emit_loop(b, some_carries(b), condition, body)


def scan(b: Builder) -> list[Value]:
    """Reads a layer of one stack and writes a layer of another on each trip, forwards or backwards."""
    require(b.depth < DEEPEST)
    stack = b.operand(REALS, CARRIED, range(1, 5), may_be_empty=False)
    layers, *layer_shape = stack.shape
    require(layers <= 13)
    empty = (
        b.constant(0, stack.element, stack.shape) if b.chance(0.6) else b.shaped(stack.shape, stack.element, CARRIED)
    )

    def body(counter: Value, carries: list[Value]) -> list[Value]:
        state, source, written = carries
        at = counter if b.chance(0.6) else b.apply("subtract", [b.constant(layers - 1, I32), counter], COUNTER)
        starts = [at, *[b.constant(0, I32)] * len(layer_shape)]
        b.publish(reshaped(b, sliced_at(b, source, starts, [1, *layer_shape]), layer_shape))
        b.grow(b.random.randint(0, 2))
        state = next_value(b, state)
        return [state, source, updated_at(b, written, reshaped(b, state, [1, *layer_shape]), starts)]

    initial = [b.shaped(layer_shape, stack.element, CARRIED), stack, empty]
    return emit_loop(b, initial, lambda counter, _: compared(b, "LT", counter, b.constant(layers, I32)), body)


def case(b: Builder) -> list[Value]:
    models = some_carries(b)
    count = b.random.randint(1, 3)
    computed = b.existing(lambda v: v.shape == () and v.element == I32)
    # An index out of range takes the last branch.
    index = computed if computed and b.chance(0.6) else b.given(b.random.randint(-1, count), I32)
    branches = []
    for _ in range(count):
        with b.nested() as ops:
            b.grow(b.random.randint(0, 2))
            yields = tuple(next_value(b, model) for model in models)
        branches.append(Region((), tuple(ops), yields))
    return b.emit_many(CASE, "", [index], [carried_like(model) for model in models], branches)


def call(b: Builder, attributes: str = "") -> list[Value]:
    require(b.depth < DEEPEST)
    with b.nested() as ops:
        b.grow(b.random.randint(0, 3))
        yields = (b.operand(), *b.visible[-b.random.randint(1, 2) :])
    return b.emit_many(CALL, attributes, [], yields, [Region((), tuple(ops), yields)])


def host_compute(b: Builder) -> list[Value]:
    return call(b, ON_HOST)
