"""Ops that return their operands, and only say where or when to hold them."""

from __future__ import annotations

from builder import Builder
from meshes import random_sharding
from program import CONSTRAINT, PLACEMENT
from values import Value


def barrier(b: Builder) -> list[Value]:
    operands = [b.operand() for _ in range(b.random.randint(1, 3))]
    return b.emit_many("stablehlo.optimization_barrier", " $operands : $type", operands, operands)


def constraint(b: Builder) -> list[Value]:
    x = b.operand()
    sharding = random_sharding(b.random, b.mesh, x.shape, is_constraint=True)
    return b.emit_many(CONSTRAINT, " $0 $sharding : $type", [x], [x], sharding=sharding)


def placement(b: Builder) -> Value:
    x = b.operand()
    for memory in b.random.choice([["pinned_host", "device"], ["pinned_host", "device"], ["pinned_host"], ["device"]]):
        syntax = (
            '($0) {backend_config = "", has_side_effect = true, '
            f'mhlo.frontend_attributes = {{_xla_buffer_placement = "{memory}"}}}} : $signature'
        )
        (x,) = b.emit_many(PLACEMENT, syntax, [x], [x])
    return x
