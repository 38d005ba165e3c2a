"""Makes a failing program small, one simplification at a time. Every candidate is as comparable as the original."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from element_types import Array
from failure import RunError
from meshes import Dimension, Mesh, Sharding
from oracles import Oracle
from printing import module_text
from program import Argument, Op, Program, Result, pruned, rewritten, showing_intermediates, walk
from values import Value, draw

Item = TypeVar("Item")


def with_item(items: tuple[Item, ...], position: int, *new: Item) -> tuple[Item, ...]:
    return (*items[:position], *new, *items[position + 1 :])


def replacing(program: Program, old: Op, new: Sequence[Op], renames: dict[Value, Value]) -> Program:
    return rewritten(program, lambda op: new if op is old else [op], renames)


def fewer_results(program: Program) -> Iterator[Program]:
    results, half = program.results, len(program.results) // 2
    if half:
        yield replace(program, results=results[:half])
        yield replace(program, results=results[half:])
        yield from (replace(program, results=with_item(results, i)) for i in range(len(results)))


def earlier_results(program: Program) -> Iterator[Program]:
    returned = {result.value for result in program.results}
    for op in program.ops:
        if returned.isdisjoint(op.results):
            yield from (replace(program, results=(Result(value),)) for value in op.results if value.is_general)


def inlined_regions(program: Program) -> Iterator[Program]:
    """A callee, a branch or one trip of a loop in place of its op."""
    for op in walk(program.ops):
        for region in op.regions:
            if [value.type for value in region.yields] == [value.type for value in op.results]:
                renames = dict(zip(region.parameters, op.operands, strict=False))
                yield replacing(program, op, region.ops, renames | dict(zip(op.results, region.yields, strict=True)))


def bypassed_ops(program: Program) -> Iterator[Program]:
    for op in walk(program.ops):
        result, *others = op.results
        for operand in op.operands if result.is_general and not others else ():
            if operand.type == result.type and operand.facts.within(result.facts):
                yield replacing(program, op, [], {result: operand})


def plainer_shardings(sharding: Sharding) -> Iterator[Sharding]:
    yield Sharding(tuple(Dimension(dimension.axes) for dimension in sharding.dimensions))
    for d, dimension in enumerate(sharding.dimensions):
        for i in range(len(dimension.axes)):
            shorter = replace(dimension, axes=with_item(dimension.axes, i))
            candidate = replace(sharding, dimensions=with_item(sharding.dimensions, d, shorter))
            if candidate.is_valid:
                yield candidate


def with_shardings(program: Program, mesh: Mesh, change: Callable[[Sharding], Sharding]) -> Program:
    def changed(sharding: Sharding | None) -> Sharding | None:
        return change(sharding) if sharding else None

    return Program(
        mesh,
        tuple(replace(argument, sharding=changed(argument.sharding)) for argument in program.arguments),
        rewritten(program, lambda op: [replace(op, sharding=changed(op.sharding))], {}).ops,
        tuple(replace(result, sharding=changed(result.sharding)) for result in program.results),
    )


def shardings(program: Program) -> list[Sharding]:
    holders: list[Argument | Op | Result] = [*program.arguments, *walk(program.ops), *program.results]
    return [holder.sharding for holder in holders if holder.sharding]


def without_axis(program: Program, position: int) -> Program:
    name, _ = program.mesh.axes[position]
    mesh = Mesh(with_item(program.mesh.axes, position) or ((name, 1),))
    return with_shardings(program, mesh, lambda sharding: sharding.without(name))


def smaller_meshes(program: Program) -> Iterator[Program]:
    axes = program.mesh.axes
    yield replace(program, mesh=Mesh(axes))
    subdivided = {a.name for s in shardings(program) for d in s.dimensions for a in d.axes if a.part}
    for i, (name, size) in enumerate(axes):
        candidate = without_axis(program, i)
        if all(sharding.is_valid for sharding in shardings(candidate)):
            yield candidate
        for smaller in () if name in subdivided else range(2, min(size, 5)):
            yield replace(program, mesh=Mesh(with_item(axes, i, (name, smaller))))


def substituting(program: Program, old: Sharding, new: Sharding) -> Program:
    return with_shardings(program, program.mesh, lambda sharding: new if sharding is old else sharding)


def plainer_annotations(program: Program) -> Iterator[Program]:
    for i, argument in enumerate(program.arguments):
        for plainer in (
            replace(argument, donation="none"),
            replace(argument, memory="device"),
            replace(argument, sharding=None),
        ):
            yield replace(program, arguments=with_item(program.arguments, i, plainer))
    for i, result in enumerate(program.results):
        for plainer_result in (replace(result, memory="device"), replace(result, sharding=None)):
            yield replace(program, results=with_item(program.results, i, plainer_result))
    for sharding in shardings(program):
        yield from (substituting(program, sharding, plainer) for plainer in plainer_shardings(sharding))


class Shrinker:
    def __init__(self, oracle: Oracle, program: Program, failure: RunError, attempts: int) -> None:
        self.oracle = oracle
        self.program = program
        self.failure = failure
        self.attempts_left = attempts
        self.tried = {module_text(program)}

    def intermediates(self, program: Program) -> dict[Value, Array]:
        shown = showing_intermediates(program)
        try:
            values = self.oracle.reference(shown) if shown.results else []
        except RunError:
            return {}
        return dict(zip((result.value for result in shown.results), values, strict=False))

    def arguments_for_ops(self, program: Program) -> Iterator[Program]:
        """Last op first. Values inside regions, or that the reference cannot compute, are drawn afresh."""
        known = self.intermediates(program)
        random = np.random.default_rng(0)
        for op in reversed(list(walk(program.ops))):
            # When the reference itself fails, what the values are does not matter.
            if not all(value in known or value.is_general or self.failure.is_in_reference for value in op.results):
                continue
            if op.name == "stablehlo.constant" and not op.results[0].shape:
                continue
            new = [
                Argument(v, known[v] if v in known else draw(random, v.shape, v.element, v.facts)) for v in op.results
            ]
            rest = replacing(program, op, [], {})
            yield replace(rest, arguments=(*rest.arguments, *new))
            # The op may only have been passing a sharding on.
            for source in program.arguments:
                if (
                    source.value in op.operands
                    and source.sharding
                    and source.value.rank == new[0].value.rank
                    and new[0].value.size
                ):
                    yield replace(
                        rest, arguments=(*rest.arguments, replace(new[0], sharding=source.sharding), *new[1:])
                    )

    def accepts(self, candidate: Program) -> bool:
        text = module_text(candidate)
        if text in self.tried or self.attempts_left <= 0:
            return False
        self.tried.add(text)
        self.attempts_left -= 1
        failure = self.oracle.failure(candidate)
        if not failure or failure.kind != self.failure.kind:
            return False
        self.program, self.failure = candidate, failure
        return True

    def shrink(self) -> None:
        steps: list[Callable[[Program], Iterator[Program]]] = [
            *(fewer_results, earlier_results, inlined_regions, self.arguments_for_ops),
            *(bypassed_ops, smaller_meshes, plainer_annotations),
        ]
        self.accepts(pruned(self.program))
        before = None
        while before is not self.program:
            before = self.program
            for step in steps:
                while self.attempts_left > 0 and any(self.accepts(pruned(c)) for c in step(self.program)):
                    pass
