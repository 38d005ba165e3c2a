"""Runs the commands in a page's `console` blocks, and checks the output that it shows.

`...` stands for any lines, or for any text inside a line. A line's first size or time may be off by a factor of DRIFT,
and its other numbers may be anything. A command fails if and only if the page shows an error.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

DRIFT = 1.3
UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40, "us": 1e-6, "ms": 1e-3, "s": 1}
FIGURE = re.compile(rf"(\d[\d.]*) ({'|'.join(UNITS)})\b")


def words_of(line):
    return " ".join(re.sub(r"\d+(\.\d+)?", "#", FIGURE.sub("#", line)).split())


def first_figure(line):
    found = FIGURE.search(line)
    return float(found[1]) * UNITS[found[2]] if found else None


def is_alike(shown, printed):
    if not re.fullmatch(".*".join(map(re.escape, words_of(shown).split("..."))), words_of(printed)):
        return False
    wanted, found = first_figure(shown), first_figure(printed)
    return wanted is None or (found is not None and wanted / DRIFT <= found <= wanted * DRIFT)


def find_mismatch(shown, printed):
    """The first shown line that no way of filling the gaps accounts for, if there is one."""
    positions = {0}
    for line in shown:
        if line == "...":
            positions = set(range(min(positions), len(printed) + 1))
        else:
            positions = {i + 1 for i in positions if i < len(printed) and is_alike(line, printed[i])}
        if not positions:
            return line.strip()
    return None if len(printed) in positions else "(the end of the output)"


def read_commands(page):
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        for transcript in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
            command, *shown = transcript.splitlines()
            yield command, shown


def check(command, shown, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env={**os.environ, "PATH": path},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if done.returncode != int(any("error:" in line for line in shown)):
        problem = f"exited with {done.returncode}"
    elif shown and (line := find_mismatch(shown, done.stdout.splitlines())) is not None:
        problem = f"does not print: {line}"
    else:
        return True
    print(f"$ {command}\n{done.stdout}The command above {problem}\n")
    return False


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("page", type=Path)
parser.add_argument("examples", type=Path)
parser.add_argument("folder", type=Path, help="where the commands run, beside a copy of the examples")
options = parser.parse_args()

commands = list(read_commands(options.page))
if not commands:
    sys.exit(f"{options.page} has no commands")
shutil.copytree(options.examples, options.folder / "examples", dirs_exist_ok=True)
failures = sum(not check(command, shown, options.folder) for command, shown in commands)
sys.exit(f"{failures} commands no longer match {options.page}" if failures else 0)
