"""Chooses the branch that a history follows, and forgets the runs of the others."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchlab.analysis.branches import Branch, commits_off, main_branch
from benchlab.results.history import MeasuredRevision
from benchlab.results.record import Provenance
from benchlab.text import plural
from benchlab.workflows.git import Checkout


@dataclass(frozen=True)
class FollowedBranch:
    name: str | None
    remarks: Sequence[str] = ()


def follow_branch(
    sources: dict[int, MeasuredRevision], named: str | None, folder: Path, shown: Collection[str]
) -> FollowedBranch:
    """Remove the sources that lie off the branch. The runs in `shown` are shown all the same."""
    if named:
        line = _branch(Checkout.open(folder), named).first_parents
        for at in [at for at, source in sources.items() if source.name not in line]:
            del sources[at]
        return FollowedBranch(named)
    commits = [each.provenance for each in sources.values() if each.provenance]
    branch = _current_branch(Checkout.around(folder), commits)
    name, off = branch.name or main_branch(commits), commits_off(branch, commits)
    others = [at for at, source in sources.items() if source.name in off] if off else []
    runs = {sources.pop(at).run for at in others}.difference(shown)
    remark = (
        f"Left out: commits of other branches than {name or 'this one'}, in "
        f"{plural(len(runs), 'run')}. --branch follows another."
    )
    return FollowedBranch(name, [remark] if runs else [])


def _current_branch(repo: Checkout | None, commits: Sequence[Provenance]) -> Branch:
    """The checkout's branch, unless none of its commits was measured."""
    if not repo or not commits or not repo.has_commit("HEAD"):
        return Branch()
    branch = _branch(repo, "HEAD")
    if not any(each.commit in branch.first_parents for each in commits):
        return Branch()
    name = repo.current_branch()
    return replace(branch, name=name if any(it.branch == name for it in commits) else None)


def _branch(repo: Checkout, revision: str) -> Branch:
    tip = repo.commit(revision)
    line = set(repo.between([], tip, "--first-parent"))
    return Branch(None, line, set(repo.between([], tip)) - line)
