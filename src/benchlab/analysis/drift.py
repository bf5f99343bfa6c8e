"""How far a case moves from one run to the next on one machine, with nothing changed."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from benchlab.results.record import Case, Run

MIN_RUNS = 3
STEP = 6
"""A move this many times the median move is a real change, unless a neighbouring move undoes it."""


@dataclass(frozen=True, slots=True)
class Drift:
    deviation: float
    """The standard deviation of the difference between two runs."""
    freedom: float


def measure_drift(levels: Sequence[float]) -> Drift | None:
    """From the moves between neighbouring runs, so that a real change in the past is one move to leave out."""
    if len(levels) < MIN_RUNS:
        return None
    moves = [after - before for before, after in pairwise(levels)]
    large = STEP * statistics.median_low(map(abs, moves))
    noise = [move for at, move in enumerate(moves) if abs(move) <= large or _is_undone(moves, at)]
    # Neighbouring moves share a run, which leaves about two thirds of their degrees of freedom.
    return Drift(math.sqrt(statistics.fmean(move**2 for move in noise)), max(2 * len(noise) / 3, 1))


def _is_undone(moves: Sequence[float], at: int) -> bool:
    neighbours = [*moves[max(at - 1, 0) : at], *moves[at + 1 : at + 2]]
    return any(abs(moves[at] + other) < abs(moves[at]) / 2 for other in neighbours)


def machine_of(run: Run, case: Case) -> str:
    """The name of the machine that measured a case. It is empty where the run does not say."""
    for member in run.members:
        if case.member in (None, member.name):
            return str(member.facts.get("machine") or member.name)
    return case.member or ""
