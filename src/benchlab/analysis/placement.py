"""The decisions of a bisection: which change to follow, and which end a commit belongs with."""

import math
from typing import Literal

from benchlab.results.comparison import Comparison, Finding

Mark = Literal["good", "bad", "skip"]

THRESHOLD_SHARE = 0.5
TOLERANCE_SHARE = 0.6
"""The parts of the ends' change that make a commit bad, and that a good one must rule out."""


def clearest_change(ends: Comparison) -> Finding | None:
    """Return the regression whose interval lies farthest from 1, or else such an improvement."""
    changes = [finding for finding in ends.gating if finding.verdict in ("regressed", "improved")]

    def clarity(finding: Finding) -> tuple[bool, float]:
        ratios = finding.interval or [finding.ratio]
        return finding.verdict == "regressed", min(map(_distance, ratios))

    return max(changes, key=clarity, default=None)


def halfway_rule(change: Finding) -> dict[str, float]:
    """Return the verdict flags under which a run stops once it knows a commit's nearer end."""
    distance = _distance(change.ratio)
    if not change.ratio or math.isinf(distance):
        return {}
    if (change.ratio < 1) == (change.verdict == "regressed"):  # Lower is worse.
        distance = -distance
    shares = {"threshold": THRESHOLD_SHARE, "tolerance": TOLERANCE_SHARE}
    return {flag: 100 * abs(math.expm1(share * distance)) for flag, share in shares.items()}


def place(step: Finding) -> Mark:
    """Return a commit's mark, from a run under `halfway_rule` in which the change is a regression.

    An undecided result makes no commit good.
    """
    if step.verdict == "regressed":
        return "bad"
    return "skip" if step.undecided else "good"


def has_part_of(change: Finding, step: Finding) -> bool:
    """Return whether a commit clearly lies between the ends, so that there are several causes."""
    if not step.interval or not change.interval or step.interval[0] <= 1 <= step.interval[1]:
        return False
    near, far = sorted(map(_distance, step.interval))
    whole = min(map(_distance, change.interval))
    return near > 0.1 * whole and far < 0.9 * whole


def _distance(ratio: float | None) -> float:
    """Return the distance from 1. A value that left zero or changed its sign is infinitely far."""
    if not ratio or ratio < 0:
        return math.inf
    return abs(math.log(ratio))
