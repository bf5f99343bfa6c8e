"""Render a run as GitHub's Markdown, short enough for a comment on a pull request."""

import re
from collections.abc import Iterable, Iterator, Sequence
from urllib.parse import quote

from benchlab.report import explanations, tables
from benchlab.report.findings import findings_table
from benchlab.results.answer import HOW_TO_ACCEPT, Answer, Line
from benchlab.results.explanation import ExplainedCase
from benchlab.results.exporting.source import Export
from benchlab.results.names import ShortNames
from benchlab.results.record import FAILURES, Case
from benchlab.text import plural, printable

MAX_SECTION_CHARACTERS = 9_000
"""GitHub refuses a comment of more than 65,536 characters, and there are up to seven sections."""
MAX_FUNCTIONS = 3
MAX_TRAILERS = 20
MAX_NAME_CHARACTERS = 300
MAX_TEXT_CHARACTERS = 1500

_NAME_COLUMNS = ("case", "member", "metric")
_MARKUP = re.compile(r"[\\`*_~\[\]<>&#$!]|^\s*[-+=/]")
"""GitLab takes a line that starts with a slash as a command."""


def markdown(export: Export) -> str:
    run, answer = export.run, export.answer
    blocks = [f"### {_code(run.suite)} {export.outcome}"]
    if answer:
        blocks += _answer_blocks(answer, export.explained)
    else:
        blocks.append(_escape(run.message or ""))
    names = ShortNames(run.cases, run.cases)
    failed = [case for case in run.cases if case.status in FAILURES]
    blocks.append(_limited((_failure(case, names) for case in failed), "failure", "\n\n"))
    blocks.append(_verdicts(answer) if answer else _results(run.cases, names))
    blocks.append(_limited((f"- Warning: {_escape(text)}" for text in run.warnings), "warning"))
    origin = {"Run": run.id, "on": export.machine, "revision": run.revision}
    origin["changed side"] = answer.changed_side if answer else None
    blocks.append(", ".join(f"{name} {_code(value)}" for name, value in origin.items() if value))
    return "\n\n".join(filter(None, blocks)) + "\n"


def comment(export: Export, link: str | None) -> str:
    """Return only the answer of an A/B run, with a link to all the rest."""
    assert export.answer
    blocks = [f"### Benchmarks: {export.outcome}", *_answer_blocks(export.answer, export.explained)]
    origin = f"Changed side: {_code(export.answer.changed_side)}."
    blocks.append(f"{origin} [Full report]({quote(link, safe=':/?=&%#')})" if link else origin)
    return "\n\n".join(filter(None, blocks)) + "\n"


def _answer_blocks(answer: Answer, explained: Sequence[ExplainedCase]) -> Iterator[str]:
    yield _limited(map(_answer_line, answer.lines), "case")
    closing = filter(None, [*answer.rest, answer.outcome, answer.comparison.advice])
    yield _limited(map(_escape, closing), "sentence", " ")
    yield _limited(map(_cause, explained), "explained case", "\n\n")
    if answer.comparison.trailers:
        lines = [_one_line(line, MAX_NAME_CHARACTERS) for line in answer.comparison.trailers]
        text = "\n".join(lines[:MAX_TRAILERS])
        fence = _backticks(text, 3)
        yield f"{HOW_TO_ACCEPT}\n\n{fence}text\n{text}\n{fence}"


def _answer_line(line: Line) -> str:
    return f"- **{line.kind}** {_code(line.name)}: {_escape(line.text)}".removesuffix(": ")


def _verdicts(answer: Answer) -> str:
    """Return the folded table of the verdicts that gate, and of all confirmed changes."""
    changes = ("regressed", "improved")
    findings = [each for each in answer.comparison.cases if each.gates or each.verdict in changes]
    columns = "case", "metric", "verdict", "base", "changed", "ratio", "interval", "note"
    table = _table(findings_table(findings, answer.names, columns))
    return table and f"<details><summary>All verdicts</summary>\n\n{table}\n\n</details>"


def _cause(case: ExplainedCase) -> str:
    lines = [f"Behind the change in {_code(case.label)}:", ""]
    for function in case.functions[:MAX_FUNCTIONS]:
        share, base, changed, name, source = explanations.cells(function, case.unit)
        unit = "" if case.unit in ("s", "B") else f" {_escape(case.unit)}"
        where = f" ({_escape(source)})" if source else ""
        lines.append(f"- {_code(name)}{where}: {share} of it, from {base} to {changed}{unit}")
    return "\n".join([*lines, *(f"- {_escape(note)}" for note in case.notes)])


def _results(cases: Sequence[Case], names: ShortNames) -> str:
    return _table(tables.metrics_table(cases, map(names.of, cases)))


def _failure(case: Case, names: ShortNames) -> str:
    heading = f"**{case.status}** {_code(names.with_side(case))}: {_escape(case.message or '')}"
    tail = printable(case.tail or "")[-MAX_TEXT_CHARACTERS:]
    if not tail:
        return heading
    fence = _backticks(tail, 3)
    return f"{heading}\n\n{fence}text\n{tail}\n{fence}"


def _table(table: tables.DataTable) -> str:
    if not table.rows:
        return ""
    table = table.without_empty_columns()
    rules = ["--:" if table.is_numeric(index) else "---" for index in range(len(table.columns))]
    rows = (_line(list(map(_cell, table.columns, row))) for row in table.rows)
    return f"{_line(table.columns)}\n|{'|'.join(rules)}|\n{_limited(rows, 'row')}"


def _line(cells: Sequence[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _cell(column: str, cell: tables.Cell) -> str:
    if cell.is_status:
        return "**regressed**" if cell.text == "regressed" else cell.text.replace("_", " ")
    if cell.text and column in _NAME_COLUMNS:
        return _code(cell.text)
    return _escape(cell.text)


def _limited(items: Iterable[str], noun: str, separator: str = "\n") -> str:
    """Join as many items as fit into a section, and say how many were left out."""
    kept, size, left_out = [], 0, 0
    for item in items:
        size += len(item) + len(separator)
        if size <= MAX_SECTION_CHARACTERS:
            kept.append(item)
        else:
            left_out += 1
    text = separator.join(kept)
    if left_out:
        text += f"\n\nAnd {plural(left_out, f'more {noun}')}."
    return text


def _one_line(text: str, limit: int) -> str:
    line = " ".join(printable(text).splitlines())
    return line if len(line) <= limit else f"{line[:limit]}..."


def _backticks(text: str, at_least: int) -> str:
    """Return a run of backticks that is longer than any in the text."""
    return "`" * max([at_least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    """Return a code span, inside which nothing is markup, a link or a mention."""
    line = _one_line(text, MAX_NAME_CHARACTERS) or " "
    ticks = _backticks(line, 1)
    padding = " " if "`" in line else ""
    return f"{ticks}{padding}{line}{padding}{ticks}"


def _escape(text: str) -> str:
    """Return text without markup. A word joiner after `@` or `#` prevents GitHub's mentions."""
    escaped = _MARKUP.sub(lambda match: "\\" + match[0][-1], _one_line(text, MAX_TEXT_CHARACTERS))
    return re.sub(r"(?<=[@#])(?=\w)", "&#8288;", escaped)
