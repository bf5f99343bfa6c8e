"""The request of a stored run, with the builds of its revisions if it had any."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from benchlab.engine.ledger import Listener
from benchlab.engine.request import Request
from benchlab.engine.run import require_unfinished, stored_request
from benchlab.errors import BadInput
from benchlab.options import Values
from benchlab.targets.address import HERE
from benchlab.workflows.building import BuildFailed, make_log_folder
from benchlab.workflows.builds import BuildCache
from benchlab.workflows.measure import MeasuredRun, resume
from benchlab.workflows.stored_run import StoredRun


def resume_folder(folder: Path, listener: Listener, changes: Values) -> MeasuredRun:
    """Finish an unfinished run. `changes` may set `wait` and `reconnect`."""
    stored = StoredRun.load(folder)
    require_unfinished(folder)
    with reopened(stored, listener.notify, changes) as request:
        return resume(stored, request, listener)


@contextmanager
def reopened(
    stored: StoredRun, say: Callable[[str], None], changes: Values | None = None
) -> Iterator[Request]:
    """The request is valid until the block ends. `changes` are set on every side."""
    request = stored_request(stored.folder, stored.run, changes or {})
    with with_builds(request, stored.folder, say) as request:
        yield request


@contextmanager
def with_builds(request: Request, folder: Path, say: Callable[[str], None]) -> Iterator[Request]:
    """A request whose worktrees are built, reset and locked. `folder` is that of its run."""
    trees = [options.worktree for options in request.sides.values() if options.worktree]
    if not trees or os.environ.get(HERE):  # A lab host has its own copy of what the task names.
        yield request
        return
    cache = BuildCache(make_log_folder(folder), say)
    try:
        with cache.restored(trees, request.options.wait) as restored:
            pairs = zip(request.sides.items(), restored, strict=True)
            sides = {side: options.in_worktree(tree) for (side, options), tree in pairs}
            yield replace(request, sides=sides)
    except BuildFailed as error:
        raise BadInput(f"A side of the run had to be built again, but {error}.") from error
