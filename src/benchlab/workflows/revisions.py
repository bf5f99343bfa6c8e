"""Turns the `--task` of a diff, sweep or bisection into the options of each worktree."""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from benchlab.analysis.rule import MIN_SAMPLES
from benchlab.engine.request import Request
from benchlab.errors import BadInput
from benchlab.lab.file import Lab, Project
from benchlab.options import Role, StoreOptions, Values, merged, path, shell_line
from benchlab.report.progress import progress
from benchlab.results.record import Side
from benchlab.run_options import RunOptions
from benchlab.suites.base import Suite
from benchlab.workflows import toolchains
from benchlab.workflows.git import Checkout
from benchlab.workflows.measure import MeasuredRun, measure, request_for
from benchlab.workflows.project import readable_project_at
from benchlab.worktree import WORKTREE, Worktree, map_text

SIDES: tuple[Side, ...] = ("base", "changed")

_WORD = re.compile(r"""[^\s=:;,'"|&<>()]+""")


@dataclass(frozen=True)
class TaskTemplate:
    """What is to be built and measured, for any revision of a repository."""

    repo: Checkout
    build: str | None
    """The line of `--build`. Without it, each revision is built as the project file says."""
    suite: Suite[Any]
    words: Sequence[str]
    parse: Callable[[Sequence[str]], Values]
    direct: Values
    """A run's flags that stood outside `--task`. They win over those inside it."""
    project: Project
    """The project file whose defaults and rules apply."""
    starts_at_top: bool = False
    """Whether the task is the project file's, and so reads the same from any folder."""
    further: Sequence["TaskTemplate"] = ()
    """The tasks that the project file lists after this one. All make one run."""

    def check(self, sides: int) -> None:
        """Refuse wrong flags before anything is built. Each run will have this many sides."""
        given = self.given_here
        common = {flag.key: flag for flag in RunOptions.flags()}
        for flag in (flag for flag in self.suite.flags if flag.key in given):
            if flag.role is Role.SIDES:
                raise BadInput(f"--task cannot have {flag.spelling}, as the commits decide that.")
            if flag.key in self.direct and flag.role is not common[flag.key].role:
                raise BadInput(
                    f"{flag.spelling} means something else to {self.suite.task}. Put it in --task."
                )
        if sides > 1 and given.get("repeats", MIN_SAMPLES) < MIN_SAMPLES:
            raise BadInput(f"A verdict needs --repeats {MIN_SAMPLES} or more.")
        if WORKTREE not in json.dumps(self._portable(self.stand_in)):
            raise BadInput(
                f"--task has no {WORKTREE}, so every commit would measure the same files. "
                "Add it to a path."
            )
        options = self.suite.read_options(given)
        Request(self.suite, dict.fromkeys(SIDES[:sides], options), Lab()).check()
        for task in self.further:
            task.check(sides)
            own = task.parse(task.words)
            for flag in (flag for flag in task.suite.flags if flag.key in own):
                is_of_run = flag.role not in (Role.WORKLOAD, Role.CASES) or flag.key == "shard"
                if is_of_run and own[flag.key] != self.parse(self.words).get(flag.key):
                    raise BadInput(
                        f"{self.project.path}: {flag.spelling} is for the whole run, so give it to "
                        "the first task. [[rules]] can judge some cases differently."
                    )

    @property
    def given_here(self) -> Values:
        """The flags as they read in the caller's folder, where the store and `--out` are."""
        if not self.starts_at_top:
            return merged(self.parse(self.words), self.direct)
        with chdir(self._start):
            return {"store": StoreOptions().store, **merged(self.parse(self.words), self.direct)}

    @cached_property
    def stand_in(self) -> Worktree:
        """The user's checkout in the place of a worktree, to read the task before any is made."""
        top = self.repo.folder
        build, tasks = self.build_of(None), (self, *self.further)
        python = toolchains.users_interpreter(_WORD.findall(build), top)
        words = [word for task in tasks for word in task._command_words]
        python = toolchains.users_interpreter(words, self._start, python)
        return Worktree(
            root=top,
            repo=top,
            build=build,
            python=python,
            borrowed=sorted({name for task in tasks for name in task._named_files()}),
            aliases=toolchains.aliases(top),
        )

    def under(self, project: Project) -> "TaskTemplate":
        """The same tasks with another project file's defaults and rules."""
        return replace(self, project=project, further=[it.under(project) for it in self.further])

    def worktree(self, revision: str) -> Worktree:
        """What `BuildCache.built` needs to make a side."""
        return replace(self.stand_in, revision=revision, build=self.build_of(revision))

    def build_of(self, revision: str | None) -> str:
        """The line of `--build`, or else the revision's own, or else that of `project`."""
        if self.build is not None:
            return self.build
        own = readable_project_at(self.repo, revision) if revision else None
        return (own and own.build) or self.project.build or ""

    def compare(self, base: Worktree, changed: Worktree, flags: Values) -> MeasuredRun:
        """One A/B run that must reach its verdicts."""
        request = self.request({"base": base, "changed": changed}, flags)
        with progress(request.options.log_level) as listener:
            measured = measure(request, listener)
        measured.require_verdict()
        return measured

    def request(self, trees: Mapping[Side | None, Worktree], flags: Values) -> Request:
        """A run of these sides. `flags` win over the user's."""
        sides, paired = {}, len(trees) > 1
        for side, tree in trees.items():
            request = self._request_in(tree, flags, paired)
            flags = {**flags, "seed": request.seed}  # Both sides must generate the same inputs.
            further = [
                {
                    "task": task.suite.task,
                    "line": shlex.join([task.suite.task, *task.words]),
                    "options": task._request_in(tree, flags, paired).options.portable_values(),
                }
                for task in self.further
            ]
            sides[side] = replace(request.options, further_tasks=further)
        return replace(request, sides=sides)

    def _request_in(self, tree: Worktree, flags: Values, paired: bool) -> Request:
        given = {**self._portable(tree), **flags, "revision": tree.revision or None}
        placed = self.suite.options.placed(given, tree)
        return request_for(self.suite, placed, self.project, paired=paired)

    def _portable(self, tree: Worktree) -> Values:
        """A side's flags, with `{worktree}` in each path that leads into the checkout."""
        with chdir(self._start):
            given = merged(self.parse(self.words), self.direct)
        for flag in self.suite.flags:
            # A suite redirects its shell lines itself, because it also names its cases by them.
            if flag.key in given and flag.role is Role.WORKLOAD and flag.kind is not shell_line:
                move = partial(self._redirect_path, tree) if flag.kind is path else tree.redirect
                given[flag.key] = map_text(given[flag.key], move)
        given["store"] = StoreOptions.from_values(self.given_here).store
        if self.suite.runs_in_place:
            given["folder"] = tree.redirect(str(self._start), lambda _: False)
        return given

    def _redirect_path(self, tree: Worktree, text: str) -> str:
        """A task that names `{worktree}` may use one suite file or data file for all revisions."""
        if self._names_worktree and os.path.isfile(text) and not os.access(text, os.X_OK):
            return text
        if self._names_worktree or any(text in word for word in self.words):
            return tree.redirect(text)
        return tree.redirect(text, lambda _: False)

    @cached_property
    def _names_worktree(self) -> bool:
        return any(WORKTREE in word for word in self.words)

    @cached_property
    def _start(self) -> Path:
        """Where the task's relative paths start. In the checkout, a side has its own such place."""
        if self.starts_at_top:
            return self.repo.folder
        is_in_checkout = Path.cwd().is_relative_to(self.repo.folder)
        return Path.cwd() if is_in_checkout or self._names_worktree else self.repo.folder

    @property
    def _command_words(self) -> list[str]:
        given = self.given_here
        keys = (flag.key for flag in self.suite.flags if flag.kind is shell_line)
        return [word for key in keys for line in given.get(key, ()) for word in _WORD.findall(line)]

    def _named_files(self) -> Iterator[str]:
        """The checkout's files that commands name by their whole paths, or beside `{worktree}`."""
        top = self.repo.folder
        for word in self._command_words:
            file = Path(os.path.normpath(self._start / word))
            is_path = word.startswith("/") or (self._names_worktree and re.search(r"[./]", word))
            if is_path and top in file.parents and file.exists():
                yield str(file.relative_to(top))
