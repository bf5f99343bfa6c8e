"""How far a case moves from one run to another on one machine, with nothing changed."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise

from benchlab.results.record import Case, MemberRecord, Run

MIN_RUNS = 3
STEP_FACTOR = 6
"""A move of this many median moves is a real change, unless a neighbouring move undoes it."""


@dataclass(frozen=True, slots=True)
class Drift:
    """The standard deviations of the difference between two runs."""

    deviation: float
    """The deviation between neighbouring runs."""
    degrees_of_freedom: float
    deviation_at_distance: float
    """The deviation between runs as far apart as the two in question. Slow drift raises it."""


def measure_drift(
    levels: Sequence[float], *, resolution: float = 0, distance: int = 1
) -> Drift | None:
    """Measure drift from the moves between neighbouring runs, leaving out real changes.

    `resolution` is on the scale of the levels, and `distance` is a number of runs.
    """
    if len(levels) < MIN_RUNS:
        return None
    moves = [after - before for before, after in pairwise(levels)]
    # Most moves of a rounded metric are 0, which must not make every other move a real change.
    limit = STEP_FACTOR * max(statistics.median_low(map(abs, moves)), resolution / 2)
    noise = [
        move for index, move in enumerate(moves) if abs(move) <= limit or _is_undone(moves, index)
    ]
    without_changes = list(accumulate(noise, initial=0.0))
    lag = min(distance, len(noise))
    distant = zip(without_changes, without_changes[lag:], strict=False)
    distant_deviation = _root_mean_square([after - before for before, after in distant])
    return Drift(
        deviation=_root_mean_square(noise),
        # Neighbouring moves share a run, which leaves about two thirds of their number.
        degrees_of_freedom=max(2 * len(noise) / 3, 1),
        deviation_at_distance=distant_deviation * math.sqrt(distance / lag),
    )


def _root_mean_square(values: Sequence[float]) -> float:
    return math.hypot(*values) / math.sqrt(len(values))


def _is_undone(moves: Sequence[float], index: int) -> bool:
    neighbours = [*moves[max(index - 1, 0) : index], *moves[index + 1 : index + 2]]
    return any(abs(moves[index] + other) < abs(moves[index]) / 2 for other in neighbours)


def machine_of(run: Run, case: Case) -> str:
    """Return the name of the machine that measured a case, or "" if the run does not say."""
    member = _member_of(run, case)
    if run.machine or not member:
        return run.machine or case.member or ""
    return str(member.facts.get("machine") or member.name)


def cpu_of(run: Run, case: Case) -> str:
    member = _member_of(run, case)
    return str(member.facts.get("cpu") or "") if member else ""


def _member_of(run: Run, case: Case) -> MemberRecord | None:
    return next((member for member in run.members if case.member in (None, member.name)), None)
