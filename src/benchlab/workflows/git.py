"""Git commands. All that they change belongs to a worktree or a clone of benchlab's own."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from benchlab.engine.signals import shielded
from benchlab.errors import BadInput, LabFault
from benchlab.results.cases import batches
from benchlab.results.record import Provenance
from benchlab.targets.local import remove_tree

GIT_TIMEOUT = 900.0
REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
"""Variables that hooks and aliases set, which would aim every command at the user's checkout."""

_BRANCH_VARIABLES = ("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME")

Mark = Literal["good", "bad", "skip"]


@dataclass(frozen=True)
class Commit:
    """A revision's hash, and the first line of its message."""

    hash: str
    subject: str

    @property
    def short(self) -> str:
        return self.hash[:10] + ("-dirty" if "-dirty" in self.hash else "")

    def __str__(self) -> str:
        return f"{self.short} ({self.subject})"


class Checkout(NamedTuple):
    """A repository's folder, or one of its worktrees."""

    folder: Path

    @classmethod
    def open(cls, folder: Path) -> "Checkout":
        done = cls(folder)._attempt("rev-parse", "--git-dir")
        if done.returncode:
            raise BadInput(
                f"--repo: {folder} cannot be used. Name a git repository. "
                f"Git says: {done.stderr.strip()}"
            )
        return cls(folder)

    def commit(self, revision: str) -> Commit:
        found = self._object_name(revision)
        if found:  # A revision such as `:/text` would take the suffix for part of its text.
            found = self._object_name(f"{found}^{{commit}}")
        if not found or found.startswith("^"):
            raise BadInput(f"'{revision}' is no commit in {self.folder}. `git log` lists them.")
        subject = self._run("show", "--no-patch", "--no-show-signature", "--format=%s", found, "--")
        return Commit(found, subject)

    def provenance(self, revision: str) -> Provenance:
        commit = self._object_name(f"{revision}^{{commit}}")
        if not commit or commit.startswith("^"):
            raise BadInput(f"'{revision}' is no commit in {self.folder}.")
        # The object itself names its parents even in a shallow clone, where `git log` does not.
        header = self._run("cat-file", "commit", commit).partition("\n\n")[0].splitlines()
        parents = [line.split()[1] for line in header if line.startswith("parent ")]
        seconds = next(line.split()[-2] for line in header if line.startswith("committer "))
        is_shallow = self._run("rev-parse", "--is-shallow-repository") == "true"
        depth = None if is_shallow else int(self._run("rev-list", "--count", commit, "--"))
        return Provenance(commit, _utc(seconds), parents, depth, self._branch_of(commit))

    @classmethod
    def around(cls, folder: Path) -> "Checkout | None":
        """The checkout that holds a folder, if git is installed."""
        top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
        return cls(top) if top and shutil.which("git") else None

    def commits_among(self, revisions: Collection[str]) -> dict[str, Provenance]:
        """The revisions that are hashes of this repository's commits, whole or shortened."""
        hashes = sorted(each for each in revisions if re.fullmatch(r"[0-9a-f]{7,64}", each))
        found: dict[str, Provenance] = {}
        for batch in batches(hashes, 1000):
            log = ["log", "--no-walk", "--ignore-missing", "--no-show-signature"]
            for line in self._attempt(*log, "--format=%H %ct %P", *batch, "--").stdout.splitlines():
                commit, seconds, *parents = line.split()
                provenance = Provenance(commit, _utc(seconds), parents)
                found |= {commit[:length]: provenance for length in range(7, len(commit) + 1)}
        return {each: found[each] for each in hashes if each in found}

    def has_changed_files(self) -> bool:
        """Untracked files do not count, because builds and runs leave many."""
        return bool(self._run("--no-optional-locks", "status", "--porcelain", "-uno"))

    def top_level(self) -> "Checkout":
        """The root of the working tree. A bare repository has none, and is its own."""
        top = self._attempt("rev-parse", "--show-toplevel").stdout.rstrip("\n")
        return Checkout(Path(top)) if top else self

    def has_commit(self, name: str) -> bool:
        return bool(self._object_name(f"{name}^{{commit}}"))

    def merge_base(self, one: Commit, other: Commit) -> Commit:
        found = self._attempt("merge-base", one.hash, other.hash).stdout.strip()
        if not found:
            raise BadInput(
                f"{one.short} and {other.short} have no common ancestor. In a shallow clone, "
                "run `git fetch --unshallow`."
            )
        return self.commit(found)

    def submodules(self, commit: str) -> dict[str, str]:
        """The pinned commit of each submodule, by its path."""
        pinned = {}
        for entry in self._list("ls-tree", "-r", "-z", commit):
            facts, _, name = entry.partition("\t")
            _, kind, object_name = facts.split()
            if kind == "commit":
                pinned[name] = object_name
        return pinned

    def changed_paths(self, since: str) -> list[str]:
        """Where the working tree may differ from a commit, untracked files included."""
        # `git diff` refreshes the user's index, and `git status` does unless it is told not to.
        staged = self._list("diff-index", "--cached", "--name-only", "--no-renames", "-z", since)
        status = self._list(
            "--no-optional-locks", "status", "--porcelain", "--no-renames", "-z", "-uall"
        )
        return sorted({*staged, *(entry[len("XY ") :] for entry in status)})

    def files(self) -> list[str]:
        return self._list("ls-files", "--cached", "--others", "--exclude-standard", "-z")

    def clone(self, commit: str, folder: Path) -> None:
        """Check a commit out in a repository that borrows this one's objects, and has its tags."""
        clone = Checkout(folder)
        objects = self._run("rev-parse", "--path-format=absolute", "--git-path", "objects")
        object_format = self._run("rev-parse", "--show-object-format")
        self._run("init", "--quiet", f"--object-format={object_format}", "--", str(folder))
        (folder / ".git/objects/info/alternates").write_text(f"{objects}\n")
        shallow = Path(objects).with_name("shallow")
        if shallow.exists():
            shutil.copy(shallow, folder / ".git")
        tags = self._run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
        (folder / ".git/packed-refs").write_text(
            f"{tags}\n" if tags else "", errors="surrogateescape"
        )
        clone._run("checkout", "--quiet", "--detach", commit)

    def between(self, goods: Sequence[Commit], bad: Commit) -> list[str]:
        """The hashes of `bad` and of its ancestors that no good commit has, newest first."""
        return self._run(
            "rev-list", "--topo-order", bad.hash, "--not", *(good.hash for good in goods), "--"
        ).split()

    @contextmanager
    def worktree(self, folder: Path, commit: Commit) -> Iterator["Checkout"]:
        try:
            self._run("worktree", "add", "--detach", str(folder), commit.hash)
            yield Checkout(folder)
        finally:
            with shielded(), suppress(LabFault):
                remove_tree(folder)
                self._attempt("worktree", "remove", "--force", "--force", str(folder))

    def switch(self, commit: Commit, *, clean: bool) -> None:
        """Check a commit out by force, because builds change tracked files."""
        self._run("checkout", "--force", "--detach", commit.hash)
        if clean:
            self._run("clean", "-ffdx")

    def start_bisect(self, good: Commit, bad: Commit) -> None:
        self._run("bisect", "start", "--no-checkout", bad.hash, good.hash, "--")

    def mark(self, commit: Commit, mark: Mark) -> None:
        """Git exits 2 when only skipped commits are left, and 3 when a merge base is bad."""
        self._run("bisect", mark, commit.hash, accepted=(0, 2, 3))

    def _branch_of(self, commit: str) -> str | None:
        """The current branch if it has the commit. CI services name theirs in a variable."""
        branch = self._attempt("symbolic-ref", "--quiet", "--short", "HEAD").stdout.strip()
        if self._attempt("merge-base", "--is-ancestor", commit, "HEAD").returncode:
            return None
        return branch or next(filter(None, map(os.environ.get, _BRANCH_VARIABLES)), None)

    def _list(self, *words: str) -> list[str]:
        """The entries that a command prints under `-z`."""
        return self._output(*words).split("\0")[:-1]

    def _object_name(self, revision: str) -> str:
        done = self._attempt("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        return done.stdout.strip()

    def _run(self, *words: str, accepted: Sequence[int] = (0,)) -> str:
        return self._output(*words, accepted=accepted).strip()

    def _output(self, *words: str, accepted: Sequence[int] = (0,)) -> str:
        done = self._attempt(*words)
        if done.returncode not in accepted:
            raise LabFault(
                f"git {words[0]} failed in {self.folder}: {(done.stderr or done.stdout).strip()}"
            )
        return done.stdout

    def _attempt(self, *words: str) -> subprocess.CompletedProcess[str]:
        return run_git("-C", str(self.folder), *words)


def run_git(*words: str, given: str = "") -> subprocess.CompletedProcess[str]:
    """Run git without the user's hooks, and with `given` as its input."""
    argv = ["git", "-c", f"core.hooksPath={os.devnull}", *words]
    env = {name: value for name, value in os.environ.items() if name not in REDIRECTIONS}
    try:
        return subprocess.run(
            argv,
            input=given,
            capture_output=True,
            errors="surrogateescape",
            env=env,
            timeout=GIT_TIMEOUT,
        )
    except FileNotFoundError:
        raise BadInput("This task needs git. Install it, or put it on PATH.") from None
    except subprocess.TimeoutExpired:
        raise LabFault(f"git did not end within {GIT_TIMEOUT:g} s.") from None


def _utc(seconds: str) -> str:
    return datetime.fromtimestamp(int(seconds), UTC).isoformat()
