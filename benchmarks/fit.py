"""What it costs to fit an untuned 7B step into a fraction of its temporaries."""

import re
import statistics
import time

from benchmarks.table import Table
from benchmarks.tools import Figures, Tools, milliseconds
from scripts.toolchain import DevError

PROGRAM = "examples/llama.py --size 7b --data 2 --model 4"
SHARE_OF_TEMPORARIES, MOST_ADDED_TIME, MOST_PLANNING_SECONDS = 0.30, 0.15, 10
PLANS = 3
GIB = 2**30


def _temporary_bytes(plan: Figures) -> float:
    row = re.search(r"^ +temporaries +([\d.]+) GiB$", plan["text"], re.MULTILINE)
    if not row:
        raise DevError(f"this plan does not state its temporaries in GiB:\n{plan['text']}")
    return float(row[1]) * GIB


def measure(tools: Tools) -> Table:
    program = tools.export(PROGRAM)
    written = tools.plan(program, "--memory-budget=1TiB")
    budget = int(written["peak_device_bytes"] - (1 - SHARE_OF_TEMPORARIES) * _temporary_bytes(written))

    clock = []
    for _ in range(PLANS):
        start = time.perf_counter()
        fitted = tools.plan(program, f"--memory-budget={budget}")
        clock.append(time.perf_counter() - start)
    planning = statistics.median(clock)

    def added_time(plan: Figures) -> float:
        return float(plan["predicted_step_seconds"] / written["predicted_step_seconds"] - 1)

    plans = {
        "As written": written,
        "Fitted": fitted,
        "Fitted with no host memory": tools.plan(program, f"--memory-budget={budget}", "--host-memory-budget=0"),
        "A checkpoint on each layer, by hand": tools.plan(tools.export(f"{PROGRAM} --checkpoint")),
    }
    return Table(
        header=["Plan", "Peak", "Temporaries", "On the host", "Predicted step", "Added"],
        rows=[
            [
                name,
                f"{plan['peak_device_bytes'] / GIB:.1f} GiB",
                f"{_temporary_bytes(plan) / _temporary_bytes(written):.0%}",
                f"{plan['peak_host_bytes'] / GIB:.1f} GiB",
                milliseconds(plan["predicted_step_seconds"]),
                f"{added_time(plan):+.1%}",
            ]
            for name, plan in plans.items()
        ],
        summary=f"The budget is {budget / GIB:.1f} GiB, and planning for it took {planning:.1f} s.",
        target=f"{SHARE_OF_TEMPORARIES:.0%} of the temporaries for at most {MOST_ADDED_TIME:.0%} more predicted time, "
        f"planned in under {MOST_PLANNING_SECONDS} s",
        holds=added_time(fitted) <= MOST_ADDED_TIME and planning < MOST_PLANNING_SECONDS,
    )
