"""Explains a run for the user: `bench.explain`, and `--explain` at the end of an A/B run."""

from collections.abc import Sequence
from pathlib import Path

from benchlab.engine.request import Request
from benchlab.lab.jobs import Job
from benchlab.paths import shown
from benchlab.report.explanations import print_explanation
from benchlab.report.progress import progress
from benchlab.results import explanation
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.status import FAILED, LAB_FAULT, OK, say
from benchlab.workflows import detached, explain
from benchlab.workflows.detached import Sequel
from benchlab.workflows.reopening import reopened
from benchlab.workflows.stored_run import StoredRun


def explain_stored_run(
    name: str, store_folder: str, globs: Sequence[str], profiler: str | None, *, as_json: bool
) -> int:
    stored = StoredRun.find(name, store_folder)
    stored.require_finished_sides()
    subjects = explain.choose(stored, globs)
    cases = []
    job = Job.of_run(stored.folder)
    if subjects and job and job.host.ssh:
        detached.restart(job, stored.folder, say, Sequel("explain", globs=globs, profiler=profiler))
        status = detached.follow(job, stored.folder, say).status
        if status != OK:
            return LAB_FAULT if status is None else status
        labels = {subject.finding.label for subject in subjects}
        cases = [case for case in explanation.load(stored.folder) if case.label in labels]
    elif subjects:
        with reopened(stored, say) as request, progress("info") as listener:
            cases = explain.explain(stored, request, subjects, listener, profiler)
    else:
        say(f"No case of {stored.run.id} regressed. To profile one anyway, name it in --filter.")
    if as_json:
        print_json(explanation.to_json(cases))
    else:
        print_cases(cases, stored.folder)
    return OK if all(case.profiler for case in cases) else FAILED


def explain_new_run(stored: StoredRun, request: Request) -> list[explanation.ExplainedCase]:
    subjects = explain.choose(stored, globs=())
    if not subjects:
        return []
    with progress(request.options.log_level) as listener:
        listener.notify("Profiling the cases that regressed.")
        return explain.explain(stored, request, subjects, listener)


def print_cases(cases: Sequence[explanation.ExplainedCase], folder: Path) -> None:
    for case in cases:
        print_explanation(case)
    if any(case.profiler for case in cases):
        stacks = shown(folder / explanation.FOLDER)
        print_lines(["", f"Folded stacks are in {stacks}, and results.report draws them."])
