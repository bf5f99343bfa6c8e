"""Writes `docs/tasks.md` from the tasks' own declarations."""

from collections.abc import Iterable, Iterator

from benchlab.engine.flags import COMMON
from benchlab.options import Option, switch
from benchlab.tasks.registry import all_tasks
from benchlab.tasks.task import described

_INTRODUCTION = """# Tasks and flags

<!-- Written by `python -m benchlab.tasks.manual`. -->

`./run TASK --help` prints the same. A long flag may be written with underscores for its dashes. A flag marked `,...`
takes a comma list, and one marked `...` may be repeated.

## Flags of every suite
"""


def manual() -> Iterator[str]:
    yield _INTRODUCTION
    yield from _table(COMMON)
    for task in sorted(all_tasks(), key=lambda task: task.name):
        is_suite = not task.fills_defaults
        yield f"\n## {task.name}\n\n{task.summary}{' It also takes the flags of every suite.' if is_suite else ''}"
        if own := [option for option in task.options if not (is_suite and option in COMMON)]:
            yield ""
            yield from _table(own)


def _table(options: Iterable[Option]) -> Iterator[str]:
    yield "| Flag | Meaning |\n|---|---|"
    for option in options:
        words = [f"-{option.short}," if option.short else "", option.spelling]
        words += [] if option.positional or option.kind is switch else [option.placeholder]
        more = ",..." if option.many == "list" else " ..." if option.many else ""
        cells = (f"`{' '.join(words).strip()}{more}`", described(option))
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    print("\n".join(manual()))
