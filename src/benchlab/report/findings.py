"""The texts and tables of a comparison's findings."""

import math
from collections.abc import Iterable, Sequence

from benchlab.report.tables import Cell, DataTable, message_cell, quantity_cell
from benchlab.results.comparison import VERDICTS, Finding, Reason, Unmatched
from benchlab.text import plural
from benchlab.units import format_ratio

COLUMNS = ("case", "metric", "base", "changed", "ratio", "interval", "verdict", "note")


def format_confidence(finding: Finding) -> str:
    """Rounded down, so that no interval claims 100%."""
    if not finding.known_interval:
        return ""
    return f"{min(math.floor(finding.confidence * 1000 + 1e-6), 999) / 10:g}%"


def explain_ratio(finding: Finding) -> str | None:
    """Say why a ratio is not that of the two medians beside it, if they clearly disagree."""
    before, after = finding.base.median, finding.changed.median
    # A changed tail's ratio is of the means. So may be one with a note whose reason is not stored.
    may_be_of_means = finding.note and finding.reason in (Reason.TAIL, None)
    if not finding.ratio or not before or not after or may_be_of_means:
        return None
    of_medians = after / before
    is_opposite = (of_medians - 1) * (finding.ratio - 1) < 0
    if abs(of_medians / finding.ratio - 1) < (0.01 if is_opposite else 0.05):
        return None
    return f"the medians alone give {format_ratio(of_medians)}, and noise moves them more"


def by_importance(findings: Iterable[Finding]) -> list[Finding]:
    """Sort findings: those that gate first, then by verdict, then the largest change first."""

    def rank(finding: Finding) -> tuple[bool, int, float]:
        size = max(finding.ratio, 1 / finding.ratio) if finding.ratio else 0
        return not finding.gates, VERDICTS.index(finding.verdict), -size

    return sorted(findings, key=rank)


def findings_table(findings: Iterable[Finding], columns: Sequence[str] = COLUMNS) -> DataTable:
    """Return a row for each finding. `columns` may also name `confidence`."""
    rows = []
    for finding in by_importance(findings):
        interval = finding.known_interval
        row = [
            Cell(finding.label),
            Cell(finding.metric),
            quantity_cell(finding.base.median, finding.unit),
            quantity_cell(finding.changed.median, finding.unit),
            Cell(format_ratio(finding.ratio), finding.ratio),
            Cell(" to ".join(map(format_ratio, interval or ())), interval[0] if interval else None),
            Cell(finding.verdict, is_status=True),
            Cell("; ".join(_finding_notes(finding))),
            Cell(format_confidence(finding), finding.confidence if interval else None),
        ]
        rows.append(row)
    return DataTable([*COLUMNS, "confidence"], rows).select(*columns)


def unmatched_table(cases: Iterable[Unmatched]) -> DataTable:
    rows = [
        [
            Cell(case.label),
            Cell(case.kind.replace("_", " "), is_status=True),
            message_cell(case.message),
        ]
        for case in cases
    ]
    return DataTable(["case", "without a verdict", "message"], rows)


def _finding_notes(finding: Finding) -> list[str]:
    notes = []
    if not finding.gates:
        notes.append("does not gate")
    if finding.note:
        notes.append(finding.note)
    notes += filter(None, [explain_ratio(finding)])
    if finding.more_samples:
        notes.append(f"needs {plural(finding.more_samples, 'more sample')}")
    outliers = len(finding.base.outliers) + len(finding.changed.outliers)
    if outliers:
        notes.append(plural(outliers, "outlier"))
    return notes
