"""The sequential sign test, and its interval for a median, which may be looked at after any round.

If a value is the true median, each round lies above it with a chance of one half. The likelihood
ratio of any greater chance against that is a martingale, and so is an average of such ratios. By
Ville's inequality it ever reaches 1 / alpha with a chance of at most alpha. This is Robbins's
method of mixtures: see docs/verdicts.md.
"""

import math
import statistics
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

from benchlab.analysis.estimate import Estimate

MIXTURE = {0.995: 0.45, 0.9: 0.24, 0.8: 0.16, 0.7: 0.09, 0.6: 0.045, 0.53: 0.015}
"""The weight of each chance. Clear changes weigh most, so that they are confirmed soonest."""


def is_majority(agreeing: int, rounds: int, alpha: float) -> bool:
    """Whether so many agreeing rounds are more than chance gives."""
    logarithms = [
        math.log(weight)
        + agreeing * math.log(2 * chance)
        + (rounds - agreeing) * math.log(2 * (1 - chance))
        for chance, weight in MIXTURE.items()
    ]
    largest = max(logarithms)
    evidence = largest + math.log(sum(math.exp(each - largest) for each in logarithms))
    return evidence >= -math.log(alpha)


def median_shift(shifts: Sequence[float], alpha: float) -> Estimate | None:
    """The median in its interval, or None if there are too few rounds for any.

    `alpha` is the chance that one end is ever wrong, however often the interval is computed.
    """
    ordered = sorted(shifts)
    dissenting = _most_dissenting(len(ordered), alpha)
    if dissenting < 0:
        return None
    low, high = ordered[dissenting], ordered[-1 - dissenting]
    return Estimate(statistics.median(ordered), low, high, 1 - 2 * alpha)


def whole_range(shifts: Sequence[float]) -> Estimate:
    """The median between the extremes, which is all that a few rounds can show."""
    confidence = 1 - 2 * 0.5 ** len(shifts)
    return Estimate(statistics.median(shifts), min(shifts), max(shifts), confidence)


@cache
def _most_dissenting(rounds: int, alpha: float) -> int:
    """How many rounds may disagree with a majority, or -1 if not even all of them are one."""
    counts = range(rounds + 1)
    return rounds - bisect_left(counts, True, key=lambda count: is_majority(count, rounds, alpha))
