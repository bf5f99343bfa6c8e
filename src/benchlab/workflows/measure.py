"""One run of a suite. An A/B run takes rounds until its cases are decided, and is judged."""

import math
from dataclasses import dataclass
from typing import Any

from benchlab.analysis.rule import Rule
from benchlab.engine import run as engine
from benchlab.engine.execution import EndedRun, Execution
from benchlab.engine.ledger import Listener
from benchlab.engine.request import Request, make_request
from benchlab.errors import BadInput, LabFault
from benchlab.lab.file import Lab, Project, load_lab
from benchlab.lazy import lazy_imports
from benchlab.options import Values
from benchlab.paths import shown
from benchlab.results import store
from benchlab.results.record import Run
from benchlab.suites import all_suites
from benchlab.suites.base import Suite
from benchlab.text import require_known
from benchlab.workflows.provenance import with_provenance
from benchlab.workflows.stored_run import StoredRun

with lazy_imports():
    from benchlab.analysis import allocation, interleaved
    from benchlab.results import comparison as comparisons

EXTENSION_GROWTH = 3
"""Without a budget, an extension narrows cases until they have this many times the rounds."""


@dataclass
class MeasuredRun(StoredRun):
    """A run that has just ended. Its record and its comparison are on the disk."""

    stopped_by: LabFault | KeyboardInterrupt | None = None
    """Why the run is unfinished, if it is."""

    def require_verdict(self) -> None:
        """Raise what kept the run from a verdict, for a task that goes on to further runs."""
        if error := self.stopped_by or self.not_judged:
            raise error
        for case in self.run.cases:
            if case.status == "error":
                raise LabFault(f"{case.label}: {case.message} The run is in {shown(self.folder)}")


def request_for(
    suite: Suite[Any], given: Values, project: Project | None = None, *, paired: bool = False
) -> Request:
    """The given flags, completed from the lab file and the project file."""
    return make_request(suite, given, _checked_lab(project), paired=paired)


def measure(request: Request, listener: Listener, *, explains: bool = False) -> MeasuredRun:
    """If the caller `explains` regressions next, the leases stand so that nobody comes between."""

    def take_rounds(execution: Execution) -> None:
        _take_rounds(execution)
        if explains:
            run = execution.record()
            findings = interleaved.compare_sides(run, Rule.of(run.options)).gating
            if any(finding.verdict == "regressed" for finding in findings):
                execution.leave_leases_standing()

    if not request.run_id:  # A detached run and a diff bring their id and provenance.
        request = with_provenance(request)
    return _judge(engine.start(request, listener, take_rounds))


def resume(stored: StoredRun, request: Request, listener: Listener) -> MeasuredRun:
    """Take the samples that an unfinished run lacks."""
    budget = request.method.budget
    return _judge(
        engine.go_on(stored.folder, stored.run, request, listener, _take_rounds, budget=budget)
    )


def extend(
    stored: StoredRun, request: Request, listener: Listener, budget: float | None
) -> MeasuredRun:
    """Add rounds to a finished A/B run, for the cases that `open_cases` gives."""
    folder, run = stored.folder, stored.run
    narrow_to = math.inf
    if not budget:
        narrow_to = EXTENSION_GROWTH * max(each.rounds for each in open_cases(run))

    def add_rounds(execution: Execution) -> None:
        # If this process is killed, the old verdicts must not stand beside the new samples.
        (folder / store.COMPARISON).unlink(missing_ok=True)
        _add_rounds(execution, narrow_to)

    return _judge(engine.go_on(folder, run, request, listener, add_rounds, budget=budget))


def open_cases(run: Run) -> "list[allocation.OpenCase]":
    return interleaved.Judge(Rule.of(run.options)).open_cases(run)


def _take_rounds(execution: Execution) -> None:
    execution.take_first_rounds()
    request = execution.request
    if request.has_two_sides:
        narrows = request.method.budget or "inconclusive" in request.options.fail_on
        _add_rounds(execution, math.inf if narrows else 0)


def _add_rounds(execution: Execution, narrow_to: float) -> None:
    """The stopping rule: give rounds to the open cases, until none is left or the time is up."""
    execution.start_default_budget()
    judge = interleaved.Judge(Rule.of(execution.record().options))
    had: dict[tuple[str, str | None], tuple[int, int]] = {}
    while True:
        cases = [
            each
            for each in judge.open_cases(execution.record())
            # A case that gained nothing from its last turn gets no other.
            if execution.has_time_for(each.case) and had.get(each.key) != (each.rounds, each.need)
        ]
        changed = [each for each in cases if each.need is allocation.Need.LAYOUTS]
        if changed:
            had |= {each.key: (each.rounds, each.need) for each in changed}
            execution.add_layout_rounds([each.case for each in changed])
            continue
        chosen = allocation.next_rounds(cases, narrow_to)
        if not chosen:
            return
        had |= {each.key: (each.rounds, each.need) for each in chosen.cases}
        execution.add_rounds([each.case for each in chosen.cases], chosen.rounds)


def _judge(ended: EndedRun) -> MeasuredRun:
    measured = MeasuredRun(ended.folder, ended.run, stopped_by=ended.stopped_by)
    file = ended.folder / store.COMPARISON
    if ended.run.versus:
        file.unlink(missing_ok=True)  # Samples were added since.
    if measured.comparison:
        store.write_atomically(file, comparisons.to_text(measured.comparison))
    return measured


def _checked_lab(project: Project | None) -> Lab:
    """Both files, of which one is refused if it has defaults for a suite that does not exist."""
    lab = load_lab(project)
    for file in (lab, lab.project):
        for name in file.suites:
            problem = f"{file.path}: [suites.{name}]: there is no such suite."
            if name in ("diff", "bisect", "sweep"):
                raise BadInput(f"{problem} Its build and task go under [project] in benchlab.toml.")
            require_known(name, {suite.name for suite in all_suites()}, problem)
    return lab
