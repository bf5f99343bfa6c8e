"""A git branch as a place for runs, reached through a bare repository of benchlab's own."""

import os
import random
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from benchlab.errors import BadInput, LabFault
from benchlab.workflows.git import run_git

FOLDER = "runs"
MAX_ATTEMPTS = 100
MAX_UNEXPLAINED_REFUSALS = 4
"""A push that fails while the branch stands still has met a lock, or lacks the right."""

_IDENTITY = ("-c", "user.name=benchlab", "-c", "user.email=benchlab@localhost")


class Branch:
    def __init__(self, url: str, name: str, scratch: Path) -> None:
        self._url = url
        self._ref = f"refs/heads/{name}"
        self._scratch = scratch
        self._head = ""
        """The branch's last commit, which is empty while the branch does not exist."""

    @classmethod
    def open(cls, text: str, scratch: Path, *, must_exist: bool) -> "Branch":
        """The URL may also be a path, or the name of a remote of the current checkout."""
        url, _, name = text.removeprefix("git:").rpartition("#")
        if (
            not url
            or url.startswith("-")
            or run_git("check-ref-format", f"heads/{name}").returncode
        ):
            raise BadInput(f"'{text}' is no destination. Write git:URL#BRANCH.")
        url = run_git("ls-remote", "--get-url", url).stdout.strip() or url
        branch = cls(os.path.abspath(url) if os.path.exists(url) else url, name, scratch)
        branch._run("init", "--quiet", "--bare")
        branch._run("remote", "add", "origin", branch._url)
        branch._fetch(with_files=must_exist)
        if must_exist and not branch._head:
            raise BadInput(f"{url} has no branch '{name}'.")
        return branch

    def names(self) -> set[str]:
        if not self._head:
            return set()
        paths = self._run("ls-tree", "--name-only", self._head, f"{FOLDER}/").splitlines()
        return {path.removeprefix(f"{FOLDER}/") for path in paths}

    def put(self, files: Sequence[Path]) -> None:
        """A push that loses a race adds its files on top of the winner's."""
        blobs = self._run("hash-object", "-w", "--no-filters", *map(str, files)).split()
        pairs = zip(blobs, files, strict=True)
        entries = "".join(f"100644 {blob}\t{FOLDER}/{file.name}\n" for blob, file in pairs)
        unexplained = 0
        for attempt in range(MAX_ATTEMPTS):
            commit, before = self._commit(entries, len(files)), self._head
            pushed = self._attempt(
                "push", "--quiet", "--no-thin", "origin", f"{commit}:{self._ref}"
            )
            if not pushed.returncode:
                self._head = commit
                return
            time.sleep(random.uniform(0, min(0.2 * (attempt + 1), 3)))
            self._fetch(with_files=False)
            unexplained = unexplained + 1 if self._head == before else 0
            if unexplained >= MAX_UNEXPLAINED_REFUSALS:
                break
        raise LabFault(f"Cannot push to {self._url}. {pushed.stderr.strip()}")

    def get(self, names: Sequence[str], folder: Path) -> None:
        """Read files without a checkout, so that a link in the branch is only text."""
        for name in names:
            content = self._attempt("cat-file", "blob", f"{self._head}:{FOLDER}/{name}").stdout
            (folder / name).write_text(content, errors="surrogateescape")

    def _commit(self, entries: str, count: int) -> str:
        self._run("read-tree", self._head or "--empty")
        self._run("update-index", "--index-info", given=entries)
        tree = self._run("write-tree", "--missing-ok")
        parent = ["-p", self._head] if self._head else []
        message = f"Add {count} benchmark {'run' if count == 1 else 'runs'}"
        return self._run("commit-tree", "--no-gpg-sign", *parent, "-m", message, tree)

    def _fetch(self, *, with_files: bool) -> None:
        if not self._run("ls-remote", "origin", self._ref):
            return
        only_names = [] if with_files else ["--filter=blob:none"]
        self._run("fetch", "--quiet", "--no-tags", "--depth=1", *only_names, "origin", self._ref)
        self._head = self._run("rev-parse", "FETCH_HEAD")

    def _run(self, *words: str, given: str = "") -> str:
        done = self._attempt(*words, given=given)
        if done.returncode:
            raise LabFault(f"git {words[0]} failed for {self._url}: {done.stderr.strip()}")
        return done.stdout.strip()

    def _attempt(self, *words: str, given: str = "") -> subprocess.CompletedProcess[str]:
        return run_git(*_IDENTITY, f"--git-dir={self._scratch}", *words, given=given)
