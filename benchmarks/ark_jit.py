"""Whether any `jit` sample of the shipped benchmarks is as slow as the interpreter.

    .venv/bin/python benchmarks/ark_jit.py BUILD [--repeats 17] [--loops 2] [--language pa,ets]

BUILD is a build tree of OpenHarmony 5.0. The run has `--loops` busy loops a core beside it. This
check does not rely on the VM's log, as benchlab's own does: it compares each sample with an
interpreted one. The exit status is 1 if a sample took over half of that.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchlab.results import store
from benchlab.results.record import Case

LIMIT = 0.5


def measure(build: Path, language: str, mode: str, repeats: int) -> list[Case]:
    with tempfile.TemporaryDirectory() as runs:
        flags = ["--bindir", str(build), "--shipped", "--language", language, "--mode", mode]
        flags += [
            "--interpreter-type",
            "irtoc",
            "--runtime-options",
            "gc-trigger-type=heap-trigger",
        ]
        flags += ["--repeats", str(repeats), "--warmup", "0", "--store", runs]
        argv = [sys.executable, "-m", "benchlab", "bench.ark", *flags]
        subprocess.run(argv, check=True, stdout=sys.stderr)
        [record] = Path(runs).glob("*/run.json")
        return store.load(record.parent).cases


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--repeats", type=int, default=17)
    parser.add_argument("--loops", type=int, default=2)
    parser.add_argument("--language", default="pa,ets")
    args = parser.parse_args()

    with ExitStack() as stack:
        for _ in range(args.loops * len(os.sched_getaffinity(0))):
            # Linux shares the processor by session, so each loop gets its own.
            loop = subprocess.Popen(["sh", "-c", "while :; do :; done"], start_new_session=True)
            stack.callback(loop.wait)
            stack.callback(loop.kill)
        interpreted = measure(args.build, args.language, "int", 1)
        compiled = measure(args.build, args.language, "jit", args.repeats)

    print(f"{'case':24}{'samples':>8}{'retakes':>8}{'fastest / int':>15}{'slowest / int':>15}")
    worst = 0.0
    for slow, fast in zip(interpreted, compiled, strict=True):
        shares = [time / min(slow.metrics["time"].samples) for time in fast.metrics["time"].samples]
        retakes = sum(fast.metrics["retakes"].samples)
        print(f"{fast.name:24}{len(shares):8}{retakes:8.0f}{min(shares):15.3f}{max(shares):15.3f}")
        worst = max(worst, *shares)
    return int(worst > LIMIT)


if __name__ == "__main__":
    sys.exit(main())
