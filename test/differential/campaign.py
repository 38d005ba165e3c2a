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
from shardfit_runner import Budget, Restructuring, Shardfit, Trial, save_tensors
from shrink import Shrinker

MODES = ("plain", "budget", "forced", "sliced")
# In one module, a budget would squeeze only the largest program, and microbatches slice only that one.
HEAVY_MODES = ("budget", "forced")


@dataclass(frozen=True)
class Finding:
    # More than one if they fail only together.
    programs: tuple[int, ...]
    kind: str
    detail: str
    ops: str
    path: Path
    commands: tuple[str, ...]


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


def random_settings(random: Random, shardfit: Shardfit, mode: str) -> Shardfit:
    shardfit = replace(shardfit, has_overlap=random.random() < 0.6, has_latency=random.random() < 0.4)
    if mode == "budget":
        share = random.choice([0, 0, 1, *(random.random() for _ in range(4))])
        spare_host_bytes = random.choice([None, None, None, 0, random.randrange(1 << 14)])
        return replace(shardfit, budget=Budget(share, spare_host_bytes, random.random() < 0.1))
    if mode == "forced":
        largest_bytes = random.choice([None, 16, 64, 256, 1024, 4096])
        level = random.choice([0, 1, 2, 3, 4, 99])
        return replace(shardfit, restructuring=Restructuring(level, largest_bytes, random.random() < 0.4))
    if mode == "sliced":
        return replace(shardfit, restructuring=Restructuring(0, random.choice([4, 16, 64]), microbatches=False))
    return shardfit


@dataclass(frozen=True)
class Campaign:
    seed: int
    batch_size: int
    families: tuple[str, ...]
    types: Types
    modes: tuple[str, ...]
    oracle: Oracle
    keep: Path
    shrink_attempts: int

    def run_batch(self, numbers: range) -> list[Finding]:
        """The programs of a batch share a mesh and a mode."""
        batch = numbers[0] // self.batch_size
        mesh, mode = random_mesh(Random(f"batch {self.seed} {batch}")), self.modes[batch % len(self.modes)]
        is_heavy = mode in HEAVY_MODES
        programs = {
            n: generate(Random(f"program {self.seed} {n}"), mesh, self.families, self.types, is_heavy=is_heavy)
            for n in numbers
        }
        if not is_heavy:
            return self.run_together(programs, mode, Random(f"settings {self.seed} batch {batch}"))
        return [
            finding
            for n, program in programs.items()
            for finding in self.run_together({n: program}, mode, Random(f"settings {self.seed} {n}"))
        ]

    def run_together(self, programs: dict[int, Program], mode: str, random: Random) -> list[Finding]:
        oracle = self.oracle
        if oracle.shardfit:
            oracle = replace(oracle, shardfit=random_settings(random, oracle.shardfit, mode))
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
        path, commands = Path(f"{stem}.mlir"), []
        if oracle.shardfit:
            trial = Trial(oracle.shardfit.for_reference() if failure.is_in_reference else oracle.shardfit, stem)
            with suppress(RunError):
                trial.run(on_one_device(program) if failure.is_in_reference else program)
            commands = trial.commands
            if failure.kind == "difference":
                commands[-1] += " " + shlex.join(["--expect", f"{stem}.want.npz"])
            Path(f"{stem}.want.npz").unlink(missing_ok=True)
            if not failure.is_in_reference:
                with suppress(RunError):
                    save_tensors(Path(f"{stem}.want.npz"), oracle.reference(program))
        else:
            path.write_text(module_text(program))
            save_tensors(Path(f"{stem}.in.npz"), [argument.data for argument in program.arguments])
        return Finding(numbers, failure.kind, failure.detail, op_names(program), path, tuple(commands))
