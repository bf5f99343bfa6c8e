"""Completes flags and their values for a shell. invoke itself completes the names of tasks."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import invoke

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import Option, switch
from benchlab.tasks.task import Task

with lazy_imports():
    from benchlab.lab import file as lab_file
    from benchlab.targets import address


def complete(words: Sequence[str], tasks: Mapping[str, Task]) -> None:
    """Print the candidates and exit, if the line ends in a flag of benchlab's or in its value."""
    named = [tasks[word] for word in words if word in tasks]
    if not named:
        return
    candidates = _candidates(named[-1], words, tasks)
    if candidates is not None:
        print("\n".join(candidates))
        raise invoke.Exit(code=0)


def _candidates(task: Task, words: Sequence[str], tasks: Mapping[str, Task]) -> list[str] | None:
    """A shell sends the word under the cursor only if it has a character, and filters by it."""
    flags = {flag.spelling: flag for flag in task.flags if not flag.positional}
    flags |= {f"-{flag.short}": flag for flag in task.flags if flag.short}
    last = words[-1]
    if last in flags and flags[last].kind is not switch:
        return list(_values(flags[last], tasks))
    if last.startswith("-"):
        return list(flags)
    previous = flags.get(words[-2]) if len(words) > 1 else None
    if previous and previous.kind is not switch:
        values = list(_values(previous, tasks))
        if last not in values:
            return values
    return None


def _values(flag: Option, tasks: Mapping[str, Task]) -> Iterator[str]:
    yield from flag.choices
    if flag.name == "task":
        yield from (task.name for task in tasks.values() if task.runs_suite)
    if flag.name == "on":
        yield from address.hop_kinds()
        with suppress(BadInput):
            lab = lab_file.load_lab()
            yield from (*lab.targets, *lab.pools)
