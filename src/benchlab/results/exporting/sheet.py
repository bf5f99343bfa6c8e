"""CSV for a spreadsheet: a row for each metric of each case, or for each sample."""

import csv
import io
import statistics
from collections.abc import Iterator
from typing import Any

from benchlab.results.exporting.source import Export, ExportedCase, verdict_text
from benchlab.text import printable

_CASE = ("side", "member", "status", "metric", "unit", "better")
_SUMMARY = ("samples", "median", "mean", "stdev", "min", "max")
_SAMPLE = ("phase", "round", "value")
_VERDICT = ("verdict", "ratio", "ratio_low", "ratio_high")
_FORMULA_STARTS = ("=", "+", "-", "@")

CsvRow = dict[str, Any]


def sheet(export: Export) -> str:
    params = dict.fromkeys(
        f"param.{name}" for entry in export.entries for name in entry.case.params
    )
    figures = _SAMPLE if export.each_sample else _SUMMARY
    columns = ["run", "suite", "case", *params, *_CASE, *figures, *_VERDICT, "message"]
    text = io.StringIO()
    # Quoting all text keeps a cell whole in spreadsheets that also split at semicolons.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(safe_cell, columns))
    for entry in export.entries:
        writer.writerows(
            [safe_cell(row.get(column)) for column in columns] for row in _rows(export, entry)
        )
    return text.getvalue()


def _rows(export: Export, entry: ExportedCase) -> Iterator[CsvRow]:
    case = entry.case
    common: CsvRow = {
        "run": export.run.id,
        "suite": export.run.suite,
        "case": case.name,
        "side": case.side,
        "member": case.member,
        "status": "undecided" if entry.is_undecided else case.status,
        "message": case.message,
    }
    for name, value in case.params.items():
        common[f"param.{name}"] = value
    if not entry.metrics:
        yield common
    for name, metric in entry.metrics.items():
        row = common | {"metric": name, "unit": metric.unit, "better": metric.better}
        finding = entry.findings.get(name)
        if finding:
            row.update(verdict=finding.verdict, ratio=finding.ratio, message=verdict_text(finding))
            row["ratio_low"], row["ratio_high"] = finding.known_interval or (None, None)
        if export.each_sample:
            for sample in zip(metric.phases, metric.rounds, metric.samples, strict=True):
                yield row | dict(zip(_SAMPLE, sample, strict=True))
        else:
            yield row | _summary(metric.samples)


def _summary(values: list[float]) -> CsvRow:
    return {
        "samples": len(values),
        "median": statistics.median(values),
        "mean": statistics.mean(values),
        "stdev": statistics.stdev(values) if len(values) > 1 else None,
        "min": min(values),
        "max": max(values),
    }


def safe_cell(value: object) -> object:
    """Keep a number as it is, and quote text that a spreadsheet would take for a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    if text.startswith("\t") or text.lstrip().startswith(_FORMULA_STARTS):
        return f"'{text}"
    return text
