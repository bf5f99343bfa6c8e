"""Estimates of a shift, with intervals. Both kinds bear outliers, so that no sample need be deleted."""

import math
import statistics
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, combinations_with_replacement

MAX_PAIRS = 200
"""The work on pairs grows with their square, so longer runs are taken in blocks of rounds."""

TRIMMED = 0.2
_MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True, slots=True)
class Estimate:
    shift: float
    low: float
    high: float
    confidence: float

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2


def paired(differences: Sequence[float], tail: float) -> Estimate:
    """The Hodges-Lehmann estimate, in the exact signed-rank interval that misses on each side with chance `tail`.

    Too few pairs for that chance give their whole range, with its lower confidence. Ties only make it safer.
    scipy has this test but not its interval, and takes a second to import.
    """
    size = math.ceil(len(differences) / MAX_PAIRS)
    if size > 1:
        differences = [
            statistics.median(differences[at : at + size])
            for at in range(0, len(differences), size)
        ]
    means = sorted(
        [(one + other) / 2 for one, other in combinations_with_replacement(differences, 2)]
    )
    chances = _rank_sum_chances(len(differences))
    cut = max(bisect_right(chances, tail) - 1, 0)
    return Estimate(statistics.median(means), means[cut], means[-1 - cut], 1 - 2 * chances[cut])


@cache
def _rank_sum_chances(pairs: int) -> list[float]:
    """For each sum, the chance that the ranks of the positive pairs come to no more, when signs fall at random."""
    ways = [1] + [0] * (pairs * (pairs + 1) // 4)
    for rank in range(1, pairs + 1):
        ways[rank:] = [
            without + with_it for without, with_it in zip(ways[rank:], ways, strict=False)
        ]
    return [total / 2**pairs for total in accumulate(ways)]


def unpaired(base: Sequence[float], changed: Sequence[float], tail: float) -> Estimate:
    """The difference of trimmed means in Yuen's interval. A side of one sample adds no width, and no confidence."""
    shift = trimmed_mean(changed) - trimmed_mean(base)
    errors = [_squared_error(side) for side in (base, changed) if len(side) > 1]
    margin = 0.0
    if total := sum(error for error, _ in errors):
        freedom = 1 / sum((error / total) ** 2 / (kept - 1) for error, kept in errors)
        margin = student(freedom, tail) * math.sqrt(total)
    return Estimate(
        shift, shift - margin, shift + margin, 1 - 2 * tail if len(errors) == 2 else 0.0
    )


def trimmed_mean(values: Sequence[float]) -> float:
    cut = int(TRIMMED * len(values))
    return statistics.fmean(sorted(values)[cut : len(values) - cut])


def _squared_error(values: Sequence[float]) -> tuple[float, int]:
    """Of the trimmed mean, with the number of values that it keeps."""
    cut = int(TRIMMED * len(values))
    kept = sorted(values)[cut : len(values) - cut]
    drawn_in = [value - kept[0] for value in (*[kept[0]] * cut, *kept, *[kept[-1]] * cut)]
    mean = statistics.fmean(drawn_in)
    return sum((value - mean) ** 2 for value in drawn_in) / (len(kept) * (len(kept) - 1)), len(kept)


def deviation(values: Sequence[float]) -> float:
    """The standard deviation as the median absolute deviation tells it."""
    middle = statistics.median(values)
    return _MAD_TO_DEVIATION * statistics.median([abs(value - middle) for value in values])


@cache
def normal(tail: float) -> float:
    """The point that a standard normal variable passes with this chance."""
    return -statistics.NormalDist().inv_cdf(tail)


def student(freedom: float, tail: float) -> float:
    """The point that Student's t passes with this chance."""
    from scipy.special import stdtrit

    return -float(stdtrit(freedom, tail))
