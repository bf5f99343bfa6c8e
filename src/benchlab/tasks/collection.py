"""All tasks: one for each suite, the suites' extra tasks, and those of the modules here."""

from collections.abc import Iterator

import invoke

from benchlab.suites import all_suites
from benchlab.tasks import (
    bench,
    checks,
    compare,
    exchange,
    lab,
    report,
    results,
    revisions,
    toolchain,
)
from benchlab.tasks.invoke_task import InvokeTask
from benchlab.tasks.suite_tasks import extra_tasks
from benchlab.tasks.task import Task

_MODULES = (bench, revisions, checks, compare, exchange, lab, report, results, toolchain)


def all_tasks() -> Iterator[Task]:
    for module in _MODULES:
        yield from module.TASKS
    for suite in all_suites():
        yield bench.suite_task(suite)
        yield from extra_tasks(suite)


def make_namespace() -> invoke.Collection:
    """Of two tasks with one name the first counts, so a plug-in cannot replace a built-in one."""
    root = invoke.Collection()
    for task in all_tasks():
        *groups, name = task.name.split(".")
        collection = root
        for group in groups:
            if collection.transform(group) not in collection.collections:
                collection.add_collection(invoke.Collection(group))
            collection = collection.collections[collection.transform(group)]
        if name not in collection.tasks:
            collection.add_task(InvokeTask(task))
    return root
