"""Worktrees of revisions, built once and kept in the cache folder."""

import hashlib
import itertools
import json
import os
import shutil
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from types import MappingProxyType
from typing import IO

from benchlab.engine.signals import shielded
from benchlab.errors import LabFault
from benchlab.masking.secrets import known
from benchlab.paths import cache_folder
from benchlab.results import store
from benchlab.targets.local import remove_tree
from benchlab.workflows.building import BuildFailed, FileStates, build, file_states, reset
from benchlab.workflows.conditions import FileState, are_unchanged, conditions_of, named_inputs
from benchlab.workflows.git import Checkout
from benchlab.workflows.products import is_product
from benchlab.workflows.revision_options import BUILD_TIMEOUT, KEPT_GIGABYTES
from benchlab.workflows.snapshots import Snapshot
from benchlab.worktree import Worktree

MAX_AGE = 86400.0
"""An older build is made anew, because a dependency that is not pinned may have moved."""
NO_VARIABLES: Mapping[str, str] = MappingProxyType({})


@dataclass(frozen=True)
class _Kept:
    """The description of a complete build."""

    conditions: str
    inputs: Sequence[FileState]
    variables: Mapping[str, str]
    made: int
    files: FileStates


@dataclass(frozen=True)
class BuildCache:
    """An entry is a root with files beside it: a lock, and its state and size once it is built."""

    logs: Path
    say: Callable[[str], None]
    timeout: float = BUILD_TIMEOUT
    keep: float = KEPT_GIGABYTES
    rebuild: bool = False

    @contextmanager
    def built(
        self, wanted: Worktree, variables: Mapping[str, str] = NO_VARIABLES, *, series: str = ""
    ) -> Iterator[Worktree]:
        """A build in a root that nothing else uses meanwhile, as it was when the build ended.

        `variables` are added to the build's environment. The builds of one `series` are
        incremental: each starts from what the last one left.
        """
        identity = [str(wanted.repo), known().mask(wanted.build), sorted(variables.items())]
        for copy in itertools.count():
            text = json.dumps([*identity, series or wanted.revision, copy])
            # All roots have the same length, because a path's length moves a program's stack.
            root = _home() / hashlib.sha256(text.encode()).hexdigest()[:16]
            with _lock_file(root) as lock:
                if store.try_lock(lock):
                    yield _lend(self._ensure(replace(wanted, root=root), variables, bool(series)))
                    return

    @contextmanager
    def restored(self, trees: Sequence[Worktree], wait: float) -> Iterator[list[Worktree]]:
        """The sides of a stored run: its very builds, or else builds under today's conditions."""
        with ExitStack() as stack:
            if any(tree.root.parent != _home() for tree in trees):
                yield [stack.enter_context(self.built(tree)) for tree in trees]
                return
            for root in sorted({tree.root for tree in trees}):
                self._wait_for(stack.enter_context(_lock_file(root)), root, wait)
            if not all(map(_is_intact, trees)):
                trees = [self._ensure(tree, NO_VARIABLES, False) for tree in trees]
            yield list(map(_lend, trees))

    def trim(self) -> None:
        """Remove the entries that were used longest ago, until the rest fits the limit."""
        entries = []
        for root in (lock.with_suffix("") for lock in _home().glob("*.lock")):
            size = root.with_suffix(".size")
            try:
                entries.append((size.stat().st_mtime, int(size.read_text()), root))
            except (FileNotFoundError, ValueError):  # The build is under way, or was killed.
                _remove_unless_locked(root)
        total = 0
        for _, used, root in sorted(entries, reverse=True):
            total += used
            if total > self.keep * 1e9:
                _remove_unless_locked(root)

    def _ensure(self, tree: Worktree, variables: Mapping[str, str], incremental: bool) -> Worktree:
        snapshot = Snapshot.named(Checkout.open(tree.repo), tree.revision)
        kept = _load(tree.root)
        doubt = self._doubt(tree, kept, variables) if kept else ""
        if kept and not doubt:
            self.say(f"Using the kept build of {snapshot.as_commit()}.")
            tree.root.with_suffix(".size").touch()
            return replace(tree, variables=kept.variables, made=kept.made)
        again = f" again, because {doubt}" if doubt and not incremental else ""
        self.say(f"{'Building' if tree.build else 'Checking out'} {snapshot.as_commit()}{again}.")
        _remove(tree.root, keep_files=incremental)
        try:
            snapshot.write(tree.root)
            conditions = conditions_of(tree, variables)
            tree = build(tree, variables, self.timeout, self.logs)
            _save(tree, conditions)
        except BaseException as error:
            with shielded():
                _remove(tree.root, keep_files=incremental and isinstance(error, BuildFailed))
            raise
        return tree

    def _doubt(self, tree: Worktree, kept: _Kept, variables: Mapping[str, str]) -> str | None:
        """Why a kept build cannot be used. If it can, it is reset."""
        if self.rebuild:
            return "--rebuild is given"
        if not reset(tree.root, kept.files):
            return "a run has changed its files"
        if time.time() - kept.made / 1e9 > MAX_AGE:
            return "its build is over a day old"
        if kept.conditions != conditions_of(tree, variables) or not are_unchanged(kept.inputs):
            return "a variable, a tool or a setting has changed"
        return None

    def _wait_for(self, lock: IO[str], root: Path, wait: float) -> None:
        deadline = time.monotonic() + wait
        for attempt in itertools.count():
            if store.try_lock(lock):
                return
            if time.monotonic() > deadline:
                raise LabFault(f"Another run still uses the build in {root}. Try again later.")
            if attempt == 10:
                self.say(f"Waiting for another run, which uses the build in {root}.")
            time.sleep(0.1)


