"""The tasks as invoke sees them: for `--list`, `--help` and completion.

invoke's parser cannot read the originals' command lines (`-l 4 6 8`), hands undeclared flags such as `-c` to
its own core, and exits 1 for bad input. So a task's words always go to benchlab's parser, as they were typed.
"""

import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import invoke

from benchlab import __version__
from benchlab.options import switch
from benchlab.tasks.main import run_task
from benchlab.tasks.registry import all_tasks
from benchlab.tasks.status import BAD_INPUT, say
from benchlab.tasks.task import Task, described

_INFORMATIVE = ("help", "list", "complete", "version", "print-completion-script")


class _InvokeTask(invoke.Task[Any]):
    def __init__(self, task: Task) -> None:
        def body(context: invoke.Context, **_: object) -> None:
            _hand_over(sys.argv[1:])

        body.__doc__ = task.summary
        super().__init__(body, name=task.name.rpartition(".")[2], positional=())
        self._options = task.options

    def __eq__(self, other: object) -> bool:
        return self is other

    def __hash__(self) -> int:
        return id(self)

    def get_arguments(self, ignore_unknown_help: bool | None = None) -> list[invoke.Argument]:
        return [
            invoke.Argument(
                names=(option.name, *filter(None, [option.short])),
                kind=bool if option.kind is switch else str,
                help=(f"Given as {option.placeholder}, with no flag. " if option.positional else "")
                + described(option),
            )
            for option in self._options
        ]


def collection() -> invoke.Collection:
    """The namespace of all tasks. When the command line names a task, that task runs instead."""
    _hand_over(sys.argv[1:])
    root = invoke.Collection()
    for task in all_tasks():
        group = task.name.rpartition(".")[0]
        if group and group not in root.collections:
            root.add_collection(invoke.Collection(group))
        (root.collections[group] if group else root).add_task(_InvokeTask(task))
    return root


def run_program(words: Sequence[str]) -> NoReturn:
    """Answer a command line that starts with one of invoke's own flags."""
    invoke.Program(__version__, collection(), "benchlab", "benchlab").run(["benchlab", *words])
    sys.exit()


def _hand_over(words: Sequence[str]) -> None:
    core = invoke.parser.Parser(initial=invoke.Program().initial_context, ignore_unknown=True)
    try:
        parsed = core.parse_argv(list(words))
    except invoke.ParseError as error:
        say(f"error: {error}")
        sys.exit(BAD_INPUT)
    flags = parsed[0].args
    if parsed.unparsed and not any(flags[name].value for name in _INFORMATIVE):
        name, *rest = words[words.index(parsed.unparsed[0]) :]
        sys.exit(run_task([name, *(["--dry-run"] if flags["dry"].value else []), *rest]))
