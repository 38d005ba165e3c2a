"""Writes a program as StableHLO text, in the syntax that JAX prints."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from textwrap import indent

import numpy as np
from element_types import Array, ElementType
from program import CALL, CASE, WHILE, Argument, Op, Program, Region, Result, captures
from values import Value


def i64_array(numbers: Sequence[int]) -> str:
    return f"array<i64: {', '.join(map(str, numbers))}>" if numbers else "array<i64>"


def dense(data: Array, element: ElementType) -> str:
    """A constant's elements. One scalar stands for a splat."""

    def literal(part: Array) -> str:
        if part.ndim:
            return f"[{', '.join(literal(np.asarray(row)) for row in part)}]"
        if element.kind == "bool":
            return str(bool(part)).lower()
        if element.kind == "complex":
            return f"({float(part.real):.9e},{float(part.imag):.9e})"
        if element.kind != "float":
            return str(int(part))
        if np.isfinite(float(part)):
            return f"{float(part):.9e}"
        return f"0x{int(part.view(f'u{part.itemsize}')):X}"

    return f"dense<{literal(data) if data.size else ''}>"


def types(values: Iterable[Value]) -> str:
    return ", ".join(value.type for value in values)


def signature(operands: Sequence[Value], results: Sequence[Value]) -> str:
    return f"({types(operands)}) -> " + (types(results) if len(results) == 1 else f"({types(results)})")


class Printer:
    def __init__(self) -> None:
        self.names: dict[Value, str] = {}
        self.callees: list[str] = []

    def name(self, *values: Value) -> str:
        return ", ".join(self.names.setdefault(value, f"%{len(self.names)}") for value in values)

    def parameter(self, value: Value) -> str:
        return self.names.setdefault(value, f"%arg{len(self.names)}")

    def block(self, ops: Iterable[Op], terminator: str, yields: Sequence[Value]) -> str:
        lines = [f"{self.name(*op.results)} = {self.op(op)}" for op in ops]
        lines.append(f"{terminator} {self.name(*yields)} : {types(yields)}")
        return "{\n" + indent("\n".join(lines), "  ") + "\n}"

    def region(self, region: Region) -> str:
        return self.block(region.ops, "stablehlo.return", region.yields)

    def op(self, op: Op) -> str:
        if op.name == WHILE:
            condition, body = op.regions
            pairs = zip(body.parameters, op.operands, strict=True)
            carries = ", ".join(f"{self.parameter(inside)} = {self.name(initial)}" for inside, initial in pairs)
            return f"{WHILE}({carries}) : {types(op.operands)}\ncond {self.region(condition)} do {self.region(body)}"
        if op.name == CASE:
            branches = ", ".join(map(self.region, op.regions))
            return f'"{CASE}"({self.name(*op.operands)}) ({branches}) : {signature(op.operands, op.results)}'
        if op.name == CALL:
            return self.call(op.regions[0], op.syntax)
        fields = {str(i): self.name(operand) for i, operand in enumerate(op.operands)} | {
            "operands": self.name(*op.operands),
            "signature": signature(op.operands, op.results),
            "type": types(op.results),
            "sharding": str(op.sharding),
        }
        syntax = re.sub(r"\$(\w+)", lambda found: fields[found[1]], op.syntax)
        is_generic = op.syntax.startswith("($operands) <{")
        return (f'"{op.name}"' if is_generic else op.name) + syntax

    def call(self, body: Region, attributes: str) -> str:
        """What the body reads from outside becomes the callee's parameters."""
        operands = captures(body)
        caller_names, self.names = self.names, {}
        parameters = ", ".join(f"{self.parameter(value)}: {value.type}" for value in operands)
        code = self.block(body.ops, "return", body.yields)
        self.names = caller_names
        callee = f"@callee{len(self.callees)}"
        self.callees.append(f"func.func private {callee}({parameters}) -> ({types(body.yields)}) {code}")
        return f"{CALL} {callee}({self.name(*operands)}){attributes} : {signature(operands, body.yields)}"


def boundary_type(place: Argument | Result, *more: str) -> str:
    attributes = list(more)
    if place.memory != "device":
        attributes.append(f'mhlo.memory_kind = "{place.memory}"')
    if place.sharding:
        attributes.append(f"sdy.sharding = #sdy.sharding{place.sharding}")
    return place.value.type + (f" {{{', '.join(sorted(attributes))}}}" if attributes else "")


def donation_attributes(argument: Argument, unclaimed: dict[int, Result]) -> list[str]:
    """As in JAX, an argument names a result only if that is laid out alike."""
    if argument.donation == "alias" and argument.sharding:
        for position, result in unclaimed.items():
            if boundary_type(result) == boundary_type(argument):
                del unclaimed[position]
                return [f"tf.aliasing_output = {position} : i32"]
    return [] if argument.donation == "none" else ["jax.buffer_donor = true"]


def module_text(program: Program) -> str:
    printer = Printer()
    unclaimed = dict(enumerate(program.results))
    arguments = ",".join(
        f"\n    {printer.parameter(a.value)}: {boundary_type(a, *donation_attributes(a, unclaimed))}"
        for a in program.arguments
    )
    results = ",".join(f"\n    {boundary_type(result)}" for result in program.results)
    body = printer.block(program.ops, "return", [result.value for result in program.results])
    parts = [f"sdy.mesh @mesh = {program.mesh}"] if program.mesh.axes else []
    parts += [f"func.func public @main({arguments}) -> ({results}) {body}", *printer.callees]
    attributes = f"mhlo.num_partitions = {program.mesh.devices} : i32, mhlo.num_replicas = 1 : i32"
    return f"module @random attributes {{{attributes}}} {{\n" + indent("\n".join(parts), "  ") + "\n}\n"
