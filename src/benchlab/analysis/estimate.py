"""Estimates of a shift, with intervals. They are robust to outliers, so no sample is deleted.

`alpha` is the chance that an interval misses the true shift on one side.
"""

import math
import statistics
import warnings
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, combinations_with_replacement

from benchlab.results.cases import batches, grouped

MAX_PAIRS = 200
"""The paired estimate takes quadratic time, so longer runs are reduced to this many blocks."""

TRIMMED_SHARE = 0.2
_MAD_TO_DEVIATION = 1.4826

Samples = Sequence[float]


@dataclass(frozen=True, slots=True)
class Estimate:
    shift: float
    low: float
    high: float
    confidence: float

    @classmethod
    def around(cls, shift: float, margin: float, confidence: float) -> "Estimate":
        return cls(shift, shift - margin, shift + margin, confidence)

    @property
    def margin(self) -> float:
        return (self.high - self.low) / 2


@dataclass(frozen=True, slots=True)
class StudentShift:
    """A shift whose error follows Student's t distribution."""

    shift: float
    standard_error: float
    degrees_of_freedom: float

    def estimate(self, alpha: float) -> Estimate:
        margin = t_quantile(self.degrees_of_freedom, alpha) * self.standard_error
        return Estimate.around(self.shift, margin, 1 - 2 * alpha)


def paired(shifts: Samples, alpha: float) -> Estimate:
    """Return the Hodges-Lehmann estimate in its exact signed-rank interval.

    If there are too few pairs for `alpha`, the interval is their range and has a lower confidence.
    Ties make the interval conservative. scipy has the signed-rank test, but not this interval.
    """
    block = math.ceil(len(shifts) / MAX_PAIRS)
    if block > 1:
        shifts = list(map(statistics.median, batches(shifts, block)))
    means = [(one + other) / 2 for one, other in combinations_with_replacement(shifts, 2)]
    ordered, cdf = sorted(means), _signed_rank_cdf(len(shifts))
    cut = max(bisect_right(cdf, alpha) - 1, 0)
    return Estimate(statistics.median(ordered), ordered[cut], ordered[-1 - cut], 1 - 2 * cdf[cut])


@cache
def _signed_rank_cdf(pairs: int) -> list[float]:
    """Return the lower half of the distribution of the signed-rank sum, for random signs."""
    ways = [1] + [0] * (pairs * (pairs + 1) // 4)
    for rank in range(1, pairs + 1):
        ways[rank:] = [old + new for old, new in zip(ways[rank:], ways, strict=False)]
    return [total / 2**pairs for total in accumulate(ways)]


def unpaired(comparisons: Sequence[tuple[Samples, Samples]]) -> list[StudentShift]:
    """Return the difference of trimmed means (Yuen's test) for each base and changed side.

    A call of scipy costs milliseconds, so all comparisons with the same sample sizes share one.
    """
    by_size = grouped(range(len(comparisons)), lambda index: tuple(map(len, comparisons[index])))
    found: dict[int, StudentShift] = {}
    for indexes in by_size.values():
        differences = _yuen([comparisons[index] for index in indexes])
        found.update(zip(indexes, differences, strict=True))
    return [found[index] for index in range(len(comparisons))]


def _yuen(comparisons: Sequence[tuple[Samples, Samples]]) -> list[StudentShift]:
    import numpy
    from scipy import stats

    def matrix(side: int) -> "numpy.typing.NDArray[numpy.float64]":
        rows = numpy.array([comparison[side] for comparison in comparisons], dtype=float)
        # scipy needs two samples. A single one is repeated, and so adds no variance.
        return rows.repeat(2, axis=1) if rows.shape[1] == 1 else rows

    base, changed = matrix(0), matrix(1)
    shifts = stats.trim_mean(changed, TRIMMED_SHARE, 1) - stats.trim_mean(base, TRIMMED_SHARE, 1)
    # The degrees of freedom use fourth powers, which overflow unless the rows are normalised.
    sizes = numpy.abs(numpy.hstack([base, changed])).max(axis=1, keepdims=True).clip(min=1)
    with warnings.catch_warnings(action="ignore"):  # scipy warns about equal samples.
        test = stats.ttest_ind(
            changed / sizes, base / sizes, axis=1, equal_var=False, trim=TRIMMED_SHARE
        )
        low, high = test.confidence_interval(0.9)
        errors = (high - low) / 2 / stats.t.isf(0.05, test.df) * sizes[:, 0]
    rows = numpy.column_stack([shifts, numpy.nan_to_num(errors), numpy.nan_to_num(test.df, nan=1)])
    return [StudentShift(*row) for row in rows.tolist()]


def robust_deviation(values: Samples) -> float:
    """Return the standard deviation, estimated from the median absolute deviation.

    Every A/B run calls this for every metric. scipy's version takes a second to import, and
    a hundred times as long on ten samples.
    """
    median = statistics.median(values)
    return _MAD_TO_DEVIATION * statistics.median([abs(value - median) for value in values])


@cache
def normal_quantile(alpha: float) -> float:
    """Return the value that a standard normal variable exceeds with this chance."""
    return -statistics.NormalDist().inv_cdf(alpha)


def t_quantile(degrees_of_freedom: float, alpha: float) -> float:
    """Return the value that Student's t exceeds with this chance."""
    from scipy.special import stdtrit

    return -float(stdtrit(degrees_of_freedom, alpha))
