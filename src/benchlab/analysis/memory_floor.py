"""Peak memory that was too small to measure.

A child process starts with the peak memory of the process that launched it, so a smaller peak
is not recorded. That floor is still an upper bound, which can prove that the other side is larger.
"""

from dataclasses import dataclass

from benchlab.analysis.pairing import CasePair
from benchlab.results.record import Metric, Side

METRIC = "peak_memory"
FACT = "memory_floor"


@dataclass(frozen=True, slots=True)
class UnderFloor:
    """Both sides' peak memory, with the floor in place of each sample that `side` lacks."""

    side: Side
    base: Metric
    changed: Metric

    @property
    def side_in_words(self) -> str:
        return "the base" if self.side == "base" else "the changed side"

    def allows(self, shift: float) -> bool:
        """Return whether an upper bound on one side can prove a shift in this direction."""
        return (shift > 0) == (self.side == "base")


def find(pair: CasePair, floor: float) -> UnderFloor | None:
    """Return the filled metrics, if one side lacks samples of which the other has more."""
    base, changed = pair.base.metrics.get(METRIC), pair.changed.metrics.get(METRIC)
    base_times = pair.base.metrics.get("wall_time")
    changed_times = pair.changed.metrics.get("wall_time")
    if not floor or not base_times or not changed_times:
        return None
    base_is_complete = _is_complete(base, base_times)
    changed_is_complete = _is_complete(changed, changed_times)
    if changed and changed_is_complete and not base_is_complete:
        return UnderFloor("base", _filled(base, base_times, floor), changed)
    if base and base_is_complete and not changed_is_complete:
        return UnderFloor("changed", base, _filled(changed, changed_times, floor))
    return None


def _is_complete(memory: Metric | None, times: Metric) -> bool:
    return memory is not None and len(memory.samples) >= len(times.samples)


def _filled(memory: Metric | None, times: Metric, floor: float) -> Metric:
    """Return a sample for every launch that has a wall time."""
    filled = Metric("B", "lower")
    known = {phase: memory.by_round(phase) if memory else {} for phase in set(times.phases)}
    for phase, number in zip(times.phases, times.rounds, strict=True):
        filled.add(known[phase].get(number, floor), phase, number)
    return filled
