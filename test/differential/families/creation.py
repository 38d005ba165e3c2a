"""Ops with no operands."""

from __future__ import annotations

from builder import Builder, require
from element_types import ALL_TYPES, REALS, ElementType, Types
from values import Facts, Shape, Value, draw


def useful_type(b: Builder, types: Types) -> tuple[Shape, ElementType]:
    """Often that of an earlier value, so that a later op can combine the two."""
    model = b.existing(lambda v: v.element in types)
    return (model.shape, model.element) if model and b.chance(0.7) else (b.shape(), b.element(types))


def splat(b: Builder) -> Value:
    shape, element = useful_type(b, ALL_TYPES)
    return b.constant(draw(b.arrays, (), element, b.facts_for(element)), element, shape)


def dense_constant(b: Builder) -> Value:
    shape, element = useful_type(b, ALL_TYPES)
    return b.constant(draw(b.arrays, shape, element, b.facts_for(element)), element)


def iota_along(b: Builder, shape: Shape, element: ElementType, dimension: int) -> Value:
    require(shape[dimension] <= element.highest)
    return b.emit("stablehlo.iota", f" dim = {dimension} : $type", [], shape, element, Facts(shape[dimension]))


def iota(b: Builder) -> Value:
    shape, element = useful_type(b, REALS)
    require(shape)
    return iota_along(b, shape, element, b.random.randrange(len(shape)))
