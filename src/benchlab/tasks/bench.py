"""`bench.resume` and `bench.all`."""

from benchlab.lazy import lazy_imports
from benchlab.options import (
    FormatOptions,
    Option,
    StoreOptions,
    Values,
    amount,
    option,
    options_dataclass,
    switch,
)
from benchlab.suites.options import RunOptions
from benchlab.tasks.task import Task

with lazy_imports():
    from benchlab.tasks import bench_all, running


@options_dataclass
class ResumeOptions(StoreOptions, FormatOptions):
    run: str = option("A run's folder, its id, or latest.", default="latest", positional=True)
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


def _resume(options: ResumeOptions) -> int:
    waits = {"reconnect": options.reconnect, "wait": options.wait}
    changes = {key: seconds for key, seconds in waits.items() if seconds is not None}
    return running.resume_run(options.run, options.store, changes, as_json=options.format == "json")


def _run_all(given: Values) -> int:
    return bench_all.run_all(given)


_ALL_FLAGS = (
    Option("download", "Also run the suites that first need a large download or build.", switch),
    *(flag for flag in RunOptions.flags() if flag.name not in ("versus", "filter")),
)

TASKS = (
    Task.of("bench.resume", "Finish an interrupted run.", ResumeOptions, _resume),
    Task(
        "bench.all",
        "Run every suite that this machine can run.",
        _ALL_FLAGS,
        _run_all,
        fills_defaults=False,
    ),
)
