"""All tasks: one for each suite, the suites' extra tasks, and those of the modules here."""

import os
from collections.abc import Iterator
from importlib import import_module

from benchlab.suites import BUILT_IN, all_suites, find_suite, plug_ins
from benchlab.tasks.suite_tasks import tasks_of
from benchlab.tasks.task import Task

_MODULES = {
    "bench": ("bench", "revisions"),
    "lab": ("lab",),
    "results": ("results", "compare", "history", "report", "exchange", "team"),
    "toolchain": ("toolchain",),
    "test": ("checks",),
}
"""By the first part of a task's name, the modules whose `TASKS` have such tasks."""


def all_tasks() -> Iterator[Task]:
    for group in _MODULES:
        yield from _module_tasks(group)
    for suite in all_suites():
        yield from tasks_of(suite)


def find_task(name: str) -> Task | None:
    """Imports as little as it can, because it is asked about every word of a command line."""
    return next((task for task in _candidates(name) if task.name == name), None)


def _candidates(name: str) -> Iterator[Task]:
    group = name.partition(".")[0]
    for task_name in (name, f"bench.{group}"):
        suite = find_suite(task_name) if task_name in BUILT_IN else None
        if suite:
            yield from tasks_of(suite)
    yield from _module_tasks(group)
    if name.replace(".", "_").replace("-", "_").isidentifier() and not os.path.exists(name):
        for suite in plug_ins():
            yield from tasks_of(suite)


def _module_tasks(group: str) -> Iterator[Task]:
    for module in _MODULES.get(group, ()):
        yield from import_module(f"benchlab.tasks.{module}").TASKS
