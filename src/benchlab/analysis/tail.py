"""Find a changed tail: one side has slow samples that the other lacks, whatever the medians do."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from benchlab.analysis.estimate import StudentShift, robust_deviation
from benchlab.analysis.evidence import OUTLIER_DEVIATIONS, Evidence

MIN_SHIFT = math.log(1.2)
"""A sample is in the tail if it is at least this far from the median, and also an outlier."""
UNSURE = 0.1
"""A metric is not called unchanged if chance gives so uneven tails less often than this."""
ROUNDS_PER_FAR_SAMPLE = 24


@dataclass(frozen=True, slots=True)
class Tails:
    """How many samples of each side are far worse than usual, out of how many."""

    base: int
    changed: int
    base_total: int
    changed_total: int

    @property
    def description(self) -> str:
        return (
            f"{self.changed} of {self.changed_total} samples are far worse than usual, "
            f"against {self.base} of {self.base_total} on the base"
        )

    @property
    def is_uneven(self) -> bool:
        """Whether one side's far rounds are frequent enough to look for more of them.

        A single one is enough on the changed side, where it would be a regression.
        """
        excess = max(self.changed - 2 * self.base, self.base - 2 * self.changed - 1)
        return excess * ROUNDS_PER_FAR_SAMPLE > self.changed_total

    def sign_test(self) -> float:
        """Return the one-sided p-value of paired rounds, in favour of the side with more."""
        far = self.base + self.changed
        ways = sum(math.comb(far, count) for count in range(min(self.base, self.changed) + 1))
        return float(ways / 2**far)


def of_rounds(evidence: Evidence, shifts: Sequence[float]) -> Tails:
    """Count the rounds in which one side was far worse, compared with the usual shift."""
    worse, better = _count_far(evidence, shifts)
    return Tails(base=better, changed=worse, base_total=len(shifts), changed_total=len(shifts))


def of_samples(evidence: Evidence) -> Tails:
    """Count each side's samples that are far worse than its own median."""
    base = [evidence.scale.transform(value) for value in evidence.base.samples]
    changed = [evidence.scale.transform(value) for value in evidence.changed.samples]
    return Tails(
        base=_count_far(evidence, base)[0],
        changed=_count_far(evidence, changed)[0],
        base_total=len(base),
        changed_total=len(changed),
    )


def mean_shift(shifts: Sequence[float]) -> StudentShift:
    """Return the mean, which a tail moves although it leaves robust estimates alone."""
    error = statistics.stdev(shifts) / math.sqrt(len(shifts))
    return StudentShift(statistics.fmean(shifts), error, len(shifts) - 1)


def _count_far(evidence: Evidence, values: Sequence[float]) -> tuple[int, int]:
    """Return how many transformed values are far worse than their median, and far better."""
    if not evidence.scale.logarithmic or not values:
        return 0, 0
    median = statistics.median(values)
    # A coarse clock moves a sample by one tick in either direction without any tail.
    ticks = 2 * evidence.scale.width(evidence.resolution)
    limit = max(MIN_SHIFT, OUTLIER_DEVIATIONS * robust_deviation(values), ticks)
    far = [value - median for value in values if abs(value - median) > limit]
    worse = sum(map(evidence.is_worse, far))
    return worse, len(far) - worse
