"""against_numpy.py CASE PROGRAM FOLDER [FLAG...]: runs a program, and requires exactly the results that NumPy gives."""

import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = list[NDArray[Any]]
Case = tuple[Tensors, Tensors]

LEAST, MOST = -(2**31), 2**31 - 1


def one_rank_collectives() -> Case:
    """A collective over one rank changes nothing."""
    a = np.arange(64 * 32, dtype=np.float32).reshape(64, 32)
    return [a], [(a + a) * a]


def division() -> Case:
    """As in XLA: x / 0 has all bits set, x % 0 is x, and the one quotient that overflows wraps."""
    a = np.array([7, -7, 7, -7, 0, LEAST, LEAST, MOST], np.int32)
    b = np.array([2, 2, 0, 0, 0, -1, 0, -1], np.int32)
    quotient = np.array([3, -3, -1, -1, -1, LEAST, -1, -MOST], np.int32)
    remainder = np.array([1, -1, 7, -7, 0, 0, LEAST, 0], np.int32)
    ua, ub = a.view(np.uint32), b.view(np.uint32)
    safe = np.maximum(ub, 1)
    unsigned = [np.where(ub == 0, np.uint32(2**32 - 1), ua // safe), np.where(ub == 0, ua, ua % safe)]
    return [a, b], [quotient, remainder, *unsigned]


def shifts() -> Case:
    """A count of 32 or more, or a negative one, shifts every bit out."""
    a = np.array([5, -5, -5, 5, -5, -5, MOST, -5], np.int32)
    count = np.array([0, 1, 31, 32, 32, 33, 1000, -1], np.int32)
    wide = np.minimum(count.view(np.uint32), 32).astype(np.int64)
    return [a, count], [x.astype(np.int32) for x in (a << wide, a >> wide, a.view(np.uint32) >> wide)]


def saturation() -> Case:
    """A float goes toward zero and stops at the ends of the integer's range. NaN becomes 0."""
    a = np.array([np.nan, np.inf, -np.inf, 2.0**31, -3e9, 300.5, -1.9, 1.9], np.float32)
    finite = np.nan_to_num(a.astype(np.float64))
    return [a], [np.clip(finite, np.iinfo(t).min, np.iinfo(t).max).astype(t) for t in ("int32", "uint32", "int8")]


def extremes() -> Case:
    """Row i has its NaN in column i, so each device holds one in turn. The last row has none."""
    a = -np.arange(1, 11 * 10 + 1, dtype=np.float32).reshape(11, 10)
    a[range(10), range(10)] = [np.nan, -np.nan] * 5
    return [a], [a.max(axis=1), a.min(axis=1)]


def to_bf16(a: NDArray[np.float32]) -> NDArray[np.float32]:
    bits = a.view(np.uint32).astype(np.uint64)
    nearest_even = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000
    return np.where(np.isnan(a), a, nearest_even.astype(np.uint32).view(np.float32))


def rounding() -> Case:
    """Ties go to even, the largest floats overflow, and a NaN with only low bits set stays a NaN."""
    bits = [0x3F808000, 0x3F818000, 0x3F808001, 0x3F807FFF, 0xBF818000, 0x7F7FFFFF, 0x7F800001, 0x3FAB0000]
    a = np.array(bits, np.uint32).view(np.float32)
    narrow = to_bf16(a)
    with np.errstate(invalid="ignore"):
        return [a], [narrow, to_bf16(narrow * narrow)]


CASES = {case.__name__: case for case in (one_rank_collectives, division, shifts, saturation, extremes, rounding)}


def main(case: str, program: str, folder: str, *flags: str) -> None:
    inputs, expected = CASES[case]()
    given, written = Path(folder, "inputs.npz"), Path(folder, "outputs.npz")
    given.parent.mkdir(parents=True, exist_ok=True)
    np.savez(given, *inputs)
    subprocess.run(["shardfit", "run", program, "--inputs", given, "--outputs", written, *flags], check=True)
    with np.load(written) as results:
        for name, want in zip(results.files, expected, strict=True):
            np.testing.assert_array_equal(results[name], want, err_msg=f"{case}, {name}", strict=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
