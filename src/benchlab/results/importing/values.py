"""Checks and conversions of the values in other tools' results."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from benchlab.results.record import Param


def has_key(items: Any, key: str) -> bool:
    """Whether this is a list in which some object has the key, as a mark of its format."""
    return isinstance(items, list) and any(isinstance(item, dict) and key in item for item in items)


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


def typed_param(text: str) -> Param:
    """A parameter that a tool wrote as text. A chart over a parameter needs numbers."""
    if re.fullmatch(r"0|-?[1-9][0-9]{0,14}", str(text)):
        return int(text)
    return text


def last_digit(printed: str) -> float:
    """The step of a printed number's last digit: 0.01 for `3.25`."""
    return 10.0 ** -len(printed.partition(".")[2])
