"""Code that holds far more than its arguments and results, so that a budget has something to squeeze."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from builder import Builder, Rule, new_value, require
from element_types import F32, F64, I32, I64, ElementType
from program import WHILE, Region, reads
from values import WHOLE, Facts, Value, added, loosened, multiplied, sum_of

from families.combiners import identity, random_combiner
from families.control import CARRIED, COUNTER, DEEPEST, MODULUS, carried_like
from families.dynamic_slices import sliced_at, updated_at
from families.elementwise import compared
from families.identities import constrained, placed
from families.movement import reshaped
from families.reduction import reduced

WEIGHT = WHOLE.at_most(3)


@dataclass(frozen=True)
class Sizes:
    """Of a layer, which takes batch x narrow elements through batch x wide ones."""

    batch: int
    narrow: int
    wide: int
    element: ElementType


@dataclass(frozen=True)
class Layer:
    """What the forward pass leaves for the backward one."""

    entry: Value
    hidden: Value
    up: Value
    down: Value


def random_sizes(b: Builder) -> Sizes:
    choice = b.random.choice
    element = b.element((F32, F64, I32, I64))
    return Sizes(choice([12, 15, 16, 24, 32]), choice([2, 3, 4, 8]), choice([16, 24, 30, 32, 48]), element)


def wrapped(b: Builder, x: Value) -> Value:
    return b.apply("remainder", [x, b.constant(MODULUS, x.element, x.shape)], loosened(Facts(MODULUS)))


def product(b: Builder, x: Value, y: Value, x_dimension: int, y_dimension: int) -> Value:
    facts = sum_of(multiplied(x.facts, y.facts, x.element), x.shape[x_dimension], x.element)
    shape = [x.shape[1 - x_dimension], y.shape[1 - y_dimension]]
    syntax = f" $operands, contracting_dims = [{x_dimension}] x [{y_dimension}] : $signature"
    return b.emit("stablehlo.dot_general", syntax, [x, y], shape, x.element, facts)


def centred(b: Builder, x: Value) -> Value:
    """Less its maximum along a dimension, as in a softmax."""
    d = b.random.randrange(2)
    top = reduced(b, "maximum", x, b.constant(-MODULUS, x.element), [d])
    top = b.emit(
        "stablehlo.broadcast_in_dim", f" $0, dims = [{1 - d}] : $signature", [top], x.shape, x.element, x.facts
    )
    return b.apply("subtract", [x, top], added(x.facts, top.facts, x.element))


def widened(b: Builder, x: Value, up: Value) -> Value:
    hidden = wrapped(b, product(b, x, up, 1, 0))
    hidden = centred(b, hidden) if b.chance(0.3) else hidden
    return constrained(b, hidden) if b.chance(0.2) else hidden


def forward(b: Builder, x: Value, up: Value, down: Value) -> tuple[Value, Layer]:
    hidden = widened(b, x, up)
    return wrapped(b, product(b, hidden, down, 1, 0)), Layer(x, hidden, up, down)


def backward(b: Builder, gradient: Value, layer: Layer) -> tuple[Value, Value]:
    """Gives the gradients of the layer's entry and of one weight."""
    wide = product(b, gradient, layer.down, 1, 1)
    wide = wrapped(
        b, b.apply("multiply", [wide, layer.hidden], multiplied(wide.facts, layer.hidden.facts, wide.element))
    )
    return wrapped(b, product(b, wide, layer.up, 1, 1)), product(b, layer.entry, wide, 0, 0)


def random_ops_on(b: Builder, x: Value) -> list[Value]:
    """Lets the other families work on `x`, and gives what they leave unread."""
    first = len(b.ops)
    b.publish(x)
    b.grow(b.random.randint(1, 3) if b.families else 0)
    used = {value for op in b.ops[first:] for value in reads(op)}
    return [value for op in b.ops[first:] for value in op.results if value.is_general and value not in used]


def summarized(b: Builder, x: Value) -> Value:
    if not x.shape:
        return x
    mnemonic = random_combiner(b, x)
    return reduced(b, mnemonic, x, identity(b, mnemonic, x.element), b.some_dimensions(x.rank))


def large_intermediate(b: Builder) -> list[Value]:
    s = random_sizes(b)
    x = b.shaped((s.batch, s.narrow), s.element, CARRIED)
    hidden = widened(b, x, b.shaped((s.narrow, b.random.choice([1, 2, 4]) * s.wide), s.element, WEIGHT))
    return [summarized(b, value) for value in [*random_ops_on(b, hidden), hidden]]


