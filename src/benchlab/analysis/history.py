"""Each case over its commits, with its change points."""

import json
import shlex
import statistics
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from benchlab.analysis.commit_order import in_commit_order
from benchlab.analysis.differences import list_changes
from benchlab.analysis.rule import Rule
from benchlab.analysis.trends import DRIFT_WINDOW, Trend
from benchlab.masking.shell import with_variables
from benchlab.results.cases import grouped
from benchlab.results.commits import short
from benchlab.results.history import (
    ChangePoint,
    MeasuredRevision,
    Point,
    Series,
    SeriesKey,
    SeriesValue,
    SeriesValues,
)
from benchlab.results.origins import conflicts, varied_keys
from benchlab.results.record import Param


def by_case(keys: Iterable[SeriesKey]) -> list[list[SeriesKey]]:
    """Group series, so that a large store can be read one case at a time."""
    return list(grouped(keys, lambda key: (key.suite, key.name, key.params)).values())


def histories(
    readings: SeriesValues, threshold: float = Rule.threshold, window: int = DRIFT_WINDOW
) -> list[Series]:
    """A metric whose unit or direction changes starts a new series."""
    found = []
    readings = with_origins(readings)
    for keys in grouped(readings, lambda key: key._replace(filter="", benchmark="")).values():
        joined = [reading for key in keys for reading in readings[key]]
        if len(keys) > 1:
            joined.sort(key=_start)
        groups = in_commit_order(joined)
        found.append(_series(keys[-1], groups, Rule(threshold).min_change, window))
    variants = grouped(found, _without_unit)
    return [replace(each, note=_unit_note(each, variants[_without_unit(each)])) for each in found]


def with_origins(readings: SeriesValues) -> SeriesValues:
    """The series, with params in place of their origins where those part two namesakes.

    A run that does not know its origin continues the oldest history that it does not contradict.
    """
    parted: dict[SeriesKey, list[SeriesValue]] = {}
    for keys in by_case(readings):
        origins: list[dict[str, Param]] = []
        origin_by_key = {}
        for key in sorted(keys, key=lambda key: _start(readings[key][0])):
            own = json.loads(key.origin)
            origin = next((each for each in origins if not conflicts(each, own)), None)
            if origin is None:
                origins.append(origin := {})
            origin.update(own)
            origin_by_key[key] = origin
        varied = varied_keys(origins)
        for key in keys:
            origin = origin_by_key[key]
            marks = {name: origin[name] for name in varied if name in origin}
            params = json.dumps(json.loads(key.params) | marks)
            parted.setdefault(key._replace(params=params, origin="{}"), []).extend(readings[key])
    return {key: sorted(values, key=_start) for key, values in parted.items()}


def _start(value: SeriesValue) -> str:
    return value.source.started or ""


def _series(
    key: SeriesKey, groups: Sequence[Sequence[SeriesValue]], min_change: float, window: int
) -> Series:
    """Changes are looked for among the points of each CPU, so that a new CPU is not one."""
    points = list(map(_point, groups))
    kind = key.machine, key.metric, key.unit, key.better
    series = Series(key.suite, key.name, json.loads(key.params), *kind, points)
    series = replace(series, filter=key.filter, benchmark=key.benchmark)
    series.cpu_changes.extend(
        index for index in range(1, len(points)) if points[index].cpu != points[index - 1].cpu
    )

    def placed(change: ChangePoint, indexes: Sequence[int]) -> ChangePoint:
        previous, first = indexes[change.previous_index], indexes[change.index]
        sources = groups[previous][-1].source, groups[first][-1].source
        return _explained(replace(change, previous_index=previous, index=first), *sources, key)

    judged = _without_experiments(points)
    for indexes in grouped(judged, lambda index: points[index].cpu).values():
        rounding = statistics.median_high([groups[index][0].rounding for index in indexes])
        trend = Trend(replace(series, points=[points[at] for at in indexes]), rounding, min_change)
        series.change_points.extend(placed(change, indexes) for change in trend.change_points())
        if indexes[-1] == judged[-1]:
            jump = trend.jump()
            drift = None if jump and jump.index < len(indexes) - 1 else trend.drift(window)
            drift, jump = (each and placed(each, indexes) for each in (drift, jump))
            series = replace(series, drift=drift, jump=jump, noise=trend.noise())
    series.change_points.sort(key=lambda change: change.index)
    return series


def _without_experiments(points: Sequence[Point]) -> list[int]:
    """The indexes of the points, less those with uncommitted changes to a measured commit."""
    committed = {point.commit for point in points if not point.dirty}
    return [at for at, it in enumerate(points) if not (it.dirty and it.commit in committed)]


def _without_unit(series: Series) -> tuple[object, ...]:
    return series.suite, series.label, series.machine, series.metric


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


def _point(readings: Sequence[SeriesValue]) -> Point:
    source, cpu, value, low, high, samples, _, _ = readings[-1]
    runs = [source.run]
    if len(readings) > 1:
        value = statistics.median(each.value for each in readings)
        low = statistics.median(each.low for each in readings)
        high = statistics.median(each.high for each in readings)
        samples = sum(each.samples for each in readings)
        runs = [each.source.run for each in readings]
    point = Point(source.run, source.started, source.revision, value, low, high, samples, runs)
    point.cpu = cpu
    commit = source.provenance
    if commit:
        point.commit_time, point.branch, point.dirty = commit.time, commit.branch, commit.dirty
        point.commit = commit.commit
    return point


def _explained(
    change: ChangePoint, before: MeasuredRevision, after: MeasuredRevision, key: SeriesKey
) -> ChangePoint:
    return replace(
        change,
        run=after.run,
        revision=after.revision,
        previous_run=before.run,
        previous_revision=before.revision,
        also_changed=list(_changed_settings(before, after)),
        bisect=_bisect_line(before, after, key),
    )


def _changed_settings(before: MeasuredRevision, after: MeasuredRevision) -> Iterator[str]:
    for aspect, settings in after.settings.items():
        listed = list_changes(before.settings.get(aspect, {}), settings)
        if listed:
            yield f"The {aspect} changed there too: {listed}."


def _bisect_line(before: MeasuredRevision, after: MeasuredRevision, key: SeriesKey) -> str | None:
    old, new = before.provenance, after.provenance
    if not old or not new or old.commit == new.commit or new.dirty or not new.task:
        return None
    try:
        recorded = shlex.split(new.task)
    except ValueError:  # An edited or pulled record may hold any text.
        return None
    kept = [word for word in recorded if not word.startswith(("--filter=", "--metric="))]
    task = shlex.join([*kept, f"--filter={key.filter}", f"--metric={key.metric}"])
    words = ["bench.bisect", "--good", short(old.commit), "--bad", short(new.commit)]
    if new.build:
        words += ["--build", new.build]
    return with_variables(shlex.join([*words, "--task", task]))
