"""The tasks that measure git revisions: `bench.diff`, `bench.sweep` and `bench.bisect`."""

import shlex
from collections import Counter
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import (
    FormatOptions,
    StoreOptions,
    amount,
    find_option,
    option,
    path,
    seconds,
    switch,
)
from benchlab.output import Output
from benchlab.paths import shown
from benchlab.run_options import MethodOptions, OnOptions, RunOptions
from benchlab.suites import all_suites, find_suite
from benchlab.tasks.output import print_output
from benchlab.tasks.preparser import parse
from benchlab.tasks.status import say
from benchlab.tasks.suite_tasks import suite_task
from benchlab.tasks.task import Task
from benchlab.text import plural, suggestion

with lazy_imports():
    from benchlab.analysis import rule
    from benchlab.results import store
    from benchlab.tasks import running
    from benchlab.workflows import bisect, diff, provenance, revisions, sweep

_RESERVED_FLAGS = ("versus", "out", "store", "dry_run", "revision")
"""The flags of a suite that these tasks set themselves."""


@dataclass(frozen=True, kw_only=True)
class RevisionOptions(StoreOptions, FormatOptions):
    repo: str = option("The git repository. Its checkout is left alone.", path, ".", metavar="DIR")
    build: str | None = option(
        "A shell line that builds a commit, run in its worktree. Default: none.", metavar="CMD"
    )
    task: str | None = option(
        "What to measure, with {worktree} for a commit's folder.", metavar="'TASK FLAGS'"
    )
    build_timeout: float = option("The deadline of each build.", seconds, 3600.0, metavar="SECONDS")


@dataclass(frozen=True, kw_only=True)
class OutOptions(RevisionOptions):
    out: str | None = option(
        "The folder for build logs and runs. Default: a new one in the store.", path, metavar="DIR"
    )


@dataclass(frozen=True, kw_only=True)
class KeptBuildOptions(RevisionOptions, OnOptions):
    keep: float = option("The size limit of the kept builds.", amount, 10.0, metavar="GIGABYTES")
    machine: str | None = option("File the history under this name.", metavar="NAME")


@dataclass(frozen=True, kw_only=True)
class SweepOptions(KeptBuildOptions):
    commits: str = option("The commits after A, up to B.", positional=True, metavar="A..B")
    retry: bool = option("Also try the commits that did not build or pass before.", switch)


@dataclass(frozen=True, kw_only=True)
class DiffOptions(KeptBuildOptions, OutOptions, MethodOptions):
    base: str = option(
        "The revision to compare with. A...B starts at the merge base of A and B.", positional=True
    )
    head: str = option(
        "The changed revision. Default: the working tree.", default="", positional=True
    )
    rebuild: bool = option("Build both sides anew, even if their builds are kept.", switch)


@dataclass(frozen=True, kw_only=True)
class BisectOptions(OutOptions):
    good: str | None = option("A revision from before the change.", metavar="REV")
    bad: str = option("A revision from after it.", default="HEAD", metavar="REV")
    incremental: bool = option("Keep what the last build left in the worktree.", switch)


def _diff(options: DiffOptions) -> int:
    task = _read_task("bench.diff", options.task)
    if not task.depends_on_worktree():
        raise _no_worktree()
    flags = _run_flags(options)
    for flag in MethodOptions.flags():
        if getattr(options, flag.key):
            if flag not in task.suite.flags:
                raise BadInput(f"{flag.spelling} means something else to {task.suite.task}.")
            flags[flag.key] = getattr(options, flag.key)
    if options.format == "json":
        flags["format"] = options.format
    run_id = store.new_id("diff")
    settings = diff.DiffSettings(
        repo=Path(options.repo),
        base=options.base,
        head=options.head or None,
        task=task,
        flags=flags,
        build=options.build,
        build_timeout=options.build_timeout,
        keep_bytes=options.keep * 1e9,
        rebuild=options.rebuild,
        run_id=run_id,
        folder=Path(options.out or Path(options.store, run_id)),
    )
    with diff.prepared_diff(settings, say) as request:
        status, _ = running.run_request(request)
    return status


