"""Writes the files that TensorIOTest.cpp reads. Needs numpy and ml_dtypes."""

from pathlib import Path

import ml_dtypes
import numpy as np

counting = np.arange(24, dtype=np.int32).reshape(2, 3, 4)
arrays = [
    counting,
    np.asfortranarray(counting.astype(">i4")),
    np.array([1 + 2j], dtype=">c8"),
    np.array([1.5, -2], dtype=ml_dtypes.bfloat16),
    np.array([True, False]),
    np.float64(0.25),
    np.zeros((0, 3), dtype=np.float16),
    *(np.int32(index) for index in range(7, 12)),
]
here = Path(__file__).parent
np.savez(here / "stored.npz", *arrays)
np.savez_compressed(here / "deflated.npz", *arrays)
