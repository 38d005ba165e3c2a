"""exits.py CODE COMMAND...: passes if the command exits with exactly that code. Its errors go to standard output."""

import subprocess
import sys

code = subprocess.run(sys.argv[2:], stderr=subprocess.STDOUT, check=False).returncode
if code != int(sys.argv[1]):
    sys.exit(f"the exit code was {code}, not {sys.argv[1]}")
