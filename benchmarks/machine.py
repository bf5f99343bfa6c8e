"""What the benchmarks on real noise share: load, and running benchlab."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

LOOPS_PER_CORE = 2


@contextmanager
def busy_loops():
    """Each loop has its own session, because Linux may share the CPU among sessions first."""
    loops = [
        subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True)
        for _ in range(LOOPS_PER_CORE * len(os.sched_getaffinity(0)))
    ]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()


def benchlab(folder, *words):
    """Run a task that measures, and return its record and its exit status."""
    argv = [sys.executable, "-m", "benchlab", *map(str, words), "--format", "json"]
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
    if done.returncode not in (0, 1, 3):
        sys.exit(done.stderr)
    return json.loads(done.stdout), done.returncode
