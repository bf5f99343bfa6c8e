"""Whole runs that look for a small change beside two busy loops for each core.

    PYTHONPATH=. .venv/bin/python benchmarks/small_changes.py [--runs 20] [--method count]

It needs gcc and valgrind. One program is built with more work in its loop, and is compared with
the usual build. For false alarms, the usual build is compared with a copy of itself. The methods
`pytest` and `criterion` count a benchmark of that harness, whose untimed set-up gets cheaper.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from machine import benchlab, busy_loops

from tests.suites.harnesses import counted

SOURCE = """
static volatile unsigned long sink;

int main(void) {
  unsigned long value = 1;
  for (long step = 0; step < STEPS; step++) value = (value ^ value >> 7) * 6364136223846793005 + 1;
  sink = value;
}
"""
METHODS = {
    "count": (["--count", "instructions"], 1_000_000, 1),
    "duet": (["--duet"], 20_000_000, 5),
    "plain": ([], 20_000_000, 5),
}
"""The flags, the steps of the loop, and by how many percent the slower build has more."""
HARNESSES = ("pytest", "criterion")


def evaluate(folder, method, runs):
    flags, steps, percent = METHODS[method]
    (folder / "work.c").write_text(SOURCE)
    for name, extra in (("base", 0), ("same", 0), ("more", percent)):
        define = f"-DSTEPS={steps * (100 + extra) // 100}"
        subprocess.run(["gcc", "-O1", define, "work.c", "-o", name], cwd=folder, check=True)
    for name, title in (("more", f"{percent}% more work"), ("same", "the same code")):
        words = ["bench.cmd", "./{side}", "--set=side=base", f"--versus=side={name}", *flags]
        began = time.monotonic()
        alarms = sum(benchlab(folder, *words)[1] == 1 for _ in range(runs))
        seconds = (time.monotonic() - began) / runs
        print(f"{method}, {title}: {alarms} of {runs} regressed, {seconds:.0f} s each", flush=True)


def evaluate_harness(folder, harness, runs):
    words = [*counted.task(harness, folder), "--count=instructions"]
    words += ["--env=STEPS=20000", "--versus=env.STEPS=20200"]
    words += ["--env=SET_UP=20000", "--versus=env.SET_UP=5000"]
    found = sum(benchlab(folder, *words)[1] == 1 for _ in range(runs))
    print(f"{harness}, 1% more work: {found} of {runs} regressed", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--method", action="append", choices=[*METHODS, *HARNESSES])
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, busy_loops():
        for method in flags.method or [*METHODS, *HARNESSES]:
            (evaluate if method in METHODS else evaluate_harness)(Path(name), method, flags.runs)


if __name__ == "__main__":
    main()
