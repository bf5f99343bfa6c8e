"""Chooses the runs of one line of development: a branch's first parents.

A merged branch's commits lack what happened on the main line meanwhile. Among that line's commits
they would make a series jump between two levels.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from benchlab.results.record import Provenance

MAIN_BRANCHES = ("main", "master")


@dataclass(frozen=True)
class Branch:
    """What a checkout knows of a branch. Runs may have commits that it lacks."""

    name: str | None = None
    first_parents: Collection[str] = ()
    merged: Collection[str] = ()
    """Its other ancestors."""


def commits_off(branch: Branch, commits: Sequence[Provenance]) -> set[str]:
    """Return the commits that do not lie on the branch. Each run's provenance is given.

    One that the checkout cannot place goes by the branch on which it was measured.
    """
    unplaced = [each for each in commits if each.commit not in branch.first_parents]
    if not unplaced:
        return set()
    name = branch.name or main_branch(commits)
    on_it = {
        each.commit: each
        for each in unplaced
        if each.branch in (None, name) and each.commit not in branch.merged
    }
    return {each.commit for each in unplaced} - on_it.keys() | _merged_among(on_it)


def main_branch(commits: Sequence[Provenance]) -> str | None:
    counts = Counter(each.branch for each in commits if each.branch)
    usual = (name for name in MAIN_BRANCHES if name in counts)
    return next(usual, max(counts, key=counts.__getitem__, default=None))


def _merged_among(commits: Mapping[str, Provenance]) -> set[str]:
    """Return the commits that the records alone show to have come in through a merge."""
    if not any(len(each.parents) > 1 for each in commits.values()):
        return set()
    line: dict[str, Provenance] = {}
    commit = max(commits.values(), key=_age)
    while commit.commit not in line:
        line[commit.commit] = commit
        commit = commits.get(next(iter(commit.parents), ""), commit)
    merged = set()
    pending = [parent for each in line.values() for parent in each.parents[1:]]
    while pending:
        name = pending.pop()
        # Past the oldest commit of the unbroken line, a branch may have reached its fork.
        is_new = name in commits and name not in line and name not in merged
        if is_new and _age(commits[name]) >= _age(commit):
            merged.add(name)
            pending += commits[name].parents
    return merged


def _age(commit: Provenance) -> tuple[int, str]:
    return commit.depth or 0, commit.time
