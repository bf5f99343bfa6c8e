"""Tables as data, and those of a run. The terminal, Markdown and HTML render them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from benchlab.results.cases import median, primary_metric, relative_spread
from benchlab.results.record import FAILURES, Case, Metric, Run
from benchlab.text import clipped, plural
from benchlab.units import quantity

if TYPE_CHECKING:
    from benchlab.results.charts import Pivot

MAX_OTHER_METRICS = 8
MAX_MESSAGE_CHARACTERS = 200


class Cell(NamedTuple):
    text: str = ""
    number: float | None = None
    """The value by which the cell sorts. A column with numbers is aligned to the right."""
    is_status: bool = False
    """Whether the text is a status or a verdict, which renderers highlight."""
    unit: str = ""
    """The number's unit. Only numbers of one unit are compared."""


@dataclass(frozen=True)
class DataTable:
    """A table whose cells keep their numbers, for sorting and alignment."""

    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""

    def is_numeric(self, index: int) -> bool:
        return any(row[index].number is not None for row in self.rows)

    def select(self, *columns: str) -> "DataTable":
        """Return the table with these columns, in this order."""
        return self.with_columns([self.columns.index(column) for column in columns])

    def renamed(self, *columns: str) -> "DataTable":
        """Return the table with new titles for its first columns."""
        return replace(self, columns=[*columns, *self.columns[len(columns) :]])

    def without_empty_columns(self) -> "DataTable":
        indexes = range(len(self.columns))
        return self.with_columns([at for at in indexes if any(row[at].text for row in self.rows)])

    def with_columns(self, indexes: Sequence[int]) -> "DataTable":
        columns = [self.columns[index] for index in indexes]
        rows = [[row[index] for index in indexes] for row in self.rows]
        return replace(self, columns=columns, rows=rows)


def metrics_table(cases: Sequence[Case], titles: Iterable[str]) -> DataTable:
    """Return a row for each metric of each case. Only a case's first row names it."""
    rows = []
    for case, title in zip(cases, titles, strict=True):
        start = _case_cells(case, title)
        names = [name for name, metric in case.metrics.items() if metric.samples]
        if not names:
            rows.append([*start, Cell(), *_metric_cells(None)])
        for name in sorted(names, key=lambda name: name != case.main_metric):
            rows.append([*start, Cell(name), *_metric_cells(case.metrics[name])])
            start = [Cell()] * len(start)
    columns = ["case", "side", "member", "status", "metric", "median", "spread", "samples"]
    return DataTable(columns, rows)


def cases_table(run: Run) -> DataTable:
    """Return a row for each case, failures first, with the medians of its other metrics."""
    counts = Counter(
        name for case in run.cases for name in case.metrics if name != case.main_metric
    )
    others = [name for name, _ in counts.most_common(MAX_OTHER_METRICS)]
    primaries = {case.main_metric for case in run.cases if primary_metric(case)}
    shared_primary = next(iter(primaries)) if len(primaries) == 1 else None
    rows = []
    for case in sorted(run.cases, key=lambda case: case.status not in FAILURES):
        metric = primary_metric(case)
        name = case.main_metric if metric and not shared_primary else None
        value, spread, samples = _metric_cells(metric)
        row = [*_case_cells(case, case.label), value, Cell(name or ""), spread, samples]
        row += [_median_cell(case.metrics.get(other)) for other in others]
        rows.append([*row, message_cell(case.message)])
    notes = []
    if primaries:
        notes.append("Values are medians. The spread is half the distance between the quartiles.")
    if len(counts) > len(others):
        notes.append(f"run.json has {plural(len(counts) - len(others), 'more metric')}.")
    columns = ["Case", "Side", "Member", "Status", shared_primary or "Median", "Metric", "Spread"]
    return DataTable([*columns, "Samples", *others, "Note"], rows, " ".join(notes))


def pivot_table(pivot: "Pivot", *, with_ratios: bool) -> DataTable:
    """Return a column of medians for each setting, and perhaps their ratios to the first."""
    cases_by_title = pivot.rows()
    settings = list(dict.fromkeys(name for cases in cases_by_title.values() for name in cases))
    rows = []
    for title, cases in cases_by_title.items():
        cells = [_pivot_cell(pivot, cases.get(setting)) for setting in settings]
        if with_ratios:
            cells += [_quotient_cell(cell, cells[0]) for cell in cells[1:]]
        rows.append([Cell(title), *cells])
    columns = ["case", *settings]
    if with_ratios:
        columns += [f"{setting} / {settings[0]}" for setting in settings[1:]]
    return DataTable(columns, rows)


def _case_cells(case: Case, title: str) -> list[Cell]:
    # On a side, `passed` would read as the case's verdict.
    status = Cell() if case.side and case.status == "passed" else Cell(case.status, is_status=True)
    return [Cell(title), Cell(case.side or ""), Cell(case.member or ""), status]


def _metric_cells(metric: Metric | None) -> list[Cell]:
    """Return the median, the spread and the number of samples."""
    if not metric:
        return [Cell()] * 3
    spread = Cell(format_spread(metric.samples), relative_spread(metric.samples))
    return [_median_cell(metric), spread, count_cell(len(metric.samples))]


def _median_cell(metric: Metric | None) -> Cell:
    if not metric or not metric.samples:
        return Cell()
    return quantity_cell(median(metric), metric.unit)


def quantity_cell(value: float | None, unit: str) -> Cell:
    return Cell() if value is None else Cell(quantity(value, unit), value, unit=unit)


def count_cell(count: int) -> Cell:
    return Cell(str(count), count) if count else Cell()


def message_cell(message: str | None) -> Cell:
    first_line = (message or "").strip().partition("\n")[0]
    return Cell(clipped(first_line, MAX_MESSAGE_CHARACTERS))


def _pivot_cell(pivot: "Pivot", case: Case | None) -> Cell:
    if not case:
        return Cell()
    if case.status != "passed":
        return Cell(case.status, is_status=True)
    return _median_cell(pivot.value(case))


def _quotient_cell(cell: Cell, reference: Cell) -> Cell:
    if cell.number is None or not reference.number or cell.unit != reference.unit:
        return Cell()
    quotient = cell.number / reference.number
    return Cell(f"{quotient:.3g}", quotient)


def format_spread(samples: Sequence[float]) -> str:
    spread = relative_spread(samples)
    return "" if spread is None else f"±{spread:.1%}"
