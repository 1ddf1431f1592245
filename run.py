#!/usr/bin/env python3
"""Build lsqcore into .venv, then: `run example`, `run test` or `run bench`.

Further arguments go to pytest or to bench/run.py.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
JOBS = {
    "example": ("examples", ["examples/diabetes.py"]),
    "test": ("test", ["-m", "pytest"]),
    "bench": ("bench", ["bench/run.py"]),
}

if len(sys.argv) < 2 or sys.argv[1] not in JOBS:
    sys.exit(__doc__)
extra, arguments = JOBS[sys.argv[1]]
python = ROOT / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
if not python.with_stem("pip").exists():
    venv.create(ROOT / ".venv", with_pip=True, symlinks=os.name != "nt")
print("Building lsqcore; this takes a few minutes.", flush=True)
for command in (["-m", "pip", "install", "--quiet", f".[{extra}]"], arguments + sys.argv[2:]):
    if status := subprocess.call([python, *command], cwd=ROOT):
        sys.exit(status)
