"""Meshes and shardings in Shardy's notation, and random ones."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from random import Random

from values import Shape

MESH_SHAPES = (
    *((1,), (2,), (2,), (3,), (3,), (4,), (4,), (6,), (8,)),
    *((2, 2), (2, 2), (2, 3), (3, 2), (2, 4), (4, 2), (1, 3), (4, 1)),
    *((2, 2, 2), (2, 2, 2), (2, 1, 3), (1, 2, 2)),
)


@dataclass(frozen=True)
class Mesh:
    axes: tuple[tuple[str, int], ...]
    device_ids: tuple[int, ...] = ()

    @property
    def devices(self) -> int:
        return math.prod(size for _, size in self.axes)

    def __str__(self) -> str:
        axes = ", ".join(f'"{name}"={size}' for name, size in self.axes)
        return f"<[{axes}], device_ids={list(self.device_ids)}>" if self.device_ids else f"<[{axes}]>"


@dataclass(frozen=True)
class Axis:
    name: str
    # For a sub-axis: the product of the sizes before it, and its own size.
    part: tuple[int, int] | None = None

    def __str__(self) -> str:
        return f'"{self.name}":({self.part[0]}){self.part[1]}' if self.part else f'"{self.name}"'

    def continues(self, major: Axis) -> bool:
        if self.name != major.name or not self.part or not major.part:
            return False
        return self.part[0] == math.prod(major.part)


@dataclass(frozen=True)
class Dimension:
    axes: tuple[Axis, ...] = ()
    is_open: bool = False
    priority: int | None = None

    def __str__(self) -> str:
        text = "{" + ", ".join([*map(str, self.axes), *["?"] * self.is_open]) + "}"
        has_priority = self.priority is not None and (self.axes or self.is_open)
        return f"{text}p{self.priority}" if has_priority else text


@dataclass(frozen=True)
class Sharding:
    dimensions: tuple[Dimension, ...]
    replicated: tuple[Axis, ...] = ()

    def __str__(self) -> str:
        replicated = f", replicated={{{', '.join(map(str, self.replicated))}}}" if self.replicated else ""
        return f"<@mesh, [{', '.join(map(str, self.dimensions))}]{replicated}>"

    def without(self, name: str) -> Sharding:
        dimensions = tuple(replace(d, axes=tuple(a for a in d.axes if a.name != name)) for d in self.dimensions)
        return Sharding(dimensions, tuple(a for a in self.replicated if a.name != name))

    @property
    def is_valid(self) -> bool:
        """Shardy wants neighbouring sub-axes written as one."""
        return not any(b.continues(a) for d in self.dimensions for a, b in zip(d.axes, d.axes[1:], strict=False))


def random_mesh(random: Random) -> Mesh:
    mesh = Mesh(tuple(zip("xyz", random.choice(MESH_SHAPES), strict=False)))
    order = random.sample(range(mesh.devices), mesh.devices)
    return replace(mesh, device_ids=tuple(order)) if random.random() < 0.2 and order != sorted(order) else mesh


def random_sharding(random: Random, mesh: Mesh, shape: Shape, *, is_constraint: bool = False) -> Sharding:
    """Only a constraint has open dimensions, priorities, sub-axes or replicated axes."""
    pieces: list[Axis] = []
    for name, size in mesh.axes:
        factors = [factor for factor in range(2, size) if size % factor == 0]
        if is_constraint and factors and random.random() < 0.4:
            major = random.choice(factors)
            pieces += [Axis(name, (1, major)), Axis(name, (major, size // major))]
        else:
            pieces.append(Axis(name))
    # Shardy does not let an empty dimension be split.
    splittable = [d for d, extent in enumerate(shape) if extent]
    owner = {axis: random.choice(splittable) for axis in pieces if splittable and random.random() < 0.75}
    order = random.sample(pieces, len(pieces))
    dimensions = [Dimension(tuple(axis for axis in order if owner.get(axis) == d)) for d in range(len(shape))]
    if not is_constraint:
        return Sharding(tuple(dimensions))
    sharding = Sharding(
        tuple(
            replace(d, is_open=random.random() < 0.3, priority=random.choice([None] * 8 + [0, 1])) for d in dimensions
        ),
        tuple(axis for axis in pieces if axis not in owner and not axis.part and random.random() < 0.2),
    )
    return sharding if sharding.is_valid else random_sharding(random, mesh, shape, is_constraint=True)
