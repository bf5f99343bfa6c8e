"""Git, as a bisection uses it. Everything that it changes belongs to a worktree of our own."""

import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from benchlab.engine.signals import shielded
from benchlab.errors import BadInput, LabFault
from benchlab.targets.local import remove_tree

GIT_TIMEOUT = 900.0
REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
"""Set inside hooks and aliases, where they would aim every command at the user's checkout."""

Mark = Literal["good", "bad", "skip"]


@dataclass(frozen=True)
class Commit:
    hash: str
    subject: str

    @property
    def short(self) -> str:
        return self.hash[:10]

    def __str__(self) -> str:
        return f"{self.short} ({self.subject})"


@dataclass(frozen=True)
class Checkout:
    """A repository's folder, or one of its worktrees."""

    folder: Path

    @classmethod
    def open(cls, folder: Path) -> "Checkout":
        if not shutil.which("git"):
            raise BadInput("bench.bisect needs git. Install it, or put it on PATH.")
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

    def between(self, goods: Sequence[Commit], bad: Commit) -> list[str]:
        """The hashes of `bad` and of its ancestors that no good commit has, newest first."""
        return self._run(
            "rev-list", bad.hash, "--not", *(good.hash for good in goods), "--"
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

    def _object_name(self, revision: str) -> str:
        done = self._attempt("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        return done.stdout.strip()

    def _run(self, *words: str, accepted: Sequence[int] = (0,)) -> str:
        done = self._attempt(*words)
        if done.returncode not in accepted:
            raise LabFault(
                f"git {words[0]} failed in {self.folder}: {(done.stderr or done.stdout).strip()}"
            )
        return done.stdout.strip()

    def _attempt(self, *words: str) -> subprocess.CompletedProcess[str]:
        argv = ["git", "-C", str(self.folder), "-c", f"core.hooksPath={os.devnull}", *words]
        env = {name: value for name, value in os.environ.items() if name not in REDIRECTIONS}
        try:
            return subprocess.run(
                argv,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                env=env,
                timeout=GIT_TIMEOUT,
            )
        except subprocess.TimeoutExpired:
            raise LabFault(
                f"git {words[0]} did not end within {GIT_TIMEOUT:g} s in {self.folder}."
            ) from None
