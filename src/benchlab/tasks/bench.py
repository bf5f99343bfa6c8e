"""`bench.all`, and the tasks that go on with a stored run."""

from dataclasses import dataclass

from benchlab.lazy import lazy_imports
from benchlab.options import FormatOptions, Option, StoreOptions, amount, option, seconds, switch
from benchlab.run_options import RunOptions
from benchlab.tasks.task import Task, task

with lazy_imports():
    from benchlab.tasks import attaching, bench_all, explaining, running


@dataclass(frozen=True, kw_only=True)
class StoredRunOptions(StoreOptions, FormatOptions):
    run: str = option("A run's folder, its id, or latest.", default="latest", positional=True)


@dataclass(frozen=True, kw_only=True)
class ExtendOptions(StoredRunOptions):
    budget: float | None = option(
        "Go on for this long. Default: until all cases are decided, and open ones have three times "
        "their rounds.",
        seconds,
        metavar="SECONDS",
    )


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(StoredRunOptions):
    filter: list[str] = option(
        "Profile the cases that match, whatever their verdict. Default: those that regressed.",
        many="repeated",
        metavar="GLOB",
    )
    profiler: str | None = option(
        "Default: the first that fits the command and is on the target.",
        choices=("py-spy", "perf", "valgrind"),
    )


@dataclass(frozen=True, kw_only=True)
class ResumeOptions(StoredRunOptions):
    reconnect: float | None = option(
        "How long to keep trying after a lost link. Default: the run's own.",
        amount,
        metavar="SECONDS",
    )
    wait: float | None = option(
        "How long to wait for a target that is held or too hot. Default: the run's own.",
        amount,
        metavar="SECONDS",
    )


@dataclass(frozen=True, kw_only=True)
class JobOptions(StoreOptions):
    run: str = option(
        "A detached run's folder, its id, or latest.", default="latest", positional=True
    )
    on: str | None = option("The host of a run that another machine started.", metavar="TARGET")


@dataclass(frozen=True, kw_only=True)
class AttachOptions(JobOptions, FormatOptions):
    pass


@task("bench.attach")
def _attach(options: AttachOptions) -> int:
    """Follow a detached run, and bring it home."""
    return attaching.attach(options.run, options.store, options.on, as_json=options.as_json)


@task("bench.cancel")
def _cancel(options: JobOptions) -> int:
    """Stop a detached run, so that it can be resumed."""
    return attaching.cancel(options.run, options.store, options.on)


@task("bench.resume")
def _resume(options: ResumeOptions) -> int:
    """Finish an interrupted run."""
    waits = {"reconnect": options.reconnect, "wait": options.wait}
    changes = {key: seconds for key, seconds in waits.items() if seconds is not None}
    return running.resume_run(options.run, options.store, changes, as_json=options.as_json)


@task("bench.extend")
def _extend(options: ExtendOptions) -> int:
    """Add rounds for a run's undecided and inconclusive cases."""
    return running.extend_run(options.run, options.store, options.budget, as_json=options.as_json)


@task("bench.explain")
def _explain(options: ExplainOptions) -> int:
    """Name the functions behind a regression."""
    return explaining.explain_stored_run(
        options.run, options.store, options.filter, options.profiler, as_json=options.as_json
    )


_DOWNLOAD = Option(
    "download", "Also run the suites that first need a large download or build.", switch
)
_ALL = Task(
    "bench.all",
    "Run every suite that this machine can run.",
    [_DOWNLOAD, *(flag for flag in RunOptions.flags() if flag.for_all_suites)],
    lambda given: bench_all.run_all(given),  # This keeps the module from loading for a listing.
)
