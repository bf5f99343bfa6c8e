"""Builds commits in worktrees, and measures one against another as `--versus` would."""

import json
import os
import shlex
from collections.abc import Callable, Sequence
from contextlib import chdir, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, cast

from benchlab.analysis.rule import MIN_SAMPLES
from benchlab.engine.request import Request
from benchlab.errors import BadInput, CheckFailed
from benchlab.lab.file import Lab
from benchlab.masking.files import masked_log
from benchlab.masking.secrets import known, variables_in
from benchlab.options import Role, StoreOptions, Values, merged
from benchlab.paths import PACKAGE, shown
from benchlab.report.progress import progress
from benchlab.results import store
from benchlab.results.record import Side
from benchlab.run_options import RunOptions
from benchlab.suites.base import Suite
from benchlab.targets.base import Command, Settings
from benchlab.targets.local import LocalTarget
from benchlab.workflows.git import REDIRECTIONS, Commit
from benchlab.workflows.measure import MeasuredRun, measure, request_for
from benchlab.workflows.provenance import WORKTREE

T = TypeVar("T")
SIDES: tuple[Side, ...] = ("base", "changed")


@dataclass(frozen=True)
class Worktree:
    commit: Commit
    folder: Path
    repo: Path = Path()
    build_line: str | None = None

    @property
    def origin(self) -> dict[str, str]:
        """The worktree as a side's option `checkout` stores it, so that it can be made again."""
        places = {"repo": str(self.repo), "folder": str(self.folder)}
        return {"revision": self.commit.hash, "build": self.build_line or "", **places}


class BuildFailed(CheckFailed):
    def __init__(self, cause: str) -> None:
        super().__init__(f"it does not build: {cause}")
        self.cause = cause


def make_log_folder(folder: Path) -> Path:
    """Make the folder for build logs in that of a run or a bisection, and return it."""
    if not folder.exists():
        store.make_ignored_folder(folder)
    (folder / "builds").mkdir(exist_ok=True)
    return folder / "builds"


def build(tree: Worktree, timeout: float, logs: Path) -> None:
    """Run a worktree's build line, if it has one. `BuildFailed` says how it failed."""
    if not tree.build_line:
        return
    known().recover(variables_in(tree.build_line))  # The line may be that of a stored run.
    script = known().unmask(tree.build_line).replace(WORKTREE, shlex.quote(str(tree.folder)))
    argv = ["sh", "-c", 'exec 2>&1; eval "$0"', script]
    command = Command(argv, timeout, dict.fromkeys(REDIRECTIONS), str(tree.folder))
    log = logs / f"{tree.commit.short}.log"
    token = f"build-{os.urandom(8).hex()}"
    settings = Settings(token, tree.folder.with_name(token))
    with closing(LocalTarget("local", settings)) as target:
        target.open()
        with masked_log(log) as output:
            outcome = target.run(command, output, output.with_suffix(".err"))
    see_log = f", see {shown(log)}" if log.stat().st_size else ""
    if outcome.timed_out:
        raise BuildFailed(f"it took over {timeout:g} s{see_log}")
    if outcome.status:
        raise BuildFailed(f"{outcome.ending}{see_log}")


@dataclass(frozen=True)
class TaskTemplate:
    """A suite and the words of its flags, in which `{worktree}` is still to be replaced."""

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
        here, there = (self._given(stand_in(Path(folder))) for folder in (os.sep, PACKAGE))
        if here == there:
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

    def compare(
        self, base: Worktree, changed: Worktree, folder: Path, flags: Values, effort: int = 1
    ) -> MeasuredRun:
        """One A/B run. `flags` win over the user's, and `effort` multiplies its repeats."""
        request = self.request(base, changed, folder, flags, effort)
        with progress(request.options.log_level) as listener:
            measured = measure(request, listener)
        measured.require_verdict()
        return measured

    def request(
        self, base: Worktree, changed: Worktree, folder: Path, flags: Values, effort: int = 1
    ) -> Request:
        trees: dict[Side | None, Worktree] = {"base": base, "changed": changed}
        sides: dict[Side | None, RunOptions] = {}
        for side, tree in trees.items():
            given = self._given(tree)
            request = request_for(self.suite, {**given, **flags})
            flags = {**flags, "seed": request.seed}  # Both sides must generate the same inputs.
            repeats = given.get("repeats") or request.default_versus_repeats
            sides[side] = replace(
                request.options,
                out=str(folder),
                revision=base.commit.hash,
                versus={"revision": changed.commit.hash},
                repeats=repeats * effort,
                checkout=tree.origin,
            )
        return replace(request, sides=sides)

    def single_request(self, tree: Worktree) -> Request:
        """One run of one revision."""
        request = request_for(self.suite, self._given(tree))
        options = replace(request.options, revision=tree.commit.hash, checkout=tree.origin)
        return replace(request, sides={None: options})

    def _given(self, tree: Worktree) -> Values:
        """One side's flags. Without `{worktree}`, relative paths start in the side's worktree."""
        names_worktree = any(WORKTREE in word for word in self.words)
        start = Path.cwd() if names_worktree else tree.folder
        with chdir(start):
            given = self.parse(replace_text(self.words, WORKTREE, str(tree.folder)))
        given = merged(given, replace_text(self.direct, WORKTREE, str(tree.folder)))
        given["store"] = StoreOptions.from_values(self.given_here).store
        if self.suite.runs_in_place:
            return {**given, "folder": str(start), "worktree": str(tree.folder)}
        return given


def stand_in(folder: Path) -> Worktree:
    """A folder in the place of a worktree, to read a task before any commit is checked out."""
    return Worktree(Commit("", ""), folder.absolute())


def replace_text(data: T, old: str, new: str) -> T:
    """JSON data with `new` for `old` in every text."""
    text = json.dumps(data).replace(json.dumps(old)[1:-1], json.dumps(new)[1:-1])
    return cast(T, json.loads(text))
