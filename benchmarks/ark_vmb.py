"""The time of an operation by `bench.ark` and by ARK's own VMB, on the same files and options.

    .venv/bin/python benchmarks/ark_vmb.py BUILD VMB [--sourcedir DIR] [--turns 3]

BUILD is a build tree of OpenHarmony 5.0, and VMB its `static_core/tests/vm-benchmarks` folder.
VMB only generates its programs, which warm up and time themselves. This script compiles and starts
them, because VMB's runner ends every process named `ark` on a timeout, and aborts in aot mode.
The two take turns. A shared machine's speed can halve for seconds on end, so each tool's fastest
iteration or sample counts. The exit status is 1 if these differ by more than 15%.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchlab.results import store
from benchlab.suites.ark.options import MODES
from benchlab.suites.ark.sources import SHIPPED

TOLERANCE = 0.15
TRIGGER = "gc-trigger-type=heap-trigger"


@dataclass
class VmbProgram:
    name: str
    params: dict[str, str]
    bytecode: Path


def output(*argv: str | Path, env: dict[str, str] | None = None) -> str:
    done = subprocess.run(argv, capture_output=True, text=True, env=os.environ | (env or {}))
    if done.returncode:
        raise SystemExit(f"{argv} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def boot_options(build: Path) -> list[str]:
    return [f"--boot-panda-files={build}/plugins/ets/etsstdlib.abc", "--load-runtimes=ets"]


def generate(build: Path, vmb: Path, sources: Path, folder: Path) -> list[VmbProgram]:
    env = {"PYTHONPATH": str(vmb / "src"), "PYTHONDONTWRITEBYTECODE": "1"}
    flags = "-l", "ets", "-wi", "1", "-mi", "1", "-o", folder
    output(sys.executable, "-m", "vmb", "gen", *flags, sources, env=env)
    programs = []
    for source in sorted(folder.rglob("bench_*.ets")):
        text = source.read_text()
        heading = dict(re.findall(r"(?m)^ +([A-Z][\w ]+): +(.*)", text))
        name = f"{heading['Benchmarks Class']}_{heading['Bench Method'].split()[0]}"
        params = dict(re.findall(r'(\w+)="?([^;"]*)', heading["Parameter Set"]))
        bytecode = source.with_suffix(".abc")
        options = "--extension=ets", "--opt-level=2", f"--output={bytecode}"
        output(build / "bin/es2panda", *options, source)
        files = f"--paoc-panda-files={bytecode}", f"--paoc-output={bytecode}.an"
        output(build / "bin/ark_aot", *boot_options(build), *files)
        programs.append(VmbProgram(name, params, bytecode))
    return programs


def vmb_seconds(build: Path, program: VmbProgram, mode: str, stdlib: Path) -> float:
    options = [f"--{TRIGGER}", "--interpreter-type=cpp"]
    options.append(f"--compiler-enable-jit={str(mode == 'jit').lower()}")
    if mode == "aot":
        options += [f"--aot-files={stdlib}", f"--aot-file={program.bytecode}.an"]
    ark = build / "bin/ark"
    text = output(ark, *boot_options(build), *options, program.bytecode, "ETSGLOBAL::main")
    return min(map(float, re.findall(r"(?:Warmup|Iter) \d+:\d+ ops, (\S+) ns/op", text))) / 1e9


def our_seconds(
    build: Path, sources: Path, program: VmbProgram, stdlib: Path, runs: Path
) -> dict[str, float]:
    """By mode. Naming the standard library's AOT file saves compiling it for each case."""
    seconds = {}
    for modes, extra in (("int,jit", ""), ("aot", f",aot-files={stdlib}")):
        flags = ["--bindir", str(build), "--sourcedir", str(sources), "--test-name", program.name]
        flags += ["--mode", modes, "--runtime-options", TRIGGER + extra, "--store", str(runs)]
        output(sys.executable, "-m", "benchlab", "bench.ark", *flags, "--repeats=3", "--warmup=0")
        for case in store.load(store.find("latest", runs)).cases:
            if all(str(case.params[key]) == value for key, value in program.params.items()):
                seconds[str(case.params["mode"])] = min(case.metrics["time"].samples)
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("vmb", type=Path)
    parser.add_argument("--sourcedir", type=Path, default=SHIPPED / "arkts")
    parser.add_argument("--turns", type=int, default=3)
    args = parser.parse_args()
    build, sources = args.build.resolve(), args.sourcedir.resolve()

    worst = 0.0
    with tempfile.TemporaryDirectory() as scratch:
        stdlib = Path(scratch, "stdlib.an")
        files = f"--paoc-panda-files={build}/plugins/ets/etsstdlib.abc", f"--paoc-output={stdlib}"
        output(build / "bin/ark_aot", *boot_options(build), *files)
        programs = generate(build, args.vmb.resolve(), sources, Path(scratch, "vmb"))
        print(f"{'case':28}{'mode':5}{'VMB, ns':>12}{'ours, ns':>12}   ratio")
        for program in programs:
            theirs, ours = [], []
            for _ in range(args.turns):
                theirs.append({mode: vmb_seconds(build, program, mode, stdlib) for mode in MODES})
                ours.append(our_seconds(build, sources, program, stdlib, Path(scratch, "runs")))
            label = f"{program.name} {' '.join(program.params.values())}"
            for mode in MODES:
                fastest = [min(turn[mode] for turn in turns) for turns in (theirs, ours)]
                ratio = fastest[1] / fastest[0]
                worst = max(worst, abs(ratio - 1))
                times = "".join(f"{seconds * 1e9:12.1f}" for seconds in fastest)
                print(f"{label:28}{mode:5}{times}{ratio:8.2f}", flush=True)
    print(f"The largest difference is {worst:.0%}.")
    return int(worst > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
