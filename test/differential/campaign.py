"""Generates, runs and reports one batch of programs."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from element_types import Types
from failure import RunError
from generate import generate
from meshes import random_mesh
from oracles import Oracle
from printing import module_text
from program import Program, merged, on_one_device, walk
from shardfit_runner import save_tensors
from shrink import Shrinker


@dataclass(frozen=True)
class Finding:
    # More than one if they fail only together.
    programs: tuple[int, ...]
    kind: str
    detail: str
    ops: str
    path: Path
    command: str


def isolate(oracle: Oracle, programs: dict[int, Program]) -> Iterator[tuple[tuple[int, ...], RunError]]:
    """Halves a failing batch until each failure is one program's, or needs both halves."""
    failure = oracle.failure(merged(list(programs.values())))
    if not failure:
        return
    numbers, is_explained = tuple(programs), False
    middle = len(numbers) // 2
    for half in (numbers[:middle], numbers[middle:]) if middle else ():
        for found in isolate(oracle, {number: programs[number] for number in half}):
            is_explained = True
            yield found
    if not is_explained:
        yield numbers, failure


def op_names(program: Program) -> str:
    names = {op.name.split("@")[-1].split(".")[-1] for op in walk(program.ops)}
    return " ".join(sorted(names - {"constant"} or names)) or "no ops"


@dataclass(frozen=True)
class Campaign:
    seed: int
    batch_size: int
    families: tuple[str, ...]
    types: Types
    oracle: Oracle
    keep: Path
    shrink_attempts: int

    def run_batch(self, numbers: range) -> list[Finding]:
        """The programs of a batch share a mesh and the compiler's settings."""
        random = Random(f"batch {self.seed} {numbers[0] // self.batch_size}")
        mesh, oracle = random_mesh(random), self.oracle
        if oracle.shardfit:
            settings = replace(oracle.shardfit, has_overlap=random.random() < 0.6, has_latency=random.random() < 0.4)
            oracle = replace(oracle, shardfit=settings)
        programs = {n: generate(Random(f"program {self.seed} {n}"), mesh, self.families, self.types) for n in numbers}
        findings = []
        for culprits, failure in isolate(oracle, programs):
            # Each attempt at a hang costs the whole timeout.
            attempts = min(self.shrink_attempts, 10) if failure.kind.endswith("hang") else self.shrink_attempts
            shrinker = Shrinker(oracle, merged([programs[number] for number in culprits]), failure, attempts)
            shrinker.shrink()
            findings.append(self.record(oracle, culprits, shrinker.program, shrinker.failure))
        return findings

    def record(self, oracle: Oracle, numbers: tuple[int, ...], program: Program, failure: RunError) -> Finding:
        self.keep.mkdir(parents=True, exist_ok=True)
        stem = self.keep / f"seed{self.seed}-program{numbers[0]}"
        path, command = Path(f"{stem}.mlir"), ""
        if oracle.shardfit:
            words = oracle.shardfit.prepare(on_one_device(program) if failure.is_in_reference else program, stem)
            command = shlex.join([*words, "--check"] if failure.kind == "difference" else words)
            Path(f"{stem}.want.npz").unlink(missing_ok=True)
            if not failure.is_in_reference:
                with suppress(RunError):
                    save_tensors(Path(f"{stem}.want.npz"), oracle.reference(program))
        else:
            path.write_text(module_text(program))
            save_tensors(Path(f"{stem}.in.npz"), [argument.data for argument in program.arguments])
        return Finding(numbers, failure.kind, failure.detail, op_names(program), path, command)
