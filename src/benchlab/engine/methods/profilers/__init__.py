"""The profilers, and which of them fit a metric and a command."""

import re
from collections.abc import Sequence

from benchlab.engine.methods.profilers.base import BYTES, PEAK, Profiler
from benchlab.engine.methods.profilers.go import GoHeap
from benchlab.engine.methods.profilers.java import FlightRecorder, FlightRecorderHeap
from benchlab.engine.methods.profilers.native import Callgrind, Dhat, Perf
from benchlab.engine.methods.profilers.node import V8, V8Heap
from benchlab.engine.methods.profilers.python import Memray, PySpy
from benchlab.engine.methods.profilers.waiting import PerfWaits

__all__ = [
    "TIMED_STACKS",
    "Profiler",
    "cpu_profilers",
    "heap_profilers",
    "language_of",
    "wait_profilers",
]

_PROGRAMS = {
    "python": re.compile(r"python[\d.]*|pytest|asv|.+\.py"),
    "javascript": re.compile(r"node(js)?|npx|npm|pnpm|yarn|vitest|tsx|.+\.[cm]?js"),
    "java": re.compile(r"java"),
    "go": re.compile(r"go"),
}
_HARNESSES = {
    **dict.fromkeys(("pytest", "asv", "pyperf"), "python"),
    "vitest": "javascript",
    "jmh": "java",
    "go": "go",
}
TIMED_STACKS = {
    # After an await, a benchmark's stack has the user's files and none of the harness's.
    ("V8", "vitest"): r"\(tinybench/|^(?!.*\(@?vite).*\([^/()]+\.[cm]?[jt]sx?\)",
    ("JFR", "jmh"): r"_jmhStub(;|$)",
}
"""By profiler and harness, a pattern for the folded stacks of the timed work."""
# What may stand before a command's program: a launcher, its flags and numbers, and variables.
_BEFORE_PROGRAM = re.compile(
    r"(.*/)?(sh|bash|env|exec|nice|nohup|taskset|time|timeout|uv|poetry)|run|[-\d].*|\w+=.*"
)


def cpu_profilers() -> list[Profiler]:
    """The profilers of time, in the order in which they are tried."""
    return [PySpy(), V8(), FlightRecorder(), Perf(), Callgrind()]


def wait_profilers(language: str) -> list[Profiler]:
    """The profilers that can name a function that waits. An event loop or a JVM hides it."""
    by_language: dict[str, list[Profiler]] = {"python": [PySpy(sees_waits=True)], "": [PerfWaits()]}
    return by_language.get(language, [])


def heap_profilers(metric: str) -> list[Profiler]:
    found: list[Profiler] = [Memray(metric), GoHeap(metric)]
    if metric in (PEAK, BYTES):  # These two sample by size, and so cannot count.
        found += [V8Heap(metric), FlightRecorderHeap(metric)]
    return [*found, Dhat(metric)]


def programs_of(argv: Sequence[str]) -> list[str]:
    """The program of a command, or those of a shell line."""
    programs = []
    for command in re.split(r"[;&|()\n]", " ".join(argv)):
        words = (word.strip("\"'") for word in command.split())
        programs.append(next((it for it in words if not _BEFORE_PROGRAM.fullmatch(it)), ""))
    return list(filter(None, programs))


def language_of(argv: Sequence[str], harness: str = "") -> str:
    """The language that a command's functions are written in. It is empty for native code."""
    names = [program.rpartition("/")[2] for program in programs_of(argv)]
    found = (language for language, it in _PROGRAMS.items() if any(map(it.fullmatch, names)))
    return _HARNESSES.get(harness) or next(found, "")
