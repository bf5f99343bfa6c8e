"""The pages of `results.site`: an overview of a store, and one for each case."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from benchlab.report.html.assets import anchor, environment
from benchlab.report.html.figures import Section, render_section
from benchlab.report.html.sections import history
from benchlab.report.html.tables import PageTable, page_table
from benchlab.report.series import describe_revision, points_table
from benchlab.report.tables import Cell, DataTable, quantity_cell
from benchlab.results.alerts import KINDS, OPEN_KINDS, Alert, Entry, Status
from benchlab.results.commits import short
from benchlab.results.history import RunSummary, Series
from benchlab.results.record import Provenance
from benchlab.results.store import slug

MAX_RUNS = 200

_LATEST = "Case", "State", "Latest", "Revision", "Suite", "Machine", "Metric", "Points"
_WITHOUT_VALUE = ("failing", "vanished", "retired")


@dataclass(frozen=True)
class LatestRow:
    """A series in the overview."""

    suite: str
    case: str
    machine: str
    metric: str
    cells: Sequence[Cell]
    rank: int


def page_name(suite: str, case: str) -> str:
    return f"{slug(case, 40)}-{anchor(f'{suite} {case}')}.html"


def latest_row(series: Series, alerts: Sequence[Alert]) -> LatestRow:
    """A case without a result at the newest commit has no latest value."""
    kinds = {alert.kind for alert in alerts if _is_about(alert, series)}
    shown = (*OPEN_KINDS, "accepted", "retired", "noisy")
    state = next((kind for kind in (*_WITHOUT_VALUE, *shown) if kind in kinds), "")
    point = series.points[-1]
    cells = [
        Cell(series.label),
        Cell(state, is_status=True),
        quantity_cell(None if state in _WITHOUT_VALUE else point.value, series.unit),
        Cell(describe_revision(point)),
        *map(Cell, (series.suite, series.machine, series.metric)),
        Cell(f"{len(series.points):,}", len(series.points)),
    ]
    rank = KINDS.index(state) if state else KINDS.index("improved")
    return LatestRow(series.suite, series.label, series.machine, series.metric, cells, rank)


def render_case(
    all_series: Sequence[Series], status: Status, commits: Mapping[str, Provenance]
) -> str:
    """Return the page of one case, which has a series for each machine and metric."""
    parts = []
    for series in all_series:
        figure = replace(history.figure_of(series, commits=commits), title="")
        table = points_table(series, commits=commits)
        table = replace(table, rows=table.rows[::-1])
        titles = "Run", "Started", "Revision", "Committed", "Median", "Samples", "Change"
        title = " on ".join(filter(None, (series.metric, series.machine)))
        points = page_table(table.renamed(*titles))
        section = Section(title, history.LEGEND, [figure], table=points)
        section = replace(section, entries=_entries_about(series, status))
        parts.append((_chart_anchor(series.machine, series.metric), render_section(section)))
    first = all_series[0]
    template = environment().get_template("case.html")
    return template.render(
        title=first.label, suite=first.suite, status=status, parts=parts, root="../"
    )


def render_overview(status: Status, latest: Sequence[LatestRow], runs: Sequence[RunSummary]) -> str:
    latest = sorted(latest, key=lambda row: row.rank)
    links = [_link(row) for row in latest]
    charts = {(row.suite, row.case, row.machine): _link(row) for row in latest[::-1]}

    def link_of(alert: Alert) -> str:
        """A failure has no metric, and a case that never passed has no page."""
        return (
            _link(alert)
            if alert.metric
            else charts.get((alert.suite, alert.case, alert.machine), "")
        )

    template = environment().get_template("overview.html")
    return template.render(
        status=status,
        link_of=link_of,
        latest=page_table(DataTable(_LATEST, [row.cells for row in latest]), links=links),
        runs=_runs_table(runs[::-1][:MAX_RUNS]),
        run_count=len(runs),
        root="",
    )


def _link(subject: LatestRow | Alert) -> str:
    chart = _chart_anchor(subject.machine, subject.metric)
    return f"cases/{page_name(subject.suite, subject.case)}#{chart}"


def _chart_anchor(machine: str, metric: str) -> str:
    return f"series-{anchor(f'{metric} {machine}')}-history"


def _is_about(alert: Alert, series: Series) -> bool:
    return alert.machine == series.machine and alert.metric in ("", series.metric)


def _entries_about(series: Series, status: Status) -> list[Entry]:
    return [
        replace(entry, alerts=own)
        for entry in status.entries
        if (own := [alert for alert in entry.alerts if _is_about(alert, series)])
    ]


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
