"""Cases over time: what the index keeps of a run, and what `results.history` makes of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from benchlab.results.record import Better, Params, Provenance, label

LEVEL_POINTS = 40
"""The level on each side of a change point is the median of up to so many points."""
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


class MeasuredRevision(NamedTuple):
    """A run, or a side of one, whose values belong to one revision."""

    run: str
    started: str | None
    revision: str | None
    provenance: Provenance | None = None
    settings: Mapping[str, Mapping[str, Any]] = {}
    """The `options` and the `toolchain`, whose change may explain that of a value."""
    scope: str = ""
    """A digest that is equal for the finished runs that should have the same cases."""

    @property
    def name(self) -> str:
        """The commit, or else the revision, or else the run."""
        return self.provenance.commit if self.provenance else self.revision or self.run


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
    benchmark: str = ""
    """The part of the name that a harness gave."""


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


class Failure(NamedTuple):
    """A case that did not pass in one run. A run that fails as a whole goes by its suite's name."""

    source: MeasuredRevision
    key: SeriesKey
    """The key of the case, with no metric."""
    status: str
    message: str


@dataclass(frozen=True)
class Cause:
    """What `bench.blame` found in a range of commits."""

    good: str
    bad: str
    run: str
    case: str
    commit: str | None
    """The first bad commit, or None if the ends did not differ when measured side by side."""
    functions: Sequence[str] = ()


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
    commit: str | None = None


State = Literal["standing", "recovered", "accepted"]


@dataclass(frozen=True, slots=True)
class ChangePoint:
    """A change of level. `index` and `run` are those of the first point at the new level."""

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
    previous_index: int = 0
    state: State = "standing"
    """Whether the series is still on the far side of `before`. An improvement that ends a
    regression has that one's state."""
    now: float = 0
    """The newest level on the same CPU."""
    error: float = 0
    """The standard error of the change, as a fraction."""
    reason: str = ""
    """Why it was accepted."""

    @property
    def percent(self) -> float:
        return abs(self.ratio - 1) * 100 if self.ratio is not None else math.inf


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
    drift: ChangePoint | None = None
    """A slowdown over the newest points that no change point accounts for."""
    jump: ChangePoint | None = None
    """A large slowdown at the newest points, which are too few to confirm it."""
    noise: float | None = None
    """The deviation of its points or samples, as a fraction. A few points do not tell it."""
    filter: str = ""
    benchmark: str = ""

    @property
    def label(self) -> str:
        return label(self.name, self.params)
