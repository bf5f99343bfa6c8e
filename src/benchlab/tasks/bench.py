"""The tasks that run one suite, and `bench.resume`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from benchlab.engine.flags import COMMON, FORMAT, STORE
from benchlab.options import Option, Values
from benchlab.suites.base import Suite
from benchlab.tasks.task import Task

RUN = Option("run", "A run's folder, its id, or latest.", default="latest", positional=True)


def suite_task(suite: Suite[Any]) -> Task:
    return Task(suite.task, suite.summary, suite.flags, partial(_run, suite), fills_defaults=False)


def _run(suite: Suite[Any], given: Values) -> int:
    from benchlab.tasks.measure import run_suite

    return run_suite(suite, given)[0]


def _resume(values: Values) -> int:
    from benchlab.results.store import find
    from benchlab.tasks.measure import resume_run

    patience = {
        option.key: values[option.key] for option in _PATIENCE if values[option.key] is not None
    }
    return resume_run(find(values["run"], Path(values["store"])), values["format"], patience)


_PATIENCE = [
    replace(option, help=f"{option.help} Default: the run's own.", default=None)
    for option in COMMON
    if option.name in ("wait", "reconnect")
]

TASKS = (
    Task("bench.resume", "Finish an interrupted run.", (RUN, *_PATIENCE, STORE, FORMAT), _resume),
)
