"""Slices and updates at offsets that are known only at run time, and may be out of range."""

from __future__ import annotations

from collections.abc import Sequence

from builder import Builder
from element_types import I32, I64, UI32
from values import Value

from families.movement import NOT_SCALAR


def random_box(b: Builder, x: Value) -> tuple[list[Value], list[int]]:
    """Starts and sizes."""
    element = b.random.choice([I32, I32, I32, I64, UI32])
    cut = b.some_dimensions(x.rank)
    starts, sizes = [], []
    for d, extent in enumerate(x.shape):
        sizes.append(b.random.randint(min(extent, 1), extent) if d in cut else extent)
        computed = b.existing(lambda v: v.shape == () and v.element == element and v.facts.bound < 1 << 31)
        if d not in cut and b.chance(0.8):
            starts.append(b.constant(0, element))
        elif computed and b.chance(0.6):
            starts.append(computed)
        elif b.chance(0.08):
            starts.append(b.given(b.random.choice([element.lowest, element.highest]), element))
        else:
            starts.append(b.given(b.random.randint(max(element.lowest, -2), extent - sizes[d] + 2), element))
    return starts, sizes


def sliced_at(b: Builder, x: Value, starts: Sequence[Value], sizes: Sequence[int]) -> Value:
    syntax = f" $operands, sizes = {list(sizes)} : $signature"
    return b.emit("stablehlo.dynamic_slice", syntax, [x, *starts], sizes, x.element, x.facts)


def updated_at(b: Builder, x: Value, update: Value, starts: Sequence[Value]) -> Value:
    return b.apply("dynamic_update_slice", [x, update, *starts], x.facts | update.facts, x.element)


def dynamic_slice(b: Builder) -> Value:
    x = b.operand(ranks=NOT_SCALAR)
    return sliced_at(b, x, *random_box(b, x))


def dynamic_update_slice(b: Builder) -> Value:
    x = b.operand(ranks=NOT_SCALAR)
    starts, sizes = random_box(b, x)
    return updated_at(b, x, b.shaped(sizes, x.element), starts)
