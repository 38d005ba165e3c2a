"""Ops that move elements to places that are known at compile time."""

from __future__ import annotations

import math
from collections.abc import Sequence

from builder import Builder
from values import Value

NOT_SCALAR = range(1, 5)


def broadcast(b: Builder) -> Value:
    x = b.operand(ranks=range(4))
    shape = [b.extent() for _ in range(b.random.randint(max(x.rank, 1), min(x.rank + 2, 4)))]
    dimensions = b.random.sample(range(len(shape)), x.rank)
    if b.chance(0.8):
        dimensions.sort()
    for dimension, extent in zip(dimensions, x.shape, strict=True):
        if extent != 1 or b.chance(0.3):
            shape[dimension] = extent
    return b.emit(
        "stablehlo.broadcast_in_dim", f" $0, dims = {dimensions} : $signature", [x], shape, x.element, x.facts
    )


def reshaped(b: Builder, x: Value, shape: Sequence[int]) -> Value:
    return b.emit("stablehlo.reshape", " $0 : $signature", [x], shape, x.element, x.facts)


def factors(b: Builder, size: int, count: int) -> list[int]:
    """`count` extents whose product is `size`."""
    if count == 1:
        return [size]
    if size == 0:
        return b.random.sample([0, *(b.extent() for _ in range(count - 1))], count)
    first = b.random.choice([factor for factor in range(2, size) if size % factor == 0] or [1, size])
    return [first, *factors(b, size // first, count - 1)]


def reshape(b: Builder) -> Value:
    """Regroups a run of dimensions: into one it merges, from one it splits, and otherwise it cuts across them."""
    x = b.operand()
    start = b.random.randint(0, max(x.rank - 1, 0))
    stop = b.random.randint(min(start + 1, x.rank), x.rank)
    count = b.random.randint(1, min(3, 4 - x.rank + stop - start))
    shape = [*x.shape[:start], *factors(b, math.prod(x.shape[start:stop]), count), *x.shape[stop:]]
    return reshaped(b, x, [extent for extent in shape if extent != 1] if b.chance(0.3) else shape)


def transpose(b: Builder) -> Value:
    x = b.operand(ranks=range(2, 5))
    order = b.shuffled(x.rank)
    shape = [x.shape[d] for d in order]
    return b.emit("stablehlo.transpose", f" $0, dims = {order} : $signature", [x], shape, x.element, x.facts)


def reverse(b: Builder) -> Value:
    x = b.operand(ranks=NOT_SCALAR)
    syntax = f" $0, dims = {b.some_dimensions(x.rank)} : $type"
    return b.emit("stablehlo.reverse", syntax, [x], x.shape, x.element, x.facts)


def strided_slice(b: Builder) -> Value:
    x = b.operand(ranks=NOT_SCALAR)
    ranges = [range(extent) for extent in x.shape]
    for d in b.some_dimensions(x.rank):
        start = b.random.randint(0, max(x.shape[d] - 1, 0)) // b.random.randint(1, 3)
        stop = start if b.chance(0.02) else b.random.randint(min(start + 1, x.shape[d]), x.shape[d])
        ranges[d] = range(start, x.shape[d] if b.chance(0.3) else stop, b.random.choice([1, 1, 1, 2, 3, 5]))
    text = ", ".join(f"{r.start}:{r.stop}" + (f":{r.step}" if r.step > 1 else "") for r in ranges)
    return b.emit("stablehlo.slice", f" $0 [{text}] : $signature", [x], [len(r) for r in ranges], x.element, x.facts)


def padded(b: Builder, x: Value, filler: Value, low: list[int], high: list[int], interior: list[int]) -> Value:
    shape = [low[d] + extent + max(extent - 1, 0) * interior[d] + high[d] for d, extent in enumerate(x.shape)]
    syntax = f" $operands, low = {low}, high = {high}, interior = {interior} : $signature"
    return b.emit("stablehlo.pad", syntax, [x, filler], shape, x.element, x.facts | filler.facts)


def pad(b: Builder) -> Value:
    x = b.operand(ranks=NOT_SCALAR)
    low, high, interior = ([0] * x.rank for _ in range(3))
    for d in b.some_dimensions(x.rank):
        low[d], high[d] = (b.random.randint(-min(x.shape[d], 3), 5) for _ in range(2))
        interior[d] = b.random.choice([0, 0, 0, 1, 2])
    filler = b.constant(0, x.element) if b.chance(0.3) else b.shaped((), x.element)
    return padded(b, x, filler, low, high, interior)


def concatenate(b: Builder) -> Value:
    x = b.operand(ranks=NOT_SCALAR)
    d = b.random.randrange(x.rank)
    parts, facts = [x], x.facts
    for _ in range(b.random.choice([0, 1, 1, 1, 1, 2, 2, 3])):
        parts.append(b.shaped((*x.shape[:d], b.extent(), *x.shape[d + 1 :]), x.element))
        facts |= parts[-1].facts
    b.random.shuffle(parts)
    shape = (*x.shape[:d], sum(part.shape[d] for part in parts), *x.shape[d + 1 :])
    return b.emit("stablehlo.concatenate", f" $operands, dim = {d} : $signature", parts, shape, x.element, facts)
