"""`bench.explain`: profiles both sides of a run's regressed cases, and compares their functions."""

import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchlab.engine import run as engine
from benchlab.engine.execution import Execution
from benchlab.engine.footprints.used_files import UsedFiles
from benchlab.engine.inputs import host_digests
from benchlab.engine.ledger import Listener
from benchlab.engine.methods.profiling import ROUNDS, Profiling
from benchlab.engine.planning import planned_without_sessions
from benchlab.engine.request import Request
from benchlab.errors import BadInput
from benchlab.masking.secrets import known
from benchlab.results import explanation
from benchlab.results.comparison import Comparison
from benchlab.results.explanation import ExplainedCase
from benchlab.results.journal import read_events
from benchlab.results.record import QUEUED_DETAIL
from benchlab.text import matches_filter, suggestion
from benchlab.workflows.inquiry import CaseToExplain, Inquiry
from benchlab.workflows.stored_run import StoredRun

MAX_LOOKS = 4
MAX_SECONDS = 60.0
"""No further look at the profiles begins after this time."""


def choose(stored: StoredRun, globs: Sequence[str]) -> list[CaseToExplain]:
    """The cases that regressed, or else those that match, whatever their verdict."""
    comparison = stored.comparison or Comparison()
    subjects = {}
    for finding in comparison.gating:
        matches = matches_filter((finding.name, finding.label), globs)
        if matches or (not globs and finding.verdict == "regressed"):
            others = {each.metric: each for each in comparison.cases if each.label == finding.label}
            case = finding.case_in(stored.run)
            sides = (
                it for it in stored.run.cases if (it.name, it.launch) == (case.name, case.launch)
            )
            only_computes = all(it.details.get(QUEUED_DETAIL) for it in sides)
            subjects[finding.label] = CaseToExplain(finding, case, others, only_computes)
    if globs and not subjects:
        hint = suggestion(globs[0], {finding.name for finding in comparison.gating})
        raise BadInput(f"--filter {' '.join(globs)} matches no case with a verdict. {hint}")
    return list(subjects.values())


def explain(
    stored: StoredRun,
    request: Request,
    subjects: Sequence[CaseToExplain],
    listener: Listener,
    profiler: str | None = None,
) -> list[ExplainedCase]:
    """Profile the subjects, and store the result in the run's folder."""
    folder = stored.folder
    for path in _changed_inputs(stored, request):
        raise BadInput(
            f"{path} has changed since the run, so a profile would not explain it. "
            "Measure again, with --explain."
        )
    method = Profiling()
    inquiries = [Inquiry(each, request, folder, profiler) for each in subjects]

    def look(execution: Execution) -> None:
        due = [each for each in inquiries if each.profilers]
        deadline = time.monotonic() + MAX_SECONDS
        for number in range(MAX_LOOKS):
            method.wanted = {known().unmask(it.subject.case.name): it.profilers for it in due}
            if number:
                cases = [
                    it
                    for it in execution.record().cases
                    if known().unmask(it.name) in method.wanted
                ]
                is_sampled = any(not each.profilers[0].is_exact for each in due)
                execution.add_rounds(cases, ROUNDS if is_sampled else 1)
            else:
                execution.take_first_rounds()
            for each in due:
                each.take_in(method, execution.record())
            due = [each for each in due if each.profilers]
            if not due or time.monotonic() > deadline:
                return

    # The profiles come from a run of their own, which is not kept.
    with tempfile.TemporaryDirectory(prefix=".profiling-", dir=folder) as out:
        filters = [subject.case.filter for subject in subjects]
        sides = {
            side: replace(options, out=out, filter=filters, repeats=ROUNDS, warmup=0)
            for side, options in request.without_method().sides.items()
        }
        own = replace(request, sides=sides, heir_of=stored.run.id)
        ended = engine.start(own, listener, look, method)
    if ended.stopped_by:
        raise ended.stopped_by
    cases = [each.case for each in inquiries]
    explanation.add(cases, folder)
    return cases


def _changed_inputs(stored: StoredRun, request: Request) -> Iterator[str]:
    before = engine.stored_inputs(stored.folder, stored.run)
    present = host_digests(planned_without_sessions(request).inputs)
    yield from (
        path for path, it in present.items() if before.get(request.portable(path), it) != it
    )
    yield from UsedFiles(request, read_events(stored.folder)).changed()
