"""The tasks that measure git revisions: `bench.diff`, `bench.sweep` and `bench.bisect`."""

import shlex
from collections import Counter
from contextlib import chdir
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput, LabFault
from benchlab.lazy import lazy_imports
from benchlab.options import Role, Values
from benchlab.output import Output
from benchlab.paths import own_command, shown
from benchlab.run_options import RunOptions
from benchlab.suites import all_suites, find_suite
from benchlab.suites.base import Suite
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
    from benchlab.lab import file as lab_file
    from benchlab.results import store
    from benchlab.results.masking import restore_options
    from benchlab.tasks import attaching, running
    from benchlab.workflows import bisect, bisect_state, diff, git, revisions, sweep

RUN_FLAGS = [flag for flag in RunOptions.flags() if flag.role is not Role.SIDES]


def _diff(given: Values) -> int:
    options = DiffOptions.from_values(given)
    task, run = read_task("bench.diff", options, given, sides=2)
    if run.dry_run:
        return _dry_run(options, task)
    with diff.prepared_diff(options, task, run, say) as request:
        if not run.detach:
            return running.run_request(request)[0]
        job, home = attaching.submit(request)
    return attaching.announce(job, home, as_json=run.as_json)  # The job takes the builds over.


def _sweep(given: Values) -> int:
    options = SweepOptions.from_values(given)
    task, run = read_task("bench.sweep", options, given, sides=1)
    if run.dry_run:
        return _dry_run(options, task)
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


def _bisect(given: Values) -> int:
    options = BisectOptions.from_values(given)
    task, run = read_task("bench.bisect", options, given, sides=2)
    if run.dry_run:
        return _dry_run(options, task)
    _required("bench.bisect", "good", options.good)
    folder = Path(run.out or Path(run.store, store.new_id("bisect")))
    bisect.begin(options, task, folder, given)
    return _search(options, task, run, folder)


def resume_bisection(folder: Path, changes: Values, *, as_json: bool) -> int:
    state = bisect_state.BisectState.load(folder)
    given = {**restore_options(state.flags, {}), **changes}
    given["format"] = "json" if as_json else "table"
    with chdir(state.folder):
        options = BisectOptions.from_values(given)
        return _search(options, *read_task("bench.bisect", options, given, sides=2), folder)


def _search(
    options: BisectOptions, task: "revisions.TaskTemplate", run: RunOptions, folder: Path
) -> int:
    try:
        result = bisect.search(options, task, folder, say)
    except (KeyboardInterrupt, LabFault):
        say(f"To go on: {own_command()} bench.resume {shlex.quote(shown(folder))}")
        raise
    status = print_output(_output(result, folder), as_json=run.as_json)
    if run.explain is True and _can_be_explained(result, folder):
        running.explain_first_bad(folder, run)
    return status


def _can_be_explained(result: "bisect.Bisection", folder: Path) -> bool:
    return (folder / store.FIRST_BAD).exists() and not isinstance(result.change, bisect.Timeout)


def read_task(
    name: str, options: RevisionOptions, given: Values, *, sides: int
) -> tuple["revisions.TaskTemplate", RunOptions]:
    """A task's `--task` and run flags. Each of its runs has this many `sides`."""
    repo = git.Checkout.open(Path(options.repo)).top_level()
    project = lab_file.find_project(repo.folder)
    if options.task is None and not project.tasks:
        raise BadInput(
            f"{name} needs --task, or a `task` in benchlab.toml. bench.init writes that file."
        )

    def template(line: str, source: str) -> revisions.TaskTemplate:
        suite, words = _suite_and_words(line, source)
        return revisions.TaskTemplate(
            repo=repo,
            build=options.build,
            suite=suite,
            words=words,
            parse=partial(parse, suite_task(suite)),
            direct={flag.key: given[flag.key] for flag in RUN_FLAGS if flag.key in given},
            project=project,
            starts_at_top=options.task is None,
        )

    if options.task is None:
        first, *further = (template(line, f"{project.path}: task") for line in project.tasks)
        task = replace(first, further=further)
    else:
        task = template(_required(name, "task", options.task), "--task")
    task.check(sides)
    run = RunOptions.from_values(task.given_here)
    if run.detach and not isinstance(options, DiffOptions):
        raise BadInput(f"{name} cannot be detached. Leave out --detach.")
    return task, run


def _dry_run(options: RevisionOptions, task: "revisions.TaskTemplate") -> int:
    say(f"Here {options.repo} stands for each commit's worktree.")
    say(f"The build: {task.build_of(None) or 'none'}")
    running.print_commands(task.request({None: task.stand_in}, {}))
    return OK


def _required(task: str, flag: str, value: str | None) -> str:
    if not value or not value.strip():
        raise BadInput(f"{task} needs --{flag}. `{task} --help` lists what it takes.")
    return value


def _suite_and_words(line: str, source: str) -> tuple[Suite[Any], list[str]]:
    try:
        name, *words = shlex.split(line)
    except ValueError as error:
        message = f"{source} takes a task and its flags, quoted as in a shell: {error}."
        raise BadInput(message) from error
    suite = find_suite(name)
    if not suite:
        hint = suggestion(name, (each.task for each in all_suites()))
        raise BadInput(f"{source} must start with a task that runs a suite, not '{name}'. {hint}")
    return suite, words


def _output(result: "bisect.Bisection", folder: Path) -> Output:
    found = len(result.suspects) == 1
    first = "first improved commit" if bisect.is_improvement(result.change) else "first bad commit"
    heading = f"The {first} is:" if found else f"Skipped commits hide the {first}. It is among:"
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


_DIFF = Task(
    "bench.diff",
    "Compare two git revisions in one A/B run.",
    [*DiffOptions.flags(), *RUN_FLAGS],
    _diff,
)
_SWEEP = Task(
    "bench.sweep",
    "Store a run for each commit of a range.",
    [*SweepOptions.flags(), *RUN_FLAGS],
    _sweep,
)
_BISECT = Task(
    "bench.bisect",
    "Find the commit behind a regression.",
    [*BisectOptions.flags(), *RUN_FLAGS],
    _bisect,
)
