"""Runs a suite for the user: its progress, its closing output and its exit status."""

import shlex
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from benchlab.engine.request import Request
from benchlab.errors import BenchlabError
from benchlab.lazy import lazy_imports
from benchlab.options import Values
from benchlab.paths import own_command, shown
from benchlab.report.progress import progress
from benchlab.report.terminal import print_run
from benchlab.results import store
from benchlab.suites import find_suite
from benchlab.suites.base import Suite
from benchlab.suites.options import RunOptions
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.ranking import json_with_rankings, print_rankings
from benchlab.tasks.status import FAILED, INTERRUPTED, LAB_FAULT, OK, say
from benchlab.workflows.measure import MeasuredRun, extend, measure, open_cases, request_for, resume

with lazy_imports():
    from benchlab.engine import dryrun
    from benchlab.report import verdicts
    from benchlab.results import comparison
    from benchlab.tasks import compare, explaining
    from benchlab.workflows import reopening


def run_suite(suite: Suite[Any], given: Values) -> int:
    status, _ = run_request(request_for(suite, given))
    return status


def run_request(request: Request) -> tuple[int, Path | None]:
    """The exit status, and the run's folder unless it was a dry run."""
    if request.options.dry_run:
        request.check()
        _print_commands(request)
        return OK, None
    with progress(request.options.log_level) as listener:
        measured = measure(request, listener)
    status = _conclude(measured, as_json=request.options.format == "json")
    if request.method.explain and measured.comparison:
        _explain(measured, request, measured.comparison)
    return status, measured.folder


def extend_run(name: str, store_folder: str, budget: float | None, *, as_json: bool) -> int:
    folder = store.find(name, Path(store_folder))
    run = store.load(folder)
    reopening.require_finished_sides(run)
    if open_cases(run):
        with reopening.reopened(folder, run, say) as request, progress("info") as listener:
            measured = extend(folder, run, request, listener, budget)
    else:
        say("No case is open that more rounds could settle, so none were taken.")
        measured = MeasuredRun(run, folder, comparison=compare.own_comparison(run, folder))
    return _conclude(measured, as_json=as_json)


def resume_run(name: str, store_folder: str, changes: Values, *, as_json: bool) -> int:
    folder = store.find(name, Path(store_folder))
    with progress("info") as listener:
        measured = resume(folder, listener, changes)
    return _conclude(measured, as_json=as_json)


def _explain(measured: MeasuredRun, request: Request, verdicts: "comparison.Comparison") -> None:
    """The verdict stands, whatever becomes of the profiles."""
    try:
        cases = explaining.explain_new_run(measured.folder, measured.run, request, verdicts)
    except BenchlabError as error:
        say(f"warning: --explain: {error}")
        return
    if request.options.format != "json" and request.options.log_level != "silence":
        explaining.print_cases(cases, measured.folder)


def _print_commands(request: Request) -> None:
    launches = list(dryrun.list_commands(request))
    if request.options.format == "json":
        print_json([asdict(launch) for launch in launches])
        return
    rounds = f"{request.warmup} warm-up and {request.repeats} measured rounds"
    print_lines([f"# On {request.options.on or 'local'}: {rounds}."])
    for launch in launches:
        print_lines([f"# {' '.join(launch.launch.splitlines())}", *launch.commands])


def _conclude(measured: MeasuredRun, *, as_json: bool) -> int:
    """Every file is written before anything is printed, because standard output may be closed."""
    run, folder = measured.run, measured.folder
    options = RunOptions.from_values(run.options)
    status = _exit_status(measured, options)
    closing_lines = _closing_lines(measured, status)
    if as_json:
        print_json(json_with_rankings(run))
    elif options.log_level != "silence":
        if measured.comparison:
            print_run(comparison.with_verdict(run, measured.comparison), folder)
            verdicts.print_comparison(measured.comparison)
        else:
            print_run(run, folder)
        print_rankings(run)
        print_lines(closing_lines)
    if measured.not_judged:
        raise measured.not_judged
    if measured.stopped_by:
        say("Interrupted." if status == INTERRUPTED else f"error: {measured.stopped_by}")
    if run.status == "unfinished":
        say(f"Finish the run with: {own_command()} bench.resume {shlex.quote(shown(folder))}")
    return status


def _closing_lines(measured: MeasuredRun, status: int) -> list[str]:
    run = measured.run
    suite = find_suite(run.task or "")
    if not suite or run.status == "unfinished" or measured.not_judged:
        return []
    if status:  # A suite's summary must not say "passed" of a run that regressed.
        run = replace(run, status="failed")
    return list(suite.finish(run, measured.folder))


def _exit_status(measured: MeasuredRun, options: RunOptions) -> int:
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
