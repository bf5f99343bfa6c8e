"""The time to a right answer, in whole runs, beside another checkout.

    .venv/bin/python benchmarks/verdict_speed.py [--work one] [--runs 20] [--against CHECKOUT]

It needs g++, git and Google Benchmark. `one` and `bisect` want a quiet machine, and count every
start of the measured program. The others run beside two busy loops for each core. The other
checkout's `./run` must have been used once, and its runs take turns with those of this one.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import nullcontext
from pathlib import Path

from machine import busy_loops

ROOT = Path(__file__).resolve().parent.parent
COMMITS, CULPRIT = 32, 21
LOOP = """
#include <stdio.h>
#include <stdlib.h>
static volatile unsigned long sink;
static void spin(long steps) {
  unsigned long value = 1;
  while (steps--) value = (value ^ value >> 7) * 6364136223846793005 + 1;
  sink = value;
}
"""
COMMAND = """
int main(int, char **words) {
  fputc('.', fopen(getenv("LAUNCHES"), "a"));
  spin(100000 * atol(words[1]));
}
"""
HARNESS = """
#include <benchmark/benchmark.h>
static void planted(benchmark::State &state) {
  long steps = 100 * atol(getenv("WORK"));
  for (auto _ : state) spin(steps);
}
static void steady(benchmark::State &state) { for (auto _ : state) spin(state.range(0)); }
BENCHMARK(planted);
BENCHMARK(steady)->Arg(1000)->Arg(20000);
BENCHMARK_MAIN();
"""
SUITE = """
vars.work = 100
[[cases]]
name = "planted"
command = "FOLDER/loop {work}"
[[cases]]
name = "steady"
command = "FOLDER/loop {size}"
matrix.size = [60, 70, 80, 90, 100, 110, 120, 130, 140]
"""
COMMANDS = ["bench.run", "suite.toml"]
GOOGLE = ["bench.cmd", "./harness", "--harness=google", "--env=WORK=100"]
WORK = {
    "one": (nullcontext, ["bench.cmd", "./loop {work}", "--set=work=100", "--versus=work=130"]),
    "bisect": (
        nullcontext,
        [
            *("bench.bisect", "--repo=history", f"--good=HEAD~{COMMITS}", "--bad=HEAD"),
            "--task=bench.cmd 'sh {worktree}/work.sh'",
        ],
    ),
    "commands-slower": (busy_loops, [*COMMANDS, "--versus=work=130"]),
    "commands-equal": (busy_loops, [*COMMANDS, "--versus=work=0100"]),
    "harness-slower": (busy_loops, [*GOOGLE, "--versus=env.WORK=130"]),
    "harness-equal": (busy_loops, [*GOOGLE, "--versus=env.WORK=0100"]),
}


def prepare(folder):
    for name, main, libraries in (("loop", COMMAND, []), ("harness", HARNESS, ["-lbenchmark"])):
        (folder / "main.cc").write_text(LOOP + main)
        subprocess.run(["g++", "-O1", "main.cc", "-o", name, *libraries], cwd=folder, check=True)
    (folder / "suite.toml").write_text(SUITE.replace("FOLDER", str(folder)))
    git = ["git", "-C", folder / "history", "-c", "user.name=x", "-c", "user.email=x@example.org"]
    subprocess.run(["git", "init", "-q", folder / "history"], check=True)
    for number in range(COMMITS + 1):
        work = 150 if number >= CULPRIT else 100
        (folder / "history/work.sh").write_text(f"# {number}\nexec {folder}/loop {work}\n")
        subprocess.run([*git, "add", "."], check=True)
        subprocess.run([*git, "commit", "-qm", f"Change {number}"], check=True)


def run_once(folder, checkout, words):
    """The exit status, the starts of the measured program, and the seconds."""
    launches = folder / "launches"
    launches.write_text("")
    variables = {"LAUNCHES": str(launches), "BENCHLAB_CACHE": str(folder / "cache")}
    began = time.monotonic()
    done = subprocess.run(
        [checkout / ".venv/bin/python", "-m", "benchlab", *words],
        cwd=folder,
        env=os.environ | variables,
        capture_output=True,
        text=True,
    )
    seconds = time.monotonic() - began
    if done.returncode == 2 or (words[0] == "bench.bisect" and not names_culprit(done.stdout)):
        raise SystemExit(done.stdout + done.stderr)
    return done.returncode, launches.stat().st_size, seconds


def names_culprit(output):
    return f"Change {CULPRIT}" in output.rpartition("The first ")[2]


def evaluate(folder, name, runs, other, other_runs):
    load, words = WORK[name]
    found = defaultdict(list)
    with load():
        for number in range(runs):
            found["this"].append(run_once(folder, ROOT, words))
            if other and number < other_runs:
                found["other"].append(run_once(folder, other, words))
    for checkout, rows in found.items():
        statuses, launches, seconds = zip(*rows, strict=True)
        exits = ", ".join(f"exit {it} in {count}" for it, count in Counter(statuses).items())
        starts = f"{statistics.median(launches):g} launches (at most {max(launches)}), "
        line = f"{name}, {checkout}: {exits}; {starts * any(launches)}"
        print(f"{line}{statistics.median(seconds):.1f} s", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", action="append", choices=WORK)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--against", type=Path)
    parser.add_argument("--against-runs", type=int, help="fewer runs for the other checkout")
    flags = parser.parse_args()
    other = flags.against and flags.against.resolve()
    with tempfile.TemporaryDirectory() as name:
        prepare(Path(name))
        for work in flags.work or WORK:
            evaluate(Path(name), work, flags.runs, other, flags.against_runs or flags.runs)


if __name__ == "__main__":
    main()
