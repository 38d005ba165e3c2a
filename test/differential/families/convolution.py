"""Convolutions, in the shapes of forward passes and of both gradients."""

from __future__ import annotations

import math

from builder import Builder
from element_types import FLOATS, I32
from values import FINITE, Value, multiplied, sum_of

from families.windows import random_window


def layout(b: Builder, named: str, spatial: list[str]) -> list[str]:
    """Labels in the order of a tensor's dimensions: one of the two usual orders, or any."""
    first, second = named
    usual = [[first, *spatial, second], [first, second, *spatial]]
    return b.random.choice([*usual, b.random.sample(usual[0], len(usual[0]))])


def group_count(b: Builder, extent: int) -> int:
    return b.random.choice([count for count in range(2, min(extent, 13) + 1) if extent % count == 0] or [1])


def convolution(b: Builder) -> Value:
    x = b.operand((*FLOATS, I32), FINITE, range(3, 6 if b.chance(0.2) else 5), may_be_empty=False)
    spatial = [str(i) for i in range(x.rank - 2)]
    layouts = [layout(b, named, spatial) for named in ("bf", "oi", "bf")]
    extents = dict(zip(layouts[0], x.shape, strict=True))
    feature_groups = group_count(b, extents["f"]) if b.chance(0.3) else 1
    batch_groups = group_count(b, extents["b"]) if feature_groups == 1 and b.chance(0.2) else 1
    groups = feature_groups * batch_groups
    features = b.extent(may_be_empty=False) if groups == 1 else groups * b.random.randint(1, 3)

    # The kernel of a weight gradient is nearly as large as the input.
    is_weight_gradient = b.chance(0.25)
    sizes = [
        max(extents[s] - b.random.randint(0, 2), 1) if is_weight_gradient else b.random.randint(1, 4) for s in spatial
    ]
    windows = [random_window(b, size) for size in sizes]
    kernel_extents = {"i": extents["f"] // feature_groups, "o": features} | dict(zip(spatial, sizes, strict=True))
    result_extents = {"b": extents["b"] // batch_groups, "f": features}
    result_extents |= {s: window.positions(extents[s]) for s, window in zip(spatial, windows, strict=True)}
    kernel = b.shaped([kernel_extents[label] for label in layouts[1]], x.element, FINITE.at_most(9))

    lhs, rhs, result = (f"[{', '.join(labels)}]" for labels in layouts)
    reversal = ", ".join(str(b.chance(0.1)).lower() for _ in spatial)
    syntax = (
        f"($operands) dim_numbers = {lhs}x{rhs}->{result}, window = {{stride = {[w.stride for w in windows]}, "
        f"pad = {[[w.low, w.high] for w in windows]}, lhs_dilate = {[w.base_dilation for w in windows]}, "
        f"rhs_dilate = {[w.dilation for w in windows]}, reverse = [{reversal}]}} "
        f"{{batch_group_count = {batch_groups} : i64, feature_group_count = {feature_groups} : i64}} : $signature"
    )
    facts = sum_of(multiplied(x.facts, kernel.facts, x.element), kernel_extents["i"] * math.prod(sizes), x.element)
    shape = [result_extents[label] for label in layouts[2]]
    return b.emit("stablehlo.convolution", syntax, [x, kernel], shape, x.element, facts)
