"""A program as immutable data, so that it can be printed, merged with others and shrunk."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from element_types import Array
from meshes import Mesh, Sharding
from values import Value

CONSTRAINT = "sdy.sharding_constraint"
PLACEMENT = "stablehlo.custom_call @annotate_device_placement"
WHILE = "stablehlo.while"
CASE = "stablehlo.case"
CALL = "func.call"
ON_HOST = ' {mhlo.frontend_attributes = {_xla_compute_type = "host"}}'
HOST_KINDS = ("pinned_host", "unpinned_host")


@dataclass(frozen=True, eq=False)
class Region:
    """The code of a loop, a branch or a callee. It sees the values around it."""

    parameters: tuple[Value, ...]
    ops: tuple[Op, ...]
    yields: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Op:
    name: str
    # What follows the name. `$0` is an operand, `$operands` all of them, and `$type` and `$signature` their types.
    syntax: str
    operands: tuple[Value, ...]
    results: tuple[Value, ...]
    regions: tuple[Region, ...] = ()
    sharding: Sharding | None = None


@dataclass(frozen=True, eq=False)
class Argument:
    value: Value
    data: Array
    sharding: Sharding | None = None
    memory: str = "device"
    donation: Literal["none", "donor", "alias"] = "none"


@dataclass(frozen=True, eq=False)
class Result:
    value: Value
    sharding: Sharding | None = None
    memory: str = "device"


@dataclass(frozen=True, eq=False)
class Program:
    mesh: Mesh
    arguments: tuple[Argument, ...]
    ops: tuple[Op, ...]
    results: tuple[Result, ...]


def walk(ops: Iterable[Op]) -> Iterator[Op]:
    for op in ops:
        yield op
        for region in op.regions:
            yield from walk(region.ops)


def captures(region: Region) -> list[Value]:
    """The values from outside that a region reads, in order of first use."""
    own = {*region.parameters, *(result for op in region.ops for result in op.results)}
    used = [*(value for op in region.ops for value in reads(op)), *region.yields]
    return [value for value in dict.fromkeys(used) if value not in own]


def reads(op: Op) -> list[Value]:
    return [*op.operands, *(value for region in op.regions for value in captures(region))]


def merged(programs: Sequence[Program]) -> Program:
    """One program that does the work of several on the same mesh."""
    return Program(
        programs[0].mesh,
        tuple(argument for program in programs for argument in program.arguments),
        tuple(op for program in programs for op in program.ops),
        tuple(result for program in programs for result in program.results),
    )


def rewritten(program: Program, change: Callable[[Op], Sequence[Op]], renames: Mapping[Value, Value]) -> Program:
    """Replaces each op, at any depth, by `change(op)`, and each use of a key of `renames` by its value."""

    def rename(value: Value) -> Value:
        return rename(renames[value]) if value in renames else value

    def rewrite_region(region: Region) -> Region:
        return Region(region.parameters, rewrite(region.ops), tuple(map(rename, region.yields)))

    def rewrite(ops: Iterable[Op]) -> tuple[Op, ...]:
        return tuple(
            replace(new, operands=tuple(map(rename, new.operands)), regions=tuple(map(rewrite_region, new.regions)))
            for op in ops
            for new in change(op)
        )

    results = tuple(replace(result, value=rename(result.value)) for result in program.results)
    return replace(program, ops=rewrite(program.ops), results=results)


def live_ops(ops: Sequence[Op], needed: set[Value]) -> tuple[Op, ...]:
    """The ops that `needed` depends on. Adds what they read to it."""
    kept = []
    for op in reversed(ops):
        if not needed.isdisjoint(op.results):
            regions = tuple(replace(region, ops=live_ops(region.ops, set(region.yields))) for region in op.regions)
            kept.append(replace(op, regions=regions))
            needed.update(reads(kept[-1]))
    return tuple(reversed(kept))


def pruned(program: Program) -> Program:
    needed = {result.value for result in program.results}
    ops = live_ops(program.ops, needed)
    return replace(program, arguments=tuple(a for a in program.arguments if a.value in needed), ops=ops)


def on_one_device(program: Program) -> Program:
    """The same computation with no annotations."""
    annotations = (CONSTRAINT, PLACEMENT)
    renames = {op.results[0]: op.operands[0] for op in walk(program.ops) if op.name in annotations}

    def stripped(op: Op) -> list[Op]:
        return [] if op.name in annotations else [replace(op, syntax=op.syntax.replace(ON_HOST, ""))]

    plain = rewritten(program, stripped, renames)
    arguments = tuple(Argument(argument.value, argument.data) for argument in plain.arguments)
    return Program(Mesh(()), arguments, plain.ops, tuple(Result(result.value) for result in plain.results))


def showing_intermediates(program: Program) -> Program:
    """Returns every value that is computed outside a region."""
    return replace(program, results=tuple(Result(value) for op in program.ops for value in op.results))
