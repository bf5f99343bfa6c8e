"""The end of a run: what is printed, and the exit status."""

import shlex
from pathlib import Path

from benchlab.lazy import lazy_imports
from benchlab.paths import own_command, shown
from benchlab.report.terminal import print_run
from benchlab.suites import find_suite
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.ranking import json_with_rankings, print_rankings
from benchlab.tasks.status import FAILED, INTERRUPTED, LAB_FAULT, OK, UNDECIDED, say
from benchlab.workflows.measure import MeasuredRun
from benchlab.workflows.stored_run import StoredRun

with lazy_imports():
    from benchlab.report import verdicts


def conclude(measured: MeasuredRun, *, as_json: bool) -> int:
    """Every file is written before anything is printed, because standard output may be closed."""
    print_stored(measured, as_json=as_json)
    status = ending_status(measured)
    if measured.run.status == "unfinished":
        advise_resuming(measured.folder)
    return status


def print_stored(stored: StoredRun, *, as_json: bool) -> None:
    """Print a run that has just ended, with its suite's closing lines, as its log level allows."""
    closing_lines = _closing_lines(stored)
    if as_json:
        print_json(json_with_rankings(stored.judged))
    elif stored.run.options.get("log_level") != "silence":
        print_tables(stored)
        print_lines(closing_lines)


def print_tables(stored: StoredRun, *, heading: bool = False) -> None:
    print_run(stored.judged, stored.folder, heading=heading)
    print_rankings(stored.run)
    if stored.comparison:
        verdicts.print_comparison(stored.comparison)


def ending_status(measured: MeasuredRun) -> int:
    """The exit status of a run that has just ended. If it was stopped, the user is told why."""
    if isinstance(measured.stopped_by, KeyboardInterrupt):
        say("Interrupted.")
        return INTERRUPTED
    if measured.stopped_by:
        say(f"error: {measured.stopped_by}")
        return LAB_FAULT
    return exit_status(measured)


def exit_status(stored: StoredRun) -> int:
    if stored.not_judged:
        raise stored.not_judged
    if any(case.status == "error" for case in stored.run.cases):
        return LAB_FAULT
    if stored.comparison and stored.comparison.undecided:
        return UNDECIDED
    return OK if stored.judged.status == "passed" else FAILED


def advise_resuming(folder: Path) -> None:
    say(f"Finish the run with: {own_command()} bench.resume {shlex.quote(shown(folder))}")


def _closing_lines(stored: StoredRun) -> list[str]:
    suite = find_suite(stored.run.task or "")
    if not suite or stored.run.status == "unfinished" or stored.not_judged:
        return []
    return list(suite.finish(stored.judged, stored.folder))
