"""What a suite declares and returns. It never names a transport, repeats, writes the record or prints."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal

from benchlab.errors import CheckFailed
from benchlab.options import Option, Values

if TYPE_CHECKING:  # Listing the tasks imports this module, and should import little else.
    from benchlab.results.record import Better, Params, Run
    from benchlab.suites.site import Site
    from benchlab.targets.base import Outcome


@dataclass(frozen=True, slots=True)
class Measurement:
    """One finite number. Times are in seconds (`s`) and sizes in bytes (`B`)."""

    value: float
    unit: str
    better: "Better" = "lower"


@dataclass(frozen=True, slots=True)
class Result:
    """What one launch found out about one case."""

    metrics: Mapping[str, Measurement] = field(default_factory=dict)
    """The first is the primary one. A result that passes needs at least one; any other keeps none."""
    name: str | None = None
    """By default, the launch's name."""
    params: "Params" = field(default_factory=dict)
    """Added to the launch's params."""
    status: Literal["passed", "failed", "skipped"] = "passed"
    message: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    """JSON data for the record. A later sample's keys replace an earlier one's."""


class Failure(CheckFailed):
    """A launch failed. The record adds the output and the command line of its last command, or last of `stage`."""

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


@dataclass(frozen=True, kw_only=True)
class Launch(ABC):
    """Something to prepare once and then start once for each sample."""

    name: str
    params: "Params" = field(default_factory=dict)
    expected_to_fail: bool = False
    timeout: float | None = None
    """Replaces the suite's default deadline. `--timeout` replaces both."""

    def prepare(self, site: "Site") -> Mapping[str, Measurement]:
        """Send files and compile, and return what that measured. It runs again after a reconnect."""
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

    Each is a path on this machine, `target:/path`, or `target:name` for a program on the target's PATH.
    """
    details: Mapping[str, Any] = field(default_factory=dict)
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Needs:
    """What a suite's nox session must hold."""

    requirements: Sequence[str] = ()
    python: str | None = None
    """A version such as `3.12`, when benchlab's own Python will not do."""


class Suite(ABC):
    """A family of benchmarks, and its task `bench.<name>`."""

    name: str
    summary: str
    options: Sequence[Option] = ()
    """Its own flags. One that is named like a common flag takes that flag's place."""
    repeats = 10
    warmup = 1
    timeout = 600.0
    pivot: Sequence[str] = ()
    """Params whose values are shown side by side."""
    overrules: Mapping[str, str] = MappingProxyType({})
    """By a flag's key, the key whose default in the lab file gives way when that flag is given."""

    @property
    def task(self) -> str:
        return f"bench.{self.name}"

    def resolve(self, values: Values) -> Values:
        """The values to change before a run: `on` and `cpus` from aliases, or defaults that depend on flags."""
        return {}

    def variables(self, values: Values) -> Collection[str]:
        """The names that the suite's option `set` takes. `--versus` changes these in preference to an option."""
        return ()

    def needs(self, values: Values, *, local: bool) -> Needs:
        """What to install in the session. `local` says whether workloads will use the session's Python."""
        return Needs()

    def missing(self, values: Values) -> str | None:
        """For `bench.all`: what keeps this machine from running the suite, and the command that supplies it.

        `values["download"]` says whether the user agreed to large downloads and builds, and `values["installed"]`
        whether the suite's session needs no download.
        """
        return None

    @abstractmethod
    def plan(self, values: Values) -> Plan:
        """The launches, found without touching the target. Under `dry_run` no toolchain need exist."""

    def finish(self, run: "Run", folder: Path) -> Iterable[str]:
        """Lines to print after the closing table. It may also write files that derive from the record."""
        return ()


def usage(outcome: "Outcome") -> dict[str, Measurement]:
    """A command's wall time, and its CPU time and peak memory where the target measures them."""
    metrics = {"wall_time": Measurement(outcome.wall_time, "s")}
    if outcome.cpu_time is not None:
        metrics["cpu_time"] = Measurement(outcome.cpu_time, "s")
    if outcome.peak_memory is not None:
        metrics["peak_memory"] = Measurement(outcome.peak_memory, "B")
    return metrics
