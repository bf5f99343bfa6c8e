"""One small program in each language, in whose function `minor` a change can be planted."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple


class Program(NamedTuple):
    files: list[str]
    build: str
    task: list[str]
    memory_metric: str | None = "peak_memory"


PROGRAMS = {
    "c": Program(["work.c"], "gcc -O1 -g work.c -o work", ["bench.cmd", "./work"]),
    "c++": Program(["work.cc"], "g++ -O1 -g work.cc -o work", ["bench.cmd", "./work"]),
    "rust": Program(["work.rs"], "rustc -O -g work.rs", ["bench.cmd", "./work"]),
    "go": Program(
        ["go.mod", "work_test.go"],
        "go vet .",
        ["bench.cmd", "go test .", "--harness=go"],
        "allocations",
    ),
    "python": Program(["work.py"], "python3 -V", ["bench.cmd", "python3 work.py"]),
    "javascript": Program(["work.js"], "node -v", ["bench.cmd", "node work.js"]),
    "java": Program(["Work.java"], "javac Work.java", ["bench.cmd", "java -XX:+UseSerialGC Work"]),
    "service": Program(
        ["server.c", "service.toml"],
        "gcc -O1 -g server.c -o work",
        ["bench.run", "service.toml"],
        None,
    ),
}


def build(program, folder):
    for name in program.files:
        shutil.copy(Path(__file__).with_name(name), folder)
    subprocess.run(program.build, shell=True, cwd=folder, check=True, capture_output=True)


def sides(program, kind, factor):
    """The flags of a run whose changed side has `factor` times the time or memory in `minor`."""
    variable = "WORK" if kind == "time" else "HEAP"
    flags = ["--env=WORK=2", "--env=HEAP=2", f"--versus=env.{variable}=0{2 * factor}"]
    return flags if kind == "time" else [*flags, f"--metric={program.memory_metric}"]
