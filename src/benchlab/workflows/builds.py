"""Checkouts of revisions, built once and kept in the cache folder."""

import hashlib
import itertools
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from benchlab.engine.signals import shielded
from benchlab.paths import cache_folder, tree_size
from benchlab.results.store import try_lock
from benchlab.targets.local import remove_tree
from benchlab.workflows.git import Checkout
from benchlab.workflows.revision_options import KeptBuildOptions
from benchlab.workflows.revisions import Worktree, build
from benchlab.workflows.snapshots import Snapshot

_BUILD_VARIABLES = (
    "CC",
    "CXX",
    "CFLAGS",
    "CXXFLAGS",
    "CPPFLAGS",
    "LDFLAGS",
    "RUSTFLAGS",
    "GOFLAGS",
)
_COMPILERS = ("cc", "c++", "clang", "rustc", "go", "javac", "node", "python3")
"""A kept build must not meet one that was made with other settings or another compiler."""


@dataclass(frozen=True)
class BuildCache:
    """An entry is a folder, a lock file, and a stamp with its size once it is complete."""

    repo: Checkout
    options: KeptBuildOptions
    logs: Path
    say: Callable[[str], None]
    rebuild: bool = False

    @contextmanager
    def built(self, snapshot: Snapshot) -> Iterator[Worktree]:
        """A revision's build, which no other side or run uses meanwhile."""
        with self._free_entry(snapshot) as folder:
            tree = Worktree(snapshot.as_commit(), folder, self.repo.folder, self.options.build)
            if _stamp(folder).exists() and folder.is_dir() and not self.rebuild:
                self.say(f"Using the kept build of {tree.commit}.")
                _stamp(folder).touch()
            else:
                self._make(snapshot, tree)
            yield tree

    @contextmanager
    def restored(self, revision: str, folder: Path) -> Iterator[Path]:
        """The folder of a stored run's side: the kept one, or else a new build of its revision."""
        if folder.parent == _home():
            with _lock_file(folder) as lock:
                if try_lock(lock) and _stamp(folder).exists():
                    yield folder
                    return
        with self.built(Snapshot.named(Checkout.open(self.repo.folder), revision)) as tree:
            yield tree.folder

    def trim(self) -> None:
        """Remove the entries that were used longest ago, until the rest fits the limit."""
        entries = []
        for lock_path in _home().glob("*.lock"):
            stamp = _stamp(lock_path.with_suffix(""))
            try:
                entries.append((stamp.stat().st_mtime, int(stamp.read_text()), stamp))
            except (FileNotFoundError, ValueError):  # The build is under way, or was killed.
                _remove_unless_locked(lock_path.with_suffix(""))
        total = 0
        for _, size, stamp in sorted(entries, reverse=True):
            total += size
            if total > self.options.keep * 1e9:
                _remove_unless_locked(stamp.with_suffix(""))

    @contextmanager
    def _free_entry(self, snapshot: Snapshot) -> Iterator[Path]:
        """Lock the first copy that is not in use. The paths of all entries have one length."""
        for copy in itertools.count():
            folder = _home() / self._key(snapshot, copy)
            with _lock_file(folder) as lock:
                if try_lock(lock):
                    yield folder
                    return

    def _make(self, snapshot: Snapshot, tree: Worktree) -> None:
        self.say(f"{'Building' if self.options.build else 'Checking out'} {tree.commit}.")
        _remove(tree.folder)
        try:
            snapshot.write(tree.folder, self.say)
            build(tree, self.options.build_timeout, self.logs)
            _stamp(tree.folder).write_text(str(tree_size(tree.folder)))
        except BaseException:
            with shielded():
                _remove(tree.folder)
            raise

    def _key(self, snapshot: Snapshot, copy: int) -> str:
        compilers = [os.path.realpath(path) for path in map(shutil.which, _COMPILERS) if path]
        parts = [
            str(self.repo.folder),
            snapshot.name,
            self.options.build,
            copy,
            [os.environ.get(name) for name in _BUILD_VARIABLES],
            [(path, os.stat(path).st_mtime_ns) for path in compilers],
        ]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:16]


def _home() -> Path:
    home = cache_folder() / "builds"
    home.mkdir(parents=True, exist_ok=True)
    return home.resolve()


def _stamp(folder: Path) -> Path:
    return folder.with_suffix(".size")


def _lock_file(folder: Path) -> IO[str]:
    return folder.with_suffix(".lock").open("a")


def _remove_unless_locked(folder: Path) -> None:
    with _lock_file(folder) as lock:
        if try_lock(lock):
            _remove(folder)


def _remove(folder: Path) -> None:
    _stamp(folder).unlink(missing_ok=True)
    remove_tree(folder)
