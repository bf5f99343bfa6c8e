"""`bench.all`: every suite that this machine can run."""

from benchlab.engine.flags import COMMON
from benchlab.options import Option, Values, switch
from benchlab.tasks.task import Task

DOWNLOAD = Option(
    "download", "Also run the suites that first need a large download or build.", switch
)


def _run_all(given: Values) -> int:
    from benchlab.tasks.tour import run_all

    return run_all(given)


_OPTIONS = (DOWNLOAD, *(option for option in COMMON if option.name not in ("versus", "filter")))

TASKS = (
    Task(
        "bench.all",
        "Run every suite that this machine can run.",
        _OPTIONS,
        _run_all,
        fills_defaults=False,
    ),
)
