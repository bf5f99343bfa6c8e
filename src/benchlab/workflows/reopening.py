"""The request of a finished A/B run, with the builds of its revisions if it had any."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from benchlab.engine.request import Request
from benchlab.engine.run import stored_request
from benchlab.errors import BadInput
from benchlab.lab.jobs import Job
from benchlab.workflows.builds import BuildCache
from benchlab.workflows.git import Checkout
from benchlab.workflows.revision_options import KeptBuildOptions
from benchlab.workflows.revisions import make_log_folder, replace_text
from benchlab.workflows.stored_run import StoredRun


@contextmanager
def reopened(stored: StoredRun, say: Callable[[str], None]) -> Iterator[Request]:
    """The request is valid until the block ends."""
    folder, run = stored.folder, stored.run
    job = Job.of_run(folder)
    if job and job.host.ssh:
        raise BadInput(
            f"{run.id} ran on {job.host} with copies of its inputs, which are gone. "
            "Start a detached run with --budget or --explain."
        )
    request = stored_request(folder, run, {})
    sides = dict(request.sides)
    with ExitStack() as stack:
        for side, options in request.sides.items():
            if origin := options.checkout:
                repo, building = Checkout(Path(origin["repo"])), origin["build"] or None
                cache = BuildCache(
                    repo, KeptBuildOptions(build=building), make_log_folder(folder), say
                )
                restored = cache.restored(origin["revision"], Path(origin["folder"]))
                worktree = stack.enter_context(restored)
                moved = replace_text(options.to_values(), origin["folder"], str(worktree))
                sides[side] = options.from_values(moved)
        yield replace(request, sides=sides)
