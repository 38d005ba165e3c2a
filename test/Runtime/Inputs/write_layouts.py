"""Writes the inputs and results of layouts.mlir into the current folder."""

import json
import struct
from pathlib import Path

import numpy as np

a = np.arange(35, dtype="f4").reshape(5, 7)
b = np.arange(3 * 4096, dtype="i2").reshape(3, 4096)
# Any byte but zero is true.
c = np.array([2, 0, 1], "u1")
np.savez("in.npz", a, b, c != 0)
np.savez("want.npz", a + a, -b, c == 0, a.sum())

header, data = {}, b""
for index, (name, array) in enumerate([("F32", a), ("I16", b), ("BOOL", c)]):
    header[f"arr_{index}"] = {
        "dtype": name,
        "shape": array.shape,
        "data_offsets": [len(data), len(data) + array.nbytes],
    }
    data += array.tobytes()
text = json.dumps(header).encode()
Path("in.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
