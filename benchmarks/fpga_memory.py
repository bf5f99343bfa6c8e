"""The memory of bench.fpga on a 20 MB text and 7,500 patterns, beside the original's index size.

    .venv/bin/python benchmarks/fpga_memory.py

Each row starts with an empty index cache. Its figure is the highest sum of the resident memory of
benchlab and all its descendants, sampled every 20 ms, or the exact peak of the largest process if
that is higher. It exits 1 over 1 GB.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from benchlab.suites.fpga.fmindex import texts

SIZE, PATTERNS, GOAL = 20_000_000, 7500, 1e9


def wide(size):
    """English-like, with as many different bytes as XML has."""
    text = texts.english(size)
    text[::1000] = np.resize(np.arange(32, 128, dtype=np.uint8), len(text[::1000]))
    return text


def resident(pid):
    """Of a process and its descendants, in bytes."""
    with suppress(OSError):
        own = int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
        children = [
            child
            for file in Path(f"/proc/{pid}/task").glob("*/children")
            for child in file.read_text().split()
        ]
        return own + sum(map(resident, children))
    return 0


def peak(text, device, folder):
    flags = f"-c {PATTERNS} -l 4,8 -m 1000000 -n 1 --device {device} --log-level silence"
    argv = [sys.executable, "-m", "benchlab", "bench.fpga", "-f", text, *flags.split()]
    with tempfile.TemporaryDirectory() as cache:
        process = subprocess.Popen([*argv, "--env", f"BENCHLAB_CACHE={cache}"], cwd=folder)
        highest = 0
        while True:
            pid, status, usage = os.wait4(process.pid, os.WNOHANG)
            if pid:
                break
            highest = max(highest, resident(process.pid))
            time.sleep(0.02)
    if status:
        sys.exit(f"bench.fpga failed on {text.name} with --device {device}.")
    return max(highest, usage.ru_maxrss * 1024)


def main():
    peaks = []
    print(f"{'text':6}{'device':8}{'peak MB':>8}{'.fm MB':>8}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        for make in (texts.dna, wide):
            text, path = make(SIZE), Path(folder, make.__name__)
            text.tofile(path)
            original = (SIZE + 1) * (5 + 4 * (len(np.unique(text)) + 1))
            for device in ("auto", "numpy"):
                used = peak(path, device, folder)
                peaks.append(used)
                sizes = f"{used / 1e6:8.0f}{original / 1e6:8.0f}"
                print(f"{path.name:6}{device:8}{sizes}{used / original:7.2f}", flush=True)
    return max(peaks) > GOAL


if __name__ == "__main__":
    sys.exit(main())
