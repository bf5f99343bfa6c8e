"""What a suite declares and returns.

A suite never names a transport, loops over repeats, writes the record or prints.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar, cast

from benchlab.errors import CheckFailed
from benchlab.options import Option, Options, Values
from benchlab.output import Output
from benchlab.results.sample import Measurement as Measurement
from benchlab.results.sample import Result as Result
from benchlab.run_options import RunOptions
from benchlab.targets.address import NO_NAMES, NamedTargets

if TYPE_CHECKING:  # Listing the tasks imports this module, and should import little else.
    from benchlab.results.charts import ChartGroup
    from benchlab.results.importing.reading import ImportedRun
    from benchlab.results.record import Params, Run
    from benchlab.suites.site import Site
    from benchlab.targets.base import Outcome

OptionsT = TypeVar("OptionsT")
TaskOptionsT = TypeVar("TaskOptionsT", bound=Options)


class Failure(CheckFailed):
    """A launch failed. The record gets the output of its last command, or of `stage`'s last."""

    def __init__(
        self,
        message: str,
        *,
        stage: str | None = None,
        timed_out: bool = False,
        params: "Params | None" = None,
        details: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(message)
        self.stage = stage
        self.timed_out = timed_out
        self.params = params or {}
        self.details = details or {}


class Skip(CheckFailed):
    """A launch cannot run on this target, for the reason given."""


@dataclass(frozen=True)
class Region:
    """The part of a command that its launch times, where the command also does other work.

    `--count` and `--duet` measure this part alone. They refuse a launch that offers no way to.
    If a launch repeats its command within a sample, the last one is measured.
    """

    what: str
    """Names the part in such a refusal, as in "its kernel"."""
    _: KW_ONLY
    markers: Sequence[str] = ()
    """For `--count`: a native function that is called just before the part and just after it.

    The command calls it at no other time, and has one pair of calls for each result, in order.
    Further names are tried if that one is not called. A name is as `nm --demangle` prints it.
    """
    timed: Callable[[Sequence[str]], Sequence[int]] | None = None
    """Replaces the rule of pairs, for a command with one result and a timer that may pause.

    It gets the markers in the order of their calls, and gives the calls that end a timed stretch.
    """
    witnesses: Sequence[str] = ()
    """With these, `timed` gets for each call the names among them that ran since the one before."""
    frame: str = ""
    """For a sampled profile: a pattern for the function under which all of the part runs."""
    starts_counter: bool = False
    """Whether the command switches callgrind on itself, which makes its start-up much quicker."""
    one_thread: bool = False
    """Whether only the thread that calls the marker counts."""
    iterations: int = 1
    """The iterations between two markers, unless the launch takes `site.iterations`."""
    has_cpu_clock: bool = False
    """For `--duet`: whether the launch then gives the part's `cpu_time` among its metrics."""


@dataclass(frozen=True, kw_only=True)
class Launch(ABC):
    """Something to prepare once and then start once for each sample."""

    name: str
    params: "Params" = field(default_factory=dict)
    expected_to_fail: bool = False
    timeout: float | None = None
    """Replaces the suite's default deadline. `--timeout` replaces both."""
    finds_cases: bool = False
    """Whether the launch learns its cases by running. `site.selection` says which are wanted."""
    measured_stage: str = "run"
    """The stage of the command that `--count`, `--duet` and `bench.explain` look at."""
    primary: str = ""
    """The metric that gates, if the launch knows it beforehand."""
    fills_time: bool = False
    """Whether that command repeats its work for a fixed time, as a benchmark harness does."""
    takes_iterations: bool = False
    """Whether the launch obeys `site.iterations`."""
    region: Region | None = None
    """None if the whole command is what the launch measures."""
    service_words: Sequence[str] = ()
    """The command lines of the servers that run beside that command, and do its work."""
    digests_output: bool = False
    """Whether its results have an `output`, which `--same-output` needs."""
    has_untimed_preparation: bool = False
    """Whether `prepare` measures nothing, so that its commands may be traced for the footprint."""

    @property
    def has_services(self) -> bool:
        return bool(self.service_words)

    @property
    def marked_region(self) -> Region | None:
        return self.region if self.region and self.region.markers else None

    def iterations_in(self, seconds: float, result: Result) -> int:
        """How many iterations take about this long, going by a plain result. At least two."""
        return 2 + int(seconds / max(result.metrics["time"].value, 1e-9))

    def compiled_code(self, site: "Site") -> Mapping[range, str]:
        """For a profile: the addresses of what a JIT compiled in the last start, with its names."""
        return {}

    def prepare(self, site: "Site") -> Mapping[str, Measurement]:
        """Send files and compile, and return what that measured. A reconnect repeats it."""
        return {}

    @abstractmethod
    def measure(self, site: "Site", seed: int) -> Iterable[Result]:
        """Take one sample. Both sides of an A/B round get the same seed."""


@dataclass(frozen=True)
class Plan:
    """The launches that some options ask for."""

    launches: Sequence[Launch]
    name: str | None = None
    """The record's `suite`, when that is not the suite's own name."""
    inputs: Sequence[str] = ()
    """Programs and files whose digests the record keeps and a resume compares.

    Each is a path on this machine, `target:/path`, or `target:name` for a program on the
    target's PATH.
    """
    details: Mapping[str, Any] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    other_files: Sequence[str] = ()
    """Further files and folders on this machine that `--detach` must send. They get no digests."""


@dataclass(frozen=True)
class Needs:
    """What a suite's nox session must hold."""

    requirements: Sequence[str] = ()
    python: str | None = None
    """A version such as `3.12`, when benchlab's own Python will not do."""
    isolated: bool = False
    """Whether commands on this machine ignore the caller's PYTHONPATH."""
    session: bool = True
    """Without a session, commands run in the caller's own environment."""


class TaskContext(Protocol):
    """What a suite's extra task may ask of benchlab."""

    def say(self, text: str) -> None:
        """Tell the user something on standard error."""

    def session_python(self, needs: Needs) -> list[str]:
        """The words that start the interpreter of the suite's session, which is made if need be.

        That interpreter ignores PYTHONPATH, and can import benchlab but not its libraries.
        """


@dataclass(frozen=True)
class SuiteTask(Generic[TaskOptionsT]):
    """A task that belongs to a suite and measures nothing, such as a converter of logs."""

    name: str
    """The whole name, such as `onednn.convert`."""
    summary: str
    options: type[TaskOptionsT]
    run: Callable[[TaskOptionsT, TaskContext], Output]
    """With `FormatOptions` among the options, `--format json` prints the output's `data`."""


class Suite(ABC, Generic[OptionsT]):
    """A family of benchmarks, and its task `bench.<name>`."""

    name: str
    summary: str
    options: type[RunOptions] = RunOptions
    """The suite's flags. A field named like a common flag takes that flag's place."""
    repeats = 10
    warmup = 1
    timeout = 600.0
    pivot: Sequence[str] = ()
    """Params whose values are shown side by side."""
    runs_in_place = False
    """Whether its commands run in the caller's folder, which a worktree can then stand in for."""
    overrules: Mapping[str, str] = MappingProxyType({})
    """When a key's flag is given, the lab file's default for its value's flag is ignored."""

    @property
    def task(self) -> str:
        return f"bench.{self.name}"

    @property
    def flags(self) -> Sequence[Option]:
        """The suite's own flags, then the common ones."""
        return self.options.flags()

    def read_options(self, values: Values) -> OptionsT:
        return cast(OptionsT, self.options.from_values(values))

    def resolve(self, options: OptionsT, named: NamedTargets = NO_NAMES, /) -> OptionsT:
        """The options with aliases applied, and with the defaults that depend on other options."""
        return options

    def variables(self, options: OptionsT, /) -> Collection[str]:
        """The names that the suite's option `set` takes. `--versus` prefers them to options."""
        return ()

    def scans_itself(self, options: OptionsT, name: str, /) -> bool:
        """Whether `plan` reads this name of `--scan`. Otherwise it is called for each value."""
        return False

    def needs(self, options: OptionsT, /, *, local: bool) -> Needs:
        """What to install in the session. `local` says whether workloads will use its Python."""
        return Needs()

    def missing(
        self, options: OptionsT, /, *, download: bool = False, installed: bool = False
    ) -> str | None:
        """For `bench.all`: what this machine lacks to run the suite, and how to get it.

        `download` says whether the user agreed to large downloads and builds, and `installed`
        whether the suite's session is ready.
        """
        return None

    @abstractmethod
    def plan(self, options: OptionsT, /) -> Plan:
        """The launches, found without touching the target. A dry run needs no toolchain."""

    def finish(self, run: "Run", folder: Path) -> Iterable[str]:
        """Lines to print after the closing table. It may write files made from the record."""
        return ()

    def charts(self, run: "Run") -> Iterable["ChartGroup"]:
        """The suite's own sections of the HTML report. It is called without a session."""
        return ()

    def extra_tasks(self) -> Iterable[SuiteTask[Any]]:
        """The suite's tasks other than the one that runs it."""
        return ()

    def import_results(self, path: Path) -> Iterable["ImportedRun"]:
        """For `results.import`: the runs at this path, if it holds results of the suite's tool."""
        return ()


def usage(outcome: "Outcome") -> dict[str, Measurement]:
    """A command's wall time, and its CPU time and peak memory where the target measures them."""
    metrics = {"wall_time": Measurement(outcome.wall_time, "s")}
    if outcome.cpu_time is not None:
        metrics["cpu_time"] = Measurement(outcome.cpu_time, "s")
    if outcome.peak_memory is not None:
        metrics["peak_memory"] = Measurement(outcome.peak_memory, "B")
    return metrics
