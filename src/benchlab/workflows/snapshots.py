"""A commit or the working tree, copied out of a repository without changing anything in it."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchlab.digests import digest
from benchlab.errors import BadInput
from benchlab.results.journal import NAME as JOURNAL
from benchlab.targets.local import remove_tree
from benchlab.workflows.git import Checkout, Commit


@dataclass(frozen=True)
class Snapshot:
    repo: Checkout
    commit: Commit
    changes: dict[str, str] = field(default_factory=dict)
    """The digest of each path whose content in the working tree differs from the commit's."""

    @classmethod
    def of_working_tree(cls, repo: Checkout) -> "Snapshot":
        """A snapshot with staged, unstaged and untracked files, but no ignored file or run."""
        changes = {}
        for name in _changed_files(repo):
            folders = (repo.folder / parent for parent in Path(name).parents[:-1])
            if not any((folder / JOURNAL).exists() for folder in folders):
                changes[name] = _state(repo.folder / name)
        return cls(repo, repo.commit("HEAD"), changes)

    @classmethod
    def named(cls, repo: Checkout, name: str) -> "Snapshot":
        """The snapshot with this `name`. One with changes must still be the working tree."""
        if "-dirty-" not in name:
            return cls(repo, repo.commit(name))
        snapshot = cls.of_working_tree(repo)
        if snapshot.name != name:
            raise BadInput(
                "The run measured uncommitted changes. Their build is no longer kept, and the "
                "working tree has changed since. Run bench.diff again."
            )
        return snapshot

    @property
    def name(self) -> str:
        """The commit's hash, followed by `-dirty-` and a digest if there are changes."""
        if not self.changes:
            return self.commit.hash
        changes = hashlib.sha256(ascii(sorted(self.changes.items())).encode()).hexdigest()
        return f"{self.commit.hash}-dirty-{changes[:12]}"

    def as_commit(self) -> Commit:
        if not self.changes:
            return self.commit
        return Commit(self.name, f"{self.commit.subject}, with uncommitted changes")

    def write(self, folder: Path, say: Callable[[str], None]) -> None:
        _clone(self.repo, self.commit.hash, folder, say)
        for name in self.changes:  # All removals come first: a file may have become a folder.
            if (folder / name).is_dir() and not (folder / name).is_symlink():
                remove_tree(folder / name)
            elif os.path.lexists(folder / name):
                (folder / name).unlink()
        for name in self.changes:
            source = self.repo.folder / name
            if source.is_file() or source.is_symlink():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, folder / name, follow_symlinks=False)


def _clone(repo: Checkout, commit: str, folder: Path, say: Callable[[str], None]) -> None:
    """Submodules come from the user's own copies of them, so that no network is needed."""
    repo.clone(commit, folder)
    for name, pinned in repo.submodules(commit).items():
        submodule = Checkout(repo.folder / name)
        if (submodule.folder / ".git").exists() and submodule.has_commit(pinned):
            _clone(submodule, pinned, folder / name, say)
        else:
            say(f"warning: the submodule {name} lacks commit {pinned[:10]}, and is left empty.")


def _changed_files(repo: Checkout, since: str = "HEAD") -> Iterator[str]:
    submodules = repo.submodules(since)
    for name in repo.changed_paths(since):
        inner = Checkout(repo.folder / name)
        if name in submodules and (inner.folder / ".git").exists():
            yield from (f"{name}/{each}" for each in _changed_files(inner, submodules[name]))
        elif (inner.folder / ".git").exists():  # A new submodule, or an untracked repository.
            yield from (f"{name.rstrip('/')}/{each}" for each in inner.files())
        else:
            yield name


def _state(path: Path) -> str:
    if path.is_symlink():
        return f"link:{os.readlink(path)}"
    if not path.is_file():
        return "absent"
    return f"{digest(path)} {os.access(path, os.X_OK)}"
