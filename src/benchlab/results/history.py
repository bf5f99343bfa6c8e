"""Cases over time: what `results.history` shows."""

from dataclasses import dataclass, field
from typing import Literal

from benchlab.results.record import Better, Params, label


@dataclass(frozen=True, slots=True)
class Point:
    """The median of one run's samples, with their quartiles as `low` and `high`."""

    run: str
    started: str | None
    revision: str | None
    value: float
    low: float
    high: float
    samples: int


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


@dataclass(frozen=True, slots=True)
class Series:
    """One metric of one case on one machine, oldest first."""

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
    """Says which other units the metric has had, in runs that are not in this series."""

    @property
    def label(self) -> str:
        return label(self.name, self.params)
