"""The report's tables, as data for one template that makes each sortable and filterable."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from benchlab.report.html.answer import interval
from benchlab.report.html.entry import Entry, clipped, main_metric, median
from benchlab.report.numbers import quantity, spread
from benchlab.report.verdicts import ratio
from benchlab.results.comparison import Finding
from benchlab.results.record import FAILURES, Case, Metric, Run
from benchlab.text import plural

MAX_ROWS = 20_000
MAX_MINOR_ROWS = 1_000
"""For verdicts that decide nothing, of which a case has several."""
MAX_OTHER_METRICS = 8


@dataclass(frozen=True, slots=True)
class Cell:
    text: str = ""
    number: float | None = None
    """What sorts the cell. A column with numbers is set flush right."""
    badge: bool = False
    note: str = ""
    """A line below a case's name."""


@dataclass(frozen=True)
class Table:
    columns: Sequence[tuple[str, bool]]
    """Each column's title, and whether it holds numbers."""
    rows: Sequence[Sequence[Cell]]
    note: str


def make_table(
    columns: Sequence[str], rows: Sequence[Sequence[Cell]], note: str = "", most: int = MAX_ROWS
) -> Table:
    """A table without its empty columns, and without the rows that a browser could not bear."""
    if len(rows) > most:
        note += f" Left out: the last {plural(len(rows) - most, 'row')}."
    rows = rows[:most]
    used = [at for at in range(len(columns)) if any(row[at].text for row in rows)]
    heads = [(columns[at], any(row[at].number is not None for row in rows)) for at in used]
    return Table(heads, [[row[at] for at in used] for row in rows], note.strip())


def amount(value: float | None, unit: str) -> Cell:
    return Cell() if value is None else Cell(quantity(value, unit), value)


def median_cell(metric: Metric | None) -> Cell:
    return amount(median(metric), metric.unit) if metric and metric.samples else Cell()


def case_table(run: Run) -> Table:
    """A row for each case, failures first: its primary metric in full, and the medians of the others."""
    counts = Counter(
        name for case in run.cases for name in case.metrics if name != case.main_metric
    )
    others = [name for name, _ in counts.most_common(MAX_OTHER_METRICS)]
    mains = {case.main_metric for case in run.cases if main_metric(case)}
    only = next(iter(mains)) if len(mains) == 1 else None
    columns = [
        "Case",
        "Side",
        "Member",
        "Status",
        only or "Median",
        "Metric",
        "Spread",
        "Samples",
        *others,
    ]
    cases = sorted(run.cases, key=lambda case: case.status not in FAILURES)
    note = (
        "Values are medians. The spread is half the distance between the quartiles."
        if mains
        else ""
    )
    if len(counts) > len(others):
        note += f" run.json has {plural(len(counts) - len(others), 'more metric')}."
    return make_table(
        columns, [_case_row(case, others, name_metric=not only) for case in cases], note
    )


def _case_row(case: Case, others: Sequence[str], *, name_metric: bool) -> list[Cell]:
    doubt = "The energy is unreliable." if case.details.get("energy_unreliable") else ""
    name = Cell(case.label, note=clipped(case.message or doubt, 200))
    row = [name, Cell(case.side or ""), Cell(case.member or ""), Cell(case.status, badge=True)]
    if metric := main_metric(case):
        noise, count = spread(metric.samples), len(metric.samples)
        row += [median_cell(metric), Cell(case.main_metric or "") if name_metric else Cell()]
        row += [Cell(noise, float(noise.strip("±%")) if noise else None), Cell(f"{count:,}", count)]
    else:
        row += [Cell()] * 4
    return [*row, *(median_cell(case.metrics.get(name)) for name in others)]


def ratio_table(findings: Sequence[Finding], most: int = MAX_ROWS) -> Table:
    columns = ["Case", "Verdict", "Ratio", "Interval", "Base", "Changed", "Metric"]
    name_metric = len({finding.metric for finding in findings}) > 1 or not all(
        each.gates for each in findings
    )
    return make_table(
        columns, [_ratio_row(finding, name_metric=name_metric) for finding in findings], most=most
    )


def _ratio_row(finding: Finding, *, name_metric: bool) -> list[Cell]:
    outliers = len(finding.base.outliers) + len(finding.changed.outliers)
    needed = finding.more_samples and f"needs {plural(finding.more_samples, 'more sample')}"
    notes = (finding.note, needed, outliers and plural(outliers, "outlier"))
    return [
        Cell(finding.label, note="; ".join(note for note in notes if isinstance(note, str))),
        Cell(finding.verdict, badge=True),
        Cell(ratio(finding.ratio), finding.ratio),
        Cell(
            interval(finding),
            finding.interval[0] if finding.interval and finding.confidence else None,
        ),
        amount(finding.base.median, finding.unit),
        amount(finding.changed.median, finding.unit),
        Cell(finding.metric if name_metric else ""),
    ]


def unmatched_table(entry: Entry) -> Table:
    rows = [
        [Cell(each.label), Cell(each.kind, badge=True), Cell(clipped(each.message or "", 200))]
        for each in (entry.comparison.unmatched if entry.comparison else ())
    ]
    return make_table(["Case", "Change", "Note"], rows)
