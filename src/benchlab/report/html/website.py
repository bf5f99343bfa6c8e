"""The pages of `results.site`: an overview of a store, and one for each case."""

from collections.abc import Sequence
from dataclasses import replace

from benchlab.report.html.assets import anchor, environment
from benchlab.report.html.figures import Section, render_section
from benchlab.report.html.sections import history
from benchlab.report.html.tables import PageTable, page_table
from benchlab.report.series import describe_revision, points_table
from benchlab.report.tables import Cell, DataTable, quantity_cell
from benchlab.results.history import ChangePoint, RunSummary, Series, short
from benchlab.results.store import slug
from benchlab.units import format_ratio

MAX_RUNS = 200

Row = list[Cell]
"""A row of the overview. The site keeps it, so that it need not read a case's runs again."""

_LATEST = "Case", "Suite", "Machine", "Metric", "Latest", "Revision", "Points", "Last change"
_CHANGES = "Case", "Change", "Ratio", "Where", "Suite", "Machine", "Metric", "Note"


def page_name(suite: str, case: str) -> str:
    return f"{slug(case, 40)}-{anchor(f'{suite} {case}')}.html"


def latest_row(series: Series) -> Row:
    point = series.points[-1]
    return [
        *map(Cell, (series.label, series.suite, series.machine, series.metric)),
        quantity_cell(point.value, series.unit),
        Cell(describe_revision(point)),
        Cell(f"{len(series.points):,}", len(series.points)),
        Cell(series.change_points[-1].verdict if series.change_points else "", is_status=True),
    ]


def change_row(series: Series, change: ChangePoint) -> Row:
    return [
        Cell(series.label),
        Cell(change.verdict, is_status=True),
        Cell(format_ratio(change.ratio), change.ratio),
        *map(Cell, (change.place, series.suite, series.machine, series.metric)),
        Cell(" ".join(change.also_changed)),
    ]


def render_case(all_series: Sequence[Series]) -> str:
    """Return the page of one case, which has a series for each machine and metric."""
    parts = []
    for series in all_series:
        figure = replace(history.figure_of(series), title="")
        table = points_table(series)
        newest_first = replace(table, rows=table.rows[::-1])
        titles = "Run", "Started", "Revision", "Median", "Samples", "Change"
        title = " on ".join(filter(None, (series.metric, series.machine)))
        points = page_table(newest_first.renamed(*titles))
        parts.append(render_section(Section(title, history.LEGEND, [figure], table=points)))
    first = all_series[0]
    template = environment().get_template("case.html")
    return template.render(title=first.label, suite=first.suite, parts=parts, root="../")


def render_overview(
    latest: Sequence[Row], changes: Sequence[Row], runs: Sequence[RunSummary]
) -> str:
    template = environment().get_template("overview.html")
    return template.render(
        regressed=sum(row[_LATEST.index("Last change")].text == "regressed" for row in latest),
        latest=_linked_table(_LATEST, latest),
        changes=_linked_table(_CHANGES, sorted(changes, key=_size_of_change, reverse=True)),
        runs=_runs_table(runs[::-1][:MAX_RUNS]),
        run_count=len(runs),
        newest=runs[-1] if runs else None,
        root="",
    )


def _size_of_change(row: Row) -> float:
    ratio = row[_CHANGES.index("Ratio")].number
    return max(abs(ratio), 1 / abs(ratio)) if ratio else float("inf")


def _linked_table(columns: Sequence[str], rows: Sequence[Row]) -> PageTable:
    suite, case = columns.index("Suite"), columns.index("Case")
    links = [f"cases/{page_name(row[suite].text, row[case].text)}" for row in rows]
    return page_table(DataTable(columns, rows), links=links)


def _runs_table(runs: Sequence[RunSummary]) -> PageTable:
    rows = [
        [
            Cell(run.id),
            Cell(run.status, is_status=True),
            Cell(run.verdict or "", is_status=True),
            *map(Cell, (run.suite, ", ".join(run.machines), short(run.revision or ""))),
            Cell((run.started or "")[:16].replace("T", " ")),
            Cell(run.message or ""),
        ]
        for run in runs
    ]
    columns = "Run", "Status", "Verdict", "Suite", "Machine", "Revision", "Started", "Note"
    return page_table(DataTable(columns, rows))
