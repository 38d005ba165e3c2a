"""Gathers and scatters, which share their dimension numbers."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np
from builder import Builder, require
from element_types import I16, I32, I64, UI32, Array, ElementType
from printing import i64_array
from values import ANYTHING, WHOLE, Shape, Value, added, sum_of, tensor_type

from families.combiners import combined, combining_region, random_combiner, scalar_region
from families.movement import NOT_SCALAR

GATHER_FIELDS = (
    *("offset_dims", "collapsed_slice_dims", "operand_batching_dims"),
    *("start_indices_batching_dims", "start_index_map"),
)
SCATTER_FIELDS = (
    *("update_window_dims", "inserted_window_dims", "input_batching_dims"),
    *("scatter_indices_batching_dims", "scatter_dims_to_operand_dims"),
)


class Slices:
    """How an operand is cut: which dimensions are batched, indexed or collapsed, and the size of a slice."""

    def __init__(self, b: Builder, x: Value) -> None:
        order = b.shuffled(x.rank)
        count = min(b.random.choice([1, 1, 1, 2, 2, 3]), x.rank)
        self.shape = x.shape
        self.indexed = order[:count]
        self.batching = sorted(d for d in order[count:] if b.chance(0.3))
        self.collapsed = sorted(
            d for d in order if d not in self.batching and b.chance(0.65 if d in self.indexed else 0.05)
        )
        self.windowed = [d for d in range(x.rank) if d not in self.batching + self.collapsed]
        self.sizes = [1] * x.rank
        for d in self.windowed:
            self.sizes[d] = b.random.randint(1, x.shape[d]) if d in self.indexed or b.chance(0.2) else x.shape[d]

    def last_start(self, d: int) -> int:
        return self.shape[d] - self.sizes[d]


@dataclass
class Indices:
    value: Value
    batching: list[int]
    vector_dimension: int

    @property
    def positions(self) -> Shape:
        return self.value.shape[: self.vector_dimension] + self.value.shape[self.vector_dimension + 1 :]


def index_type(b: Builder) -> ElementType:
    return b.random.choice([I32, I32, I32, I32, I64, UI32, I16])


def position_shape(b: Builder, slices: Slices) -> Shape:
    free = [b.extent() for _ in range(b.random.choice([0, 1, 1, 1, 1, 2]))]
    return (*(slices.shape[d] for d in slices.batching), *free)


def arranged(b: Builder, slices: Slices, vectors: Array, element: ElementType) -> Indices:
    """Shuffles the dimensions of `vectors`, which come as batching, free, and the index vector."""
    last = vectors.ndim - 1
    order = b.shuffled(last)
    if len(slices.indexed) == 1 and b.chance(0.3):
        vectors, vector_dimension = vectors[..., 0], last
    else:
        vector_dimension = last if b.chance(0.7) else b.random.randint(0, last)
        order.insert(vector_dimension, last)
    batching = [order.index(i) for i in range(len(slices.batching))]
    return Indices(b.given(vectors.transpose(order), element), batching, vector_dimension)


def repeated_indices(b: Builder, slices: Slices, *, may_straddle: bool) -> Indices:
    """Any starts. A scatter's windows never straddle the edge: XLA drops all of one, the specification only a part."""
    d = slices.indexed[0]
    if len(slices.indexed) == 1 and not slices.batching and (may_straddle or slices.sizes[d] == 1):
        computed = b.existing(lambda v: v.element in (I32, I64) and v.rank <= 2 and v.facts.bound <= 100)
        if computed and b.chance(0.7):
            return Indices(computed, [], computed.rank)
    element, shape = index_type(b), position_shape(b, slices)
    stray_share = b.random.choice([0, 0.1, 0.3])
    columns = []
    for d in slices.indexed:
        strays = [-slices.sizes[d], slices.shape[d], slices.shape[d] + 5, I16.lowest, I16.highest]
        strays += [-1, slices.last_start(d) + 1] if may_straddle else []
        strays += [I32.lowest, I32.highest] if element == I32 else []
        outside = b.arrays.choice([start for start in strays if start >= element.lowest], shape)
        inside = b.arrays.integers(0, slices.last_start(d), shape, endpoint=True)
        columns.append(np.where(b.arrays.random(shape) < stray_share, outside, inside))
    return arranged(b, slices, np.stack(columns, axis=-1), element)


