"""How often `bench.explain` names a planted function first, and nothing where sides are equal.

    PYTHONPATH=. .venv/bin/python benchmarks/causes.py [--trials 20] [--loops N] [LANGUAGE ...]

Each program of tests/programs/causes has a function with a tenth of its cost or less. The changed
side gives that function five times the work, or five times the memory. A trial is one run and its
explanation, whatever the run's verdict.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time

from tests.programs import causes

FACTOR = 5


def benchlab(folder, *words):
    argv = [sys.executable, "-m", "benchlab", *words, "--format=json"]
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
    if not done.stdout:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout)


def explained(folder, program, kind, factor):
    benchlab(folder, *program.task, *causes.sides(program, kind, factor))
    (case,) = benchlab(folder, "bench.explain", "--filter=*")["cases"]
    return case


def measure(name, kind, trials):
    program, began = causes.PROGRAMS[name], time.monotonic()
    found = quiet = 0
    with tempfile.TemporaryDirectory() as folder:
        causes.build(program, folder)
        for _ in range(trials):
            planted, equal = (explained(folder, program, kind, each) for each in (FACTOR, 1))
            is_found = any("minor" in each["name"] for each in planted["functions"][:1])
            is_quiet = bool(equal["profiler"]) and not equal["functions"]
            found, quiet = found + is_found, quiet + is_quiet
            for case in [planted] * (not is_found) + [equal] * (not is_quiet):
                print(" ", case["profiler"], case["functions"][:2], case["notes"], file=sys.stderr)
    print(
        f"{name:11}{kind:7}named first {found}/{trials}, equal sides name nothing {quiet}/{trials}"
        f"  {planted['profiler']}, {(time.monotonic() - began) / trials / 2:.0f} s a trial",
        flush=True,
    )
    return min(found, quiet) >= 0.95 * trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=list(causes.PROGRAMS))
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--loops", type=int, default=0, help="busy loops beside the trials")
    parser.add_argument("--kind", choices=["time", "memory"])
    flags = parser.parse_args()
    # Each loop ends by itself when this process is gone.
    busy = ["sh", "-c", 'while kill -0 "$PPID"; do :; done']
    for _ in range(flags.loops):
        subprocess.Popen(busy, stderr=subprocess.DEVNULL)
    met = [
        measure(name, kind, flags.trials)
        for name in flags.languages
        for kind in ([flags.kind] if flags.kind else ["time", "memory"])
        if kind == "time" or causes.PROGRAMS[name].memory_metric
    ]
    return 0 if all(met) else 1


if __name__ == "__main__":
    raise SystemExit(main())
