"""`bench.diff`: one A/B run of two revisions, each built in a worktree of its own."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from benchlab.engine.request import Request
from benchlab.errors import BadInput, CheckFailed
from benchlab.results import store
from benchlab.run_options import RunOptions
from benchlab.text import plural
from benchlab.workflows.building import BuildFailed, make_log_folder
from benchlab.workflows.builds import BuildCache
from benchlab.workflows.git import Checkout
from benchlab.workflows.provenance import with_provenance
from benchlab.workflows.revision_options import DiffOptions
from benchlab.workflows.revisions import TaskTemplate
from benchlab.workflows.snapshots import Snapshot


@contextmanager
def prepared_diff(
    options: DiffOptions, task: TaskTemplate, run: RunOptions, say: Callable[[str], None]
) -> Iterator[Request]:
    """Build both sides. The request that measures them is valid until the block ends."""
    base, head = _snapshots(task.repo, options.base, options.head)
    if base.name == head.name:
        say(f"warning: both sides are {base.commit}, so any difference is noise.")
    if head.left_out:
        files = plural(len(head.left_out), "untracked file")
        say(f"Leaving out {files} that a build or a run made, such as {head.left_out[0]}.")
    run_id = store.new_id("diff")
    folder = Path(run.out or Path(run.store, run_id))
    store.require_unused(folder)
    logs = make_log_folder(folder)
    cache = BuildCache(logs, say, options.build_timeout, options.keep, options.rebuild)
    with ExitStack() as stack:
        stack.callback(cache.trim)
        try:
            old = stack.enter_context(cache.built(task.worktree(base.name)))
        except BuildFailed as error:
            raise BadInput(f"The base, {base.commit.short}: {error}. Check --build.") from error
        try:
            new = stack.enter_context(cache.built(task.worktree(head.name)))
        except BuildFailed as error:
            raise CheckFailed(f"The changed side, {head.commit.short}: {error}.") from error
        request = task.request({"base": old, "changed": new}, {"out": str(folder)})
        yield replace(with_provenance(request), run_id=run_id)


def _snapshots(repo: Checkout, base: str, head: str) -> tuple[Snapshot, Snapshot]:
    """`A..B` is A and B, and `A...B` starts at their merge base. B may be left out."""
    from_merge_base = "..." in base
    first, dots, second = base.partition("..." if from_merge_base else "..")
    if dots and second and head:
        raise BadInput(f"{base} already names both sides. Leave out '{head}'.")
    head = head or second
    changed = Snapshot(repo, repo.commit(head)) if head else Snapshot.of_working_tree(repo)
    commit = repo.commit(first or "HEAD")
    if from_merge_base:
        commit = repo.merge_base(commit, changed.commit)
    return Snapshot(repo, commit), changed
