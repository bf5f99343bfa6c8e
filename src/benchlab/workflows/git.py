"""Git commands. All that they change belongs to a clone of benchlab's own."""

import os
import re
import shutil
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from benchlab.errors import BadInput, LabFault
from benchlab.results.cases import batches
from benchlab.results.commits import web_address
from benchlab.results.record import Provenance

GIT_TIMEOUT = 900.0
OLDEST_GIT = (2, 30)
"""The first release whose `rev-parse` has `--end-of-options`."""
REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
"""Variables that hooks and aliases set, which would aim every command at the user's checkout."""

_BRANCH_VARIABLES = ("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME")
_DESCRIPTION = "--format=%H %ct %P%n%aN <%aE>%n%s"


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
        version = re.search(r"(\d+)\.(\d+)", run_git("version").stdout)
        if version and (int(version[1]), int(version[2])) < OLDEST_GIT:
            oldest = ".".join(map(str, OLDEST_GIT))
            raise BadInput(f"This task needs git {oldest} or newer, and PATH has {version[0]}.")
        done = cls(folder).attempt("rev-parse", "--git-dir")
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
        subject = self.run("show", "--no-patch", "--no-show-signature", "--format=%s", found, "--")
        return Commit(found, subject)

    def provenance(self, revision: str) -> Provenance:
        commit = self._object_name(f"{revision}^{{commit}}")
        if not commit or commit.startswith("^"):
            raise BadInput(f"'{revision}' is no commit in {self.folder}.")
        # The object itself names its parents even in a shallow clone, where `git log` does not.
        header = self.run("cat-file", "commit", commit).partition("\n\n")[0].splitlines()
        parents = [line.split()[1] for line in header if line.startswith("parent ")]
        is_shallow = self.run("rev-parse", "--is-shallow-repository") == "true"
        depth = None if is_shallow else int(self.run("rev-list", "--count", commit, "--"))
        branch = self.current_branch() if self.is_ancestor(commit, "HEAD") else None
        described = self.commits_among([commit])[commit]
        return replace(described, parents=parents, depth=depth, branch=branch)

    @classmethod
    def around(cls, folder: Path) -> "Checkout | None":
        """The checkout that holds a folder, if git is installed."""
        top = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
        return cls(top) if top and shutil.which("git") else None

    def commits_among(self, revisions: Collection[str]) -> dict[str, Provenance]:
        """The revisions that are hashes of this repository's commits, whole or shortened."""
        hashes = sorted(each for each in revisions if re.fullmatch(r"[0-9a-f]{7,64}", each))
        found: dict[str, Provenance] = {}
        log = ["log", "-z", "--no-walk", "--ignore-missing", "--no-show-signature", _DESCRIPTION]
        lengths = set(map(len, hashes))
        for batch in batches(hashes, 1000):
            for entry in self.attempt(*log, *batch, "--").stdout.split("\0")[:-1]:
                names, author, subject = entry.split("\n", 2)
                commit, seconds, *parents = names.split()
                described = Provenance(
                    commit, _utc(seconds), parents, subject=subject, author=author
                )
                found |= {commit[:length]: described for length in lengths}
        return {each: found[each] for each in hashes if each in found}

    def forge(self) -> str:
        """The address on the web of `origin`, or of the only remote, without any credentials."""
        listing = self.attempt("config", "-z", "--get-regexp", r"^remote\..*\.url$").stdout
        urls = dict(entry.partition("\n")[::2] for entry in listing.split("\0")[:-1])
        only = next(iter(urls.values())) if len(urls) == 1 else ""
        return web_address(urls.get("remote.origin.url", only))

    def current_branch(self) -> str | None:
        """CI services check out no branch, and name theirs in a variable."""
        branch = self.attempt("symbolic-ref", "--quiet", "--short", "HEAD").stdout.strip()
        return branch or next(filter(None, map(os.environ.get, _BRANCH_VARIABLES)), None)

    def has_changed_files(self) -> bool:
        """Untracked files do not count, because builds and runs leave many."""
        return bool(self.run("--no-optional-locks", "status", "--porcelain", "-uno"))

    def top_level(self) -> "Checkout":
        """The root of the working tree. A bare repository has none, and is its own."""
        top = self.attempt("rev-parse", "--show-toplevel").stdout.rstrip("\n")
        return Checkout(Path(top or self.folder).resolve())

    def has_commit(self, name: str) -> bool:
        return bool(self._object_name(f"{name}^{{commit}}"))

    def merge_base(self, one: Commit, other: Commit) -> Commit:
        found = self.attempt("merge-base", one.hash, other.hash).stdout.strip()
        if not found:
            raise BadInput(
                f"{one.short} and {other.short} have no common ancestor. In a shallow clone, "
                "run `git fetch --unshallow`."
            )
        return self.commit(found)

    def submodules(self, commit: str) -> dict[str, str]:
        """The pinned commit of each submodule, by its path."""
        pinned = {}
        for entry in self.entries("ls-tree", "-r", "-z", commit):
            facts, _, name = entry.partition("\t")
            _, kind, object_name = facts.split()
            if kind == "commit":
                pinned[name] = object_name
        return pinned

    def git_path(self, name: str) -> Path:
        """Where a file of the `.git` folder is, which the worktrees of a repository may share."""
        return (self.folder / self._output("rev-parse", "--git-path", name)[:-1]).resolve()

    def is_ancestor(self, commit: str, of: str) -> bool:
        return not self.attempt("merge-base", "--is-ancestor", commit, of).returncode

    def between(self, goods: Sequence[Commit], bad: Commit, *flags: str) -> list[str]:
        """The hashes of `bad` and of its ancestors that no good commit has, newest first."""
        span = [bad.hash, "--not", *(good.hash for good in goods), "--"]
        return self.run("rev-list", "--topo-order", *flags, *span).split()

    def require_whole_range(self, first: Commit, last: Commit) -> None:
        """Refuse a range with a gap, because the commit after the gap would get all its blame."""
        shallow = self.git_path("shallow")
        boundary = set(shallow.read_text().split()) if shallow.exists() else set()
        for name in boundary.intersection(self.between([first], last)):
            parents = self.provenance(name).parents
            if not all(self.is_ancestor(parent, first.hash) for parent in parents):
                raise BadInput(
                    f"This clone is shallow, and lacks the commits between {first.short} and "
                    f"{name[:10]}. Run `git fetch --unshallow`."
                )

    def entries(self, *words: str) -> list[str]:
        """The entries that a command prints under `-z`."""
        return self._output(*words).split("\0")[:-1]

    def _object_name(self, revision: str) -> str:
        done = self.attempt("rev-parse", "--verify", "--quiet", "--end-of-options", revision)
        return done.stdout.strip()

    def run(self, *words: str) -> str:
        return self._output(*words).strip()

    def _output(self, *words: str) -> str:
        done = self.attempt(*words)
        if done.returncode:
            raise LabFault(
                f"git {words[0]} failed in {self.folder}: {(done.stderr or done.stdout).strip()}"
            )
        return done.stdout

    def attempt(self, *words: str) -> subprocess.CompletedProcess[str]:
        return run_git("-C", str(self.folder), *words)


def run_git(*words: str, given: str = "") -> subprocess.CompletedProcess[str]:
    """Run git without the user's hooks, and with `given` as its input."""
    argv = ["git", "-c", f"core.hooksPath={os.devnull}", *words]
    env = {name: value for name, value in os.environ.items() if name not in REDIRECTIONS}
    env["GIT_DEFAULT_REF_FORMAT"] = "files"  # A side's tags are written as `packed-refs`.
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
