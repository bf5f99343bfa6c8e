"""A bisection's state, which its folder keeps for `bench.resume`, and its next commit."""

import json
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from benchlab.analysis.placement import Mark
from benchlab.errors import BadInput, CheckFailed
from benchlab.results import store
from benchlab.results.record import now
from benchlab.schema import from_dict
from benchlab.workflows.git import Checkout, Commit


@dataclass(frozen=True)
class JudgedCommit:
    commit: Commit
    mark: Mark
    reason: str
    run: str = ""
    """The name of the folder of the run that judged it."""


@dataclass(kw_only=True)
class BisectState:
    id: str
    started: str = field(default_factory=now)
    folder: str
    """The caller's folder."""
    flags: dict[str, Any]
    """The task's flags as they were given, with their secrets masked."""
    steps: list[JudgedCommit]
    """The good end, the bad end, and the commits that were judged since."""

    @classmethod
    def load(cls, folder: Path) -> "BisectState":
        stored = store.read_json(folder / store.BISECTION)
        try:
            steps = [
                from_dict(JudgedCommit, step, commit=from_dict(Commit, step["commit"]))
                for step in stored["steps"]
            ]
            return from_dict(cls, stored, steps=steps)
        except (LookupError, TypeError) as error:
            raise BadInput(f"{folder / store.BISECTION} is damaged: {error}.") from error

    def save(self, folder: Path) -> None:
        store.write_atomically(folder / store.BISECTION, f"{json.dumps(asdict(self), indent=1)}\n")

    def marked(self, mark: Mark) -> list[Commit]:
        return [step.commit for step in self.steps if step.mark == mark]

    def suspects(self, repo: Checkout) -> list[str]:
        """The hashes of the commits that may still be the first with the change, newest first."""
        bad = self.marked("bad")[-1]
        hashes = repo.between(self.marked("good"), bad)
        if not hashes:
            raise CheckFailed(
                f"The ends' merge base, {bad}, already has the change. "
                "Name an earlier commit as --good."
            )
        return hashes

    def next_commit(self, repo: Checkout) -> Commit | None:
        """The commit that best halves the suspects, and is far from those that were skipped."""
        order = {name: at for at, name in enumerate(self.suspects(repo))}
        judged = {step.commit.hash for step in self.steps}
        ends = [step.commit.hash for step in self.steps[:2]]
        # If the good end is on another branch, the change may be older than both.
        for base in repo.attempt("merge-base", "--all", *ends).stdout.split():
            if base not in judged:
                return repo.commit(base)
        span = [self.marked("bad")[-1].hash, "--not", *(it.hash for it in self.marked("good"))]
        listing = repo.run("rev-list", "--bisect-all", *span, "--")
        skipped = [order[it.hash] for it in self.marked("skip") if it.hash in order]
        scores = {
            name: min([int(halved), *(abs(order[name] - at) for at in skipped)])
            for name, halved in re.findall(r"^(\w+) .*dist=(\d+)\)$", listing, re.MULTILINE)
            if name not in judged
        }
        if not scores:
            return None
        # Of two equal choices git lists the lower hash first. The older one makes steps repeatable.
        return repo.commit(max(scores, key=lambda name: (scores[name], order[name])))