def _sweep(options: SweepOptions) -> int:
    task = _read_task("bench.sweep", options.task, min_repeats=1)
    if not task.depends_on_worktree():
        raise _no_worktree()
    settings = sweep.SweepSettings(
        repo=Path(options.repo),
        commits=options.commits,
        task=task,
        flags=_run_flags(options),
        build=options.build,
        build_timeout=options.build_timeout,
        keep_bytes=options.keep * 1e9,
        retry=options.retry,
        store=Path(options.store),
    )
    steps = []
    for step in sweep.sweep(settings, say):
        say(f"{step.commit}: {step.outcome}, {step.detail}")
        steps.append(asdict(step.commit) | {"outcome": step.outcome, "detail": step.detail})
    counts = Counter(step["outcome"] for step in steps)
    tally = ", ".join(f"{outcome}: {count}" for outcome, count in counts.items())
    lines = [f"{plural(len(steps), 'commit')}; {tally}. `results.history` shows them."]
    failed = bool(counts["failed"]) or counts["does not build"] == len(steps)
    output = Output(lines, {"commits": steps}, failed=failed)
    return print_output(output, as_json=options.format == "json")


def _run_flags(options: KeptBuildOptions) -> dict[str, Any]:
    flags = {"store": options.store, "on": options.on, "machine": options.machine}
    return {key: value for key, value in flags.items() if value}


def _bisect(options: BisectOptions) -> int:
    good = _required("bench.bisect", "good", options.good)
    task = _read_task("bench.bisect", options.task)
    if not task.names_worktree and not task.suite.runs_in_place:
        raise _no_worktree()
    settings = bisect.BisectSettings(
        repo=Path(options.repo),
        good=good,
        bad=options.bad,
        task=task,
        build=options.build,
        build_timeout=options.build_timeout,
        incremental=options.incremental,
        folder=Path(options.out or Path(options.store, store.new_id("bisect"))),
    )
    result = bisect.bisect(settings, say)
    return print_output(_output(result, settings.folder), as_json=options.format == "json")


def _required(task: str, flag: str, value: str | None) -> str:
    if not value or not value.strip():
        raise BadInput(f"{task} needs --{flag}. `{task} --help` lists what it takes.")
    return value


def _no_worktree() -> BadInput:
    return BadInput(
        f"--task has no {provenance.WORKTREE}, so every commit would measure the same files. "
        "Add it to a path."
    )


def _read_task(
    caller: str, line: str | None, *, min_repeats: int | None = None
) -> "revisions.TaskTemplate":
    """Refuse a wrong --task before anything is built."""
    try:
        name, *words = shlex.split(_required(caller, "task", line))
    except ValueError as error:
        message = f"--task takes a task and its flags, quoted as in a shell: {error}."
        raise BadInput(message) from error
    suite = find_suite(name)
    if not suite:
        hint = suggestion(name, (each.task for each in all_suites()))
        raise BadInput(f"--task must start with a task that runs a suite, not '{name}'. {hint}")
    template = revisions.TaskTemplate(suite, words, partial(parse, suite_task(suite)))
    given = template.parse(words)
    for key in given.keys() & _RESERVED_FLAGS:
        flag = key.replace("_", "-")
        raise BadInput(f"--task cannot have --{flag}, as {caller} decides that. Leave it out.")
    if given.get("repeats", rule.MIN_SAMPLES) < (min_repeats or rule.MIN_SAMPLES):
        raise BadInput(f"--task: a verdict needs --repeats {rule.MIN_SAMPLES} or more.")
    if given.get("detach") and find_option(suite.flags, "detach") in RunOptions.flags():
        raise BadInput(f"{caller} cannot be detached. Leave --detach out of --task.")
    return template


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
    if (folder / store.FIRST_BAD).exists() and not isinstance(result.change, bisect.Timeout):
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


TASKS = (
    Task.of("bench.diff", "Compare two git revisions in one A/B run.", DiffOptions, _diff),
    Task.of("bench.sweep", "Store a run for each commit of a range.", SweepOptions, _sweep),
    Task.of("bench.bisect", "Find the commit behind a regression.", BisectOptions, _bisect),
)
