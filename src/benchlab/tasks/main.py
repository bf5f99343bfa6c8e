"""The `benchlab` command, which `./run`, `invoke` and the nox sessions all end in."""

import io
import sys
from collections.abc import Sequence
from typing import NoReturn

from benchlab.engine.signals import interruptible
from benchlab.errors import BadInput
from benchlab.tasks.registry import all_tasks, find_task
from benchlab.tasks.status import guarded
from benchlab.text import suggestion


def main() -> NoReturn:
    words = sys.argv[1:] or ["--list"]
    if words[0].startswith("-"):
        from benchlab.tasks.namespace import run_program

        run_program(words)
    sys.exit(run_task(words))


def run_task(words: Sequence[str]) -> int:
    """Run the task that the first word names, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    with interruptible():
        return guarded(lambda: _dispatch(words[0], words[1:]))


def _dispatch(name: str, words: Sequence[str]) -> int:
    if task := find_task(name):
        return task.run(words)
    raise BadInput(
        f"There is no task '{name}'. {suggestion(name, (task.name for task in all_tasks()))}"
    )
