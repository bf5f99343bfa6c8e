"""The time to a verdict on Google Benchmark cases, beside ten default repetitions on each side.

    .venv/bin/python benchmarks/harness_time.py [--cases 100]

It needs g++ and libbenchmark-dev. One case of the changed side does 30% more work, so benchlab's
time includes the confirming rounds. With 100 cases the harness's own side takes over 20 minutes.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SOURCE = """
#include <benchmark/benchmark.h>

static void mix(benchmark::State& state) {
  long steps = 1000 + 10 * state.range(0);
  if (state.range(0) == 1) steps = steps * PERCENT / 100;
  for (auto _ : state) {
    unsigned long value = 1;
    for (long step = 0; step < steps; step++) {
      value = value * 6364136223846793005 + step;
      benchmark::DoNotOptimize(value);
    }
  }
}
BENCHMARK(mix)->DenseRange(1, CASES);
BENCHMARK_MAIN();
"""
PERCENT_OF_WORK = {"old": 100, "new": 130}


def build(folder, cases):
    (folder / "mix.cc").write_text(SOURCE)
    for side, percent in PERCENT_OF_WORK.items():
        flags = ["-O1", f"-DCASES={cases}", f"-DPERCENT={percent}", "-lbenchmark", "-lpthread"]
        subprocess.run(["g++", "mix.cc", "-o", side, *flags], cwd=folder, check=True)


def seconds(argv, folder, statuses=(0,)):
    began = time.perf_counter()
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True)
    if done.returncode not in statuses:
        sys.exit(done.stdout + done.stderr)
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100)
    cases = parser.parse_args().cases
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        build(folder, cases)
        gate = [sys.executable, "-m", "benchlab", "bench.cmd", "./{side}", "--harness", "google"]
        gate += ["--set", "side=old", "--versus", "side=new", "--out", "run"]
        ours = seconds(gate, folder, statuses=(0, 1))
        findings = json.loads((folder / "run" / "comparison.json").read_text())["cases"]
        regressed = [
            each["name"] for each in findings if each["gates"] and each["verdict"] == "regressed"
        ]
        print(f"benchlab: {ours:.0f} s for {cases} cases. Regressed: {regressed}", flush=True)
        theirs = sum(
            seconds([f"./{side}", "--benchmark_repetitions=10"], folder) for side in PERCENT_OF_WORK
        )
    print(f"Ten repetitions a side: {theirs:.0f} s")
    print(f"Ratio: {ours / theirs:.3f}, at a load average of {os.getloadavg()[2]:.1f}")


if __name__ == "__main__":
    main()
