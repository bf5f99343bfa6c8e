"""Print a run in a terminal: its table, its failures and how it ended."""

import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchlab.lazy import lazy_imports
from benchlab.paths import shown
from benchlab.report import tables
from benchlab.report.table import print_lines, print_table
from benchlab.results.cases import case_title, devices, grouped
from benchlab.results.record import FAILURES, Run
from benchlab.text import plural

with lazy_imports():
    from benchlab.results import charts

MAX_FAILURES_IN_FULL = 20


def print_run(run: Run, place: Path, *, heading: bool = False) -> None:
    if heading:
        print_lines(_heading(run))
    if run.cases:
        print_data_table(tables.metrics_table(run.cases, _titles(run)))
        _print_side_by_side(run)
    print_lines(f"Measured on: {device}" for device in devices(run))
    print_lines(_failures(run))
    notes = list(_notes(run))
    if notes:
        print_lines(["", *notes])
    print_lines(["", f"{_outcome(run)} The run is in {shown(place)}"])


def print_data_table(table: tables.DataTable) -> None:
    right = [column for index, column in enumerate(table.columns) if table.is_numeric(index)]
    print_table(table.columns, [[cell.text for cell in row] for row in table.rows], right=right)


def _heading(run: Run) -> Iterator[str]:
    facts = {"revision": run.revision, "started": run.started, "seed": run.seed, **run.labels}
    known = [f"{key} {value}" for key, value in facts.items() if value is not None]
    yield ", ".join([run.id, *known])
    for member in run.members:
        values = [
            member.facts.get(key) for key in ("machine", "model", "cpu", "kernel", "governor")
        ]
        yield f"{member.name}: {', '.join(str(value) for value in values if value)}"
    yield ""


def _titles(run: Run) -> list[str]:
    """Return each case's name, with its params where the name alone is ambiguous."""
    counts = Counter((case.name, case.side, case.member) for case in run.cases)
    ambiguous = {name for (name, _, _), count in counts.items() if count > 1}
    return [case.label if case.name in ambiguous or run.pivot else case.name for case in run.cases]


def _print_side_by_side(run: Run) -> None:
    """Print a column for each value of the pivot params and, under `--each`, for each member."""
    keys = list(run.pivot)
    if run.options.get("each"):
        keys.append("member")
    if not keys:
        return
    table = tables.pivot_table(charts.Pivot(run.cases, keys), with_ratios=False)
    if len(table.columns) > 2:
        print_lines([""])
        print_data_table(table)


def _failures(run: Run) -> Iterator[str]:
    failed = [case for case in run.cases if case.status in FAILURES and case.message != run.message]
    for case in failed[:MAX_FAILURES_IN_FULL]:
        stage = f" at stage {case.stage}" if case.stage else ""
        yield ""
        yield f"{case_title(case)} {case.status}{stage}: {case.message}"
        if case.tail:
            yield textwrap.indent(case.tail, "  | ", lambda line: True)
        if case.reproduce:
            yield f"  How to reproduce: {case.reproduce}"
    if len(failed) > MAX_FAILURES_IN_FULL:
        yield f"\nrun.json has the other {plural(len(failed) - MAX_FAILURES_IN_FULL, 'failure')}."


def _notes(run: Run) -> Iterator[str]:
    skipped = [case for case in run.cases if case.status == "skipped"]
    for reason, cases in grouped(skipped, lambda case: case.message).items():
        subject = case_title(cases[0]) if len(cases) == 1 else plural(len(cases), "case")
        yield f"skipped {subject}: {reason}"
    for warning in run.warnings:
        yield f"warning: {warning}"
    if run.retries:
        yield f"The link was lost {plural(len(run.retries), 'time')}."


def _outcome(run: Run) -> str:
    counts = Counter(case.status for case in run.cases)
    tally = ", ".join(f"{count:,} {status.replace('_', ' ')}" for status, count in counts.items())
    text = f"{run.suite} {run.status}: {tally or 'no case'}."
    if run.status == "failed" and run.message and counts.keys().isdisjoint(FAILURES):
        text += f" {run.message}"
    return text
