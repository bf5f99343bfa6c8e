"""Building a commit, and measuring one worktree against another by the same method as `--versus`."""

import os
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchlab.analysis.interleaved import compare_sides
from benchlab.analysis.rule import MIN_SAMPLES, Rule
from benchlab.engine import run as engine
from benchlab.engine.request import MIN_VERSUS_REPEATS, Request, make_request
from benchlab.errors import BadInput, CheckFailed, LabFault
from benchlab.options import Values
from benchlab.paths import shown
from benchlab.report.progress import progress
from benchlab.results.comparison import Comparison, save
from benchlab.results.record import Run, Side
from benchlab.suites import all_suites, find_suite
from benchlab.suites.base import Suite
from benchlab.targets.base import Command, Settings
from benchlab.targets.local import LocalTarget
from benchlab.tasks import verdict
from benchlab.tasks.bench import suite_task
from benchlab.tasks.bisection.git import REDIRECTIONS, Commit
from benchlab.tasks.measure import checked_lab
from benchlab.text import suggestion

WORKTREE = "{worktree}"
_OURS = ("versus", "out", "store", "dry_run", "revision")
"""The flags of a task that a bisection cannot leave to the user."""


@dataclass(frozen=True)
class Built:
    """A commit, ready to be measured in its worktree."""

    commit: Commit
    folder: Path


def build(tree: Built, line: str, timeout: float, logs: Path) -> None:
    """Run the build line in a worktree. `CheckFailed` says how it failed."""
    argv = [
        "sh",
        "-c",
        'exec 2>&1; eval "$0"',
        line.replace(WORKTREE, shlex.quote(str(tree.folder))),
    ]
    log = logs / f"{tree.commit.short}.log"
    target = LocalTarget(
        "local", Settings(f"bisect-{os.urandom(8).hex()}", tree.folder.with_name("scratch"))
    )
    try:
        target.open()
        command = Command(argv, timeout, dict.fromkeys(REDIRECTIONS), str(tree.folder))
        outcome = target.run(command, log, log.with_suffix(".err"))
    finally:
        target.close()
    if outcome.timed_out or outcome.status:
        ending = f"it took over {timeout:g} s" if outcome.timed_out else outcome.ending
        raise CheckFailed(
            f"it does not build: {ending}" + (f", see {shown(log)}" if outcome.tail else "")
        )


@dataclass(frozen=True)
class Trial:
    """The user's task, with a worktree still to be filled in."""

    suite: Suite[Any]
    words: list[str]

    @classmethod
    def parse(cls, line: str) -> "Trial":
        """Refuse a wrong task before anything is built."""
        try:
            name, *words = shlex.split(line)
        except ValueError as error:
            raise BadInput(
                f"--task takes a task and its flags, quoted as in a shell: {error}."
            ) from error
        if not (suite := find_suite(name)):
            hint = suggestion(name, (each.task for each in all_suites()))
            raise BadInput(f"--task must start with a task that runs a suite, not '{name}'. {hint}")
        if not any(WORKTREE in word for word in words):
            raise BadInput(
                f"--task has no {WORKTREE}, so every commit would measure the same files. Add it to a path."
            )
        given = suite_task(suite).parse(words)
        for key in given.keys() & _OURS:
            raise BadInput(
                f"--task cannot have --{key.replace('_', '-')}, as bench.bisect decides that. Leave it out."
            )
        if given.get("repeats", MIN_SAMPLES) < MIN_SAMPLES:
            raise BadInput(f"--task: a verdict needs --repeats {MIN_SAMPLES} or more.")
        return cls(suite, words)

    def run(
        self, base: Built, changed: Built, folder: Path, focus: Values, effort: int = 1
    ) -> tuple[Run, Comparison]:
        """One A/B run. `focus` overrides the task's flags, and `effort` multiplies its repeats."""
        request = self._request(base, changed, folder, focus, effort)
        with progress(request.options.log_level) as listener:
            ending = engine.start(request, listener, verdict.screen)
        if ending.stopped_by:
            raise ending.stopped_by
        run, rule = ending.run, Rule.of(ending.run.options)
        rule.check(run.cases)
        comparison = compare_sides(run, rule)
        save(comparison, folder)
        for case in comparison.unmatched:
            if case.kind == "error":
                raise LabFault(f"{case.label}: {case.message}")
        return run, comparison

    def _request(
        self, base: Built, changed: Built, folder: Path, focus: Values, effort: int
    ) -> Request:
        lab, task = checked_lab(), suite_task(self.suite)
        trees: dict[Side | None, Built] = {"base": base, "changed": changed}
        sides: dict[Side | None, Values] = {}
        for side, tree in trees.items():
            given = task.parse([word.replace(WORKTREE, str(tree.folder)) for word in self.words])
            values = make_request(self.suite, {**given, **focus}, lab).options.to_values()
            focus = {
                **focus,
                "seed": values["seed"],
            }  # Generated inputs must be the same on both sides.
            repeats = given.get("repeats") or max(values["repeats"], MIN_VERSUS_REPEATS)
            ours = {
                "out": str(folder),
                "revision": base.commit.hash,
                "versus": {"revision": changed.commit.hash},
            }
            sides[side] = {**values, **ours, "repeats": repeats * effort}
        return Request(self.suite, {s: self.suite.read_options(v) for s, v in sides.items()}, lab)
