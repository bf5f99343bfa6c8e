"""The tasks that measure git revisions: `bench.diff`, `bench.sweep` and `bench.bisect`."""

import shlex
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import (
    Role,
    Values,
)
from benchlab.output import Output
from benchlab.paths import shown
from benchlab.run_options import RunOptions
from benchlab.suites import all_suites, find_suite
from benchlab.tasks.output import print_output
from benchlab.tasks.preparser import parse
from benchlab.tasks.status import OK, say
from benchlab.tasks.suite_tasks import suite_task
from benchlab.tasks.task import Task
from benchlab.text import plural, suggestion
from benchlab.workflows.revision_options import (
    BisectOptions,
    DiffOptions,
    RevisionOptions,
    SweepOptions,
)

with lazy_imports():
    from benchlab.results import store
    from benchlab.tasks import running
    from benchlab.workflows import bisect, diff, revisions, sweep

OptionsT = TypeVar("OptionsT", bound=RevisionOptions)


def _diff(options: DiffOptions, task: "revisions.TaskTemplate", run: RunOptions) -> int:
    with diff.prepared_diff(options, task, run, say) as request:
        status, _ = running.run_request(request)
    return status


def _sweep(options: SweepOptions, task: "revisions.TaskTemplate", run: RunOptions) -> int:
    if run.out:
        raise BadInput("bench.sweep makes a run for each commit. Name a --store in place of --out.")
    steps = []
    for step in sweep.sweep(options, task, Path(run.store), say):
        say(f"{step.commit}: {step.outcome}, {step.detail}")
        steps.append(asdict(step.commit) | {"outcome": step.outcome, "detail": step.detail})
    counts = Counter(step["outcome"] for step in steps)
    tally = ", ".join(f"{outcome}: {count}" for outcome, count in counts.items())
    lines = [f"{plural(len(steps), 'commit')}; {tally}. `results.history` shows them."]
    failed = bool(counts["failed"]) or counts["does not build"] == len(steps)
    output = Output(lines, {"commits": steps}, failed=failed)
    return print_output(output, as_json=run.as_json)


def _bisect(options: BisectOptions, task: "revisions.TaskTemplate", run: RunOptions) -> int:
    _required("bench.bisect", "good", options.good)
    folder = Path(run.out or Path(run.store, store.new_id("bisect")))
    result = bisect.bisect(options, task, folder, say)
    status = print_output(_output(result, folder), as_json=run.as_json)
    if run.explain is True and _can_be_explained(result, folder):
        running.explain_first_bad(folder, run)
    return status


def _can_be_explained(result: "bisect.Bisection", folder: Path) -> bool:
    return (folder / store.FIRST_BAD).exists() and not isinstance(result.change, bisect.Timeout)


def _revision_task(
    name: str,
    summary: str,
    own: type[OptionsT],
    body: Callable[[OptionsT, "revisions.TaskTemplate", RunOptions], int],
    *,
    sides: int,
) -> Task:
    """A task with its `own` flags and a run's. Each of its runs has this many `sides`."""
    run_flags = [flag for flag in RunOptions.flags() if flag.role is not Role.SIDES]

    def start(given: Values) -> int:
        options = own.from_values(given)
        direct = {flag.key: given[flag.key] for flag in run_flags if flag.key in given}
        task = _read_task(name, options.task, direct)
        task.check(sides)
        run = RunOptions.from_values(task.given_here)
        if run.detach:
            raise BadInput(f"{name} cannot be detached. Leave out --detach.")
        if run.dry_run:
            say(f"Here {options.repo} stands for each commit's worktree.")
            say(f"The build: {options.build or 'none'}")
            running.print_commands(task.single_request(revisions.stand_in(Path(options.repo))))
            return OK
        return body(options, task, run)

    return Task(name, summary, [*own.flags(), *run_flags], start)


def _required(task: str, flag: str, value: str | None) -> str:
    if not value or not value.strip():
        raise BadInput(f"{task} needs --{flag}. `{task} --help` lists what it takes.")
    return value


def _read_task(caller: str, line: str | None, direct: Values) -> "revisions.TaskTemplate":
    try:
        name, *words = shlex.split(_required(caller, "task", line))
    except ValueError as error:
        message = f"--task takes a task and its flags, quoted as in a shell: {error}."
        raise BadInput(message) from error
    suite = find_suite(name)
    if not suite:
        hint = suggestion(name, (each.task for each in all_suites()))
        raise BadInput(f"--task must start with a task that runs a suite, not '{name}'. {hint}")
    return revisions.TaskTemplate(suite, words, partial(parse, suite_task(suite)), direct)


def _output(result: "bisect.Bisection", folder: Path) -> Output:
    found = len(result.suspects) == 1
    heading = "The first bad commit is:"
    if not found:
        heading = "Skipped commits hide the first bad one. It is among:"
    lines = [
        f"Followed {bisect.describe(result.change)}.",
        heading,
        *(f"  {commit.hash} {commit.subject}" for commit in result.suspects),
        f"The builds and runs are in {shown(folder)}",
    ]
    if _can_be_explained(result, folder):
        lines.append(f"To find the function: bench.explain {shlex.quote(shown(folder))}")
    data = {
        "commit": result.suspects[0].hash if found else None,
        "suspects": list(map(asdict, result.suspects)),
        "change": _change_as_json(result),
        "steps": [
            asdict(step.commit) | {"mark": step.mark, "reason": step.reason}
            for step in result.steps
        ],
        "folder": str(folder),
    }
    return Output(lines, data, failed=not found)


def _change_as_json(result: "bisect.Bisection") -> dict[str, Any]:
    keys = ("name", "params", "metric", "ratio", "interval", "verdict")
    if isinstance(result.change, bisect.Timeout):
        case = result.change.case
        return dict.fromkeys(keys) | {
            "name": case.name,
            "params": case.params,
            "verdict": "timeout",
        }
    return {key: getattr(result.change, key) for key in keys}


_DIFF = _revision_task(
    "bench.diff", "Compare two git revisions in one A/B run.", DiffOptions, _diff, sides=2
)
_SWEEP = _revision_task(
    "bench.sweep", "Store a run for each commit of a range.", SweepOptions, _sweep, sides=1
)
_BISECT = _revision_task(
    "bench.bisect", "Find the commit behind a regression.", BisectOptions, _bisect, sides=2
)