def unique_indices(b: Builder, slices: Slices) -> Indices:
    """Starts of windows that do not overlap. Those that find no room fall outside."""
    shape = position_shape(b, slices)
    batches, count = math.prod(shape[: len(slices.batching)]), math.prod(shape[len(slices.batching) :])
    offsets = {d: b.random.randint(0, slices.shape[d] % slices.sizes[d]) for d in slices.indexed}
    starts = list(itertools.product(*(range(offsets[d], slices.last_start(d) + 1, slices.sizes[d]) for d in offsets)))
    for i in range(max(count - len(starts), b.random.randint(0, 1))):
        starts.append(tuple(slices.shape[d] + i * slices.sizes[d] for d in slices.indexed))
    vectors = np.array([b.random.sample(starts, count) for _ in range(batches)], np.int64)
    return arranged(b, slices, vectors.reshape(*shape, len(slices.indexed)), index_type(b))


def dimension_numbers(b: Builder, slices: Slices, indices: Indices, fields: tuple[str, ...]) -> tuple[str, list[int]]:
    """The attribute's text, and the shape of a gather's result or a scatter's updates."""
    shape = list(indices.positions)
    rank = len(shape) + len(slices.windowed)
    require(rank <= 4)
    places = range(rank) if b.chance(0.4) else range(len(shape), rank)
    window_places = sorted(b.random.sample(places, len(slices.windowed)))
    for place, d in zip(window_places, slices.windowed, strict=True):
        shape.insert(place, slices.sizes[d])
    lists = (window_places, slices.collapsed, slices.batching, indices.batching, slices.indexed)
    parts = [f"{field} = {dimensions}" for field, dimensions in zip(fields, lists, strict=True) if dimensions]
    return ", ".join([*parts, f"index_vector_dim = {indices.vector_dimension}"]), shape


def gather(b: Builder) -> Value:
    x = b.operand(ranks=NOT_SCALAR, may_be_empty=False)
    slices = Slices(b, x)
    indices = repeated_indices(b, slices, may_straddle=True)
    numbers, shape = dimension_numbers(b, slices, indices, GATHER_FIELDS)
    syntax = (
        f"($operands) <{{dimension_numbers = #stablehlo.gather<{numbers}>, indices_are_sorted = false, "
        f"slice_sizes = {i64_array(slices.sizes)}}}> : $signature"
    )
    return b.emit("stablehlo.gather", syntax, [x, indices.value], shape, x.element, x.facts)


def scatter_syntax(numbers: str, region: str, *, claims_unique: bool) -> str:
    return (
        f"($operands) <{{indices_are_sorted = false, scatter_dimension_numbers = #stablehlo.scatter<{numbers}>, "
        f"unique_indices = {str(claims_unique).lower()}}}> ({region}) : $signature"
    )


def scatter_combining(b: Builder) -> Value:
    x = b.operand(ranks=NOT_SCALAR, may_be_empty=False)
    slices = Slices(b, x)
    indices = repeated_indices(b, slices, may_straddle=False)
    numbers, shape = dimension_numbers(b, slices, indices, SCATTER_FIELDS)
    mnemonic = random_combiner(b, x)
    updates = b.shaped(shape, x.element, WHOLE if mnemonic == "multiply" else ANYTHING)
    hits = math.prod(indices.positions) // math.prod(x.shape[d] for d in slices.batching)
    facts = combined(mnemonic, x.facts | updates.facts, hits + 1, x.element)
    if mnemonic == "add" and not facts.error:
        facts = added(x.facts, sum_of(updates.facts, hits, x.element), x.element)
    syntax = scatter_syntax(numbers, combining_region(mnemonic, x.element), claims_unique=False)
    return b.emit("stablehlo.scatter", syntax, [x, indices.value, updates], x.shape, x.element, facts)


def scatter_unique(b: Builder) -> Value:
    x = b.operand(ranks=NOT_SCALAR, may_be_empty=False)
    slices = Slices(b, x)
    indices = unique_indices(b, slices)
    numbers, shape = dimension_numbers(b, slices, indices, SCATTER_FIELDS)
    updates = b.shaped(shape, x.element)
    overwrite = scalar_region([x.element], [f"stablehlo.return %rhs0 : {tensor_type((), x.element)}"])
    syntax = scatter_syntax(numbers, overwrite, claims_unique=b.chance(0.5))
    return b.emit("stablehlo.scatter", syntax, [x, indices.value, updates], x.shape, x.element, x.facts | updates.facts)
