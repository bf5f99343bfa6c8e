"""Decides which cases of an A/B run get the next rounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

from benchlab.results.record import Case


class Need(IntEnum):
    """Why a case could use more rounds. The greater need goes first."""

    NONE = 0
    WIDE = 1
    """It is not worse by the tolerance, but its interval is wider than the threshold."""
    SUSPECT = 2
    """It looks changed."""
    UNDECIDED = 3
    """It could be worse by the tolerance."""
    LAYOUTS = 4
    """It has changed, and must show that in other code layouts."""


LEADS = {Need.WIDE: 1, Need.SUSPECT: 10, Need.UNDECIDED: 30}
"""A case may have this many times the rounds of a wide one, so that none takes all the time."""
SUSPECT_ROUNDS = 128
"""A suspect that is unconfirmed after so many rounds is left to `--budget` and `bench.extend`."""
GROWTH = 0.125
"""A case is judged again when its rounds have grown by this share."""


@dataclass(frozen=True)
class OpenCase:
    case: Case
    rounds: int
    need: Need

    @property
    def key(self) -> tuple[str, str | None]:
        return self.case.label, self.case.member

    @property
    def place_in_queue(self) -> float:
        return self.rounds / LEADS[self.need]


@dataclass(frozen=True)
class NextRounds:
    cases: list[OpenCase]
    rounds: int


def next_rounds(cases: Sequence[OpenCase], narrow_to: float = 0) -> NextRounds | None:
    """The rounds of the cases that are furthest behind. A wide one gets up to `narrow_to`."""
    limits = {Need.WIDE: narrow_to, Need.SUSPECT: max(narrow_to, SUSPECT_ROUNDS)}
    cases = [each for each in cases if each.need not in limits or each.rounds < limits[each.need]]
    if not cases:
        return None
    first = min(each.place_in_queue for each in cases)
    chosen = [each for each in cases if each.place_in_queue <= first * (1 + GROWTH)]
    fewest = min(each.rounds for each in chosen)
    return NextRounds(chosen, max(int(fewest * GROWTH), 1))
