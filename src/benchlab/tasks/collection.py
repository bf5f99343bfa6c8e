"""All tasks: one for each suite, the suites' extra tasks, and those of the modules here."""

from collections.abc import Iterator

from benchlab.suites import all_suites
from benchlab.tasks import (
    bench,
    checks,
    compare,
    exchange,
    history,
    lab,
    report,
    results,
    revisions,
    team,
    toolchain,
)
from benchlab.tasks.suite_tasks import tasks_of
from benchlab.tasks.task import Task

_MODULES = (
    bench,
    revisions,
    lab,
    results,
    compare,
    history,
    report,
    exchange,
    team,
    toolchain,
    checks,
)


def all_tasks() -> Iterator[Task]:
    for module in _MODULES:
        # isinstance would load each lazily imported module, by asking it for its class.
        yield from (value for value in vars(module).values() if type(value) is Task)
    for suite in all_suites():
        yield from tasks_of(suite)
