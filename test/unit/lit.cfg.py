"""Runs the GoogleTest programs. lit provides `config`."""

from pathlib import Path

import lit.formats

build = Path(config.build_dir)

config.name = "Shardfit-Unit"
config.test_format = lit.formats.GoogleTest(".", "Tests")
config.test_source_root = config.test_exec_root = str(build / "unit")
config.environment["LD_LIBRARY_PATH"] = str(build / "stand-in")
