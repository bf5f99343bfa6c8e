"""`bench.sweep`: one stored run for each commit of a range, coarse to fine."""

import hashlib
import shlex
import socket
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

from benchlab.engine.run import stored_request
from benchlab.errors import BadInput, CheckFailed
from benchlab.masking.secrets import known
from benchlab.options import Values
from benchlab.report.progress import progress
from benchlab.results import store
from benchlab.results.history import RunSummary
from benchlab.workflows.building import BuildFailed
from benchlab.workflows.builds import BuildCache
from benchlab.workflows.catalog import Catalog
from benchlab.workflows.git import Checkout, Commit
from benchlab.workflows.measure import MeasuredRun, measure, resume
from benchlab.workflows.provenance import task_line
from benchlab.workflows.revision_options import SweepOptions
from benchlab.workflows.revisions import TaskTemplate
from benchlab.workflows.stored_run import StoredRun
from benchlab.worktree import Worktree

FOLDER = ".sweeps"
"""The store's folder for build logs, and for a mark on each commit that does not build."""

Outcome = Literal["measured", "stored", "failed", "does not build"]


@dataclass(frozen=True)
class SweptCommit:
    commit: Commit
    outcome: Outcome
    detail: str
    """The run's id, or why the commit does not build."""


def sweep(
    options: SweepOptions, task: TaskTemplate, store_folder: Path, say: Callable[[str], None]
) -> Iterator[SweptCommit]:
    repo = task.repo
    hashes = _commits(repo, options.commits)
    logs = (
        store_folder
        / FOLDER
        / hashlib.sha256(ascii(task.build_of(None) or None).encode()).hexdigest()[:12]
    )
    store.make_ignored_folder(logs)
    cache = BuildCache(logs, say, options.build_timeout, options.keep)
    stored = _stored_runs(task, set(hashes), store_folder, Catalog(store_folder, say))
    for name in coarse_to_fine(hashes):
        commit, earlier = repo.commit(name), stored.get(name)
        mark = logs / f"{name}.broken"
        if earlier and _is_settled(earlier, retry=options.retry):
            yield SweptCommit(commit, "stored", earlier.id)
        elif mark.exists() and not options.retry:
            yield SweptCommit(commit, "does not build", mark.read_text())
        elif earlier and earlier.status == "unfinished":
            yield _build_and_measure(task, cache, commit, store_folder / earlier.folder, mark)
        else:
            yield _build_and_measure(task, cache, commit, None, mark)


def coarse_to_fine(items: Sequence[str]) -> Iterator[str]:
    """Both ends, and then the middle of each gap, so that a sweep is useful whenever it stops."""
    yield from dict.fromkeys([*items[-1:], *items[:1]])
    gaps = deque([(0, len(items) - 1)])
    while gaps:
        low, high = gaps.popleft()
        if high - low > 1:
            middle = (low + high) // 2
            yield items[middle]
            gaps += [(low, middle), (middle, high)]


def _commits(repo: Checkout, text: str) -> list[str]:
    """The hashes of a range, oldest first. A merged branch counts as its merge commit."""
    first, dots, last = text.partition("..")
    if not dots or not first or last.startswith("."):
        raise BadInput(f"'{text}' is no range. Write A..B, for the commits after A up to B.")
    start, end = repo.commit(first), repo.commit(last or "HEAD")
    repo.require_whole_range(start, end)
    hashes = repo.between([start], end, "--first-parent")
    if not hashes:
        raise BadInput(f"{text} holds no commit. The older end comes first.")
    return hashes[::-1]


def _is_settled(run: RunSummary, *, retry: bool) -> bool:
    return run.status == "passed" or (run.status == "failed" and not retry)


def _stored_runs(
    task: TaskTemplate, hashes: set[str], store_folder: Path, catalog: Catalog
) -> dict[str, RunSummary]:
    """Each commit's run of the same task and build on this machine. One that passed is best."""
    request = task.request({None: task.stand_in}, {})

    def has_same_build(run: RunSummary) -> bool:
        """A run in the user's own checkout does not know its build, and stands for any."""
        record = store.load(store_folder / run.folder)
        if not record.options.get("checkout") or not record.provenance:
            return True
        build = task.build_of(run.commit)
        known().learn(build)
        is_same_list = _further_tasks(record.options) == _further_tasks(request.options.to_values())
        return is_same_list and record.provenance.build == known().mask(build)

    @cache
    def workload(line: str) -> Values | None:
        """The flags of a task line that affect the result, however a release spelled the line."""
        with suppress(BadInput, ValueError):
            name, *words = task.stand_in.portable(shlex.split(line))
            if name == request.suite.task:
                given = task.parse(words)
                flags = (flag for flag in request.suite.flags if flag.role.affects_result)
                return {flag.key: given.get(flag.key) for flag in flags}
        return None

    wanted = workload(task_line(request, request.options, task.stand_in))
    # The task's own flags name any other machine.
    host = None if request.options.on or request.options.machine else socket.gethostname()
    fitting = [
        run
        for run in catalog.runs()
        if run.commit in hashes
        and run.task
        and workload(run.task) == wanted
        and (not host or not run.machines or host in run.machines)
        and has_same_build(run)
    ]
    fitting.sort(key=lambda run: (run.status == "passed", run.status != "unfinished"))
    return {run.commit: run for run in fitting if run.commit}


def _further_tasks(options: Values) -> list[str]:
    return [known().mask(each["line"]) for each in options.get("further_tasks", ())]


def _build_and_measure(
    task: TaskTemplate, cache: BuildCache, commit: Commit, unfinished: Path | None, mark: Path
) -> SweptCommit:
    try:
        with cache.built(task.worktree(commit.hash)) as tree:
            mark.unlink(missing_ok=True)
            measured = _measure(task, tree, unfinished)
    except BuildFailed as error:
        mark.write_text(error.cause)
        return SweptCommit(commit, "does not build", error.cause)
    except (BadInput, CheckFailed) as error:  # An old commit may lack the suite file or program.
        return SweptCommit(commit, "failed", str(error))
    finally:
        cache.trim()
    measured.require_verdict()
    run = measured.judged
    return SweptCommit(commit, "measured" if run.status == "passed" else "failed", run.id)


def _measure(task: TaskTemplate, tree: Worktree, unfinished: Path | None) -> MeasuredRun:
    request = task.request({None: tree}, {})
    with progress(request.options.log_level) as listener:
        if unfinished:
            with suppress(BadInput):  # The new build differs from the run's.
                stored = StoredRun.load(unfinished)
                earlier = stored_request(unfinished, stored.run, {})
                if earlier.options.worktree:
                    earlier = replace(earlier, sides={None: earlier.options.in_worktree(tree)})
                return resume(stored, earlier, listener)
        return measure(request, listener)
