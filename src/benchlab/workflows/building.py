"""Builds a checked-out worktree, and notes what the build left in it."""

import json
import os
import shlex
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from benchlab.engine.layouts.recording import recording_variables
from benchlab.errors import BadInput, CheckFailed
from benchlab.masking.files import masked_log
from benchlab.masking.secrets import known, variables_in
from benchlab.paths import shown
from benchlab.results import store
from benchlab.suites.custom import template
from benchlab.targets.base import Command, Settings
from benchlab.targets.local import LocalTarget, remove_tree
from benchlab.workflows import toolchains
from benchlab.workflows.git import REDIRECTIONS, Commit
from benchlab.worktree import Worktree

FileStates = dict[str, list[int]]
"""The mode, size and date of each file by its path in a root. A folder has only its mode."""

_CLOCK_TICK = 10_000_000
"""A file's date may lag the clock by this many nanoseconds."""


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


def build(tree: Worktree, variables: Mapping[str, str], timeout: float, logs: Path) -> Worktree:
    """Set the toolchains up and build. The result has their variables."""
    earlier = tree.built()
    tree, installs = toolchains.set_up(replace(tree, variables={}))
    before = file_states(tree.root)
    started = time.time_ns() - _CLOCK_TICK
    run_build(tree, variables, timeout, logs, first=installs)
    toolchains.finish(tree)
    ended = time.time_ns()
    after = file_states(tree.root)
    products = {name for name, state in after.items() if state[1:] and state != before.get(name)}
    if earlier:  # An incremental build leaves some of them as they are.
        products |= earlier.products & after.keys()
    built = {"products": sorted(products), "started": started, "ended": ended}
    tree.build_file.write_text(json.dumps(built))
    return replace(tree, made=started)


def run_build(
    tree: Worktree,
    variables: Mapping[str, str],
    timeout: float,
    logs: Path,
    *,
    first: Sequence[str] = (),
) -> None:
    """Run the build line in the root, after the lines in `first`. `BuildFailed` says why not."""
    lines = [*first, _script(tree)] if tree.build else list(first)
    if not lines:
        return
    env: dict[str, str | None] = dict.fromkeys(REDIRECTIONS)
    # A build's own Python must not import the half-built project in place of its tools.
    tools = replace(tree, variables={k: v for k, v in tree.variables.items() if k != "PYTHONPATH"})
    env |= {**variables, **tools.environment({**os.environ, **variables}, building=True)}
    inherited = {name: value for name, value in (os.environ | env).items() if value is not None}
    env |= recording_variables(tree.links, inherited)
    script = 'exec 2>&1; for line; do (set --; eval "$line") || exit; done'
    command = Command(["sh", "-c", script, "sh", *lines], timeout, env, str(tree.root))
    log = logs / f"{Commit(tree.revision, '').short}{f'-{tree.root.name}' if variables else ''}.log"
    settings = Settings(f"build-{os.urandom(8).hex()}", tree.root.with_suffix(".tmp"))
    with closing(LocalTarget("local", settings)) as target:
        target.open()
        with masked_log(log) as output:
            outcome = target.run(command, output, output.with_suffix(".err"))
    see_log = f", see {shown(log)}" if log.stat().st_size else ""
    if outcome.timed_out:
        raise BuildFailed(f"it took over {timeout:g} s{see_log}")
    if outcome.status:
        raise BuildFailed(f"{outcome.ending}{see_log}")


def _script(tree: Worktree) -> str:
    """The build line for this side. A folder of the checkout in it may be where it writes."""
    known().recover(variables_in(tree.build))  # The line may be that of a stored run.
    own = replace(tree, aliases={**tree.aliases, **toolchains.build_aliases(tree)})
    line = own.redirect(known().unmask(tree.build), Path.is_file)
    try:
        return shlex.join(template.command(line, {"worktree": str(tree.root)}))
    except ValueError as error:
        raise BadInput(f"--build: {error}") from error


def file_states(root: Path) -> FileStates:
    states, folders = {}, [str(root)]
    start = len(str(root)) + 1
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in (entry for entry in entries if entry.name != ".git"):
                status = entry.stat(follow_symlinks=False)
                states[entry.path[start:]] = [status.st_mode]
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                else:
                    states[entry.path[start:]] += [status.st_size, status.st_mtime_ns]
    return states


def reset(root: Path, built: FileStates) -> bool:
    """Remove the files that runs have added. Returns whether the rest is as the build left it."""
    try:
        present = file_states(root)
        for file in (root / name for name in sorted(present.keys() - built.keys())):
            if file.is_dir() and not file.is_symlink():
                remove_tree(file)
            else:
                file.unlink(missing_ok=True)
    except OSError:  # A command has removed the root, or made a part of it unreadable.
        return False
    return all(present.get(name) == state for name, state in built.items())
