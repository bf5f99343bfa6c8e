"""The decisions of a bisection: which change to follow, and which end a commit belongs with."""

import math
from typing import Literal

from benchlab.results.comparison import Comparison, Finding


def clearest_change(ends: Comparison) -> Finding | None:
    """Return the regression whose interval lies farthest from 1, or else such an improvement."""
    changes = [finding for finding in ends.gating if finding.verdict in ("regressed", "improved")]

    def clarity(finding: Finding) -> tuple[bool, float]:
        ratios = finding.interval or [finding.ratio]
        return finding.verdict == "regressed", min(map(_distance, ratios))

    return max(changes, key=clarity, default=None)


def place(change: Finding, to_good: Finding, to_bad: Finding) -> Literal["good", "bad"] | None:
    """Return the nearer end, if the commit is confirmed to differ from the other end.

    An inconclusive result therefore makes no commit good.
    """
    opposite = "improved" if change.verdict == "regressed" else "regressed"
    differs_from_good = to_good.verdict == change.verdict
    differs_from_bad = to_bad.verdict == opposite
    is_beyond_an_end = to_bad.verdict == change.verdict or to_good.verdict == opposite
    if is_beyond_an_end:
        if differs_from_good == differs_from_bad:
            return None
        return "bad" if differs_from_good else "good"
    if _distance(to_bad.ratio) <= _distance(to_good.ratio):
        return "bad" if differs_from_good else None
    return "good" if differs_from_bad else None


def _distance(ratio: float | None) -> float:
    """Return the distance from 1. A value that left zero or changed its sign is infinitely far."""
    if not ratio or ratio < 0:
        return math.inf
    return abs(math.log(ratio))
