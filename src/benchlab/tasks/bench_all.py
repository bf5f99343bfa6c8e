"""What `bench.all` shows: each suite's output, a summary, and one report."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path

from benchlab.engine.request import Request
from benchlab.options import Values
from benchlab.paths import shown
from benchlab.report.html.content import MissingRun
from benchlab.run_options import RunOptions
from benchlab.tasks import report
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.running import run_request
from benchlab.tasks.status import INTERRUPTED, report_error
from benchlab.workflows.every_suite import SuiteSummary, run_every_suite
from benchlab.workflows.stored_run import StoredRun


def run_all(given: Values) -> int:
    options = RunOptions.from_values(given)
    as_json = options.as_json
    store = Path(options.out or options.store)
    flags = {key: given[key] for key in given.keys() - {"download", "format", "out"}}
    flags["store"] = str(store)
    summaries = []
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        download = bool(given.get("download"))
        for summary in run_every_suite(flags, download=download, run=_run, on_error=report_error):
            if summary.status == INTERRUPTED:
                return INTERRUPTED
            summaries.append(summary)
        print_lines(["", "== bench.all", *map(_summary_line, summaries)])
        page = _write_report(summaries, store)
    if as_json:
        print_json({"suites": list(map(asdict, summaries)), "report": str(page) if page else None})
    return max(summary.status for summary in summaries)


def _run(title: str, request: Request) -> SuiteSummary:
    print_lines(["", f"== {title}"])
    sys.stdout.flush()
    status, folder = run_request(request)
    return SuiteSummary(title, status, run=str(folder) if folder else None)


def _summary_line(summary: SuiteSummary) -> str:
    if summary.missing:
        return f"{summary.task}: not run. {summary.missing}"
    where = f", in {shown(Path(summary.run))}" if summary.run else ""
    if summary.status:
        return f"{summary.task}: exit status {summary.status}{where}"
    if summary.run:
        return f"{summary.task}: passed{where}"
    return f"{summary.task}: dry run"


def _write_report(summaries: Sequence[SuiteSummary], store: Path) -> Path | None:
    runs = [StoredRun.load(Path(summary.run)) for summary in summaries if summary.run]
    if not runs:
        return None
    missing = []
    for summary in summaries:
        if not summary.run:
            reason = summary.missing or summary.error or _summary_line(summary)
            missing.append(MissingRun(summary.task, reason, bool(summary.status)))
    report.write_report(runs, store / report.NAME, report.ReportOptions(store=str(store)), missing)
    return store / report.NAME
