"""check_pencils.py PROGRAM FLAG...: compares pencil-transpose.mlir with NumPy."""

import sys
from pathlib import Path

import numpy as np
from arrays import run

field = np.arange(7 * 11 * 13, dtype=np.int32).reshape(7, 11, 13)
result, _ = run(Path(sys.argv[1]).read_text(), [field], sys.argv[2:])
np.testing.assert_array_equal(result, field[:, ::-1], strict=True)
