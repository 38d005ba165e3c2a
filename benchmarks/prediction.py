"""The predicted step against the clock, on a calibrated CPU."""

import statistics
from pathlib import Path

from benchmarks.table import Table
from benchmarks.tools import LLAMA_FULLY_SHARDED, LLAMA_TENSOR_PARALLEL, RUNS, Tools, milliseconds

PROGRAMS = {
    "Llama step, fully sharded": LLAMA_FULLY_SHARDED,
    "Llama step, tensor parallel": LLAMA_TENSOR_PARALLEL,
    "Convolutions with halos": "benchmarks/programs.py convolutions",
    "3-D FFT and its inverse": "benchmarks/programs.py fft",
    "Heat stencil, 20 steps": "benchmarks/programs.py stencil",
}
MOST_ERROR = 0.25


def measure(tools: Tools) -> Table:
    flags: list[str | Path] = ["--target=cpu", "--hardware", tools.this_cpu]
    rows, errors = [], []
    for name, script in PROGRAMS.items():
        program = tools.export(script)
        predicted = tools.plan(program, *flags)["predicted_step_seconds"]
        artifact = tools.compile(program, *flags)
        measured = statistics.median(tools.run(artifact)["step_seconds"] for _ in range(RUNS))
        errors.append(predicted / measured - 1)
        rows.append([name, milliseconds(predicted), milliseconds(measured), f"{errors[-1]:+.0%}"])
    worst = max(map(abs, errors))
    return Table(
        header=["Program", "Predicted", "Measured", "Error"],
        rows=rows,
        summary=f"The largest error is {worst:.0%}.",
        target=f"every prediction within {MOST_ERROR:.0%}",
        holds=worst <= MOST_ERROR,
    )
