"""The end of a run: what is printed, and the exit status."""

import shlex
from dataclasses import replace
from pathlib import Path

from benchlab.lazy import lazy_imports
from benchlab.paths import own_command, shown
from benchlab.report.terminal import print_run
from benchlab.run_options import RunOptions
from benchlab.suites import find_suite
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.ranking import json_with_rankings, print_rankings
from benchlab.tasks.status import FAILED, INTERRUPTED, LAB_FAULT, OK, say
from benchlab.workflows.measure import MeasuredRun

with lazy_imports():
    from benchlab.report import verdicts
    from benchlab.results import comparison


def conclude(measured: MeasuredRun, *, as_json: bool) -> int:
    """Every file is written before anything is printed, because standard output may be closed."""
    status = exit_status(measured)
    print_measured(measured, status, as_json=as_json)
    report_stop(measured)
    if measured.run.status == "unfinished":
        advise_resuming(measured.folder)
    return status


def print_measured(measured: MeasuredRun, status: int, *, as_json: bool) -> None:
    run, folder = measured.run, measured.folder
    closing_lines = _closing_lines(measured, status)
    if as_json:
        print_json(json_with_rankings(run))
    elif RunOptions.from_values(run.options).log_level != "silence":
        if measured.comparison:
            print_run(comparison.with_verdict(run, measured.comparison), folder)
            verdicts.print_comparison(measured.comparison)
        else:
            print_run(run, folder)
        print_rankings(run)
        print_lines(closing_lines)


def report_stop(measured: MeasuredRun) -> None:
    """Say why a run is unfinished, or raise the reason why it was not judged."""
    if measured.not_judged:
        raise measured.not_judged
    if isinstance(measured.stopped_by, KeyboardInterrupt):
        say("Interrupted.")
    elif measured.stopped_by:
        say(f"error: {measured.stopped_by}")


def advise_resuming(folder: Path) -> None:
    say(f"Finish the run with: {own_command()} bench.resume {shlex.quote(shown(folder))}")


def _closing_lines(measured: MeasuredRun, status: int) -> list[str]:
    run = measured.run
    suite = find_suite(run.task or "")
    if not suite or run.status == "unfinished" or measured.not_judged:
        return []
    if status:  # A suite's summary must not say "passed" of a run that regressed.
        run = replace(run, status="failed")
    return list(suite.finish(run, measured.folder))


def exit_status(measured: MeasuredRun) -> int:
    options = RunOptions.from_values(measured.run.options)
    if isinstance(measured.stopped_by, KeyboardInterrupt):
        return INTERRUPTED
    statuses = {case.status for case in measured.run.cases}
    if measured.stopped_by or "error" in statuses:
        return LAB_FAULT
    if "skipped" in statuses and "skipped" in options.fail_on:
        say("A case was skipped, and --fail-on names skipped.")
        return FAILED
    if measured.run.status != "passed" or (measured.comparison and measured.comparison.failures):
        return FAILED
    return OK
