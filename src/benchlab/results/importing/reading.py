"""What the readers of all sources share."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from benchlab.results.record import Member


class Malformed(Exception):
    """A source lacks something that its format promises."""


@contextmanager
def at(place: str) -> Iterator[None]:
    """Say where in the source a reader stumbled."""
    try:
        yield
    except KeyError as error:
        raise Malformed(f"{place} lacks {error}") from error
    except (AttributeError, TypeError) as error:
        raise Malformed(f"{place} has a value of the wrong type ({error})") from error
    except (OverflowError, ValueError) as error:
        raise Malformed(f"{place}: {error}") from error


def is_number(value: Any) -> bool:
    return type(value) in (int, float)


def number(value: Any) -> float:
    if not is_number(value) or not math.isfinite(value):
        raise ValueError(f"{value!r:.40} is not a number")
    checked: float = value
    return checked


def amount(value: Any) -> float:
    """A time or a size."""
    if number(value) < 0:
        raise ValueError(f"{value} is no time or size")
    return number(value)


def moment(text: Any) -> datetime | None:
    """The time that an ISO 8601 text names, in UTC. One without a zone is taken to be in UTC."""
    try:
        time = datetime.fromisoformat(text.strip())
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (AttributeError, OverflowError, ValueError):
        return None


def stamp(time: datetime | None) -> str | None:
    """A time as the record writes it, so that runs sort by their text."""
    return time.isoformat(timespec="milliseconds") if time else None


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


def member(machine: Any, **facts: Any) -> list[Member]:
    """The machine that a source names, if it names one."""
    known = {name: value for name, value in facts.items() if value}
    return [Member(str(machine), {"machine": str(machine), **known})] if machine else []
