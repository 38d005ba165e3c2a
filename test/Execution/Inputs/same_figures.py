"""same_figures.py PLAN RUN: passes if the runtime counted exactly the bytes that the plan promised."""

import json
import sys
from pathlib import Path

plan, run = (json.loads(Path(path).read_text()) for path in sys.argv[1:])
for key in ("peak_device_bytes", "peak_host_bytes", "collective_bytes", "host_copy_bytes"):
    if plan[key] != run[key]:
        sys.exit(f"{key} is {plan[key]} in the plan, but {run[key]} in the run")
