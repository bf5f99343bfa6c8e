"""Where a series stands today: the state of each change point, slow drift, and a fresh jump."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from benchlab.analysis.change_points import WINDOW, find_cuts, segments
from benchlab.analysis.drift import measure_drift
from benchlab.analysis.estimate import robust_deviation
from benchlab.analysis.order import MEDIAN_EFFICIENCY
from benchlab.analysis.rule import MIN_SAMPLES
from benchlab.analysis.scale import Scale
from benchlab.results.history import LEVEL_POINTS, ChangePoint, Point, Series
from benchlab.units import is_time

DRIFT_WINDOW = 100
MIN_DRIFT_POINTS = 10
LEAST_TREND = 0.1
"""Drift and jumps have less evidence than a change point, so only large ones are reported."""
RECENT_POINTS = 20
MAX_JUMP_POINTS = 5
MAX_DIP_POINTS = 5
"""A gain that is lost again within so many points was an excursion, and its end no regression."""
SURE = 4
"""The standard errors by which drift or a jump must stand out."""
SAME = 2.5
"""Two levels within so many standard errors may be the same."""


class Trend:
    """The points of a series that one CPU measured. All indexes are among those points."""

    def __init__(self, series: Series, rounding: float, min_change: float) -> None:
        self._series = series
        self._values = [point.value for point in series.points]
        self._scale = Scale.of(self._values)
        self._rounding = rounding
        self._min_change = min_change
        self._steps = self._find_steps()

    def change_points(self) -> list[ChangePoint]:
        """The abrupt and lasting changes, each with its state."""
        steps, count = self._steps, len(self._values)
        if not steps:
            return []
        now = self._level(max(steps[-1].index, count - RECENT_POINTS), count)
        levels = [*(step.after for step in steps), now]
        recovered = set()
        for at, step in enumerate(steps):
            later = range(at + 1, len(levels))
            end = next((it for it in later if self._is_back(step, levels[it])), None)
            if end is None:
                continue
            recovered.add(at)
            is_step_back = end < len(steps) and steps[end].verdict != step.verdict
            if is_step_back and (step.verdict == "regressed" or self._is_dip(step, steps[end])):
                recovered.add(end)
        return [
            replace(step, now=now, state="recovered" if at in recovered else "standing")
            for at, step in enumerate(steps)
        ]

    def drift(self, window: int) -> ChangePoint | None:
        """Compare both ends of the window, with its change points taken out."""
        end = len(self._values)
        start = max(end - window, 0)
        if end - start < MIN_DRIFT_POINTS:
            return None
        size = max((end - start) // 10, 3)
        whole = self._change(start, start + size, end - size, end)
        levels = self._without_steps(start)
        shift = statistics.median(levels[-size:]) - statistics.median(levels[:size])
        noise = robust_deviation([after - before for before, after in pairwise(levels)])
        is_sure = abs(shift) > SURE * MEDIAN_EFFICIENCY * noise / math.sqrt(size)
        if is_sure and self._is_large_loss(shift) and self._is_large_regression(whole):
            return replace(whole, index=end - 1, previous_index=start, now=whole.after)
        return None

    def jump(self) -> ChangePoint | None:
        """The longest run of newest points that are all far worse than those before them."""
        end = len(self._values)
        first = self._steps[-1].index if self._steps else 0
        for cut in range(max(end - MAX_JUMP_POINTS, first + 1), end):
            start = max(first, cut - WINDOW)
            level = self._scale.transform(self._level(max(start, cut - MIN_SAMPLES), cut))
            noise = max(self._deviation(start, cut), self._spread(self._series.points[start:cut]))
            shifts = [each - level for each in self._levels(cut, end)]
            change = self._change(max(start, cut - MIN_SAMPLES), cut, cut, end)
            stands_out = all(self._is_large_loss(it) and abs(it) > SURE * noise for it in shifts)
            if stands_out and self._is_large_regression(change):
                return replace(change, now=change.after)
        return None

    def noise(self) -> float | None:
        """The larger of two deviations: that from point to point, and that within a point."""
        points = self._series.points[-WINDOW:]
        if len(points) < MIN_SAMPLES or self._scale.from_zero:
            return None
        levels = self._without_steps(len(self._values) - len(points))
        moves = [after - before for before, after in pairwise(levels)]
        usual_move = statistics.median_low(map(abs, moves))
        return max(usual_move / 0.954, self._spread(points))  # A normal pair is 0.954 sigma apart.

    def _find_steps(self) -> list[ChangePoint]:
        count = len(self._values)
        lowest, highest = map(self._scale.transform, (min(self._values), max(self._values)))
        if count < 4 or not self._scale.reaches(abs(highest - lowest), self._min_change):
            return []
        cuts = find_cuts(self._levels(0, count), self._scale.width(self._rounding))
        while cuts:
            steps = [
                self._change(max(start, cut - LEVEL_POINTS), cut, cut, min(end, cut + LEVEL_POINTS))
                for start, cut, end in segments(cuts, count)
            ]
            sizes = list(map(self._size, steps))
            if min(sizes) > 0 and min(sizes) >= self._min_change:
                return steps
            del cuts[sizes.index(min(sizes))]
        return []

    def _change(self, start: int, stop: int, cut: int, end: int) -> ChangePoint:
        """The change from the points in `start:stop` to those in `cut:end`."""
        before, after = self._level(start, stop), self._level(cut, end)
        scale = Scale.of([before], [after])
        shift = scale.transform(after) - scale.transform(before)
        verdict = scale.direction(shift, self._series.better)
        first = self._series.points[cut]
        errors = [
            robust_deviation(levels) / math.sqrt(len(levels))
            for levels in (self._levels(start, stop), self._levels(cut, end))
        ]
        return ChangePoint(
            *(cut, first.run, first.revision, before, after, scale.ratio(shift), verdict),
            previous_index=stop - 1,
            error=min(MEDIAN_EFFICIENCY * math.hypot(*errors), 1),
        )

    def _size(self, change: ChangePoint) -> float:
        """Return a change as a fraction, or 0 if rounding or a wrong time may have caused it."""
        if abs(change.after - change.before) <= self._rounding * (1 + 1e-9):
            return 0
        if is_time(self._series.unit) and (change.after <= 0 or change.before < 0):
            return 0
        return round(change.percent / 100, 11)

    def _is_back(self, step: ChangePoint, level: float) -> bool:
        """Whether a later level has undone most of a step, and the rest does not count."""
        rest = (level - step.before) * math.copysign(1, step.after - step.before)
        limit = max(self._min_change, SAME * step.error) * abs(step.before)
        return rest <= 0 or rest < min(limit, abs(step.after - step.before) / 2)

    def _is_dip(self, gain: ChangePoint, loss: ChangePoint) -> bool:
        is_brief = loss.index - gain.index <= min(MAX_DIP_POINTS, gain.index / 3)
        from_before_gain = replace(loss, before=gain.before, after=2 * gain.before - gain.after)
        return is_brief and self._is_back(from_before_gain, loss.after)

    def _is_large_loss(self, shift: float) -> bool:
        is_worse = self._scale.direction(shift, self._series.better) == "regressed"
        return is_worse and self._scale.reaches(shift, max(self._min_change, LEAST_TREND))

    def _is_large_regression(self, change: ChangePoint) -> bool:
        least = max(self._min_change, LEAST_TREND)
        return change.verdict == "regressed" and self._size(change) >= least

    def _without_steps(self, start: int) -> list[float]:
        """The levels from here on, with each change point's step taken out where it happened."""
        levels = self._levels(start, len(self._values))
        cuts = [step.index - start for step in self._steps if step.index > start]
        for low, cut, high in segments(cuts, len(levels)):
            before = levels[max(low, cut - MIN_SAMPLES) : cut]
            after = levels[cut : min(high, cut + MIN_SAMPLES)]
            step = statistics.median(after) - statistics.median(before)
            levels[cut:] = [level - step for level in levels[cut:]]
        return levels

    def _deviation(self, start: int, end: int) -> float:
        """The deviation between neighbouring points, in which single bad days count."""
        resolution = self._scale.width(self._rounding)
        drift = measure_drift(self._levels(start, end), resolution=resolution)
        return drift.deviation if drift else 0

    def _spread(self, points: Sequence[Point]) -> float:
        """The usual deviation of a point's own samples, whose quartiles are 1.35 sigma apart."""
        widths = [(it.high - it.low) / abs(it.value) for it in points if it.value]
        return min(statistics.median(widths) / 1.35, 1e9) if widths else 0

    def _level(self, start: int, end: int) -> float:
        return statistics.median(self._values[start:end])

    def _levels(self, start: int, end: int) -> list[float]:
        return list(map(self._scale.transform, self._values[start:end]))
