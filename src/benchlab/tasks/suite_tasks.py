"""A suite's tasks: the one that runs it, and extra ones such as `onednn.convert`."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

from benchlab.lazy import lazy_imports
from benchlab.options import Options, Values
from benchlab.output import Output
from benchlab.suites.base import Needs, Suite, SuiteTask
from benchlab.tasks import status
from benchlab.tasks.task import Task

with lazy_imports():
    from benchlab.engine import sessions
    from benchlab.tasks import running


class _Context(NamedTuple):
    suite_name: str

    def say(self, text: str) -> None:
        status.say(text)

    def session_python(self, needs: Needs) -> list[str]:
        return [sessions.ensure(self.suite_name, needs, self.say).interpreter, "-I"]


def suite_task(suite: Suite[Any]) -> Task:
    def run(given: Values) -> int:
        return running.run_suite(suite, given)

    return Task(suite.task, suite.summary, suite.flags, run)


def tasks_of(suite: Suite[Any]) -> Iterator[Task]:
    yield suite_task(suite)
    for task in suite.extra_tasks():
        body = partial(_run, task, _Context(suite.name))
        yield Task.of(task.name, task.summary, task.options, body)


def _run(task: SuiteTask[Any], context: _Context, options: Options) -> Output:
    return task.run(options, context)
