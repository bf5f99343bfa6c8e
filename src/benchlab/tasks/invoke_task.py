"""A benchlab task as an invoke task."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import invoke
from invoke.parser.context import to_flag

from benchlab.engine.signals import interruptible
from benchlab.options import Option, Values, find_option, switch
from benchlab.tasks import fallback
from benchlab.tasks.collection import all_tasks
from benchlab.tasks.status import FAILED, OK, guarded, say
from benchlab.tasks.task import REST, Task

_ESCAPE = "\0"
"""Put before each value, so that invoke cannot take one for a flag."""


class InvokeTask(invoke.Task[Any]):
    """Called from Python, it takes the flags as keywords: `task(context, "a.toml", repeats=3)`.

    A status other than 0 raises `invoke.Exit`, which ends a chain of tasks.
    """

    def __init__(self, task: Task) -> None:
        def body(context: invoke.Context, /, *args: Any, **kwargs: Any) -> int:
            with interruptible():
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
        return [_Argument(flag) for flag in self.declaration.flags]


def respell(words: fallback.TaskWords) -> list[str]:
    """A task's words as invoke's parser reads them: `--flag=value`, once for each value."""
    respelled = list(words.core_words)
    for name, setting in words.settings.items():
        if setting is True:
            respelled.append(to_flag(name))
        elif name != REST:
            respelled += [f"{to_flag(name)}={_ESCAPE}{value}" for value in setting]
    return respelled


class _Argument(invoke.Argument):
    """Only collects words. `Task.read` converts them, and its errors name the flag."""

    def __init__(self, flag: Option) -> None:
        kind: type = str
        if flag.kind is switch:
            kind = bool
        elif flag.many:
            kind = list
        help_text = flag.description
        if flag.positional:
            help_text = f"Also given as {flag.placeholder}, with no flag. {help_text}"
        names = [flag.name, flag.short] if flag.short else [flag.name]
        super().__init__(names=names, kind=kind, help=help_text)

    def set_value(self, value: Any, cast: bool = True) -> None:
        if isinstance(value, str):
            value = value.removeprefix(_ESCAPE)
        super().set_value(value, cast)


def _run(task: Task, context: invoke.Context, args: Sequence[Any], kwargs: Values) -> int:
    settings = dict(kwargs)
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


def make_namespace() -> invoke.Collection:
    """Of two tasks with one name the first counts, so a plug-in cannot replace a built-in one."""
    root = invoke.Collection()
    for task in all_tasks():
        *groups, name = task.name.split(".")
        collection = root
        for group in map(root.transform, groups):
            if group not in collection.collections:
                collection.add_collection(invoke.Collection(group))
            collection = collection.collections[group]
        if name not in collection.tasks:
            collection.add_task(InvokeTask(task))
    return root
