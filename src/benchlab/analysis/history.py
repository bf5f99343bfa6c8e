"""Each case over time, with its change points."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import replace

from benchlab.analysis.change_points import MIN_RUNS_AT_LEVEL, find_cuts, segments
from benchlab.analysis.drift import machine_of
from benchlab.analysis.pairing import base_cases
from benchlab.analysis.resolution import rounding_between_runs
from benchlab.analysis.rule import Rule
from benchlab.analysis.scale import Scale
from benchlab.results.cases import grouped
from benchlab.results.history import ChangePoint, Point, Series
from benchlab.results.record import Metric, Run, identity
from benchlab.units import is_time


def histories(
    runs: Iterable[Run], metrics: Sequence[str] = (), threshold: float = Rule.threshold
) -> list[Series]:
    """Return the series of the named metrics, or of each case's primary one.

    The runs are given oldest first. A metric whose unit or direction changes starts a new series.
    """
    rule = Rule(threshold, metrics)
    found: dict[object, Series] = {}
    measured: dict[object, list[Metric]] = {}
    for run in runs:
        for case in base_cases(run):
            for name, metric in case.metrics.items():
                if case.status != "passed" or not metric.samples or not rule.gates(case, name):
                    continue
                kind = machine_of(run, case), name, metric.unit, metric.better
                key = run.suite, identity(case.name, case.params), kind
                series = found.setdefault(key, Series(run.suite, case.name, case.params, *kind))
                series.points.append(_point(run, metric.samples))
                measured.setdefault(key, []).append(metric)
    variants = grouped(found.values(), _without_unit)
    return [
        replace(
            series,
            change_points=_change_points(series, measured[key], rule.min_change),
            note=_unit_note(series, variants[_without_unit(series)]),
        )
        for key, series in found.items()
    ]


def _without_unit(series: Series) -> tuple[object, ...]:
    return series.suite, identity(series.name, series.params), series.machine, series.metric


def _unit_note(series: Series, variants: Sequence[Series]) -> str | None:
    others = [_describe_unit(other) for other in variants if other is not series]
    if not others:
        return None
    return (
        f"these runs are in {_describe_unit(series)}, "
        f"and are not compared with those in {' or '.join(others)}"
    )


def _describe_unit(series: Series) -> str:
    return f"'{series.unit}' ({series.better} is better)"


def _point(run: Run, samples: Sequence[float]) -> Point:
    low = high = median = statistics.median(samples)
    if len(samples) > 1:
        low, _, high = statistics.quantiles(samples, method="inclusive")
    return Point(run.id, run.started, run.revision, median, low, high, len(samples))


def _change_points(
    series: Series, metrics: Sequence[Metric], min_change: float
) -> list[ChangePoint]:
    values = [point.value for point in series.points]
    if len(values) < 2 * MIN_RUNS_AT_LEVEL:
        return []
    scale = Scale.of(values)
    levels = list(map(scale.transform, values))
    if not scale.reaches(max(levels) - min(levels), min_change):
        return []
    rounding = rounding_between_runs(metrics)
    cuts = find_cuts(levels, scale.width(rounding))
    while cuts:
        changes = [_change_point(series, *segment) for segment in segments(cuts, len(values))]
        sizes = [_size(series, change, rounding) for change in changes]
        if min(sizes) > 0 and min(sizes) >= min_change:
            return changes
        del cuts[sizes.index(min(sizes))]
    return []


def _size(series: Series, change: ChangePoint, rounding: float) -> float:
    """Return a change as a fraction, or 0 if rounding or a wrong time may have caused it."""
    if abs(change.after - change.before) <= rounding * (1 + 1e-9):
        return 0
    if is_time(series.unit) and (change.after <= 0 or change.before < 0):
        return 0
    if change.ratio is None:
        return math.inf
    return round(abs(change.ratio - 1), 11)


def _change_point(series: Series, start: int, cut: int, end: int) -> ChangePoint:
    before = statistics.median(point.value for point in series.points[start:cut])
    after = statistics.median(point.value for point in series.points[cut:end])
    scale = Scale.of([before], [after])
    shift = scale.transform(after) - scale.transform(before)
    verdict = scale.direction(shift, series.better)
    first = series.points[cut]
    return ChangePoint(cut, first.run, first.revision, before, after, scale.ratio(shift), verdict)
