"""The texts and tables of a history's series."""

from collections.abc import Iterable

from benchlab.report.tables import Cell, DataTable, count_cell, quantity_cell
from benchlab.results.history import ChangePoint, Point, Series, short
from benchlab.units import format_ratio, quantity


def describe_change(series: Series, change: ChangePoint) -> str:
    before, after = quantity(change.before, series.unit), quantity(change.after, series.unit)
    text = f"{change.verdict} from {before} to {after}"
    if change.ratio is not None:
        text += f" (ratio {format_ratio(change.ratio)})"
    return f"{text}, {change.place}"


def describe_runs(point: Point) -> str:
    others = len(point.runs) - 1
    return f"{point.run} and {others:,} more" if others > 0 else point.run


def describe_revision(point: Point) -> str:
    text = short(point.revision or "")
    return f"{text}-dirty" if point.dirty and not text.endswith("-dirty") else text


def points_table(series: Series, *, start: int = 0) -> DataTable:
    """Return a row for each point of a series."""
    marks = dict.fromkeys(series.cpu_changes, "new CPU")
    marks |= {change.index: change.verdict for change in series.change_points}
    rows = []
    for index, point in enumerate(series.points[start:], start):
        row = [
            Cell(describe_runs(point)),
            Cell((point.started or "")[:19].replace("T", " ")),
            Cell(describe_revision(point)),
            quantity_cell(point.value, series.unit),
            count_cell(point.samples),
            Cell(marks.get(index, ""), is_status=True),
            Cell(point.cpu if series.cpu_changes else ""),
        ]
        rows.append(row)
    return DataTable(["run", "started", "revision", "median", "samples", "change", "CPU"], rows)


def series_table(all_series: Iterable[Series]) -> DataTable:
    """Return a row for each series."""
    rows = []
    for series in all_series:
        names = series.suite, series.label, series.machine, series.metric
        row = [
            *map(Cell, names),
            count_cell(len(series.points)),
            quantity_cell(series.points[0].value, series.unit),
            quantity_cell(series.points[-1].value, series.unit),
            count_cell(len(series.change_points)),
        ]
        rows.append(row)
    columns = ["suite", "case", "machine", "metric", "runs", "first", "latest", "change points"]
    return DataTable(columns, rows)
