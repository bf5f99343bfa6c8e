"""Runs a command line through invoke, with the hook that brings in the pre-parser.

invoke has no hook between loading `tasks.py` and parsing the tasks' words, so `namespace`
wraps `Program.parse_tasks`. A command line with none of benchlab's tasks is parsed as before.
"""

import os
import sys
from collections import deque
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import invoke
from invoke.parser.context import ParserContext
from invoke.parser.parser import Parser

from benchlab import __version__
from benchlab.errors import BadInput
from benchlab.tasks import completion, preparser
from benchlab.tasks.collection import all_tasks, tasks_for
from benchlab.tasks.invoke_task import InvokeTask, make_namespace, respell
from benchlab.tasks.status import BAD_INPUT, error_line
from benchlab.tasks.task import Task
from benchlab.text import printable, require_known

TaskNames = Mapping[str, Sequence[str]]
"""Each task's name in the collection, with its aliases."""

_invokes_parse_tasks = invoke.Program.parse_tasks


_INTRODUCTION = """\
Usage: benchlab TASK [flags] [TASK [flags] ...]

Measure benchmarks on any target, and compare them. For example:

  benchlab bench.run examples/sort.toml --versus lines=20000 results.report latest

`benchlab TASK --help` lists a task's flags.
"""


@cache
def namespace() -> invoke.Collection:
    return _hooked(all_tasks())


def _hooked(tasks: Sequence[Task]) -> invoke.Collection:
    invoke.Program.parse_tasks = _parse_tasks  # type: ignore[method-assign, assignment]
    return make_namespace(tasks)


def run(words: Sequence[str]) -> int:
    """Run a command line of the `benchlab` command through invoke, and return its exit status."""
    tasks = _hooked(tasks_for(words))
    program = _Program(__version__, tasks, "benchlab", "benchlab", binary_names=["benchlab"])
    try:
        program.run(["benchlab", *words])
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


class _Program(invoke.Program):
    def print_help(self) -> None:
        print(_INTRODUCTION)
        self.list_tasks()
        print("Flags of invoke, which go before the first task:\n")
        self.print_columns(self.initial_context.help_tuples())

    def task_list_opener(self, extra: str = "") -> str:
        return "Tasks"


def _parse_tasks(program: invoke.Program) -> None:
    # invoke turns the bytecode cache off, and benchlab would be compiled anew at each start.
    sys.dont_write_bytecode = bool(os.environ.get("PYTHONDONTWRITEBYTECODE"))
    names = program.collection.task_names  # invoke walks the whole collection for each reading.
    tasks = _benchlab_tasks(program.collection, names)
    if not tasks:
        return _invokes_parse_tasks(program)
    if program.args.complete.value:
        completion.complete(program.core.remainder.split(), tasks)
    rest = preparser.split_rest(program.argv)[1]
    try:
        program.core.unparsed = _respell_all(program, names, tasks, rest)
        _invokes_parse_tasks(program)
    except (BadInput, invoke.ParseError) as error:
        raise invoke.Exit(printable(error_line(error)), BAD_INPUT) from error
    if program.args.help.value in tasks:
        print(tasks[program.args.help.value].help())
        raise invoke.Exit(code=0)
    return None


def _benchlab_tasks(collection: invoke.Collection, task_names: TaskNames) -> dict[str, Task]:
    """benchlab's tasks under their names in the collection, where a user may have nested them."""
    tasks: dict[str, Task] = {}
    for name, aliases in task_names.items():
        task = collection[name]
        if isinstance(task, InvokeTask):
            tasks |= dict.fromkeys([name, *aliases], task.declaration)
    return tasks


def _respell_all(
    program: invoke.Program, task_names: TaskNames, tasks: Mapping[str, Task], rest: Sequence[str]
) -> list[str]:
    collection = program.collection
    # invoke writes the underscores in a task's name as dashes. A plug-in's task answers to both.
    names = {task.name: name for name, task in tasks.items()}
    for name, aliases in task_names.items():
        names |= {each: each for each in (name, *aliases)}
    core_flags = {"-h": False, "--help": False}
    for flag, argument in program.initial_context.flags.items():
        core_flags.setdefault(flag, argument.takes_value)
    line = preparser.CommandLine(names, core_flags)
    words = deque(program.core.unparsed)
    respelled = []
    while words:
        word = words.popleft()
        require_known(word, names, f"There is no task '{word}'.")
        respelled.append(names[word])
        if names[word] in tasks:
            respelled += respell(preparser.take_words(tasks[names[word]], words, rest, line))
        else:
            respelled += _take_users_words(collection[word], words, line)
    return respelled


def _take_users_words(
    task: invoke.Task[Any], words: deque[str], line: preparser.CommandLine
) -> list[str]:
    """The words of a user's own task. A task's name is one of them where invoke needs a value."""
    context = ParserContext(args=task.get_arguments(ignore_unknown_help=True))
    parser = Parser(initial=context, ignore_unknown=True)
    taken: list[str] = []
    while words:
        if words[0] in line.task_names:
            try:
                parser.parse_argv(taken)
                break
            except invoke.ParseError:
                pass
        taken.append(words.popleft())
    return taken
