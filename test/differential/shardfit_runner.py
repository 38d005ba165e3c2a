"""Runs programs with `shardfit run`."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from element_types import BF16, Array
from failure import RunError
from printing import module_text
from program import Program

# Without latency the planner chooses the plans that it would choose for large tensors.
NO_LATENCY = {"base": "h100", "link_latency_seconds": 0, "host_link_latency_seconds": 0, "kernel_latency_seconds": 0}


def save_tensors(path: Path, tensors: Sequence[Array]) -> None:
    # NumPy has no bf16, so it travels as raw bytes.
    np.savez(path, *(np.array(t.view("V2") if t.dtype == BF16.scalar else t, order="C") for t in tensors))


def load_tensors(path: Path) -> list[Array]:
    with np.load(path) as archive:
        tensors = [archive[f"arr_{i}"] for i in range(len(archive.files))]
    return [tensor.view(BF16.scalar) if tensor.dtype == "V2" else tensor for tensor in tensors]


def gist(output: str) -> str:
    """The first error, less the paths, types and numbers that change as a program shrinks."""
    found = re.search(r"error: (.*)", output)
    return ": " + re.sub(r"\S*[\d/]\S*", "_", found[1])[:60] if found else ""


@dataclass(frozen=True)
class Shardfit:
    tools: Path
    # These come last, and replace the runner's own choice of the same flag.
    flags: tuple[str, ...]
    timeout_seconds: float
    has_overlap: bool = True
    has_latency: bool = True

    def prepare(self, program: Program, stem: Path) -> list[str]:
        """Writes the files of a run, and returns its command."""
        Path(f"{stem}.mlir").write_text(module_text(program))
        save_tensors(Path(f"{stem}.in.npz"), [argument.data for argument in program.arguments])
        hardware = stem.with_name("no-latency.json")
        if not self.has_latency:
            hardware.write_text(json.dumps(NO_LATENCY))
        choices = {
            "--target": "cpu",
            "--matmul-precision": "highest",
            "--overlap": "on" if self.has_overlap else "off",
            "--hardware": "h100" if self.has_latency else str(hardware),
            "--inputs": f"{stem}.in.npz",
            "--outputs": f"{stem}.out.npz",
        }
        overridden = {flag.partition("=")[0] for flag in self.flags}
        words = [word for choice in choices.items() if choice[0] not in overridden for word in choice]
        return [str(self.tools / "shardfit"), "run", f"{stem}.mlir", *words, *self.flags]

    def run(self, program: Program, *, is_reference: bool = False) -> list[Array]:
        with tempfile.TemporaryDirectory(prefix="shardfit-differential-") as folder:
            command = self.prepare(program, Path(folder) / "program")
            try:
                done = subprocess.run(command, capture_output=True, timeout=self.timeout_seconds, check=False)
            except subprocess.TimeoutExpired:
                raise RunError("hang", f"no end in {self.timeout_seconds} s", is_in_reference=is_reference) from None
            if done.returncode:
                output = (done.stderr or done.stdout).decode(errors="replace")
                status = f"signal {-done.returncode}" if done.returncode < 0 else f"exit {done.returncode}"
                raise RunError(status + gist(output), output, is_in_reference=is_reference)
            try:
                outputs = load_tensors(Path(folder) / "program.out.npz")
            except (OSError, EOFError, KeyError, ValueError, zipfile.BadZipFile) as error:
                raise RunError("bad outputs", str(error), is_in_reference=is_reference) from None
        if [output.shape for output in outputs] != [result.value.shape for result in program.results]:
            raise RunError("bad outputs", f"shapes {[o.shape for o in outputs]}", is_in_reference=is_reference)
        return outputs
