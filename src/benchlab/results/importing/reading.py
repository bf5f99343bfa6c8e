"""Types and value checks that the readers of all sources share."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchlab.results.record import Better, Case, Member, Metric, Run

MAX_BYTES = 200_000_000

TIME = "time"
"""The primary metric of a harness's benchmark, in seconds an iteration."""


@dataclass
class Source:
    """A run as another tool's files give it."""

    run: Run
    tool: str
    path: Path
    files: list[Path]
    """The files that were read. Their modification times date a run that has no date."""
    notes: list[str] = field(default_factory=list)
    """Stored as warnings, but left out of the digest that identifies an imported run."""
    date_problem: str | None = None
    """Why the source's own date cannot be used."""
    unknown_directions: list[str] = field(default_factory=list)
    """Metrics that count as lower-is-better only because nothing says otherwise."""


@dataclass
class Benchmarks:
    """What one report of a harness says."""

    cases: list[Case] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    unknown_directions: set[str] = field(default_factory=set)

    def as_source(self, suite: str, tool: str, path: Path) -> Source:
        run = Run(suite, cases=self.cases, warnings=self.warnings)
        return Source(run, tool, path, [path], unknown_directions=sorted(self.unknown_directions))


class Malformed(Exception):
    """A source lacks something that its format promises."""


@contextmanager
def at(place: str) -> Iterator[None]:
    """Turn an error in reading a value into `Malformed`, with its place in the source."""
    try:
        yield
    except KeyError as error:
        raise Malformed(f"{place} lacks {error}") from error
    except (AttributeError, TypeError) as error:
        raise Malformed(f"{place} has a value of the wrong type ({error})") from error
    except (ArithmeticError, RecursionError, ValueError) as error:
        raise Malformed(f"{place}: {error}") from error


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def number(value: Any) -> float:
    if not is_number(value) or not math.isfinite(value):
        raise ValueError(f"{value!r:.40} is not a number")
    checked: float = value
    return checked


def amount(value: Any) -> float:
    """A time or a size, which cannot be negative."""
    if number(value) < 0:
        raise ValueError(f"{value} is no time or size")
    return number(value)


def add_sample(
    case: Case,
    name: str,
    value: float,
    unit: str,
    better: Better = "lower",
    resolution: float | None = None,
) -> None:
    """Append a sample to a case's metric. The first metric of a case is its primary one."""
    case.primary = case.primary or name
    metric = case.metrics.setdefault(name, Metric(unit, better))
    metric.add(number(value), "measure", len(metric.samples))
    if resolution:
        metric.resolution = max(resolution, metric.resolution or 0)


def last_digit(printed: str) -> float:
    """The step of a printed number's last digit: 0.01 for `3.25`."""
    return 10.0 ** -len(printed.partition(".")[2])


def name_uniquely(cases: Sequence[Case]) -> None:
    """Put ` #2` and so on after the name of a case whose name and params have come before."""
    labels = [case.label for case in cases]
    for case, old, new in zip(cases, labels, unique(labels), strict=True):
        case.name += new.removeprefix(old)


def moment(text: Any) -> datetime | None:
    """Parse an ISO 8601 time and convert it to UTC. One without a zone counts as UTC."""
    try:
        time = datetime.fromisoformat(text.strip())
        if time.tzinfo is None:
            return time.replace(tzinfo=UTC)
        return time.astimezone(UTC)
    except (AttributeError, OverflowError, ValueError):
        return None


def stamp(time: datetime | None) -> str | None:
    """Format a time as the record does, so that runs sort by their text."""
    if time is None:
        return None
    return time.isoformat(timespec="milliseconds")


def unique(names: Iterable[str]) -> Iterator[str]:
    """The names, with ` #2` and so on after one that has come before."""
    copies: dict[str, int] = {}
    for name in names:
        new = name
        while new in copies:
            copies[name] += 1
            new = f"{name} #{copies[name]}"
        copies[new] = 1
        yield new


def members(machine: Any, **facts: Any) -> list[Member]:
    """The run's members: the machine that a source names, or none."""
    if not machine:
        return []
    known = {name: value for name, value in facts.items() if value}
    return [Member(str(machine), {"machine": str(machine), **known})]
