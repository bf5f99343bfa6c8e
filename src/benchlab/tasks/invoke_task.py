"""A benchlab task as an invoke task."""

import gc
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import invoke
from invoke.parser.context import to_flag

from benchlab.engine.signals import interruptible
from benchlab.options import Values, find_option
from benchlab.tasks import preparser
from benchlab.tasks.status import FAILED, OK, guarded, say
from benchlab.tasks.task import Task

_SETTINGS = "benchlab_settings"
"""The one argument that invoke's parser sees. It holds all that the pre-parser has read."""


class InvokeTask(invoke.Task[Any]):
    """Called from Python, it takes the flags as keywords: `task(context, "a.toml", repeats=3)`.

    A status other than 0 raises `invoke.Exit`, which ends a chain of tasks.
    """

    def __init__(self, task: Task) -> None:
        def body(context: invoke.Context, /, *args: Any, **kwargs: Any) -> int:
            with interruptible(), _rare_collections():
                status = guarded(partial(_run, task, context, args, kwargs))
            if status == FAILED and context.config.run.warn:
                say(f"warning: {task.name} failed, and --warn-only lets the next task run.")
            elif status:
                raise invoke.Exit(code=status)
            return status

        body.__doc__ = task.summary
        super().__init__(body, name=task.name.rpartition(".")[2], positional=())
        self.declaration = task

    # invoke takes tasks of one name and one body's code for the same, and runs only the first.
    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def __deepcopy__(self, memo: object) -> "InvokeTask":
        """invoke copies the collection of a `tasks.py`. A declaration is frozen, and is shared."""
        return self

    def get_arguments(self, ignore_unknown_help: bool | None = None) -> list[invoke.Argument]:
        return [invoke.Argument(_SETTINGS)]


def respell(words: preparser.TaskWords) -> list[str]:
    """A task's words as invoke's parser reads them."""
    return [*words.core_words, f"{to_flag(_SETTINGS)}={json.dumps(words.settings)}"]


@contextmanager
def _rare_collections() -> Iterator[None]:
    """A task's samples live until it ends, so collecting garbage often would only cost time."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _run(task: Task, context: invoke.Context, args: Sequence[Any], kwargs: Values) -> int:
    settings = dict(kwargs)
    settings |= json.loads(settings.pop(_SETTINGS, None) or "{}")
    remaining = list(args)
    for flag in task.positionals:
        if remaining and flag.many:
            settings[flag.key], remaining = remaining, []
        elif remaining:
            settings[flag.key] = remaining.pop(0)
    if remaining:
        raise task.unknown(str(remaining[0]))
    if context.config.run.dry and not find_option(task.flags, "dry-run"):
        say(f"{task.name} was not run, because of --dry.")
        return OK
    return task.run(task.read(_core_settings(task, context.config)) | task.read(settings))


def _core_settings(task: Task, config: invoke.Config) -> Values:
    """invoke's --dry, --echo, --hide and --command-timeout, as those flags that the task has."""
    settings = {"dry_run": config.run.dry, "timeout": config.timeouts.command}
    if config.run.hide:
        settings["log_level"] = "silence"
    elif config.run.echo:
        settings["log_level"] = "debug"
    return {key: value for key, value in settings.items() if value and find_option(task.flags, key)}


def make_namespace(tasks: Sequence[Task]) -> invoke.Collection:
    """The tasks as a collection. A plug-in's task cannot replace a built-in one of its name."""
    root = invoke.Collection()
    for task in tasks:
        *groups, name = task.name.split(".")
        collection = root
        for group in map(root.transform, groups):
            if group not in collection.collections:
                collection.add_collection(invoke.Collection(group))
            collection = collection.collections[group]
        if name not in collection.tasks:
            collection.add_task(InvokeTask(task))
    return root
