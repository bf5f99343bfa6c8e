"""The values of `--scan NAME=VALUES`."""

import re
from decimal import Decimal

from benchlab.errors import BadInput
from benchlab.results.record import Param

_NUMBER = r"-?\d{1,18}(?:\.\d{1,9})?"
_RANGE = re.compile(rf"({_NUMBER})\.\.({_NUMBER})(?::({_NUMBER}))?")


def scanned_values(name: str, text: str, limit: int) -> list[Param]:
    """A list such as `1,2,4`, or a range such as `1..9:2` of fewer than `limit` steps."""
    bounds = _RANGE.fullmatch(text.strip())
    if not bounds:
        words = [word.strip() for word in text.split(",") if word.strip()]
        if not words:
            raise BadInput(f"--scan {name} needs at least one value.")
        return list(map(_param, words))
    first, last, step = (Decimal(number or 1) for number in bounds.groups())
    if step <= 0 or not 0 <= (last - first) / step < limit:
        raise BadInput(f"--scan {name}={text} must go upwards, in fewer than {limit:,} steps.")
    count = int((last - first) / step) + 1
    return [_param(f"{first + index * step:f}") for index in range(count)]


def _param(word: str) -> Param:
    """A number only where it is spelled the same again, as 7 is and 007 is not."""
    for kind in (int, float):
        if re.fullmatch(_NUMBER, word) and str(kind(Decimal(word))) == word:
            return kind(word)
    return word
