"""check_key_switch.py EXAMPLE FLAG...: compares the example with NumPy, for several lists of indices."""

import math
import re
import sys
from pathlib import Path

import numpy as np
from arrays import run

DEVICES, POOL, EXAMPLE_PICKS = 8, 40, 21
OLD_WIDTH, NEW_WIDTH = 129, 33
SHIFTS = np.array([60, 56, 52, 48], np.uint64)

random = np.random.default_rng(0)
CASES = {
    "none": [],
    "one": [37],
    "sparse": [0, 1, 2, 19, 36, 38, 39],
    "repeated": [5, 39, 5, 5, 0, 17, 39, 5, 4],
    "permuted": random.permutation(POOL),
    "as shipped": random.choice(POOL, EXAMPLE_PICKS, replace=False),
}


def words(*shape: int) -> np.ndarray:
    return random.integers(0, 2**64, shape, np.uint64)


def with_picks(example: str, count: int) -> str:
    """JAX would fold an empty batch away, so the sizes are changed in the text."""
    return re.sub(rf"(?<=[<:]){EXAMPLE_PICKS}(?=[x,])", str(count), example)


def switch(rows: np.ndarray, key: np.ndarray) -> np.ndarray:
    digits = (rows[:, :-1, None] >> SHIFTS) & np.uint64(15)
    results = -np.einsum("rmd,mdn->rn", digits, key)
    results[:, -1] += rows[:, -1]
    return results


def check(example: str, picks: np.ndarray, flags: list[str]) -> None:
    pool, key, switched = words(POOL, OLD_WIDTH), words(OLD_WIDTH - 1, len(SHIFTS), NEW_WIDTH), words(POOL, NEW_WIDTH)
    result, figures = run(with_picks(example, len(picks)), [pool, picks, key, switched], flags)
    switched[picks] = switch(pool[picks], key)
    np.testing.assert_array_equal(result, switched, strict=True)

    # At most an all-reduce of the picked rows and a gather of the results: even for 40 rows, less than the key.
    foreign_rows = (DEVICES - 1) * math.ceil(len(picks) / DEVICES)
    assert figures["devices"] == DEVICES, figures
    assert figures["collective_bytes"] <= foreign_rows * (2 * OLD_WIDTH + NEW_WIDTH) * pool.itemsize, figures
    assert figures["host_copy_bytes"] == 0, figures


for name, indices in CASES.items():
    print(name, flush=True)
    check(Path(sys.argv[1]).read_text(), np.array(indices, np.int32), sys.argv[2:])
