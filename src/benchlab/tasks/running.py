"""Runs a suite for the user: its progress, its closing output and its exit status."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchlab.engine.request import Request
from benchlab.errors import BenchlabError
from benchlab.lazy import lazy_imports
from benchlab.options import Values
from benchlab.report.progress import progress
from benchlab.results import store
from benchlab.run_options import RunOptions
from benchlab.suites.base import Suite
from benchlab.tasks.conclusion import conclude
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.status import OK, say
from benchlab.workflows.measure import MeasuredRun, extend, measure, open_cases, request_for
from benchlab.workflows.stored_run import StoredRun

with lazy_imports():
    from benchlab.engine import dryrun
    from benchlab.lab import jobs
    from benchlab.tasks import attaching, explaining, revisions
    from benchlab.workflows import reopening


def run_suite(suite: Suite[Any], given: Values) -> int:
    request = request_for(suite, given)
    if request.options.detach and not request.options.dry_run:
        return attaching.detach(request)
    status, _ = run_request(request)
    return status


def run_request(request: Request) -> tuple[int, Path | None]:
    """The exit status, and the run's folder unless it was a dry run."""
    if request.options.dry_run:
        request.check()
        print_commands(request)
        return OK, None
    with progress(request.options.log_level) as listener:
        measured = measure(request, listener, explains=request.method.explain)
    status = conclude(measured, as_json=request.options.as_json)
    if request.method.explain:
        explain_regressions(measured, request)
    return status, measured.folder


def extend_run(name: str, store_folder: str, budget: float | None, *, as_json: bool) -> int:
    stored = StoredRun.find(name, store_folder)
    stored.require_finished_sides()
    if open_cases(stored.run):
        job = jobs.Job.of_run(stored.folder)
        if job and job.host.ssh:
            return attaching.extend(job, stored.folder, budget, as_json=as_json)
        with reopening.reopened(stored, say) as request, progress("info") as listener:
            measured = extend(stored, request, listener, budget)
    else:
        say("No case is open that more rounds could settle, so none were taken.")
        measured = MeasuredRun(stored.folder, stored.run)
    return conclude(measured, as_json=as_json)


def resume_run(name: str, store_folder: str, changes: Values, *, as_json: bool) -> int:
    folder = store.find(name, Path(store_folder), (store.RECORD, store.JOB, store.BISECTION))
    if (folder / store.BISECTION).exists():
        return revisions.resume_bisection(folder, changes, as_json=as_json)
    job = jobs.Job.of_run(folder)
    if job:
        return attaching.resume(job, folder, changes, as_json=as_json)
    with progress("info") as listener:
        measured = reopening.resume_folder(folder, listener, changes)
    return conclude(measured, as_json=as_json)


def explain_first_bad(folder: Path, options: RunOptions) -> None:
    """`--explain` of a bisection, in the kept builds of its first bad commit."""
    stored = StoredRun.find(str(folder), options.store)
    with reopening.reopened(stored, say) as request:
        explain_regressions(stored, request)


def explain_regressions(measured: StoredRun, request: Request) -> None:
    """The verdict stands, whatever becomes of the profiles."""
    try:
        cases = explaining.explain_new_run(measured, request)
    except BenchlabError as error:
        say(f"warning: --explain: {error}")
        return
    if not request.options.as_json and request.options.log_level != "silence":
        explaining.print_cases(cases, measured.folder)


def print_commands(request: Request) -> None:
    launches = list(dryrun.list_commands(request))
    if request.options.as_json:
        print_json([asdict(launch) for launch in launches])
        return
    rounds = f"{request.warmup} warm-up and {request.repeats} measured rounds"
    print_lines([f"# On {request.options.on or 'local'}: {rounds}."])
    for launch in launches:
        print_lines([f"# {' '.join(launch.launch.splitlines())}", *launch.commands])
