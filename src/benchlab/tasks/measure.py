"""Running a suite for the user: progress, the closing table and the exit status."""

import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from benchlab.engine import run as engine
from benchlab.engine.dryrun import rehearse
from benchlab.engine.request import Request, make_request
from benchlab.errors import BadInput
from benchlab.lab.file import Lab, load_lab
from benchlab.options import Values
from benchlab.paths import own_command, shown
from benchlab.report.progress import progress
from benchlab.report.terminal import print_run
from benchlab.results.record import Run, to_json
from benchlab.suites import all_suites, find_suite
from benchlab.suites.base import Suite
from benchlab.tasks import verdict
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.status import FAILED, INTERRUPTED, LAB_FAULT, OK, say
from benchlab.text import suggestion


def run_suite(suite: Suite[Any], given: Values) -> tuple[int, Path | None]:
    """The exit status, and the run's folder unless it was a dry run."""
    request = make_request(suite, given, checked_lab())
    if request.options.dry_run:
        _print_commands(request)
        return OK, None
    with progress(request.options.log_level) as listener:
        ending = engine.start(request, listener, verdict.screen)
    return _conclude(ending, request.options.format), ending.folder


def resume_run(folder: Path, output: str, patience: Values) -> int:
    with progress("info") as listener:
        ending = engine.resume(folder, listener, verdict.screen, patience)
    return _conclude(ending, output)


def checked_lab() -> Lab:
    """The lab file, refused if it has defaults for a suite that does not exist."""
    lab = load_lab()
    if lab.suites:
        known = {suite.name for suite in all_suites()}
        for name in lab.suites.keys() - known:
            raise BadInput(
                f"{lab.path}: [suites.{name}]: there is no such suite. {suggestion(name, known)}"
            )
    return lab


def _print_commands(request: Request) -> None:
    launches = list(rehearse(request))
    if request.options.format == "json":
        print_json([{"launch": title, "commands": commands} for title, commands in launches])
        return
    values = request.options
    print_lines(
        [
            f"# On {values.on or 'local'}: {values.warmup} warm-up and {values.repeats} measured rounds."
        ]
    )
    for title, commands in launches:
        print_lines([f"# {' '.join(title.splitlines())}", *commands])


def _conclude(ending: engine.Ending, output: str) -> int:
    run, folder = ending.run, ending.folder
    talk = output != "json" and run.options["log_level"] != "silence"
    if talk:
        print_run(run, folder)
    status = _status(run)
    if run.status != "unfinished":
        if run.versus:
            status = max(status, verdict.judge(run, folder, talk=talk))
        suite = find_suite(run.task or "")
        judged = (
            replace(run, status="failed") if status else run
        )  # Closing lines must agree with the status.
        closing = list(suite.finish(judged, folder)) if suite else []
        print_lines(closing if talk else [])
    if output == "json":
        print_json(to_json(run))
    if not ending.stopped_by:
        return status
    interrupted = isinstance(ending.stopped_by, KeyboardInterrupt)
    cause = "Interrupted." if interrupted else f"error: {ending.stopped_by}"
    say(f"{cause}\nFinish the run with: {own_command()} bench.resume {shlex.quote(shown(folder))}")
    return INTERRUPTED if interrupted else LAB_FAULT


def _status(run: Run) -> int:
    statuses = {case.status for case in run.cases}
    if "error" in statuses:
        return LAB_FAULT
    if "skipped" in statuses and "skipped" in run.options["fail_on"]:
        say("A case was skipped, and --fail-on names skipped.")
        return FAILED
    return OK if run.status == "passed" else FAILED
