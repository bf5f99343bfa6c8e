"""All tasks. Running one imports only its own module."""

from collections.abc import Iterator
from importlib import import_module

from benchlab.suites import all_suites, find_suite
from benchlab.tasks.bench import suite_task
from benchlab.tasks.suite_tasks import extra_tasks
from benchlab.tasks.task import Task

MODULES = {
    "bench.all": "everything",
    "bench.bisect": "bisect",
    "bench.resume": "bench",
    "lab.check": "lab",
    "lab.list": "lab",
    "lab.release": "lab",
    "lab.run": "lab",
    "results.compare": "compare",
    "results.export": "exchange",
    "results.history": "compare",
    "results.import": "exchange",
    "results.list": "results",
    "results.report": "report",
    "results.show": "results",
    "results.validate": "results",
    "test": "checks",
    "toolchain.base": "toolchain",
    "toolchain.build": "toolchain",
    "toolchain.list": "toolchain",
    "toolchain.run": "toolchain",
}
"""The module in `benchlab.tasks` whose `TASKS` holds each task that does not simply run a suite."""


def find_task(name: str) -> Task | None:
    if name in MODULES:
        return next((task for task in _tasks_in(MODULES[name]) if task.name == name), None)
    suite = find_suite(name)
    if suite:
        return suite_task(suite)
    return next((task for task in all_tasks() if task.name == name), None)


def all_tasks() -> Iterator[Task]:
    for suite in all_suites():
        yield suite_task(suite)
        yield from extra_tasks(suite)
    for module in dict.fromkeys(MODULES.values()):
        yield from _tasks_in(module)


def _tasks_in(module: str) -> tuple[Task, ...]:
    tasks: tuple[Task, ...] = import_module(f"benchlab.tasks.{module}").TASKS
    return tasks
