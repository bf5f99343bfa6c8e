"""The end of a run: what is printed, and the exit status."""

import shlex
from pathlib import Path

from benchlab.lazy import lazy_imports
from benchlab.paths import own_command, shown
from benchlab.report import terminal
from benchlab.suites import find_suite
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.ranking import is_ranked, json_with_rankings, print_rankings
from benchlab.tasks.status import FAILED, INTERRUPTED, LAB_FAULT, OK, UNDECIDED, say
from benchlab.workflows.measure import MeasuredRun
from benchlab.workflows.stored_run import StoredRun

with lazy_imports():
    from benchlab.report import verdicts
    from benchlab.results import answer as answers

MAX_FAILURES_IN_ANSWER = 3


def conclude(measured: MeasuredRun, *, as_json: bool) -> int:
    """Every file is written before anything is printed, because standard output may be closed."""
    print_stored(measured, as_json=as_json)
    status = ending_status(measured)
    if measured.run.status == "unfinished":
        advise_resuming(measured.folder)
    return status


def print_stored(stored: StoredRun, *, as_json: bool) -> None:
    """Print a run that has just ended. Under `--log-level silence`, only its verdict."""
    closing_lines = _closing_lines(stored)
    run = stored.judged
    is_silent = run.options.get("log_level") == "silence"
    if as_json:
        print_json(json_with_rankings(run))
    elif stored.comparison and is_silent:
        verdicts.print_answer(answers.Answer(stored.comparison, run.cases))
    elif stored.comparison:
        _print_briefly(answers.Answer(stored.comparison, run.cases), stored)
        print_lines(closing_lines)
    elif is_silent:
        print_rankings(run)
        print_lines([terminal.outcome(run)] if run.status != "passed" else [])
    else:
        _print_without_verdicts(stored)
        print_lines(closing_lines)


def print_in_full(stored: StoredRun) -> None:
    print_lines(terminal.heading(stored.run))
    if not stored.comparison:
        _print_without_verdicts(stored)
        return
    answer = answers.Answer(stored.comparison, stored.run.cases)
    terminal.print_run(stored.judged)
    print_lines([""])
    verdicts.print_sides(answer)
    verdicts.print_findings(answer)
    verdicts.print_answer(answer)
    print_lines([f"The run is in {shown(stored.folder)}"])


def _print_briefly(answer: "answers.Answer", stored: StoredRun) -> None:
    verdicts.print_sides(answer)
    verdicts.print_answer(answer, terminal.problems(stored.judged, MAX_FAILURES_IN_ANSWER))
    if any(finding.outputs_differ for finding in answer.comparison.cases):
        print_lines([f"What each side printed is in {shown(stored.folder / 'logs')}"])
    print_lines([f"All figures: {own_command()} results.show {shlex.quote(shown(stored.folder))}"])


def _print_without_verdicts(stored: StoredRun) -> None:
    terminal.print_run(stored.judged)
    print_rankings(stored.run)
    print_lines(["", f"{terminal.outcome(stored.judged)} The run is in {shown(stored.folder)}"])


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
    if is_ranked(stored.run):
        stored.rule.check(stored.run.cases)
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
