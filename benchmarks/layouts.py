"""Verdicts on commits that move code, with and without other layouts.

    .venv/bin/python benchmarks/layouts.py [moved] [work] [time] [designs] [--commits 20]
        [--languages c,c++,rust,go] [--metric cpu_time] [--mode default]

Each program spends its time in one short loop, and each commit puts 16 more bytes of code before
it. `moved` judges such commits, and `work` ones that also run the loop 10% more often. `time` is
the time of a diff that confirms a regression of 30%, builds included. `designs` compares aligning
both sides with averaging over layouts. A program is sensitive on this CPU if `--layouts 1` finds
changes in `moved`.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

LAPS = 100_000
MODES = ["--layouts 1", "default", "--layouts 32"]
CHANGES = ("regressed", "improved")

C_MAIN = """
void scan(volatile int *cells, int n);
static int cells[1024];
int main(void) { for (long i = LAPS; i--;) scan(cells, 1024); return 0; }
"""
C_SCAN = """
void scan(volatile int *cells, int n) {
    GUARDS
    for (int i = 0; i < n; i++) if (cells[i] > 7) cells[i] = 1;
}
"""
CXX_MAIN = """
#include <vector>
long count(std::vector<int> &cells);
int main() {
    std::vector<int> cells(1024);
    long sum = 0;
    for (long i = LAPS; i--;) sum += count(cells);
    return sum != 0;
}
"""
CXX_COUNT = """
#include <vector>
long count(std::vector<int> &cells) {
    for (volatile int &cell : cells) if (cell > 700) cell = 1;
    return cells[0];
}
"""
CMAKE = """
cmake_minimum_required(VERSION 3.13)
project(tool CXX)
add_library(count SHARED unused.cc count.cc)
add_executable(tool main.cc)
target_link_libraries(tool count)
"""
RUST = """
use std::hint::black_box;
#[no_mangle] #[inline(never)]
fn scan(cells: &[u32]) {
    for cell in cells {
        if unsafe { std::ptr::read_volatile(cell) } > 700 { black_box(cell); }
    }
}
fn main() {
    let cells = vec![0; 1024];
    for _ in 0..LAPS { scan(black_box(&cells)); }
}
"""
RUST_UNUSED = """
#[no_mangle] extern "C" fn other_NUMBER() -> i32 { NUMBER }
#[used] static KEEP_NUMBER: extern "C" fn() -> i32 = other_NUMBER;
"""
GO = """
var cells = make([]int32, 1024)
//go:noinline
func scan(cells []int32) {
    if len(cells) == 7 { cells[3] = 5 }
    for i := range cells { if cells[i] > 700 { cells[i] = 1 } }
}
func main() {
    for i := 0; i < LAPS; i++ { scan(cells) }
    for _, other := range others { cells[0] += other() }
}
"""
GO_UNUSED = "//go:noinline\nfunc otherNUMBER() int32 { return NUMBER }\n"

BUILDS = {
    "c": "cc -O2 -o tool main.c unused.c scan.c",
    "c++": "cmake -B out -DCMAKE_CXX_FLAGS=-O2 && cmake --build out && cp out/tool .",
    "rust": "cargo build --release && cp target/release/tool .",
    "go": "go build -o tool .",
}


def sources(language, unused, laps, guards):
    def each(template):
        return "".join(template.replace("NUMBER", str(it)) for it in range(1, unused + 2))

    in_c = each("int otherNUMBER(void) { return NUMBER; }\n")
    checks = "".join(f"if (n == {-7 - 900 * it}) cells[{it}] = 1; " for it in range(guards))
    files = {
        "c": {"main.c": C_MAIN, "unused.c": in_c, "scan.c": C_SCAN.replace("GUARDS", checks)},
        "c++": {
            "main.cc": CXX_MAIN,
            "unused.cc": in_c,
            "count.cc": CXX_COUNT,
            "CMakeLists.txt": CMAKE,
        },
        "rust": {
            "Cargo.toml": '[package]\nname = "tool"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/main.rs": RUST + each(RUST_UNUSED),
        },
        "go": {
            "go.mod": "module example.org/tool\n",
            "main.go": f"package main\n{each(GO_UNUSED)}{GO}"
            f"var others = []func() int32{{{each('otherNUMBER, ')}}}\n",
        },
    }
    return {name: text.replace("LAPS", str(laps)) for name, text in files[language].items()}


class Project:
    def __init__(self, folder, language, flags):
        self.folder, self.language, self.flags = folder / language, language, flags
        self.folder.mkdir()
        self._commits = {}
        self._git("init")

    def commit(self, unused=0, laps=LAPS, guards=0):
        if (unused, laps, guards) not in self._commits:
            for name, text in sources(self.language, unused, laps, guards).items():
                (self.folder / name).parent.mkdir(exist_ok=True)
                (self.folder / name).write_text(text)
            self._git("add", ".")
            self._git("commit", "--message", "Next")
            self._commits[unused, laps, guards] = self._git("rev-parse", "HEAD")
        return self._commits[unused, laps, guards]

    def diff(self, base, changed, *flags, build=None):
        """The gating finding."""
        with tempfile.TemporaryDirectory() as out:
            argv = [sys.executable, "-m", "benchlab", "bench.diff", base, changed, "--out", out]
            argv += ["--build", build or BUILDS[self.language], "--task", "bench.cmd ./tool"]
            done = subprocess.run(
                [*argv, *self.flags, *flags], cwd=self.folder, capture_output=True, text=True
            )
            if not Path(out, "comparison.json").exists():
                sys.exit(done.stderr)
            findings = json.loads(Path(out, "comparison.json").read_text())["cases"]
        return next(finding for finding in findings if finding["gates"])

    def _git(self, *words):
        identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.org"]
        argv = ["git", *identity, *words]
        done = subprocess.run(argv, cwd=self.folder, capture_output=True, text=True, check=True)
        return done.stdout.strip()


def judge_commits(projects, commits, work, modes):
    """Print each verdict, and then how often each came."""
    tallies = {mode: Counter() for mode in modes}
    steps = ((project, step) for step in itertools.count() for project in projects)
    for project, step in itertools.islice(steps, commits):
        base, changed = project.commit(step), project.commit(step + 1, round(LAPS * work))
        cells = []
        for mode in modes:
            found = project.diff(base, changed, *([] if mode == "default" else mode.split()))
            verdict, ratio = found["verdict"], found["ratio"] or 1
            is_near = verdict == "regressed" and work > 1 and abs(ratio - work) <= 0.03
            tallies[mode][verdict if verdict in CHANGES else "no change"] += 1
            tallies[mode]["within 3 points"] += is_near
            tallies[mode]["undecided"] += bool(found.get("undecided"))
            cells.append(f"{verdict:12} {ratio:.3f} {found['reason'] or '':16}")
        print(f"{project.language:5}{step:3} ", *cells, flush=True)
    for mode, tally in tallies.items():
        print(f"{mode}: {dict(+tally)}")


def time_diffs(projects):
    for project in projects:
        base, changed = project.commit(), project.commit(laps=round(LAPS * 1.3))
        seconds = {"one": [], "default": []}
        for _ in range(3):
            for mode, flags in (("one", ["--layouts", "1"]), ("default", [])):
                began = time.perf_counter()
                project.diff(base, changed, "--rebuild", *flags)
                seconds[mode].append(time.perf_counter() - began)
        one, default = map(statistics.median, seconds.values())
        print(
            f"{project.language}: {one:.1f} s and {default:.1f} s, a ratio of {default / one:.2f}"
        )


def compare_designs(project):
    """Each commit adds a check before the loop, which costs 0.1% but moves it in its function."""
    aligned = BUILDS["c"].replace("-O2", "-O2 -falign-functions=64")
    for guards in range(1, 7):
        sides = project.commit(guards=guards - 1), project.commit(guards=guards)
        pinned = project.diff(*sides, "--layouts", "1", build=aligned)
        averaged = project.diff(*sides, "--layouts", "8")
        cells = (f"{each['verdict']} {each['ratio']:.2f}" for each in (pinned, averaged))
        print("{} checks: aligned {}, averaged {}".format(guards, *cells), flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["moved", "work", "time", "designs"])
    parser.add_argument("--commits", type=int, default=20)
    parser.add_argument("--languages", default="c,c++,rust")
    parser.add_argument("--metric")
    parser.add_argument("--mode", action="append", help="default, or flags such as --layouts=8")
    args = parser.parse_args()
    flags = ["--metric", args.metric] if args.metric else []
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BENCHLAB_CACHE"] = f"{scratch}/cache"
        languages = args.languages.split(",")
        projects = {each: Project(Path(scratch), each, flags) for each in {"c", *languages}}
        chosen = [projects[each] for each in languages]
        if "moved" in args.parts:
            judge_commits(chosen, args.commits, 1, args.mode or MODES[:2])
        if "work" in args.parts:
            judge_commits(chosen, args.commits, 1.1, args.mode or MODES)
        if "time" in args.parts:
            time_diffs(chosen)
        if "designs" in args.parts:
            compare_designs(projects["c"])


if __name__ == "__main__":
    main()
