"""Ops that return their operands, and only say where or when to hold them."""

from __future__ import annotations

from builder import Builder
from meshes import random_sharding
from program import CONSTRAINT, HOST_KINDS, PLACEMENT
from values import Value


def barrier(b: Builder) -> list[Value]:
    operands = [b.operand() for _ in range(b.random.randint(1, 3))]
    return b.emit_many("stablehlo.optimization_barrier", " $operands : $type", operands, operands)


def constrained(b: Builder, x: Value) -> Value:
    sharding = random_sharding(b.random, b.mesh, x.shape, is_constraint=True)
    return b.emit_many(CONSTRAINT, " $0 $sharding : $type", [x], [x], sharding=sharding)[0]


def constraint(b: Builder) -> Value:
    return constrained(b, b.operand())


def placed(b: Builder, x: Value, memory: str) -> Value:
    syntax = (
        '($0) {backend_config = "", has_side_effect = true, '
        f'mhlo.frontend_attributes = {{_xla_buffer_placement = "{memory}"}}}} : $signature'
    )
    return b.emit_many(PLACEMENT, syntax, [x], [x])[0]


def placement(b: Builder) -> Value:
    x, host = b.operand(), b.random.choice(HOST_KINDS)
    for memory in b.random.choice([[host, "device"], [host, "device"], [host], ["device"], HOST_KINDS]):
        x = placed(b, x, memory)
    return x
