"""Print a run in a terminal: its table, its failures and how it ended."""

import textwrap
from collections import Counter
from collections.abc import Iterator

from benchlab.lazy import lazy_imports
from benchlab.report import tables
from benchlab.report.table import print_lines, print_table
from benchlab.results.cases import devices, grouped
from benchlab.results.names import ShortNames
from benchlab.results.record import FAILURES, Run
from benchlab.text import plural

with lazy_imports():
    from benchlab.results import charts

MAX_FAILURES_IN_FULL = 20


def print_run(run: Run) -> None:
    """Print the table of a run's cases, and then what went wrong."""
    if run.cases:
        names = ShortNames(run.cases, run.cases)
        print_data_table(tables.metrics_table(run.cases, map(names.of, run.cases)))
        _print_side_by_side(run)
    print_lines(f"Measured on: {device}" for device in devices(run))
    print_lines(problems(run, MAX_FAILURES_IN_FULL))


def problems(run: Run, most_failures: int) -> list[str]:
    """The lines on a run's failures, skips and warnings. Each block starts with a blank one."""
    names = ShortNames(run.cases, run.cases)
    notes = list(_notes(run, names))
    return [*_failures(run, names, most_failures), *([""] if notes else []), *notes]


def print_data_table(table: tables.DataTable) -> None:
    right = [column for index, column in enumerate(table.columns) if table.is_numeric(index)]
    print_table(table.columns, [[cell.text for cell in row] for row in table.rows], right=right)


def heading(run: Run) -> Iterator[str]:
    facts = {"revision": run.revision, "started": run.started, "seed": run.seed, **run.labels}
    known = [f"{key} {value}" for key, value in facts.items() if value is not None]
    yield ", ".join([run.id, *known])
    for member in run.members:
        values = [
            member.facts.get(key) for key in ("machine", "model", "cpu", "kernel", "governor")
        ]
        yield f"{member.name}: {', '.join(str(value) for value in values if value)}"
    yield ""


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


def _failures(run: Run, names: ShortNames, most: int) -> Iterator[str]:
    failed = [case for case in run.cases if case.status in FAILURES and case.message != run.message]
    for case in failed[:most]:
        stage = f" at stage {case.stage}" if case.stage else ""
        yield ""
        yield f"{names.with_side(case)} {case.status}{stage}: {case.message}"
        if case.tail:
            yield textwrap.indent(case.tail, "  | ", lambda line: True)
        if case.reproduce:
            yield f"  How to reproduce: {case.reproduce}"
    if len(failed) > most:
        yield f"\nrun.json has the output of {plural(len(failed) - most, 'more failure')}."


def _notes(run: Run, names: ShortNames) -> Iterator[str]:
    skipped = [case for case in run.cases if case.status == "skipped"]
    for reason, cases in grouped(skipped, lambda case: case.message).items():
        subject = names.with_side(cases[0]) if len(cases) == 1 else plural(len(cases), "case")
        yield f"skipped {subject}: {reason}"
    for warning in run.warnings:
        yield f"warning: {warning}"
    if run.retries:
        yield f"The link was lost {plural(len(run.retries), 'time')}."


def outcome(run: Run) -> str:
    """How a run without verdicts ended, such as `sort failed: 1 timeout, 3 measured.`"""
    counts = Counter(case.status for case in run.cases)
    words = {"passed": "measured", "expected_failure": "failed as expected"}
    tally = ", ".join(
        f"{counts[status]:,} {words.get(status, status)}"
        for status in sorted(counts, key=lambda status: status not in FAILURES)
    )
    if run.status == "failed" and run.message and counts.keys().isdisjoint(FAILURES):
        return f"{run.suite} failed. {run.message}"
    return f"{run.suite} {run.status}: {tally or 'no case'}."
