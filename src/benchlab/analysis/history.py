"""Each case over time, and the points at which its level changed for good."""

import math
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from benchlab.analysis.drift import STEP, machine_of, measure_drift
from benchlab.analysis.estimate import student
from benchlab.analysis.pairing import plain_cases
from benchlab.analysis.rule import Rule
from benchlab.analysis.scale import Scale
from benchlab.results.history import ChangePoint, Point, Series
from benchlab.results.record import Run, identity

MIN_STAY = 2
"""The runs that must stay at a level. One alone may be a bad day."""
FALSE_CHANGES = 0.005
"""The chance, about, that a steady series gets a change point."""
SEARCH_PENALTY = 3


def histories(
    runs: Iterable[Run], metrics: Sequence[str] = (), threshold: float = Rule.threshold
) -> list[Series]:
    """The series in some runs, given oldest first: of the named metrics, or of each case's primary one."""
    rule = Rule(threshold, metrics)
    found: dict[tuple[Any, ...], Series] = {}
    for run in runs:
        for case in plain_cases(run):
            for name, metric in case.metrics.items():
                if case.status == "passed" and metric.samples and rule.gates(case, name):
                    kind = machine_of(run, case), name, metric.unit, metric.better
                    key = run.suite, identity(case.name, case.params), kind
                    series = found.setdefault(key, Series(run.suite, case.name, case.params, *kind))
                    series.points.append(_point(run, metric.samples))
    return [
        replace(series, change_points=_change_points(series, rule.floor))
        for series in found.values()
    ]


def _point(run: Run, samples: Sequence[float]) -> Point:
    low, _, high = (
        statistics.quantiles(samples, method="inclusive") if len(samples) > 1 else [*samples] * 3
    )
    return Point(
        run.id, run.started, run.revision, statistics.median(samples), low, high, len(samples)
    )


def _change_points(series: Series, floor: float) -> list[ChangePoint]:
    values = [point.value for point in series.points]
    if len(values) < 2 * MIN_STAY:
        return []
    scale = Scale.of(values)
    levels = _without_spikes(list(map(scale.place, values)))
    if not scale.counts(max(levels) - min(levels), floor):
        return []
    cuts = _cuts(levels)
    while True:
        changes = [_change_point(series, *stretches) for stretches in _around(cuts, len(values))]
        sizes = [
            math.inf if each.ratio is None else round(abs(each.ratio - 1), 11) for each in changes
        ]
        if not sizes or (min(sizes) > 0 and min(sizes) >= floor):
            return changes
        del cuts[sizes.index(min(sizes))]


def _without_spikes(levels: Sequence[float]) -> list[float]:
    """The levels, with each lone excursion drawn back to its neighbours. Only the search sees them so."""
    reach = STEP * statistics.median(abs(after - before) for before, after in pairwise(levels))
    starts = (min(max(at - 1, 0), len(levels) - 3) for at in range(len(levels)))
    middles = (statistics.median(levels[start : start + 3]) for start in starts)
    return [
        middle if abs(level - middle) > reach else level
        for level, middle in zip(levels, middles, strict=True)
    ]


def _cuts(levels: Sequence[float]) -> list[int]:
    """Where new levels begin. Each cut passes a t test against the drift between runs.

    Binary segmentation is quick, but overlooks a slowdown that was soon reverted unless it may cut too often.
    So it gets a low penalty, and the weakest cuts are then taken back one by one.
    """
    from importlib.metadata import version

    import numpy
    import ruptures

    drift = measure_drift(levels)
    assert drift
    noise = max(drift.deviation / math.sqrt(2), (max(levels) - min(levels)) * 1e-6)
    signal = [(level - levels[0]) / noise for level in levels]
    cost = ruptures.costs.CostL2()
    cost.min_size = 1  # A larger one can keep a cut from its true place. Older releases have 2.
    search = ruptures.Binseg(custom_cost=cost, min_size=1, jump=1)
    if version("ruptures").startswith(
        "1.0."
    ):  # The release for Python 3.14 wants more than this size, not as much.
        search.min_size = 0
    cuts = list(map(int, search.fit_predict(numpy.array(signal), pen=SEARCH_PENALTY)))[:-1]
    bar = student(drift.freedom, FALSE_CHANGES / len(levels))
    while scores := [
        _score(signal[start:cut], signal[cut:end]) for start, cut, end in _around(cuts, len(signal))
    ]:
        if min(scores) >= (True, bar):
            break
        del cuts[scores.index(min(scores))]
    return cuts


def _around(cuts: Sequence[int], length: int) -> Iterator[tuple[int, int, int]]:
    """Each cut, between the start of the stretch before it and the end of the one after."""
    edges = [0, *cuts, length]
    return zip(edges, edges[1:], edges[2:], strict=False)


def _score(before: Sequence[float], after: Sequence[float]) -> tuple[bool, float]:
    """Whether both levels last, and the t statistic of the step between them."""
    step = abs(statistics.fmean(after) - statistics.fmean(before))
    return min(len(before), len(after)) >= MIN_STAY, step / math.sqrt(
        1 / len(before) + 1 / len(after)
    )


def _change_point(series: Series, start: int, cut: int, end: int) -> ChangePoint:
    stretches = series.points[start:cut], series.points[cut:end]
    before, after = (statistics.median(point.value for point in stretch) for stretch in stretches)
    scale, first = Scale.of([before], [after]), series.points[cut]
    shift = scale.place(after) - scale.place(before)
    verdict = scale.direction(shift, series.better)
    return ChangePoint(cut, first.run, first.revision, before, after, scale.ratio(shift), verdict)
