"""Makes one random program: grows its ops, chooses its results and annotates its boundary."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from random import Random

from builder import Builder
from element_types import Types
from families import OP_FAMILIES
from meshes import Mesh, Sharding, random_sharding
from program import HOST_KINDS, Argument, Program, Result, pruned, reads
from values import Value

BOUNDARY_FAMILIES = ("host", "donation")
FAMILIES = (*OP_FAMILIES, *BOUNDARY_FAMILIES)


def choose_results(b: Builder) -> list[Value]:
    """Every value that nothing reads, and sometimes one more: an intermediate, an argument or a repeat."""
    used = {value for op in b.ops for value in reads(op)}
    results = [value for op in b.ops for value in op.results if value.is_general and value not in used]
    if not results:
        results.append(b.operand())
    if b.chance(0.3):
        results.append(b.random.choice(b.visible))
    b.random.shuffle(results)
    return results


def donate(b: Builder, arguments: list[Argument], results: list[Result]) -> None:
    for i, argument in enumerate(arguments):
        if b.chance(0.3):
            continue
        arguments[i] = replace(argument, donation=b.random.choice(["alias", "alias", "donor"]))
        alike = [j for j, result in enumerate(results) if result.value.type == argument.value.type]
        if alike and b.chance(0.8):
            j = b.random.choice(alike)
            results[j] = Result(results[j].value, argument.sharding, argument.memory)


def generate(random: Random, mesh: Mesh, families: Collection[str], types: Types, *, is_heavy: bool) -> Program:
    """A heavy program has code of the `pressure` family, if that is allowed. No other program has."""
    # A few families a program meet each other more often than all of them at once would.
    allowed = [name for name in OP_FAMILIES if name in families and name != "pressure"]
    chosen = random.sample(allowed, min(len(allowed), random.randint(2, 6)))
    chosen += [name for name in ("elementwise", "constraint") if name in allowed and random.random() < 0.5]
    b = Builder(random, mesh, {name: OP_FAMILIES[name] for name in chosen}, types)
    if is_heavy and "pressure" in families:
        b.grow(random.randint(0, 1) if chosen else 0)
        rule = random.choice(OP_FAMILIES["pressure"])
        any(b.attempt(rule) for _ in range(8))
        b.grow(random.randint(0, 2) if chosen else 0)
    elif chosen:
        b.grow(random.randint(1, 7))
    host_share = 0.4 if "host" in families and b.chance(0.25) else 0

    def memory() -> str:
        return random.choice(HOST_KINDS) if b.chance(host_share) else "device"

    def sharding(value: Value) -> Sharding | None:
        return random_sharding(random, mesh, value.shape) if b.chance(0.85) else None

    results = [Result(value, sharding(value), memory()) for value in choose_results(b)]
    arguments = [replace(a, sharding=sharding(a.value), memory=memory()) for a in b.arguments]
    if "donation" in families and b.chance(0.25):
        donate(b, arguments, results)
    program = Program(mesh, tuple(arguments), tuple(b.ops), tuple(results))
    # Dead ops and unused arguments must compile too.
    return program if b.chance(0.2) else pruned(program)
