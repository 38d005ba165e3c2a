"""holds_at_most.py MIB COMMAND...: passes if the command succeeds within that much resident memory."""

import resource
import subprocess
import sys

subprocess.run(sys.argv[2:], check=True, close_fds=False)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
if peak > int(sys.argv[1]):
    sys.exit(f"the command held {peak:.0f} MiB")