def long_lived_values(b: Builder) -> list[Value]:
    """An unrolled training step, in which the first value made is the last one read."""
    s = random_sizes(b)
    x = b.shaped((s.batch, s.narrow), s.element, CARRIED)
    layers, extras, results = [], [], []
    for _ in range(b.random.randint(2, 4)):
        up, down = b.shaped((s.narrow, s.wide), s.element, WEIGHT), b.shaped((s.wide, s.narrow), s.element, WEIGHT)
        x, layer = forward(b, x, up, down)
        layers.append(layer)
        extras += random_ops_on(b, layer.hidden) if b.chance(0.3) else []
    for layer in reversed(layers):
        x, of_weight = backward(b, x, layer)
        results.append(of_weight)
    return [x, *results, *(summarized(b, extra) for extra in extras)]


RowReader = Callable[[Value], Value]
ScanBody = Callable[[Value, RowReader], tuple[Value, Sequence[Value]]]


def emit_scan(b: Builder, rounds: int, initial: Value, body: ScanBody, *, is_reversed: bool) -> list[Value]:
    """As JAX's scan. The body gives the next state and some rows; the results are the state and their stacks."""
    counter, state = new_value((), I32, COUNTER), carried_like(initial)
    with b.nested() as condition_ops:
        goes_on = compared(b, "LT", counter, b.constant(rounds, I32))
    with b.nested() as body_ops:
        b.publish(counter, state)
        at = b.apply("subtract", [b.constant(rounds - 1, I32), counter], COUNTER) if is_reversed else counter
        zero = b.constant(0, I32)

        def row_of(stack: Value) -> Value:
            shape = stack.shape[1:]
            return reshaped(b, sliced_at(b, stack, [at, *[zero] * len(shape)], [1, *shape]), shape)

        following, rows = body(state, row_of)
        stacks = [new_value((rounds, *row.shape), row.element, row.facts) for row in rows]
        yields = [b.apply("add", [counter, b.constant(1, I32)], COUNTER), following]
        for stack, row in zip(stacks, rows, strict=True):
            row = placed(b, row, "pinned_host") if b.chance(0.08) else row
            yields.append(updated_at(b, stack, reshaped(b, row, [1, *row.shape]), [at, *[zero] * row.rank]))
    parameters = (counter, state, *stacks)
    operands = [b.constant(0, I32), initial, *(b.constant(0, stack.element, stack.shape) for stack in stacks)]
    regions = [Region(parameters, tuple(condition_ops), (goes_on,)), Region(parameters, tuple(body_ops), tuple(yields))]
    return b.emit_many(WHILE, "", operands, parameters, regions)[1:]


def scan_pair(b: Builder) -> list[Value]:
    """A scanned training step: one loop stacks rows, and another reads them back, usually last row first."""
    require(b.depth < DEEPEST)
    s, rounds = random_sizes(b), b.random.randint(2, 5)
    ups = b.argument((rounds, s.narrow, s.wide), s.element, WEIGHT)
    # Shared by all rounds, as in a recurrent network.
    down = b.argument((s.wide, s.narrow), s.element, WEIGHT)

    def first(x: Value, row_of: RowReader) -> tuple[Value, list[Value]]:
        x, layer = forward(b, x, row_of(ups), down)
        extras = random_ops_on(b, b.random.choice([x, layer.hidden])) if b.chance(0.5) else []
        return x, [layer.entry, layer.hidden, *(extra for extra in extras if extra.rank < 4)]

    start = b.shaped((s.batch, s.narrow), s.element, CARRIED)
    last, entries, hiddens, *others = emit_scan(b, rounds, start, first, is_reversed=b.chance(0.15))

    def second(gradient: Value, row_of: RowReader) -> tuple[Value, list[Value]]:
        gradient, of_weight = backward(b, gradient, Layer(row_of(entries), row_of(hiddens), row_of(ups), down))
        return gradient, [of_weight, *(summarized(b, row_of(stack)) for stack in others)]

    results = emit_scan(b, rounds, last, second, is_reversed=b.chance(0.85))
    # A stack with another reader must stay whole.
    return [*results, summarized(b, hiddens)] if b.chance(0.1) else results


RULES: list[Rule] = [large_intermediate, long_lived_values, scan_pair]
