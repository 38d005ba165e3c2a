"""Runs `shardfit` on NumPy arrays."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np


def run(program: str, inputs: list[np.ndarray], flags: list[str]) -> tuple[np.ndarray, dict]:
    """The one result of a program's text, and the figures that the runtime counted."""
    with tempfile.TemporaryDirectory() as scratch:
        given, result, figures = (Path(scratch) / name for name in ("inputs.npz", "result.npy", "figures.json"))
        np.savez(given, *inputs)
        command = ["shardfit", "run", "-", "--inputs", given, "--outputs", result, "--json", figures, *flags]
        subprocess.run(command, input=program, text=True, stdout=subprocess.DEVNULL, check=True)
        return np.load(result), json.loads(figures.read_text())
