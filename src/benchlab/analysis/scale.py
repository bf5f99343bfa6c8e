"""The scale on which a change is a plain difference, called a shift, and the way back to a ratio."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from benchlab.results.record import Better

_MAX_LOGARITHM = 700
_MAX_MULTIPLE = 1e100


@dataclass(frozen=True, slots=True)
class Scale:
    """Logarithms where all values have one sign, else multiples of the base. A shift above 0 is a ratio above 1."""

    logarithmic: bool
    size: float
    from_zero: bool = False

    @classmethod
    def of(cls, base: Sequence[float], others: Iterable[float] = ()) -> "Scale":
        values, middle = [*base, *others], statistics.median(base)
        if middle:
            return cls(min(values) > 0 or max(values) < 0, middle)
        # Any step away from zero is beyond every threshold, so the smallest step is made very large.
        return cls(
            False,
            max(min(filter(None, map(abs, values)), default=1) / 1e12, math.ulp(0)),
            from_zero=True,
        )

    def place(self, value: float) -> float:
        return (
            math.log(abs(value)) if self.logarithmic else _within(value / self.size, _MAX_MULTIPLE)
        )

    def factor(self, shift: float) -> float:
        """A shift as a ratio, rounded so that exactly 2% counts as 2%."""
        return float(
            f"{math.exp(_within(shift, _MAX_LOGARITHM)) if self.logarithmic else 1 + shift:.12g}"
        )

    def ratio(self, shift: float) -> float | None:
        return None if self.from_zero and shift else self.factor(shift)

    def counts(self, shift: float, floor: float) -> bool:
        """Whether a shift changes the value by at least this share."""
        change = round(abs(self.factor(shift) - 1), 11)
        return change > 0 and change >= floor

    def direction(self, shift: float, better: Better) -> Literal["regressed", "improved"]:
        rises = (shift > 0) == (self.size > 0)
        return "regressed" if rises == (better == "lower") else "improved"


def _within(value: float, limit: float) -> float:
    return max(-limit, min(value, limit))
