"""`bench.diff`: one A/B run of two revisions, each built in a checkout of its own."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchlab.engine.request import Request
from benchlab.errors import BadInput, CheckFailed
from benchlab.results import store
from benchlab.workflows.builds import BuildCache
from benchlab.workflows.git import Checkout
from benchlab.workflows.provenance import with_provenance
from benchlab.workflows.revisions import TaskTemplate
from benchlab.workflows.snapshots import Snapshot


@dataclass(frozen=True, kw_only=True)
class DiffSettings:
    repo: Path
    base: str
    head: str | None
    """The changed revision, or None for the working tree."""
    task: TaskTemplate
    build: str | None
    build_timeout: float
    keep_bytes: float
    rebuild: bool
    run_id: str
    folder: Path
    """The run's folder, which also gets the build logs."""


@contextmanager
def prepared_diff(settings: DiffSettings, say: Callable[[str], None]) -> Iterator[Request]:
    """Build both sides. The request that measures them is valid until the block ends."""
    repo = Checkout.open(settings.repo).top_level()
    base, head = _snapshots(repo, settings.base, settings.head)
    if base.name == head.name:
        say(f"warning: both sides are {base.commit}, so any difference is noise.")
    logs = _make_folder(settings.folder)
    cache = BuildCache(
        repo,
        settings.build,
        settings.build_timeout,
        logs,
        settings.keep_bytes,
        settings.rebuild,
        say,
    )
    with ExitStack() as stack:
        stack.callback(cache.trim)
        try:
            old = stack.enter_context(cache.built(base))
        except CheckFailed as error:
            raise BadInput(f"The base, {base.commit.short}: {error}. Check --build.") from error
        try:
            new = stack.enter_context(cache.built(head))
        except CheckFailed as error:
            raise CheckFailed(f"The changed side, {head.commit.short}: {error}.") from error
        request = settings.task.request(old, new, settings.folder, {})
        yield replace(with_provenance(request), run_id=settings.run_id)


def _snapshots(repo: Checkout, base: str, head: str | None) -> tuple[Snapshot, Snapshot]:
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


def _make_folder(folder: Path) -> Path:
    """Refuse a folder that is in use before anything is built. Returns that of the build logs."""
    store.require_unused(folder)
    is_new = not folder.exists()
    (folder / "builds").mkdir(parents=True, exist_ok=True)
    if is_new:
        (folder / ".gitignore").write_text("*\n")  # The store may lie in the user's checkout.
    return folder / "builds"
