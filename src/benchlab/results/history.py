"""Cases over time: what the index keeps of a run, and what `results.history` makes of it."""

import string
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from benchlab.results.record import Better, Params, Provenance, label

LIST_COLUMNS = ("id", "suite", "status", "verdict", "cases", "on", "machine", "revision", "started")


class RunSummary(NamedTuple):
    """A line of `results.list`. A tuple, because a list makes very many."""

    id: str
    folder: str
    """The name of the run's folder in the store."""
    status: str
    suite: str = ""
    verdict: str | None = None
    """The worst gating verdict of an A/B run."""
    message: str | None = None
    revision: str | None = None
    started: str | None = None
    finished: str | None = None
    labels: Mapping[str, str] = {}
    cases: int = 0
    on: str = ""
    machines: Sequence[str] = ()
    commit: str | None = None
    """The commit of a run that has one side and no uncommitted changes."""
    task: str | None = None

    @property
    def is_finished(self) -> bool:
        return self.status in ("passed", "failed", "undecided")

    @property
    def cells(self) -> list[str]:
        """The run's texts under `LIST_COLUMNS`."""
        return [
            self.id,
            self.suite,
            self.status,
            self.verdict or "",
            str(self.cases or ""),
            self.on,
            ",".join(self.machines),
            self.revision or "",
            self.started or "",
        ]


@dataclass(frozen=True, slots=True)
class MeasuredRevision:
    """A run, or a side of one, whose values belong to one revision."""

    run: str
    started: str | None
    revision: str | None
    provenance: Provenance | None = None
    settings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The `options` and the `toolchain`, whose change may explain that of a value."""


class SeriesKey(NamedTuple):
    suite: str
    name: str
    params: str
    """The case's params, as JSON."""
    machine: str
    metric: str
    unit: str
    better: Better
    filter: str
    """What `--filter` needs to run the case."""
    origin: str = "{}"
    """The case's origin as JSON."""


class SeriesValue(NamedTuple):
    """A summary of one run's samples of a series. A tuple, because a history reads very many."""

    source: MeasuredRevision
    cpu: str
    value: float
    """The median, with the quartiles as `low` and `high`."""
    low: float
    high: float
    samples: int
    rounding: float
    is_primary: bool


SeriesValues = Mapping[SeriesKey, list[SeriesValue]]
"""The values of each series, in the order in which their runs started."""


@dataclass(slots=True)
class Point:
    """The median of one commit's runs, or of one run. `run` and `started` are of the latest."""

    run: str
    started: str | None
    revision: str | None
    value: float
    low: float
    high: float
    samples: int
    runs: list[str] = field(default_factory=list)
    commit_time: str | None = None
    branch: str | None = None
    dirty: bool = False
    cpu: str = ""


@dataclass(frozen=True, slots=True)
class ChangePoint:
    """A lasting change. `index` and `run` are those of the first point at the new level."""

    index: int
    run: str
    revision: str | None
    before: float
    after: float
    ratio: float | None
    verdict: Literal["regressed", "improved"]
    previous_run: str = ""
    previous_revision: str | None = None
    """The revision of the last point at the old level."""
    also_changed: list[str] = field(default_factory=list)
    """Sentences on the options and the toolchain, if they changed at the same place."""
    bisect: str | None = None
    """The task that finds the commit, with its flags."""

    @property
    def place(self) -> str:
        if self.previous_revision and self.revision and self.previous_revision != self.revision:
            return f"between {short(self.previous_revision)} and {short(self.revision)}"
        return f"between {self.previous_run} and {self.run}"


@dataclass(frozen=True, slots=True)
class Series:
    """One metric of one case on one machine, in commit order."""

    suite: str
    name: str
    params: Params
    machine: str
    metric: str
    unit: str
    better: Better
    points: list[Point] = field(default_factory=list)
    change_points: list[ChangePoint] = field(default_factory=list)
    note: str | None = None
    """A note on the other units that the metric has had, in runs that are not in this series."""
    cpu_changes: list[int] = field(default_factory=list)
    """The indexes of the points whose CPU is not that of the point before."""

    @property
    def label(self) -> str:
        return label(self.name, self.params)


def short(revision: str) -> str:
    """A commit's hash in ten digits. Any other revision is left as it is."""
    digits, _, changes = revision.partition("-")
    if len(digits) not in (40, 64) or digits.strip(string.hexdigits):
        return revision
    return f"{digits[:10]}-dirty" if changes else digits[:10]
