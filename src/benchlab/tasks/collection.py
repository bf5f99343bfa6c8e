"""All tasks: one for each suite, the suites' extra tasks, and those of the modules here."""

from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module

from benchlab.suites import BUILT_IN, find_suite, plug_ins
from benchlab.tasks.suite_tasks import tasks_of
from benchlab.tasks.task import Task

_MODULES = {
    "bench": ("bench", "revisions", "blaming", "starting"),
    "lab": ("lab",),
    "results": ("results", "compare", "history", "report", "exchange", "team", "reviewing"),
    "toolchain": ("toolchain",),
    "test": ("checks",),
}
"""The modules that declare tasks, by the first part of those tasks' names."""


def all_tasks() -> list[Task]:
    return list(_tasks(_MODULES, BUILT_IN))


def tasks_for(words: Sequence[str]) -> list[Task]:
    """The tasks that a command line may name. Declaring all takes longer than a short run."""
    groups = {word.partition(".")[0] for word in words}
    # A suite's extra tasks are in the group of its name, as onednn.convert is.
    suites = [task for task in BUILT_IN if task in words or task.removeprefix("bench.") in groups]
    tasks = list(_tasks([group for group in _MODULES if group in groups], suites))
    if words and words[0] in [task.name for task in tasks] and "--list" not in words:
        return tasks
    return all_tasks()


def _tasks(groups: Iterable[str], suites: Iterable[str]) -> Iterator[Task]:
    for group in groups:
        for name in _MODULES[group]:
            declared = vars(import_module(f"benchlab.tasks.{name}")).values()
            # isinstance would load each lazily imported module, by asking it for its class.
            yield from (value for value in declared if type(value) is Task)
    for suite in (*filter(None, map(find_suite, suites)), *plug_ins()):
        yield from tasks_of(suite)
