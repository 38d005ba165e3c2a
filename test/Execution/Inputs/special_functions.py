"""special_functions.py SCRATCH FLAG...: the special functions must give the results that JAX gives."""

import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
from jax import lax

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_enable_x64", True)


def smooth(x):
    return [f(x) for f in (lax.acos, lax.asin, lax.asinh, lax.atan, lax.cosh, lax.erf, lax.erfc, lax.sinh)] + [
        lax.acosh(x + 3),
        lax.atanh(x / 2),
    ]


def rounded(x):
    return [lax.reduce_precision(x, exponent, mantissa) for exponent, mantissa in ((5, 10), (8, 7), (4, 3), (11, 52))]


def bits(x):
    parts = lax.bitcast_convert_type(x, np.uint8)
    whole = lax.bitcast_convert_type(parts[..., ::-1], f"int{8 * x.dtype.itemsize}")
    steps = [lax.bitcast_convert_type(lax.nextafter(x, to), whole.dtype) for to in (x + 1, x - 1, x)]
    return [parts, whole, *steps]


def check(function, argument, tolerance, wanted=None):
    Path(f"{scratch}.mlir").write_text(jax.jit(function).lower(argument).as_text())
    np.savez(f"{scratch}.in.npz", argument)
    np.savez(f"{scratch}.want.npz", *(wanted or jax.jit(function)(argument)))
    files = [f"{scratch}.mlir", "--inputs", f"{scratch}.in.npz", "--expect", f"{scratch}.want.npz"]
    subprocess.run(["shardfit", "run", *files, "--tolerance", str(tolerance), *flags], check=True)


scratch, flags = sys.argv[1], sys.argv[2:]
line = np.linspace(-1, 1, 201)
wide = np.concatenate([line * 1e5, line * 1e-5, [np.inf, np.nan, 1 + 2**-8, 1 + 3 * 2**-8]])
for dtype, tolerance in ((np.float32, 1e-6), (np.float64, 1e-14)):
    check(smooth, line.astype(dtype), tolerance)
    check(rounded, wide.astype(dtype), 0)
    check(bits, line.astype(dtype), 0)
    near_one = np.concatenate([line, 1 - np.finfo(dtype).eps * 8.0 ** np.arange(7), [1.5]]).astype(dtype)
    exact = jax.scipy.special.ndtri((1 - np.abs(near_one.astype(np.float64))) / 2) * -np.sign(near_one) / np.sqrt(2)
    check(lax.erf_inv, near_one, 10 * tolerance, [np.asarray(exact, dtype)])
