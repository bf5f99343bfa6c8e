"""The decisions of a bisection: which change to follow, and which end a commit belongs with."""

import math
from typing import Literal

from benchlab.results.comparison import Comparison, Finding


def clearest_change(ends: Comparison) -> Finding | None:
    """The regression whose interval lies farthest from no change, or else such an improvement."""
    changes = [finding for finding in ends.gating if finding.verdict in ("regressed", "improved")]

    def clarity(finding: Finding) -> tuple[bool, float]:
        return finding.verdict == "regressed", min(map(_distance, finding.interval or [None]))

    return max(changes, key=clarity, default=None)


def place(change: Finding, to_good: Finding, to_bad: Finding) -> Literal["good", "bad"] | None:
    """A commit belongs with the nearer end, and only when it is confirmed to differ from the other.

    So an inconclusive result makes no commit good: that takes a confirmed difference from the bad end.
    """
    reverse = "improved" if change.verdict == "regressed" else "regressed"
    left_good, short_of_bad = to_good.verdict == change.verdict, to_bad.verdict == reverse
    if to_bad.verdict == change.verdict or to_good.verdict == reverse:  # It lies beyond an end.
        return None if left_good == short_of_bad else "bad" if left_good else "good"
    if _distance(to_bad.ratio) <= _distance(to_good.ratio):
        return "bad" if left_good else None
    return "good" if short_of_bad else None


def _distance(ratio: float | None) -> float:
    """From no change. A value that left zero or changed its sign is as far as can be."""
    return abs(math.log(ratio)) if ratio and ratio > 0 else math.inf
