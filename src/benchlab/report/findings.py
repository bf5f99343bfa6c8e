"""The texts and tables of a comparison's findings."""

import math
from collections.abc import Iterable, Sequence

from benchlab.report.tables import Cell, DataTable, message_cell, quantity_cell
from benchlab.results.comparison import VERDICTS, Finding, Unmatched
from benchlab.results.names import ShortNames
from benchlab.results.wording import OUTPUTS_DIFFER, excuse, shown_verdict
from benchlab.text import plural
from benchlab.units import format_ratio

COLUMNS = ("case", "metric", "base", "changed", "ratio", "interval", "verdict", "note")


def format_confidence(finding: Finding) -> str:
    """Rounded down, so that no interval claims 100%."""
    if not finding.known_interval:
        return ""
    return f"{min(math.floor(finding.confidence * 1000 + 1e-6), 999) / 10:g}%"


def by_importance(findings: Iterable[Finding]) -> list[Finding]:
    """Sort findings: those that gate first, then by verdict, then the largest change first."""

    def rank(finding: Finding) -> tuple[bool, int, bool, float]:
        size = max(finding.ratio, 1 / finding.ratio) if finding.ratio else 0
        return not finding.gates, VERDICTS.index(finding.verdict), not finding.undecided, -size

    return sorted(findings, key=rank)


def findings_table(
    findings: Iterable[Finding], names: ShortNames, columns: Sequence[str] = COLUMNS
) -> DataTable:
    """Return a row for each finding. `columns` may also name `confidence`."""
    rows = []
    for finding in by_importance(findings):
        interval = finding.known_interval
        row = [
            Cell(names.of(finding)),
            Cell(finding.metric),
            quantity_cell(finding.base.median, finding.unit),
            quantity_cell(finding.changed.median, finding.unit),
            Cell(format_ratio(finding.ratio), finding.ratio),
            Cell(" to ".join(map(format_ratio, interval or ())), interval[0] if interval else None),
            Cell(shown_verdict(finding), is_status=True),
            Cell("; ".join(_finding_notes(finding))),
            Cell(format_confidence(finding), finding.confidence if interval else None),
        ]
        rows.append(row)
    return DataTable([*COLUMNS, "confidence"], rows).select(*columns)


def unmatched_table(cases: Iterable[Unmatched], names: ShortNames) -> DataTable:
    rows = [
        [
            Cell(names.of(case)),
            Cell(case.kind.replace("_", " "), is_status=True),
            message_cell(case.message),
        ]
        for case in cases
    ]
    return DataTable(["case", "without a verdict", "message"], rows)


def _finding_notes(finding: Finding) -> list[str]:
    notes = [excuse(finding)] if excuse(finding) else []
    if finding.note:
        notes.append(finding.note)
    if finding.outputs_differ and finding.gates:
        notes.append(OUTPUTS_DIFFER)
    if finding.more_samples and finding.gates:
        notes.append(f"needs {plural(finding.more_samples, 'more sample')}")
    outliers = len(finding.base.outliers) + len(finding.changed.outliers)
    if outliers:
        notes.append(plural(outliers, "outlier"))
    return notes
