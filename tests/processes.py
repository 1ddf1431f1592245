"""Runs Python in a child process, for what a process can set or suffer only once."""

import os
import subprocess
import sys
import textwrap

PRELUDE = """
import numpy as np, lsqcore as lq
rng = np.random.default_rng(0)
def megabytes(key):
    return int(open("/proc/self/status").read().split(key + ":")[1].split()[0]) * 1024 / 1e6
"""


def run(arguments, *, launcher=(), **settings):
    """Return the child's output. It must succeed. Settings are environment variables."""
    ours = ("LSQCORE_NUM_THREADS", "LSQCORE_ISA", "OMP_NUM_THREADS")
    environment = {key: value for key, value in os.environ.items() if key not in ours} | settings
    command = [*launcher, sys.executable, *map(str, arguments)]
    child = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)
    assert child.returncode == 0, child.stdout + child.stderr
    return child.stdout.strip()


def run_code(code, **options):
    return run(["-c", PRELUDE + textwrap.dedent(code)], **options)
