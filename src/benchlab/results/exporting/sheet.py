"""CSV for a spreadsheet: a row for each metric of each case, or for each sample."""

import csv
import io
import statistics
from collections.abc import Iterator
from typing import Any

from benchlab.results.exporting.source import Entry, Export
from benchlab.results.record import Metric
from benchlab.text import printable

_CASE = ("side", "member", "status", "metric", "unit", "better")
_SUMMARY = ("samples", "median", "mean", "stdev", "min", "max")
_SAMPLE = ("phase", "round", "value")
_VERDICT = ("verdict", "ratio", "ratio_low", "ratio_high")
_FORMULA_STARTS = ("=", "+", "-", "@")

Row = dict[str, Any]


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


def _rows(export: Export, entry: Entry) -> Iterator[Row]:
    case = entry.case
    start: Row = {"run": export.run.id, "suite": export.run.suite, "case": case.name}
    start |= {name: getattr(case, name) for name in ("side", "member", "status", "message")}
    start |= {f"param.{name}": value for name, value in case.params.items()}
    if not entry.metrics:
        yield start
    for name, metric in entry.metrics.items():
        row = start | {"metric": name, "unit": metric.unit, "better": metric.better}
        if finding := entry.findings.get(name):
            interval = finding.interval if finding.confidence and finding.interval else ()
            row |= dict(zip(_VERDICT, (finding.verdict, finding.ratio, *interval), strict=False))
        yield from (row | figures for figures in _figures(metric, each_sample=export.each_sample))


def _figures(metric: Metric, *, each_sample: bool) -> list[Row]:
    values = metric.samples
    if each_sample:
        return [
            dict(zip(_SAMPLE, row, strict=True))
            for row in zip(metric.phases, metric.rounds, values, strict=True)
        ]
    spread = statistics.stdev(values) if len(values) > 1 else None
    summary = (
        len(values),
        statistics.median(values),
        statistics.mean(values),
        spread,
        min(values),
        max(values),
    )
    return [dict(zip(_SUMMARY, summary, strict=True))]


def safe_cell(value: object) -> object:
    """A number as it is, and text so that no spreadsheet takes it for a formula."""
    if not isinstance(value, str):
        return value
    text = printable(value)
    return (
        f"'{text}" if text.startswith("\t") or text.lstrip().startswith(_FORMULA_STARTS) else text
    )
