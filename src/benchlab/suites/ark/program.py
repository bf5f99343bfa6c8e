"""What is compiled and launched, whatever its language."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from string import Template

from benchlab.results.record import Params
from benchlab.text import read_text

MAX_SOURCE_BYTES = 64_000_000
NANOSECONDS = 1_000_000_000

SENTINEL = "benchlab_sentinel__noinline__"
"""The drivers' method that the JIT compiles last. The compiler inlines no method of such a name."""
LONGEST_WAIT = 30_000_000
"""The rounds of the sentinel's last call. All its calls take the interpreter about a minute."""

DRIVERS = Path(__file__).with_name("drivers")


@dataclass(frozen=True)
class SourceText:
    """Whole lines of a program, and where they were written."""

    path: Path
    text: str
    first_line: int = 1

    @classmethod
    def read(cls, path: Path) -> "SourceText":
        text = read_text(path, limit=MAX_SOURCE_BYTES, errors="surrogateescape")
        return cls(path, text.removesuffix("\n") + "\n")

    @classmethod
    def driver(cls, name: str, **fields: object) -> "SourceText":
        """One of benchlab's own files, with its `$fields` filled in."""
        template = cls.read(DRIVERS / name)
        return cls(template.path, Template(template.text).substitute(fields))


@dataclass(frozen=True)
class Listing:
    """The one file that a compiler reads, joined from sources."""

    sources: Sequence[SourceText]

    @property
    def content(self) -> bytes:
        return "".join(source.text for source in self.sources).encode(errors="surrogateescape")

    def origin(self, line: int) -> tuple[Path, int]:
        """The file and line where a line of the listing was written."""
        for source in self.sources[:-1]:
            length = source.text.count("\n")
            if line <= length:
                return source.path, source.first_line + line - 1
            line -= length
        last = self.sources[-1]
        return last.path, last.first_line + line - 1


@dataclass(frozen=True, kw_only=True)
class Timing:
    """What a driver is asked to do in one launch."""

    uses_jit: bool
    attempt: int = 0
    """The number of earlier attempts at this sample. A later one warms up for longer."""
    is_inspected: bool = False
    """Whether the timed loop must run only once, between marks in the output."""
    iterations: int | None = None
    """The rounds or operations to time, in place of a fixed time."""
    is_baseline: bool = False
    """Whether to do all that those iterations need, such as their warm-up, but not to run them."""


@dataclass(frozen=True, kw_only=True)
class Benchmark(ABC):
    """One thing to time."""

    name: str
    params: Params = field(default_factory=dict)

    @property
    @abstractmethod
    def files(self) -> list[Path]:
        """The sources, whose digests the record keeps."""

    @property
    def aliases(self) -> list[str]:
        """The names that select the benchmark in a test list or a skiplist."""
        return [self.name]

    @property
    @abstractmethod
    def iterations_of_time(self) -> int:
        """The number of iterations that the metric `time` is for."""

    @abstractmethod
    def nearest_iterations(self, wanted: int, *, in_one_loop: bool) -> int:
        """The number of iterations, close to the wanted one, that the driver can time."""

    @abstractmethod
    def entry_point(self, timing: Timing) -> list[str]:
        """The last words of the command line, for a program that has the driver."""


@dataclass(frozen=True, kw_only=True)
class Executable:
    """A compiled benchmark on the target."""

    benchmark: Benchmark
    bytecode: str
    modules: Sequence[str] = ()
    """The bytecode of the imported modules."""
    aot_file: str | None = None
    library_aot_file: str | None = None
    """The standard library's compiled code."""
    loop: str | None
    """The method that holds the timed loop, as the VM's logs name it."""
    methods: Sequence[str]
    """The methods that the loop calls."""
    obstacle: str | None = None
    """Why the program lacks benchlab's driver, if it does."""
    allocates: bool

    @property
    def has_driver(self) -> bool:
        return self.obstacle is None

    def entry_point(self, timing: Timing) -> list[str]:
        return self.benchmark.entry_point(timing) if self.has_driver else ["_GLOBAL::main"]

    @property
    def timed_methods(self) -> list[str]:
        if self.loop is None:
            return list(self.methods)
        return [self.loop, *self.methods]

    @property
    def all_bytecode(self) -> list[str]:
        return [*self.modules, self.bytecode]
