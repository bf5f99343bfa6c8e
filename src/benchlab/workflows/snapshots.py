"""A commit, or the working tree at one moment. Taking one changes nothing in the repository.

The content of uncommitted files is copied to the cache at once, so that later edits cannot reach
a side, and so that the side can be made again.
"""

import hashlib
import json
import os
import shutil
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.paths import cache_folder
from benchlab.results import store
from benchlab.results.cases import batches
from benchlab.targets.local import remove_tree
from benchlab.workflows.cloning import check_out
from benchlab.workflows.git import Checkout, Commit
from benchlab.workflows.products import products_among

KEPT_SECONDS = 7 * 86400
ATTEMPTS = 3
_SUBMODULE = "160000"
"""The mode of a submodule in git's index."""


@dataclass(frozen=True)
class Change:
    """A path's state in the working tree. With neither a digest nor a link, it was removed."""

    digest: str = ""
    executable: bool = False
    link: str = ""
    modified: int | None = None
    """An untracked file keeps its date, so that `make` renews it if it was generated."""


@dataclass(frozen=True)
class Snapshot:
    repo: Checkout
    commit: Commit
    changes: dict[str, Change] = field(default_factory=dict)
    heads: dict[str, str] = field(default_factory=dict)
    """The commit of each inner repository that is not at its pinned one, by its path."""
    left_out: list[str] = field(default_factory=list)
    """The untracked files that are products of the user's builds."""

    @classmethod
    def of_working_tree(cls, repo: Checkout) -> "Snapshot":
        """A snapshot with staged, unstaged and untracked files, but no ignored file or product."""
        try:
            for _ in range(ATTEMPTS):
                listing = _Listing.of(repo)
                changes = {name: _save(repo.folder / name) for name in listing.tracked}
                for name in listing.untracked:
                    changes[name] = _save(repo.folder / name, keep_date=True)
                if listing == _Listing.of(repo):
                    commit = repo.commit(listing.commit)
                    return cls(repo, commit, changes, listing.heads, listing.products)._kept()
        except PermissionError as error:
            raise BadInput(f"Cannot read {error.filename}. Have git ignore it.") from error
        raise BadInput(f"The files in {repo.folder} keep changing. Try again when they are still.")

    @classmethod
    def named(cls, repo: Checkout, name: str) -> "Snapshot":
        """The snapshot with this `name`. One with changes is in the cache, or the working tree."""
        commit = repo.commit(name.partition("-")[0])
        if name == commit.hash:
            return cls(repo, commit)
        with suppress(FileNotFoundError):
            stored = json.loads((_home() / name).read_bytes())
            changes = {path: Change(**change) for path, change in stored["changes"].items()}
            if all((_home() / change.digest).exists() for change in changes.values()):
                return cls(repo, commit, changes, stored["heads"])
        snapshot = cls.of_working_tree(repo)
        if snapshot.name != name:
            raise BadInput(
                "The run measured uncommitted changes. The cache no longer has them, and the "
                "working tree has changed since. Run bench.diff again."
            )
        return snapshot

    @property
    def name(self) -> str:
        """The commit's hash, followed by `-dirty-` and a digest if there are changes."""
        if not self.changes and not self.heads:
            return self.commit.hash
        files = [(path, it.digest, it.executable, it.link) for path, it in self.changes.items()]
        content = ascii([sorted(files), sorted(self.heads.items())])
        return f"{self.commit.hash}-dirty-{hashlib.sha256(content.encode()).hexdigest()[:12]}"

    def as_commit(self) -> Commit:
        if self.name == self.commit.hash:
            return self.commit
        return Commit(self.name, f"{self.commit.subject}, with uncommitted changes")

    def write(self, folder: Path) -> None:
        check_out(self.repo, self.commit.hash, folder, self.heads)
        # All removals come first, because a file may have become a folder or the reverse.
        for file in (folder / name for name in self.changes):
            if file.is_dir() and not file.is_symlink():
                remove_tree(file)
            elif os.path.lexists(file):
                file.unlink()
        for name, change in self.changes.items():
            _restore(change, folder / name)

    def _kept(self) -> "Snapshot":
        changes = {path: asdict(change) for path, change in self.changes.items()}
        stored = json.dumps({"changes": changes, "heads": self.heads})
        store.write_atomically(_home() / self.name, stored)
        for file in _home().iterdir():
            with suppress(FileNotFoundError):  # Another task may remove it first.
                if file.stat().st_mtime < time.time() - KEPT_SECONDS and file.name != ".gitignore":
                    file.unlink()
        return self


