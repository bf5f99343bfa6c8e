"""`bench.diff`: one A/B run of two revisions, each built in a worktree of its own."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from benchlab.engine.request import Request
from benchlab.errors import BadInput, CheckFailed
from benchlab.lab.file import Project
from benchlab.results import store
from benchlab.run_options import RunOptions
from benchlab.text import plural
from benchlab.workflows.building import BuildFailed, make_log_folder
from benchlab.workflows.builds import BuildCache
from benchlab.workflows.git import Checkout
from benchlab.workflows.project import project_at, readable_project_at, rules_change
from benchlab.workflows.provenance import with_provenance
from benchlab.workflows.revision_options import DiffOptions
from benchlab.workflows.revisions import TaskTemplate
from benchlab.workflows.snapshots import Snapshot
from benchlab.workflows.trailers import accepted_in


@contextmanager
def prepared_diff(
    options: DiffOptions, task: TaskTemplate, run: RunOptions, say: Callable[[str], None]
) -> Iterator[Request]:
    """Build both sides. The request that measures them is valid until the block ends."""
    repo = task.repo
    base, head = _snapshots(repo, options.base or _fork_point(repo, task.project), options.head)
    task = task.under(project_at(repo, head.name) or task.project)
    span = [f"{base.commit.hash}..{head.commit.hash}"]
    flags = {
        "accept": [*run.accept, *(str(each) for _, each in accepted_in(repo, span, say))],
        "rules_change": rules_change(readable_project_at(repo, base.name), task.project),
    }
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
        request = task.request({"base": old, "changed": new}, {**flags, "out": str(folder)})
        yield replace(with_provenance(request), run_id=run_id)


def _fork_point(repo: Checkout, project: Project) -> str:
    """The newest commit that HEAD shares with the project's base, here or at its remote.

    Either of the two may be behind, and would then put other people's commits into the change.
    """
    if not project.base:
        raise BadInput(
            "bench.diff needs BASE, the revision to compare with, or a `base` in benchlab.toml. "
            "bench.init writes that file."
        )
    names = [project.base, *(f"{remote}/{project.base}" for remote in ("origin", "upstream"))]
    tips = [repo.commit(name).hash for name in names if repo.has_commit(name)]
    found = repo.attempt("merge-base", "HEAD", *tips).stdout.strip() if tips else ""
    if not found:
        raise BadInput(
            f"{project.path} has the base '{project.base}', which this clone lacks or shares no "
            "commit with. Fetch it, with --unshallow if the clone is shallow."
        )
    return found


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
