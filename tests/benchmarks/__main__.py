"""Prints the tables of docs/performance.md: python -m tests.benchmarks [PART ...]"""

import sys
import tempfile
from pathlib import Path

from tests.benchmarks import commands, daemon, interactive, load, side_by_side

PARTS = {
    "peers": side_by_side.main,
    "daemon": daemon.main,
    "interactive": interactive.main,
    "commands": commands.main,
    "load": load.main,
}

if unknown := set(sys.argv[1:]) - PARTS.keys():
    sys.exit(f"There is no part called {unknown.pop()}. The parts are {', '.join(PARTS)}.")
for name in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory() as scratch:
        PARTS[name](Path(scratch).resolve())
