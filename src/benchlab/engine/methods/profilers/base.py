"""What a profiler declares, and the profile that it fills."""

import re
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from benchlab.engine.methods.base import Instrument, Sample
from benchlab.results.explanation import Stack, Stacks
from benchlab.suites.base import Region
from benchlab.suites.site import Site, Wrapper
from benchlab.text import log_lines

UNKNOWN = "[no symbol]"
PEAK, ALLOCATIONS, BYTES = "peak_memory", "allocations", "allocated_bytes"

# What compilers append to a copy of a function. It differs from build to build.
_CLONE_SUFFIX = re.compile(
    r"( \[clone [^\]]*\]|\.(constprop|isra|part|cold|llvm|lto_priv)(\.\d+)?|::h[0-9a-f]{16}|@.*)+$"
)
_ADDRESS = re.compile(r"(0x)?[0-9a-f]+")


class SourceLine(NamedTuple):
    file: str
    line: int


@dataclass
class Profile:
    stacks: Stacks = field(default_factory=lambda: defaultdict(float))
    unnamed: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """The cost of code without symbols, by program or library."""
    files: dict[str, str] = field(default_factory=dict)
    """The program or library of each function, as a path on the target."""
    sources: dict[str, SourceLine] = field(default_factory=dict)
    """A line of each function, where the profiler gives one."""
    compiled_code: Mapping[range, str] = field(default_factory=dict)
    """What a JIT has compiled in the launch that is being read."""

    def name_of(self, symbol: str, address: str) -> str:
        """A frame's name, by its symbol or else by its address in hexadecimal."""
        name = function_name(symbol)
        if name != UNKNOWN or not self.compiled_code or not _ADDRESS.fullmatch(address):
            return name
        number = int(address, 16)
        return next((it for span, it in self.compiled_code.items() if number in span), UNKNOWN)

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

    def add_frames(self, frames: Sequence["Frame"], cost: float) -> None:
        """Add a stack, outermost first. A runtime's own frames count for the code that called."""
        own = list(frames)
        while own and own[-1].is_runtime:
            own.pop()
        own = own or list(frames)
        if own and cost:
            self.add(tuple(frame.name for frame in own), cost, own[-1].file)
            if own[-1].source:
                self.sources.setdefault(own[-1].name, own[-1].source)


class Frame(NamedTuple):
    name: str
    source: SourceLine | None = None
    is_runtime: bool = False
    """Whether it belongs to an allocator, an interpreter or a standard library."""
    file: str = ""


class Profiler(Instrument, ABC):
    unit = "s"
    is_exact = False
    """Whether one launch is enough, because the profiler counts rather than samples."""
    sees_waits = False
    """Whether its costs hold the time in which a function waited."""
    languages: Sequence[str] = ()
    """The languages whose own functions it names. Without any, it names native ones."""
    advice = ""
    """How to get it."""
    region: Region | None = None
    """The part of a command to which `within` has confined it."""

    def within(self, region: Region) -> "Profiler | None":
        """A profiler that sees only what lies between the region's markers, if this one can."""
        return None

    def is_ready(self, sample: Sample) -> bool:
        """Whether it works on the sample's target. It may install itself for that."""
        return self.is_present(sample.site)

    @abstractmethod
    def wrap(self, sample: Sample, stage: str, folder: str, seconds: float) -> Wrapper:
        """The wrapper that leaves a profile in the folder. The bare command takes `seconds`."""

    @abstractmethod
    def read(self, site: Site, folder: str, profile: Profile) -> None:
        """Add what the wrapped commands left in the folder."""


class HeapProfiler(Profiler, ABC):
    """A profiler of one of the memory metrics."""

    def __init__(self, metric: str) -> None:
        self.metric = metric
        self.unit = "allocations" if metric == ALLOCATIONS else "B"


def each_file(site: Site, folder: str, program: str) -> Iterator[str]:
    """The output of a program for each file in a folder. It may be too long for `site.shell`."""
    script = f'for file in "$0"/*; do [ ! -s "$file" ] || {program} "$file" || exit; echo; done'
    outcome = site.run(["sh", "-c", script, folder], stage="read-profile")
    yield from log_lines(outcome.stdout)
    if outcome.stdout.exists():
        outcome.stdout.unlink()


def with_variable(name: str, value: str) -> list[str]:
    """The words that add to a variable, which the command may have already."""
    return ["sh", "-c", f'export {name}="$0${{{name}:+ ${name}}}"; exec "$@"', value]


def function_name(name: str) -> str:
    """A symbol's name as profiles have it."""
    if name in ("[unknown]", "???") or name.startswith("0x"):
        return UNKNOWN
    return _CLONE_SUFFIX.sub("", name) or name


def in_file(function: str, path: str) -> str:
    """Such as `parse (codec.py)`. The folder is left out, because it differs between the sides."""
    parts = PurePosixPath(path).parts
    is_nameless = bool(parts) and parts[-1] == "__init__.py"
    return f"{function} ({'/'.join(parts[-1 - is_nameless :])})" if parts else function
