"""Turns the `--task` of a diff, sweep or bisection into the options of each worktree."""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from benchlab.analysis.rule import MIN_SAMPLES
from benchlab.engine.request import Request
from benchlab.errors import BadInput
from benchlab.lab.file import Lab
from benchlab.options import Role, StoreOptions, Values, merged, path, shell_line
from benchlab.report.progress import progress
from benchlab.results.record import Side
from benchlab.run_options import RunOptions
from benchlab.suites.base import Suite
from benchlab.workflows import toolchains
from benchlab.workflows.git import Checkout
from benchlab.workflows.measure import MeasuredRun, measure, request_for
from benchlab.worktree import WORKTREE, Worktree, map_text

SIDES: tuple[Side, ...] = ("base", "changed")

_WORD = re.compile(r"""[^\s=:;,'"|&<>()]+""")


@dataclass(frozen=True)
class TaskTemplate:
    """What is to be built and measured, for any revision of a repository."""

    repo: Checkout
    build: str
    suite: Suite[Any]
    words: Sequence[str]
    parse: Callable[[Sequence[str]], Values]
    direct: Values
    """A run's flags that stood outside `--task`. They win over those inside it."""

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

    @property
    def given_here(self) -> Values:
        """The flags as they read in the caller's folder, where the store and `--out` are."""
        return merged(self.parse(self.words), self.direct)

    @cached_property
    def stand_in(self) -> Worktree:
        """The user's checkout in the place of a worktree, to read the task before any is made."""
        top = self.repo.folder
        python = toolchains.users_interpreter(_WORD.findall(self.build), top)
        python = toolchains.users_interpreter(self._command_words, self._start, python)
        return Worktree(
            root=top,
            repo=top,
            build=self.build,
            python=python,
            borrowed=sorted(set(self._named_files())),
            aliases=toolchains.aliases(top),
        )

    def worktree(self, revision: str) -> Worktree:
        """What `BuildCache.built` needs to make a side."""
        return replace(self.stand_in, revision=revision)

    def compare(self, base: Worktree, changed: Worktree, flags: Values) -> MeasuredRun:
        """One A/B run that must reach its verdicts."""
        request = self.request({"base": base, "changed": changed}, flags)
        with progress(request.options.log_level) as listener:
            measured = measure(request, listener)
        measured.require_verdict()
        return measured

    def request(self, trees: Mapping[Side | None, Worktree], flags: Values) -> Request:
        """A run of these sides. `flags` win over the user's."""
        sides = {}
        for side, tree in trees.items():
            given = {**self._portable(tree), **flags, "revision": tree.revision or None}
            request = request_for(
                self.suite, self.suite.options.placed(given, tree), paired=len(trees) > 1
            )
            flags = {**flags, "seed": request.seed}  # Both sides must generate the same inputs.
            sides[side] = request.options
        return replace(request, sides=sides)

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
