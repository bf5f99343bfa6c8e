"""Writes `docs/tasks.md` from the tasks' own declarations."""

from collections.abc import Iterable, Iterator

from benchlab.options import Option, find_option
from benchlab.run_options import RunOptions
from benchlab.tasks.collection import all_tasks
from benchlab.tasks.task import usage_of

_INTRODUCTION = """# Tasks and flags

<!-- Written by `python -m benchlab.tasks.manual`. -->

`./run TASK --help` prints the same. A long flag may be written with underscores for its dashes.
A flag marked `,...` takes a comma list, and one marked `...` may be repeated.

## Flags of every suite
"""


def manual() -> Iterator[str]:
    common = RunOptions.flags()
    yield _INTRODUCTION
    yield from _table(common)
    for task in sorted(all_tasks(), key=lambda task: task.name):
        summary, flags = task.summary, task.flags
        if find_option(flags, "warmup"):
            lacking = [f"`{flag.spelling}`" for flag in common if not find_option(flags, flag.name)]
            summary += " It also takes the flags of every suite"
            summary += f", except {', '.join(lacking)}." if lacking else "."
            flags = [flag for flag in flags if flag not in common]
        yield f"\n## {task.name}\n\n{summary}"
        if flags:
            yield ""
            yield from _table(flags)


def _table(flags: Iterable[Option]) -> Iterator[str]:
    yield "| Flag | Meaning |\n|---|---|"
    for flag in flags:
        cells = (f"`{usage_of(flag)}`", flag.description)
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    print("\n".join(manual()))
