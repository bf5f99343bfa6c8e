"""The resolution of a metric: the smallest difference that its samples can show."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from benchlab.results.record import Metric
from benchlab.units import is_time, may_be_clock_tick

_EXACT_UNITS = frozenset({"b", "byte", "bytes", "count", "instructions", "retired instructions"})


def is_whole(samples: Sequence[float]) -> bool:
    return all(value % 1 == 0 for value in samples)


def is_exact(unit: str, samples: Sequence[float]) -> bool:
    """Return whether the samples are counted rather than rounded, as bytes are."""
    return unit.lower() in _EXACT_UNITS and is_whole(samples)


def resolution_of(metrics: Sequence[Metric]) -> float:
    """Return the coarsest resolution of some metrics of one unit, or 0 if none is known.

    The record has it where benchlab saw the printed digits. For times it is also inferred
    from the samples, because a program may print more digits than its clock has.
    """
    unit = metrics[0].unit
    samples = [value for metric in metrics for value in metric.samples]
    recorded = max(metric.resolution or 0 for metric in metrics)
    if is_exact(unit, samples) and recorded <= 1:
        return 0
    if not is_time(unit):
        return recorded
    if not recorded and is_whole(samples):
        recorded = 1
    return max(recorded, _clock_tick(metrics))


def rounding_between_runs(metrics: Sequence[Metric]) -> float:
    """Return the resolution, taking whole numbers as rounded unless their unit is exact.

    A rounded value can be the same in every sample of a run, and one more in the next run.
    """
    samples = [value for metric in metrics for value in metric.samples]
    resolution = resolution_of(metrics)
    if not resolution and is_whole(samples) and not is_exact(metrics[0].unit, samples):
        return 1
    return resolution


def _clock_tick(metrics: Sequence[Metric]) -> float:
    """Return the step of times that repeat and are all multiples of one step, or else 0."""
    counts = Counter(time for metric in metrics for time in metric.samples)
    if sum(count > 1 for count in counts.values()) < 2:
        return 0
    if all(len(set(metric.samples)) == 1 for metric in metrics):
        return 0  # The step from one constant side to the other is the change, not a tick.
    step = min(high - low for low, high in pairwise(sorted(counts)))
    if len(counts) == 2 and not may_be_clock_tick(step, metrics[0].unit):
        return 0  # 100 ms and 200 ms are more likely two kinds of sample than one tick and two.
    if all(abs(math.remainder(time, step)) < step / 1000 for time in counts):
        return step
    return 0
