"""Decides which cases get the next rounds of `--budget` or `bench.extend`."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from benchlab.analysis.interleaved import OpenCase
from benchlab.analysis.rule import CHECKPOINTS

LEAD = 8
"""A case that looks changed may be this many checkpoints ahead, which is 11 times the rounds."""
EXTENSION_CHECKPOINTS = 4
"""An extension without a budget goes this far beyond the open case with the most rounds."""


@dataclass(frozen=True)
class NextRounds:
    cases: list[OpenCase]
    rounds: int


def next_rounds(cases: Sequence[OpenCase], limit: int = CHECKPOINTS[-1]) -> NextRounds | None:
    """Return the rounds that bring the open cases which are furthest behind to a checkpoint."""
    cases = [each for each in cases if each.rounds < limit]
    if not cases:
        return None
    lowest = min(map(_priority, cases))
    chosen = [each for each in cases if _priority(each) == lowest]
    rounds = min(CHECKPOINTS[_passed(each.rounds)] - each.rounds for each in chosen)
    return NextRounds(chosen, rounds)


def extension_limit(cases: Sequence[OpenCase]) -> int:
    """Return the number of rounds at which an extension without a budget stops."""
    index = max(_passed(each.rounds) for each in cases) + EXTENSION_CHECKPOINTS - 1
    return CHECKPOINTS[min(index, len(CHECKPOINTS) - 1)]


def _passed(rounds: int) -> int:
    return bisect_right(CHECKPOINTS, rounds)


def _priority(case: OpenCase) -> int:
    return _passed(case.rounds) - (LEAD if case.looks_changed else 0)
