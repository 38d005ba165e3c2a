"""strike.py VICTIM SIGNAL ARTIFACT INPUTS [LAUNCHER...]: sends a signal into a run that would go on for days.

The victim is `launcher` or a rank. With a launcher there are two ranks. This prints how each rank ended.
"""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HANG_SECONDS = 120
# The shell outlives its rank to note the exit code.
WRAPPER = """trap : TERM
sh -c 'echo $$ > "$0.pid"; exec "$@" 2> "$0.errors"' "$0" "$@"
code=$?; echo $code > "$0.code"; exit $code"""


def wait_until(condition):
    end = time.monotonic() + HANG_SECONDS
    while not condition():
        if time.monotonic() > end:
            sys.exit("the run hangs")
        time.sleep(0.02)


def read(rank, suffix):
    path = rank.with_suffix(suffix)
    return path.read_text().strip() if path.exists() else ""


def strike(folder, victim, name, artifact, inputs, *launcher):
    ranks = [folder / str(rank) for rank in range(2 if launcher else 1)]
    command = list(launcher)
    for rank in ranks:
        os.mkfifo(rank)
        if launcher:
            command += [":"] * (rank != ranks[0]) + ["-n", "1"]
        command += ["sh", "-c", WRAPPER, rank, "shardfit-run", artifact, "--inputs", rank]
        command += [
            "--outputs",
            "out/results.npz",
            "--json",
            "out/run.json",
            "--repeat",
            "1000000000",
            "--timeout",
            "8",
        ]
    # A job in the background would pass on that it ignores interrupts.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    job = subprocess.Popen(command)
    try:
        # A rank opens its inputs once it has met the others.
        signal.alarm(HANG_SECONDS)
        for rank in ranks:
            rank.write_bytes(Path(inputs).read_bytes())
        signal.alarm(0)
        time.sleep(0.3)
        target = job.pid if victim == "launcher" else int(read(ranks[int(victim)], ".pid"))
        os.kill(target, signal.Signals[name])
        wait_until(lambda: job.poll() is not None)
    finally:
        if job.poll() is None:
            job.terminate()
            for rank in ranks:
                with contextlib.suppress(ProcessLookupError, ValueError):
                    os.kill(int(read(rank, ".pid")), signal.SIGKILL)
    for rank in ranks:
        # Open MPI prints lines of its own when a peer dies during a message.
        errors = [line for line in read(rank, ".errors").splitlines() if line.startswith("error:")]
        print(f"rank {rank.name}: exit {read(rank, '.code')}:", *errors)
    print(f"job: exit {job.returncode}")


with tempfile.TemporaryDirectory() as scratch:
    strike(Path(scratch), *sys.argv[1:])
