"""Explains a run for the user: `bench.explain`, and `--explain` at the end of an A/B run."""

from collections.abc import Sequence
from pathlib import Path

from benchlab.engine.request import Request
from benchlab.paths import shown
from benchlab.report.explanations import print_explanation
from benchlab.report.progress import progress
from benchlab.results import explanation, store
from benchlab.results.comparison import Comparison
from benchlab.results.record import Run
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.status import FAILED, OK, say
from benchlab.workflows import explain
from benchlab.workflows.bisect import CULPRIT_RUN
from benchlab.workflows.catalog import own_comparison
from benchlab.workflows.reopening import reopened, require_finished_sides


def explain_stored_run(
    name: str, store_folder: str, globs: Sequence[str], profiler: str | None, *, as_json: bool
) -> int:
    folder = _find(name, Path(store_folder))
    run = store.load(folder)
    require_finished_sides(run)
    subjects = explain.choose(run, own_comparison(run, folder) or Comparison(), globs)
    cases = []
    if subjects:
        with reopened(folder, run, say) as request, progress("info") as listener:
            cases = explain.explain(folder, run, request, subjects, listener, profiler)
    else:
        say(f"No case of {run.id} regressed. To profile one all the same, name it in --filter.")
    if as_json:
        print_json(explanation.to_json(cases))
    else:
        print_cases(cases, folder)
    return OK if all(case.functions for case in cases) else FAILED


def explain_new_run(
    folder: Path, run: Run, request: Request, comparison: Comparison
) -> list[explanation.ExplainedCase]:
    subjects = explain.choose(run, comparison, globs=())
    if not subjects:
        return []
    with progress(request.options.log_level) as listener:
        listener.notify("Profiling the cases that regressed.")
        return explain.explain(folder, run, request, subjects, listener)


def print_cases(cases: Sequence[explanation.ExplainedCase], folder: Path) -> None:
    for case in cases:
        print_explanation(case)
    if any(case.functions for case in cases):
        stacks = shown(folder / explanation.FOLDER)
        print_lines(["", f"Folded stacks are in {stacks}, and results.report draws them."])


def _find(name: str, store_folder: Path) -> Path:
    """A bisection's folder stands for the run of its first bad commit."""
    for place in (Path(name), store_folder / name):
        if (place / CULPRIT_RUN).is_dir():
            return (place / CULPRIT_RUN).resolve()
    return store.find(name, store_folder)