@dataclass
class _Listing:
    """Where a working tree differs from its commit. Two are equal if no edit came between."""

    commit: str
    tracked: dict[str, int | None] = field(default_factory=dict)
    """When each changed file was last written."""
    untracked: list[str] = field(default_factory=list)
    """These may go on changing, as a log of this very task does."""
    heads: dict[str, str] = field(default_factory=dict)
    products: list[str] = field(default_factory=list, compare=False)

    @classmethod
    def of(cls, repo: Checkout) -> "_Listing":
        listing = cls(repo.commit("HEAD").hash)
        listing._add(repo, "")
        return listing

    def _add(self, repo: Checkout, prefix: str) -> None:
        index = _Index.of(repo)
        status = ["status", "--porcelain", "--no-renames", "-z", "-uall", "--ignore-submodules=all"]
        lines = repo.entries("--no-optional-locks", *status)
        pinned = repo.submodules("HEAD") if repo.has_commit("HEAD") else {}
        changed = [line[3:] for line in lines if not line.startswith("??")]
        changed += [*index.hidden_edits(repo), *(pinned.keys() - index.submodules.keys())]
        untracked = [line[3:] for line in lines if line.startswith("??")]
        products = products_among(repo.folder, untracked, index.names)
        untracked = [name for name in untracked if name not in products]
        inner = index.submodules | {name[:-1]: "" for name in untracked if name.endswith("/")}
        for name in changed:
            if name not in inner:
                self.tracked[prefix + name] = _change_time(repo.folder / name)
        self.untracked += [prefix + name for name in untracked if not name.endswith("/")]
        self.products += [prefix + name for name in sorted(products)]
        for name, head in inner.items():
            submodule = Checkout(repo.folder / name)
            if (submodule.folder / ".git").exists():
                head = submodule.commit("HEAD").hash if submodule.has_commit("HEAD") else ""
                self._add(submodule, f"{prefix}{name}/")
            if head and head != pinned.get(name):
                self.heads[prefix + name] = head


@dataclass
class _Index:
    names: list[str] = field(default_factory=list)
    submodules: dict[str, str] = field(default_factory=dict)
    unwatched: dict[str, str] = field(default_factory=dict)
    """The object of each file that is marked `assume-unchanged` or `skip-worktree`."""

    @classmethod
    def of(cls, repo: Checkout) -> "_Index":
        index = cls()
        for entry in repo.entries("ls-files", "--stage", "-v", "-z"):
            facts, _, name = entry.partition("\t")
            mark, mode, object_name, _ = facts.split()
            index.names.append(name)
            if mode == _SUBMODULE:
                index.submodules[name] = object_name
            elif mark == "h" or (mark in "Ss" and (repo.folder / name).is_file()):
                index.unwatched[name] = object_name  # A sparse checkout's absent files are no edit.
        return index

    def hidden_edits(self, repo: Checkout) -> list[str]:
        present = [name for name in self.unwatched if (repo.folder / name).is_file()]
        objects: dict[str, str] = {}
        for batch in batches(present, 500):
            objects.update(zip(batch, repo.run("hash-object", "--", *batch).split(), strict=True))
        return [name for name, known in self.unwatched.items() if objects.get(name) != known]


def _home() -> Path:
    home = cache_folder() / "snapshots"
    if not home.exists():
        store.make_ignored_folder(home)
        home.chmod(0o700)
    return home


def _change_time(file: Path) -> int | None:
    return file.lstat().st_ctime_ns if os.path.lexists(file) else None


def _save(file: Path, *, keep_date: bool = False) -> Change:
    """Copy a file into the cache under its digest, unless it is there already."""
    if file.is_symlink():
        return Change(link=os.readlink(file))
    try:
        status, digest = file.stat(), _digest(file)
        if not (_home() / digest).exists():
            copy = shutil.copyfile(file, _home() / f".{os.urandom(8).hex()}")
            digest = _digest(copy)
            copy.replace(_home() / digest)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return Change()
    (_home() / digest).touch()
    modified = status.st_mtime_ns if keep_date else None
    return Change(digest, executable=bool(status.st_mode & 0o100), modified=modified)


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def _restore(change: Change, file: Path) -> None:
    if change.link or change.digest:
        file.parent.mkdir(parents=True, exist_ok=True)
    if change.link:
        file.symlink_to(change.link)
    elif change.digest:
        shutil.copyfile(_home() / change.digest, file)
        file.chmod(0o755 if change.executable else 0o644)
        if change.modified:
            os.utime(file, ns=(change.modified, change.modified))
