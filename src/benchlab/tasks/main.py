"""The `benchlab` command."""

import sys
from collections import deque
from collections.abc import Sequence
from typing import NoReturn

from benchlab.engine.signals import interruptible
from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import Values
from benchlab.tasks import fallback
from benchlab.tasks.collection import find_task
from benchlab.tasks.status import guarded
from benchlab.tasks.task import Task

with lazy_imports():
    from benchlab.tasks import program


def main() -> NoReturn:
    sys.exit(guarded(lambda: run_task(sys.argv[1:])))


def run_task(words: Sequence[str]) -> int:
    """Run a command line, and return its exit status.

    Importing invoke takes longer than converting most logs, so a line with one task and nothing
    for invoke to do is run without it.
    """
    single = _single_task(words)
    if not single:
        return program.run(words)
    task, given = single
    with interruptible():
        return guarded(lambda: task.run(given))


class _TaskNames:
    def __contains__(self, word: object) -> bool:
        return find_task(str(word)) is not None


def _single_task(words: Sequence[str]) -> tuple[Task, Values] | None:
    own, rest = fallback.split_rest(words)
    remaining = deque(own)
    task = find_task(remaining.popleft()) if remaining else None
    if not task:
        return None
    try:
        taken = fallback.take_words(task, remaining, rest, fallback.CommandLine(_TaskNames()))
        return None if remaining else (task, task.read(taken.settings))
    except BadInput:  # The word may be --help or another of invoke's flags.
        return None
