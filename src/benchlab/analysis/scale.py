"""Transform samples so that a change is a difference, called a shift, and turn shifts to ratios."""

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
    """Logarithms if all values have one sign, and else multiples of the base's median.

    A shift above 0 is a ratio above 1.
    """

    logarithmic: bool
    reference: float
    """The base's median, or a tiny number if that is 0."""
    from_zero: bool = False

    @classmethod
    def of(cls, base: Sequence[float], others: Iterable[float] = ()) -> "Scale":
        values = [*base, *others]
        median = statistics.median(base)
        if median:
            return cls(logarithmic=min(values) > 0 or max(values) < 0, reference=median)
        # Any change from zero exceeds every threshold. A tiny reference has that effect.
        smallest = min((abs(value) for value in values if value), default=1)
        return cls(logarithmic=False, reference=max(smallest / 1e12, math.ulp(0)), from_zero=True)

    def transform(self, value: float) -> float:
        if self.logarithmic:
            return math.log(abs(value))
        return _clamp(value / self.reference, _MAX_MULTIPLE)

    def width(self, amount: float) -> float:
        """Return the shift of an increase by this amount, which is in the metric's unit."""
        share = _clamp(amount / abs(self.reference), _MAX_MULTIPLE)
        return math.log1p(share) if self.logarithmic else share

    def factor(self, shift: float) -> float:
        """Return a shift as a ratio, rounded so that a change of exactly 2% counts as 2%."""
        exact = math.exp(_clamp(shift, _MAX_LOGARITHM)) if self.logarithmic else 1 + shift
        return float(f"{exact:.12g}")

    def shift(self, factor: float) -> float:
        """Return the shift that a ratio stands for."""
        return math.log(max(factor, math.ulp(0))) if self.logarithmic else factor - 1

    def ratio(self, shift: float) -> float | None:
        """Return the ratio to show. A change from zero has none."""
        if self.from_zero and shift:
            return None
        return self.factor(shift)

    def reaches(self, shift: float, min_change: float) -> bool:
        """Return whether a shift changes the value by at least this fraction."""
        change = round(abs(self.factor(shift) - 1), 11)
        return change > 0 and change >= min_change

    def direction(self, shift: float, better: Better) -> Literal["regressed", "improved"]:
        rises = (shift > 0) == (self.reference > 0)
        return "regressed" if rises == (better == "lower") else "improved"


def _clamp(value: float, limit: float) -> float:
    return max(-limit, min(value, limit))
