"""The `benchlab` command: invoke, with benchlab's tasks built in."""

import sys
from collections.abc import Sequence
from typing import NoReturn

import invoke

from benchlab import __version__
from benchlab.tasks import namespace
from benchlab.tasks.status import guarded

_INTRODUCTION = """\
Usage: benchlab TASK [flags] [TASK [flags] ...]

Measure benchmarks on any target, and compare them. For example:

  benchlab bench.run examples/sort.toml --versus lines=20000 results.report latest

`benchlab TASK --help` lists a task's flags.
"""


class _Program(invoke.Program):
    def print_help(self) -> None:
        print(_INTRODUCTION)
        self.list_tasks()
        print("Flags of invoke, which go before the first task:\n")
        self.print_columns(self.initial_context.help_tuples())

    def task_list_opener(self, extra: str = "") -> str:
        return "Tasks"


def main() -> NoReturn:
    sys.exit(guarded(lambda: run_task(sys.argv[1:])))


def run_task(words: Sequence[str]) -> int:
    """Run a command line, and return its exit status."""
    program = _Program(__version__, namespace, "benchlab", "benchlab", binary_names=["benchlab"])
    try:
        program.run(["benchlab", *words])
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0
