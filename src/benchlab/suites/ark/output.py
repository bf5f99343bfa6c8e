"""What the ARK tools and benchlab's drivers print."""

import csv
import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]*)?(?:[eE][-+]?[0-9]+)?")
_COMPLAINT = re.compile(
    r"\b[EF]/\w+: |^(?:pandargs|Error|ERROR|Unhandled exception)\b|error while loading"
)
_AOT_REFUSAL = re.compile(r"Failed to load (AoT file|'.*\.an')")
_THREAD = re.compile(r"^\[TID \w+\] ")
_ASSEMBLER_PLACE = re.compile(r"\s*Line ([0-9]{1,9}), Column ([0-9]{1,9}):")
_ES2PANDA_PLACE = re.compile(r" \[([^\[\]]+):([0-9]{1,9}):([0-9]{1,9})\]\s*$")
_REPORT = re.compile(r"benchlab: (\w+) (-?[0-9]{1,19}(?:\.[0-9]+)?(?:[eE]\+?[0-9]{1,2})?)")
_AOT_METHOD = re.compile(r"Found AOT entrypoint \S+ for method: (\S+)")
_DEOPTIMIZED = re.compile(r"Deoptimize frame: ([^\s,]+)")
_COLLECTION = re.compile(r"I/gc: \[[0-9]+\] \[\w+ \(([^)]*)\)\]")
_PAUSE = re.compile(r"\bpaused:? ([0-9]{1,12}(?:\.[0-9]+)?)(ns|us|ms|s|m)\b")
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "m": 60.0}


@dataclass(frozen=True)
class SourceError:
    """A compiler's first error, with its place in the file that the compiler read."""

    message: str
    line: int
    column: int
    file: str = ""


@dataclass(frozen=True)
class JitMethod:
    name: str
    code_size: int
    seconds: float


@dataclass
class VmLog:
    """What a launch with `--log-level=info` tells. Events count only in the timed loop."""

    is_visible: bool = False
    """Whether any line of the log arrived. Some builds send it to the system's log."""
    aot_methods: set[str] = field(default_factory=set)
    deoptimized: set[str] = field(default_factory=set)
    pauses: list[float] = field(default_factory=list)
    triggered_collections: int = 0
    """The collections that the GC trigger started, rather than a full young space."""


def times(lines: Iterable[str]) -> list[float]:
    """The first and the last line that hold only a number. Some options print banners too."""
    numbers = (float(line) for line in lines if _NUMBER.fullmatch(line.strip()))
    first = next(numbers, None)
    if first is None:
        return []
    return [first, *deque(numbers, maxlen=1)]


def reports(lines: Iterable[str]) -> dict[str, float]:
    """A driver's lines, such as `benchlab: epilog 256`."""
    matches = (_REPORT.search(line) for line in lines)
    return {match[1]: float(match[2]) for match in matches if match}


def source_error(lines: Iterable[str]) -> SourceError | None:
    """The error of `ark_asm`, whose place is on the line after its message."""
    message = None
    for line in lines:
        place = _ASSEMBLER_PLACE.match(line)
        if message and place:
            return SourceError(message, int(place[1]), int(place[2]))
        message = None
        if line.startswith("ERROR:"):
            message = line.removeprefix("ERROR:").strip()
    return None


def es2panda_error(lines: Iterable[str]) -> SourceError | None:
    for line in lines:
        place = _ES2PANDA_PLACE.search(line)
        if place and re.match(r"\w*Error: ", line):
            return SourceError(line[: place.start()], int(place[2]), int(place[3]), place[1])
    return None


def es2panda_abort(lines: Iterable[str]) -> str | None:
    """The text of an error that es2panda did not catch. It comes with no place."""
    for first, second in pairwise(lines):
        if first.endswith("es2panda::Error'"):
            return second.strip().removeprefix("what():").strip()
    return None


def complaint(lines: Iterable[str]) -> str | None:
    """The first error. The end of the output is often only usage text or a backtrace."""
    return _first(_COMPLAINT, lines)


def aot_refusal(lines: Iterable[str]) -> str | None:
    """The line that says an AOT file was not loaded. Newer VMs go on to interpret, and exit 0."""
    return _first(_AOT_REFUSAL, lines)


def is_log_line(line: str) -> bool:
    return "[TID " in line


def is_mark(line: str) -> bool:
    """Whether a line is the assembly driver's mark, which tells a reader of the output nothing."""
    return line in ("benchlab: start 1", "benchlab: stop 1")


def short_name(method: str) -> str:
    """A method's name without the package that logs put in front of its class."""
    return method.rpartition(".")[2]


def deoptimized_method(line: str) -> str | None:
    frame = _DEOPTIMIZED.search(line)
    return short_name(frame[1]) if frame else None


def vm_log(lines: Iterable[str], *, has_marks: bool) -> VmLog:
    """Read both streams in the order of their writing. Without a driver's marks, all counts."""
    log = VmLog()
    is_timed = not has_marks
    for line in lines:
        if is_log_line(line):
            log.is_visible = True
        mark = _REPORT.search(line)
        if mark and mark[1] in ("start", "stop"):
            is_timed = mark[1] == "start"
        method = _AOT_METHOD.search(line)
        if method:
            log.aot_methods.add(short_name(method[1]))
        frame = deoptimized_method(line)
        if frame and is_timed:
            log.deoptimized.add(frame)
        collection = _COLLECTION.search(line)
        if collection and is_timed:
            log.pauses += [float(number) * _SECONDS[unit] for number, unit in _PAUSE.findall(line)]
            if collection[1] == "Threshold":
                log.triggered_collections += 1
    return log


def jit_methods(lines: Iterable[str]) -> list[JitMethod]:
    """The methods that got code, in order, from the file of `--compiler-dump-jit-stats-csv`.

    Its columns are the method, whether it is OSR, bytecode size, code size and nanoseconds.
    """
    methods = []
    for row in csv.reader(lines):
        if len(row) == 5 and row[3].isdecimal() and row[4].isdecimal() and int(row[3]):
            methods.append(JitMethod(row[0], int(row[3]), int(row[4]) / 1e9))
    return methods


def aot_methods(lines: Iterable[str]) -> list[str]:
    """The methods in the file of `--paoc-dump-stats-csv`."""
    return [line.partition(",paoc-summary,")[0] for line in lines if ",paoc-summary," in line]


def known_options(usage: Iterable[str]) -> frozenset[str]:
    matches = (re.match(r"\s*--([\w-]+)", line) for line in usage)
    return frozenset(match[1] for match in matches if match)


def version(lines: Iterable[str]) -> str:
    """The answer to `--version` on one line. Old assemblers do not know that option."""
    return "; ".join(
        line.strip() for line in lines if re.match(r"(Ark|Bytecode) version|Built from ", line)
    )


def _first(pattern: re.Pattern[str], lines: Iterable[str]) -> str | None:
    for line in lines:
        if pattern.search(line):
            return _THREAD.sub("", line).strip()[:300]
    return None