def _lend(tree: Worktree) -> Worktree:
    """Give a side the files of the checkout that the task names, and that its revision lacks.

    What git ignores is linked and not copied. It may be large, or a script that the user built,
    which then shows in the case's footprint.
    """
    for name in tree.borrowed:
        source, place = tree.repo / name, tree.root / name
        if os.path.lexists(place) or not place.resolve().is_relative_to(tree.root):
            continue
        if not source.exists() or is_product(tree.repo, source):
            continue
        place.parent.mkdir(parents=True, exist_ok=True)
        is_ignored = not Checkout(tree.repo).attempt("check-ignore", "--", name).returncode
        if source.is_file() and not is_ignored:
            shutil.copy(source, place)
        else:
            place.symlink_to(source)
    return tree


def _home() -> Path:
    home = cache_folder() / "builds"
    store.make_ignored_folder(home)  # A CI job may keep its cache in the checkout.
    return home.resolve()


def _save(tree: Worktree, conditions: str) -> None:
    kept = _Kept(conditions, named_inputs(tree), tree.variables, tree.made, file_states(tree.root))
    tree.root.with_suffix(".state").write_text(json.dumps(vars(kept)))
    size = sum(state[1] for state in kept.files.values() if state[1:])
    records = (file.lstat() for file in tree.links.rglob("*"))
    size += sum(record.st_size for record in records if record.st_nlink == 1)
    tree.root.with_suffix(".size").write_text(str(size))


def _load(root: Path) -> _Kept | None:
    """An entry's size is written last, so an entry without one is incomplete."""
    if root.with_suffix(".size").exists() and root.with_suffix(".state").exists():
        return _Kept(**json.loads(root.with_suffix(".state").read_bytes()))
    return None


def _is_intact(tree: Worktree) -> bool:
    kept = _load(tree.root)
    return bool(kept and kept.made == tree.made and reset(tree.root, kept.files))


def _lock_file(root: Path) -> IO[str]:
    return root.with_suffix(".lock").open("a")


def _remove_unless_locked(root: Path) -> None:
    with _lock_file(root) as lock:
        if store.try_lock(lock):
            _remove(root)


def _remove(root: Path, *, keep_files: bool = False) -> None:
    for suffix in (".size", ".state"):
        root.with_suffix(suffix).unlink(missing_ok=True)
    if not keep_files:
        root.with_suffix(".built").unlink(missing_ok=True)
        remove_tree(root)
        remove_tree(root.with_suffix(".links"))
        remove_tree(root.with_suffix(".tmp"))
