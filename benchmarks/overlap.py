"""How much transfer time overlap hides, by the clock, on CPU devices with slowed links."""

import statistics
from collections import defaultdict
from pathlib import Path

from benchmarks.table import Table
from benchmarks.tools import LLAMA_FULLY_SHARDED, RUNS, Tools, milliseconds

TRANSFER_SHARE, LEAST_HIDDEN = 0.5, 0.8
MODES = ("off", "on")


def _choose_link_rate(tools: Tools, program: Path) -> int:
    """A round rate at which the transfers take `TRANSFER_SHARE` of this machine's compute time."""
    counted = tools.run(tools.compile(program, "--target=cpu", "--hardware", tools.this_cpu, "--overlap=off"))
    rate = counted["collective_bytes"] / (TRANSFER_SHARE * counted["step_seconds"])
    return int(float(f"{rate:.2g}"))


def measure(tools: Tools) -> Table:
    program = tools.export(LLAMA_FULLY_SHARDED)
    rate = _choose_link_rate(tools, program)
    hardware = tools.this_cpu_with(link_bytes_per_second=rate, host_link_bytes_per_second=rate)
    artifacts = {
        mode: tools.compile(program, "--target=cpu", "--hardware", hardware, f"--overlap={mode}") for mode in MODES
    }

    # The four cases take turns, so that a drift in the machine's speed touches them alike.
    quick, slowed = defaultdict(list), defaultdict(list)
    for _ in range(RUNS):
        for mode, artifact in artifacts.items():
            quick[mode].append(tools.run(artifact)["step_seconds"])
            slowed[mode].append(tools.run(artifact, f"--link-rate={rate}")["step_seconds"])

    steps = {mode: (statistics.median(quick[mode]), statistics.median(slowed[mode])) for mode in MODES}
    exposed = {mode: slow - plain for mode, (plain, slow) in steps.items()}
    hidden = 1 - exposed["on"] / exposed["off"]
    return Table(
        header=["`--overlap`", "Step, links unslowed", "Step, links slowed", "Exposed"],
        rows=[[f"`{mode}`", *map(milliseconds, (*steps[mode], exposed[mode]))] for mode in MODES],
        summary=f"With links of {rate / 1e6:.0f} MB/s, overlap hides {hidden:.0%} of the transfer time.",
        target=f"at least {LEAST_HIDDEN:.0%} hidden",
        holds=exposed["off"] > 0 and hidden >= LEAST_HIDDEN,
    )
