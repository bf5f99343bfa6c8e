"""The pages of `results.site`: an overview of a store, and one for each case."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from benchlab.report.html.assets import anchor, environment
from benchlab.report.html.figures import Section, render_section
from benchlab.report.html.sections import history
from benchlab.report.html.tables import PageTable, page_table
from benchlab.report.series import describe_revision, points_table
from benchlab.report.tables import Cell, DataTable, quantity_cell
from benchlab.results.history import RunSummary, Series, short
from benchlab.results.store import slug
from benchlab.units import format_ratio

MAX_RUNS = 200


@dataclass(frozen=True)
class Latest:
    """What the overview shows of a series."""

    case: str
    suite: str
    machine: str
    metric: str
    unit: str
    value: float
    revision: str
    points: int
    last_change: str


@dataclass(frozen=True)
class Change:
    case: str
    suite: str
    machine: str
    metric: str
    verdict: str
    ratio: float | None
    place: str
    note: str

    @property
    def size(self) -> float:
        return max(abs(self.ratio), 1 / abs(self.ratio)) if self.ratio else float("inf")


def page_name(suite: str, case: str) -> str:
    return f"{slug(case, 40)}-{anchor(f'{suite} {case}')}.html"


def latest_of(series: Series) -> Latest:
    point = series.points[-1]
    names = series.label, series.suite, series.machine, series.metric, series.unit
    last_change = series.change_points[-1].verdict if series.change_points else ""
    return Latest(*names, point.value, describe_revision(point), len(series.points), last_change)


def changes_of(series: Series) -> list[Change]:
    names = series.label, series.suite, series.machine, series.metric
    return [
        Change(*names, change.verdict, change.ratio, change.place, " ".join(change.also_changed))
        for change in series.change_points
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
    latest: Sequence[Latest], changes: Sequence[Change], runs: Sequence[RunSummary]
) -> str:
    template = environment().get_template("overview.html")
    return template.render(
        regressed=sum(each.last_change == "regressed" for each in latest),
        latest=_latest_table(latest),
        changes=_changes_table(sorted(changes, key=lambda change: -change.size)),
        runs=_runs_table(runs[::-1][:MAX_RUNS]),
        run_count=len(runs),
        newest=runs[-1] if runs else None,
        root="",
    )


def _linked(table: DataTable, cases: Sequence[Latest | Change]) -> PageTable:
    return page_table(table, links=[f"cases/{page_name(each.suite, each.case)}" for each in cases])


def _latest_table(latest: Sequence[Latest]) -> PageTable:
    rows = [
        [
            *map(Cell, (each.case, each.suite, each.machine, each.metric)),
            quantity_cell(each.value, each.unit),
            Cell(each.revision),
            Cell(f"{each.points:,}", each.points),
            Cell(each.last_change, is_status=True),
        ]
        for each in latest
    ]
    columns = "Case", "Suite", "Machine", "Metric", "Latest", "Revision", "Points", "Last change"
    return _linked(DataTable(columns, rows), latest)


def _changes_table(changes: Sequence[Change]) -> PageTable:
    rows = [
        [
            Cell(each.case),
            Cell(each.verdict, is_status=True),
            Cell(format_ratio(each.ratio), each.ratio),
            *map(Cell, (each.place, each.suite, each.machine, each.metric, each.note)),
        ]
        for each in changes
    ]
    columns = "Case", "Change", "Ratio", "Where", "Suite", "Machine", "Metric", "Note"
    return _linked(DataTable(columns, rows), changes)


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
