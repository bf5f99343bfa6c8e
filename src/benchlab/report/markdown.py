"""A run as GitHub's Markdown, short enough for a comment on a pull request."""

import re
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from benchlab.report.numbers import quantity, spread
from benchlab.results.comparison import VERDICTS, Comparison, Finding
from benchlab.results.exporting.source import Export, ExportedCase, ratio_text
from benchlab.results.record import FAILURES
from benchlab.text import plural, printable

SECTION_CHARACTERS = 15_000
"""GitHub refuses a comment of more than 65,536, and there are up to four sections."""
CELL_CHARACTERS = 300
TAIL_CHARACTERS = 1500


def markdown(export: Export) -> str:
    run, verdicts = export.run, export.comparison
    status = "failed" if run.status == "passed" and verdicts and verdicts.failures else run.status
    tally = Counter(case.status.replace("_", " ") for case in run.cases)
    blocks = [
        f"### {_code(run.suite)} {status}",
        *(_verdicts(verdicts) if verdicts else [_prose(run.message or "")]),
        _bounded(
            (_failure(entry) for entry in export.entries if entry.case.status in FAILURES),
            "failure",
            "\n\n",
        ),
        _folded(
            ", ".join(f"{count:,} {status}" for status, count in tally.items()),
            _results(export),
            bool(verdicts),
        ),
        _bounded(_remarks(export), "remark"),
        ", ".join(f"{name} {_code(value)}" for name, value in _origin(export) if value),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _verdicts(comparison: Comparison) -> Iterator[str]:
    yield f"With {_code(comparison.changed)}. {_prose(comparison.summary)}"
    findings = sorted(comparison.gating, key=lambda finding: VERDICTS.index(finding.verdict))
    yield _table(
        ("case", "metric", "verdict", "base", "changed", "ratio (interval)"),
        map(_verdict_row, findings),
    )


def _verdict_row(finding: Finding) -> list[str]:
    medians = (finding.base.median, finding.changed.median)
    sides = ["" if median is None else _prose(quantity(median, finding.unit)) for median in medians]
    verdict = "**regressed**" if finding.verdict == "regressed" else finding.verdict
    return [_code(finding.label), _code(finding.metric), verdict, *sides, ratio_text(finding)]


def _results(export: Export) -> str:
    rows = (row for entry in export.entries for row in _result_rows(entry))
    return _table(("case", "status", "metric", "median", "spread", "samples"), rows)


def _result_rows(entry: ExportedCase) -> Iterator[list[str]]:
    start = [_code(entry.title), entry.case.status.replace("_", " ")]
    if not entry.metrics:
        yield [*start, "", "", "", ""]
    for name, metric in entry.metrics.items():
        median = _prose(quantity(statistics.median(metric.samples), metric.unit))
        yield [*start, _code(name), median, spread(metric.samples), str(len(metric.samples))]
        start = ["", ""]


def _failure(entry: ExportedCase) -> str:
    case = entry.case
    heading = f"**{case.status}** {_code(entry.title)}: {_prose(case.message or '')}"
    tail = printable(case.tail or "")[-TAIL_CHARACTERS:]
    fence = _backticks(tail, 3)
    return f"{heading}\n\n{fence}text\n{tail}\n{fence}" if tail else heading


def _remarks(export: Export) -> Iterator[str]:
    for case in export.comparison.unmatched if export.comparison else ():
        yield f"- {_code(case.label)}: {case.kind.replace('_', ' ')}"
    yield from (f"- Warning: {_prose(warning)}" for warning in export.run.warnings)


def _origin(export: Export) -> Iterable[tuple[str, str | None]]:
    return ("Run", export.run.id), ("on", export.machine), ("revision", export.run.revision)


def _table(columns: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Three columns of text, then three of numbers."""

    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    body = _bounded(map(line, rows), "row")
    return body and f"{line(columns)}\n|---|---|---|--:|--:|--:|\n{body}"


def _bounded(items: Iterable[str], noun: str, separator: str = "\n") -> str:
    kept, size, left_out = [], 0, 0
    for item in items:
        size += len(item) + len(separator)
        if size <= SECTION_CHARACTERS:
            kept.append(item)
        else:
            left_out += 1
    return separator.join(kept) + (
        f"\n\nAnd {plural(left_out, f'more {noun}')}." if left_out else ""
    )


def _folded(title: str, body: str, closed: bool) -> str:
    return (
        f"<details><summary>{title}</summary>\n\n{body}\n\n</details>" if closed and body else body
    )


def _one_line(text: str, limit: int) -> str:
    line = " ".join(printable(text).splitlines())
    return line if len(line) <= limit else f"{line[:limit]}..."


def _backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    """A name in a code span, where nothing is markup, a link or a mention."""
    line = _one_line(text, CELL_CHARACTERS) or " "
    ticks, pad = _backticks(line, 1), " " * ("`" in line)
    return f"{ticks}{pad}{line}{pad}{ticks}"


def _prose(text: str) -> str:
    """A sentence without markup. A word joiner after `@` or `#` keeps GitHub from notifying anybody."""
    escaped = re.sub(
        r"[\\`*_~\[\]<>&#$!]|^\s*[-+=]", lambda m: "\\" + m[0][-1], _one_line(text, TAIL_CHARACTERS)
    )
    return re.sub(r"(?<=[@#])(?=\w)", "&#8288;", escaped)
