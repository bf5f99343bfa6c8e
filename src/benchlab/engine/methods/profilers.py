"""perf, py-spy and valgrind: how each wraps a command, and how its stacks are read."""

import re
import shlex
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from benchlab.engine.methods import valgrind
from benchlab.engine.methods.base import Instrument
from benchlab.results.explanation import Stack, Stacks
from benchlab.suites.base import Region
from benchlab.suites.site import Site, Wrapper
from benchlab.text import log_lines

UNKNOWN = "[no symbol]"
MAX_SAMPLES = 4000
"""The most samples that perf takes in one launch. Each holds 8 kB of the stack."""

# What compilers append to a copy of a function. It differs from build to build.
_CLONE_SUFFIX = re.compile(
    r"( \[clone [^\]]*\]|\.(constprop|isra|part|cold|llvm|lto_priv)(\.\d+)?|::h[0-9a-f]{16}|@.*)+$"
)
_PERF_FRAME = re.compile(r"\s+[0-9a-f]+ (?P<name>.*) \((?P<file>[/\[].*)\)")


@dataclass
class Profile:
    stacks: Stacks = field(default_factory=lambda: defaultdict(float))
    unnamed: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """The cost of code without symbols, by program or library."""
    files: dict[str, str] = field(default_factory=dict)
    """The program or library of each function, as a path on the target."""

    @property
    def total(self) -> float:
        return sum(self.stacks.values())

    def add(self, stack: Stack, cost: float, file: str = "") -> None:
        """`file` holds the code of the stack's last function."""
        self.stacks[stack] += cost
        if stack[-1] == UNKNOWN and file:
            self.unnamed[PurePosixPath(file).name] += cost
        elif file:
            self.files[stack[-1]] = file


class Profiler(Instrument, ABC):
    unit = "s"
    is_exact = False
    """Whether one launch is enough, because the profiler counts rather than samples."""
    only_python = False

    def within(self, region: Region) -> "Profiler | None":
        """A profiler that sees only what lies between the region's markers, if this one can."""
        return None

    @abstractmethod
    def wrapper(self, stage: str, folder: str, seconds: float) -> Wrapper:
        """The wrapper that leaves a profile in the folder. The bare command takes `seconds`."""

    @abstractmethod
    def read(self, site: Site, folder: str, profile: Profile) -> None:
        """Add what the wrapped commands left in the folder."""


class Perf(Profiler):
    """perf samples the software clock, which virtual machines have too."""

    name = "perf"
    # The thread that watches BPF events would hold up the end of each launch for a second.
    _RECORD = "perf record --quiet --no-buildid --no-buildid-cache --no-bpf-event -e cpu-clock"
    probe = f"{_RECORD} -o - true"

    def wrapper(self, stage: str, folder: str, seconds: float) -> Wrapper:
        period = max(round(seconds / MAX_SAMPLES * 1e9), 250_000)
        # Unwinding by DWARF needs no frame pointers, which optimised code lacks.
        script = f'exec {self._RECORD} -c {period} --call-graph=dwarf,8192 -o "$0/$$" -- "$@"'
        return Wrapper(stage, ["sh", "-c", script, folder], slowdown=3)

    def read(self, site: Site, folder: str, profile: Profile) -> None:
        script = "perf script --no-inline -F period,ip,sym,dso -i"
        for period, frames in _perf_samples(_each_file(site, folder, script)):
            if frames:
                stack = tuple(function_name(frame["name"]) for frame in reversed(frames))
                profile.add(stack, period / 1e9, frames[0]["file"])


class PySpy(Profiler):
    name = "py-spy"
    probe = "py-spy --version"
    only_python = True
    _RATE = 500

    def wrapper(self, stage: str, folder: str, seconds: float) -> Wrapper:
        words = ["py-spy", "record", "--format=raw", f"--rate={self._RATE}", "--subprocesses"]
        # py-spy's status is not the command's, and is often 1 when the command has just ended.
        script = f'{shlex.join(words)} --nolineno -o "$0/$$" -- "$@"; true'
        return Wrapper(stage, ["sh", "-c", script, folder], slowdown=5)

    def read(self, site: Site, folder: str, profile: Profile) -> None:
        for line in _each_file(site, folder, "cat"):
            names, _, samples = line.rpartition(" ")
            # A process's frame is its command line, which may hold semicolons.
            names = re.sub(r'process \d+:".*?"(;|$)', "", names)
            if names and samples.isdecimal():
                profile.add(tuple(names.split(";")), int(samples) / self._RATE)


class Callgrind(Profiler):
    name = "valgrind"
    probe = valgrind.PROBE
    unit = "instructions"
    is_exact = True

    def __init__(self, region: Region | None = None) -> None:
        self._region = region

    def within(self, region: Region) -> Profiler:
        return Callgrind(region)

    def wrapper(self, stage: str, folder: str, seconds: float) -> Wrapper:
        flags = ["--separate-callers=16", "--separate-recs=1"]
        flags += ["--compress-strings=no", "--compress-pos=no"]
        return valgrind.wrapper(stage, folder, *flags, region=self._region)

    def read(self, site: Site, folder: str, profile: Profile) -> None:
        if self._region:
            dumps = valgrind.read_dumps(site, folder)
            inside = {
                dump for each in valgrind.passes_through(self._region, dumps) for dump in each
            }
            site.shell(shlex.join(["rm", "-f", *(dump.path for dump in {*dumps} - inside)]))
        stack: Stack = ()
        file = previous = ""
        for line in _each_file(site, folder, "cat"):
            if line.startswith("ob="):
                file = line.removeprefix("ob=")
            elif line.startswith("fn="):  # Such as fn=leaf'caller'main
                stack = tuple(map(function_name, reversed(line.removeprefix("fn=").split("'"))))
            elif line[:1].isdecimal() and stack and not previous.startswith("calls="):
                profile.add(stack, int(line.partition(" ")[2] or 0), file)
            previous = line


PROFILERS = {profiler.name: profiler for profiler in (PySpy(), Perf(), Callgrind())}
"""The profilers by name, in the order in which they are tried."""


def _each_file(site: Site, folder: str, program: str) -> Iterator[str]:
    """The output of a program for each file in a folder. It may be too long for `site.shell`."""
    script = f'for file in "$0"/*; do [ ! -s "$file" ] || {program} "$file" || exit; done'
    outcome = site.run(["sh", "-c", script, folder], stage="read-profile")
    yield from log_lines(outcome.stdout)
    if outcome.stdout.exists():
        outcome.stdout.unlink()


def _perf_samples(lines: Iterable[str]) -> Iterator[tuple[int, list[re.Match[str]]]]:
    """Each sample's period in nanoseconds, and its frames from the innermost."""
    period = 0
    frames: list[re.Match[str]] = []
    for line in lines:
        frame = _PERF_FRAME.fullmatch(line)
        if line.strip().isdecimal():
            yield period, frames
            period, frames = int(line), []
        elif frame:
            frames.append(frame)
    yield period, frames


def function_name(name: str) -> str:
    """A symbol's name as profiles have it."""
    if name == "[unknown]" or name.startswith("0x"):
        return UNKNOWN
    return _CLONE_SUFFIX.sub("", name) or name
