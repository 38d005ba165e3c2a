"""check_spectral.py EXAMPLE FLAG...: compares the example with the same scheme in NumPy."""

import sys
from pathlib import Path

import numpy as np
from arrays import run

SIDE, STEPS = 32, 4
DIFFUSION, TIME_STEP = 0.05, 0.1

start = np.random.default_rng(0).uniform(-1, 1, (SIDE,) * 3).astype(np.float32)
result, _ = run(Path(sys.argv[1]).read_text(), [start], sys.argv[2:])

squares = np.fft.fftfreq(SIDE, 1 / SIDE) ** 2
stiffness = 1 + TIME_STEP * DIFFUSION * (squares[:, None, None] + squares[:, None] + squares)
field = start.astype(np.float64)
for _ in range(STEPS):
    field = np.fft.ifftn(np.fft.fftn(field + TIME_STEP * (field - field**3)) / stiffness).real
np.testing.assert_allclose(result, field, rtol=0, atol=1e-5)
