"""A run in a terminal: its table, its failures and how it ended."""

import statistics
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchlab.paths import shown
from benchlab.report.numbers import quantity, spread
from benchlab.report.table import print_table
from benchlab.results.record import FAILURES, Case, Run, label
from benchlab.text import plural, printable

MAX_FAILURES_IN_FULL = 20


def print_run(run: Run, place: Path, *, heading: bool = False) -> None:
    if heading:
        _print(_heading(run))
    if run.cases:
        columns = ["case", "side", "member", "status", "metric", "median", "spread", "samples"]
        print_table(columns, list(_rows(run)), right=columns[-3:])
        _print_side_by_side(run)
    devices = dict.fromkeys(
        str(case.details["device"]) for case in run.cases if "device" in case.details
    )
    _print(f"Measured on: {device}" for device in devices)
    _print(_problems(run))
    counts = Counter(case.status.replace("_", " ") for case in run.cases)
    tally = ", ".join(f"{count:,} {status}" for status, count in counts.items()) or "no case"
    reason = (
        f" {run.message}" if run.status == "failed" and not counts.keys() & set(FAILURES) else ""
    )
    _print(iter(["", f"{run.suite} {run.status}: {tally}.{reason} The run is in {shown(place)}"]))


def _print(lines: Iterator[str]) -> None:
    for line in lines:
        print(printable(line))  # noqa: T201


def _heading(run: Run) -> Iterator[str]:
    facts = {"revision": run.revision, "started": run.started, "seed": run.seed, **run.labels}
    yield ", ".join(
        [run.id, *(f"{key} {value}" for key, value in facts.items() if value is not None)]
    )
    for member in run.members:
        known = (member.facts.get(key) for key in ("machine", "model", "cpu", "kernel", "governor"))
        yield f"{member.name}: {', '.join(map(str, filter(None, known)))}"
    yield ""


def _titles(run: Run) -> dict[int, str]:
    """Each case's name, with its params where the name alone does not tell it from another."""
    names = Counter((case.name, case.side, case.member) for case in run.cases)
    shared = {name for (name, _, _), count in names.items() if count > 1}
    return {
        id(case): case.label if case.name in shared or run.pivot else case.name
        for case in run.cases
    }


def _rows(run: Run) -> Iterator[list[str]]:
    titles = _titles(run)
    for case in run.cases:
        start = [titles[id(case)], case.side or "", case.member or "", case.status]
        measured = {name: metric for name, metric in case.metrics.items() if metric.samples}
        if not measured:
            yield [*start, "", "", "", ""]
        for name, metric in measured.items():
            median = quantity(statistics.median(metric.samples), metric.unit)
            yield [*start, name, median, spread(metric.samples), str(len(metric.samples))]
            start = ["", "", "", ""]


def _print_side_by_side(run: Run) -> None:
    """The primary metric of each case, in a column for each pivot value and, under `--each`, each member."""
    each = run.options.get("each")
    table: dict[tuple[str, str], dict[str, str]] = {}
    for case in run.cases if run.pivot or each else ():
        column = [_column(key, case.params[key]) for key in run.pivot if key in case.params]
        column += [case.member] if each and case.member else []
        row = label(
            case.name, {key: value for key, value in case.params.items() if key not in run.pivot}
        )
        table.setdefault((row, case.side or ""), {})[" ".join(column)] = _main_value(case)
    columns = list(dict.fromkeys(column for cells in table.values() for column in cells))
    if len(columns) > 1:
        _print(iter([""]))
        rows = [
            [*row, *(cells.get(column, "") for column in columns)] for row, cells in table.items()
        ]
        print_table(["case", "side", *columns], rows, right=columns)


def _column(param: str, value: object) -> str:
    """A word such as `jit` speaks for itself, and a number does not."""
    return value if isinstance(value, str) else f"{param}={value}"


def _main_value(case: Case) -> str:
    metric = case.metrics.get(case.main_metric or "")
    if case.status != "passed" or not metric or not metric.samples:
        return case.status
    return quantity(statistics.median(metric.samples), metric.unit)


def _problems(run: Run) -> Iterator[str]:
    failed = [case for case in run.cases if case.status in FAILURES and case.message != run.message]
    for case in failed[:MAX_FAILURES_IN_FULL]:
        yield ""
        yield f"{_who(case)} {case.status}{f' at stage {case.stage}' if case.stage else ''}: {case.message}"
        if case.tail:
            yield textwrap.indent(case.tail, "  | ", lambda line: True)
        if case.reproduce:
            yield f"  How to reproduce: {case.reproduce}"
    if len(failed) > MAX_FAILURES_IN_FULL:
        yield f"\nrun.json has the other {plural(len(failed) - MAX_FAILURES_IN_FULL, 'failure')}."
    reasons: dict[str | None, list[Case]] = {}
    for case in run.cases:
        if case.status == "skipped":
            reasons.setdefault(case.message, []).append(case)
    notes = [
        f"skipped {_who(cases[0]) if len(cases) == 1 else plural(len(cases), 'case')}: {reason}"
        for reason, cases in reasons.items()
    ]
    notes += [f"warning: {warning}" for warning in run.warnings]
    notes += [f"The link was lost {plural(len(run.retries), 'time')}."] if run.retries else []
    yield from ["", *notes] if notes else []


def _who(case: Case) -> str:
    where = ", ".join(filter(None, (case.side, case.member)))
    return f"{case.label} ({where})" if where else case.label
