"""Finds the commit that a run measures, and the task with which `bench.bisect` could repeat it."""

import shlex
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchlab.engine.request import Request
from benchlab.errors import BenchlabError
from benchlab.results.masking import mask_options
from benchlab.results.record import Provenance, Side
from benchlab.run_options import RunOptions
from benchlab.workflows.git import Checkout
from benchlab.workflows.trailers import accepted_in
from benchlab.worktree import Worktree


def with_provenance(request: Request) -> Request:
    """A run outside a checkout, or in one that git cannot read, has none."""
    found: dict[Side | None, Provenance] = {}
    for side, options in request.sides.items():
        if options.worktree or not found:
            with suppress(BenchlabError):
                provenance = _of_side(request, options)
                if provenance:
                    found[side] = provenance
    return replace(request, provenance=found)


def task_line(request: Request, options: RunOptions, tree: Worktree) -> str:
    """The run as a `--task`, with `{worktree}` in place of the tree's root."""
    values = mask_options(options.to_values())
    words = [request.suite.task]
    for flag in request.suite.flags:
        if flag.role.affects_result:
            words += flag.words(values[flag.key])
    return shlex.join(tree.portable(words))


def _of_side(request: Request, options: RunOptions) -> Provenance | None:
    if tree := options.worktree:
        commit, _, changes = tree.revision.partition("-")
        found = _described(Checkout(tree.repo), commit)
        task = task_line(request, options, tree)
        return replace(found, dirty=bool(changes), task=task, build=tree.build)
    repo = Checkout.around(Path.cwd())
    if not repo:
        return None
    found = _described(repo, options.revision or "HEAD")
    is_dirty = not options.revision and repo.has_changed_files()
    task = task_line(request, options, Worktree(repo.folder, repo.folder))
    return replace(found, dirty=is_dirty, task=task)


def _described(repo: Checkout, revision: str) -> Provenance:
    """The commit with all that a history needs of it where there is no checkout."""
    found = repo.provenance(revision)
    is_merge = len(found.parents) > 1 and repo.has_commit(found.parents[0])
    span = f"{found.parents[0]}..{found.commit}" if is_merge else f"{found.commit}^!"
    accepts = [str(each) for _, each in accepted_in(repo, [span], say=lambda _: None)]
    return replace(found, forge=repo.forge(), accepts=accepts)
