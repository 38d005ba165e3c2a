"""Sliding windows: pooling, its gradient, and cumulative reductions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from builder import Builder, require
from element_types import REALS
from printing import i64_array
from values import WHOLE, Value, sum_of

from families.combiners import (
    IDEMPOTENT,
    combined,
    combining_region,
    comparison,
    identity,
    initial_value,
    random_combiner,
    scalar_region,
)
from families.movement import NOT_SCALAR


@dataclass(frozen=True)
class Window:
    """Along one dimension."""

    size: int = 1
    stride: int = 1
    low: int = 0
    high: int = 0
    base_dilation: int = 1
    dilation: int = 1

    def positions(self, extent: int) -> int:
        base = (extent - 1) * self.base_dilation + 1
        room = self.low + base + self.high - (self.size - 1) * self.dilation
        require(room > 0 and base + min(self.low, 0) + min(self.high, 0) > 0)
        return (room - 1) // self.stride + 1


def random_window(b: Builder, size: int) -> Window:
    choose = b.random.choice
    low, high = (choose([-2, -1, 0, 0, 0, 1, 1, 2, 3, size - 1]) for _ in range(2))
    return Window(size, choose([1, 1, 1, 2, 2, 3]), low, high, choose([1, 1, 1, 1, 2, 3]), choose([1, 1, 1, 2, 3]))


def result_shape(x: Value, windows: Sequence[Window]) -> list[int]:
    return [window.positions(extent) for window, extent in zip(windows, x.shape, strict=True)]


def window_attributes(windows: Sequence[Window], *, has_dilations: bool) -> str:
    attributes = [
        f"padding = dense<{[[w.low, w.high] for w in windows]}> : tensor<{len(windows)}x2xi64>",
        f"window_dimensions = {i64_array([w.size for w in windows])}",
        f"window_strides = {i64_array([w.stride for w in windows])}",
    ]
    if has_dilations:
        attributes.append(f"base_dilations = {i64_array([w.base_dilation for w in windows])}")
        attributes.append(f"window_dilations = {i64_array([w.dilation for w in windows])}")
    return f"<{{{', '.join(sorted(attributes))}}}>"


def reduced_windows(b: Builder, x: Value, windows: Sequence[Window]) -> Value:
    mnemonic = random_combiner(b, x)
    initial = initial_value(b, mnemonic, x.element)
    term = x.facts | initial.facts if mnemonic in IDEMPOTENT else x.facts
    facts = combined(mnemonic, term, math.prod(window.size for window in windows), x.element)
    attributes = window_attributes(windows, has_dilations=True)
    syntax = f"($operands) {attributes} ({combining_region(mnemonic, x.element)}) : $signature"
    return b.emit("stablehlo.reduce_window", syntax, [x, initial], result_shape(x, windows), x.element, facts)


def reduce_window(b: Builder) -> Value:
    x = b.operand(ranks=NOT_SCALAR, may_be_empty=False)
    sliding = b.some_dimensions(x.rank)
    sizes = [1, 2, 2, 3, 3, 4, 7]
    windows = [random_window(b, b.random.choice(sizes)) if d in sliding else Window() for d in range(x.rank)]
    return reduced_windows(b, x, windows)


def cumulative(b: Builder) -> Value:
    x = b.operand(ranks=NOT_SCALAR, may_be_empty=False)
    d = b.random.randrange(x.rank)
    extent = x.shape[d]
    windows = [Window()] * x.rank
    windows[d] = Window(extent, low=extent - 1) if b.chance(0.5) else Window(extent, high=extent - 1)
    return reduced_windows(b, x, windows)


def select_and_scatter(b: Builder) -> Value:
    x = b.operand(REALS, WHOLE, NOT_SCALAR, may_be_empty=False)
    windows = [Window()] * x.rank
    for d in b.some_dimensions(x.rank)[-2:]:
        size = b.random.randint(1, 4)
        # Every window holds an element: what one of pure padding selects is not specified.
        windows[d] = Window(size, b.random.randint(1, 3), b.random.randrange(size), b.random.randrange(size))
    source = b.shaped(result_shape(x, windows), x.element, WHOLE)
    keeps = comparison("keeps", b.random.choice(["GE", "GE", "LE"]), "%lhs0, %rhs0", x.element)
    select = scalar_region([x.element], [keeps, "stablehlo.return %keeps : tensor<i1>"])
    attributes = window_attributes(windows, has_dilations=False)
    syntax = f"($operands) {attributes} ({select}, {combining_region('add', x.element)}) : $signature"
    facts = sum_of(source.facts, math.prod(window.size for window in windows), x.element)
    operands = [x, source, identity(b, "add", x.element)]
    return b.emit("stablehlo.select_and_scatter", syntax, operands, x.shape, x.element, facts)
