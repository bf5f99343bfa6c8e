"""The texts and tables of a history's series."""

from collections.abc import Iterable, Mapping

from benchlab.report.tables import Cell, DataTable, count_cell, quantity_cell
from benchlab.results.commits import short
from benchlab.results.history import Point, Series
from benchlab.results.record import Provenance


def describe_commit(commit: Provenance) -> str:
    return f"{short(commit.commit)} {commit.subject} ({commit.author}, {commit.time[:10]})"


def describe_runs(point: Point) -> str:
    others = len(point.runs) - 1
    return f"{point.run} and {others:,} more" if others > 0 else point.run


def describe_revision(point: Point) -> str:
    text = short(point.revision or "")
    return f"{text}-dirty" if point.dirty and not text.endswith("-dirty") else text


def points_table(
    series: Series, *, start: int = 0, commits: Mapping[str, Provenance] | None = None
) -> DataTable:
    """Return a row for each point of a series, with the subject and author of known `commits`."""
    marks = dict.fromkeys(series.cpu_changes, "new CPU")
    marks |= {change.index: change.verdict for change in series.change_points}
    rows = []
    for index, point in enumerate(series.points[start:], start):
        commit = commits.get(point.commit) if commits and point.commit else None
        row = [
            Cell(describe_runs(point)),
            Cell((point.started or "")[:19].replace("T", " ")),
            Cell(describe_revision(point)),
            Cell((point.commit_time or "")[:10]),
            quantity_cell(point.value, series.unit),
            count_cell(point.samples),
            Cell(marks.get(index, ""), is_status=True),
            Cell(point.cpu if series.cpu_changes else ""),
            Cell(f"{commit.subject} ({commit.author})" if commit else ""),
        ]
        rows.append(row)
    columns = (
        "run",
        "started",
        "revision",
        "committed",
        "median",
        "samples",
        "change",
        "CPU",
        "note",
    )
    return DataTable(columns, rows)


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
