"""Commands in the order of their speed."""

from dataclasses import dataclass

from benchlab.results.record import Params


@dataclass(frozen=True)
class RankedCase:
    name: str
    params: Params
    median: float
    ratio: float
    """To the fastest."""
    interval: tuple[float, float] | None
    standing: str
    """`fastest`, `tie`, `slower` or `too few samples`."""
    confidence: float | None = None


@dataclass(frozen=True)
class Ranking:
    metric: str
    unit: str
    cases: list[RankedCase]
    member: str | None = None
