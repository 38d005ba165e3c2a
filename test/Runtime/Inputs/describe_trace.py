"""describe_trace.py FILE: prints each device's tracks, the source files of its spans, and its highest memory sample."""

import json
import sys
from pathlib import Path

events = json.loads(Path(sys.argv[1]).read_text())["traceEvents"]
for process in (event for event in events if event["name"] == "process_name"):
    own = [event for event in events if event["pid"] == process["pid"]]
    tracks = [event["args"]["name"] for event in own if event["name"] == "thread_name"]
    files = {Path(event["args"]["location"]).name.split(":")[0] for event in own if "location" in event["args"]}
    peak = max(event["args"]["bytes"] for event in own if event["ph"] == "C")
    print(f"{process['args']['name']}: {' '.join(tracks)}; from {' '.join(sorted(files))}; {peak} bytes")
