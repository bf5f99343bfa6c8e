"""What a task has to show. Only `benchlab.tasks` prints it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """Rows of text under their column titles."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    right: Collection[str] = ()
    """The columns that hold numbers, and are aligned to the right."""


@dataclass(frozen=True)
class Output:
    """What a task shows, for people and as JSON."""

    parts: Sequence[str | Table] = ()
    """Lines and tables for standard output."""
    data: object = None
    """The JSON data that `--format json` prints in place of `parts`."""
    failed: bool = False
    """Whether what the task checked is at fault, which is exit status 1."""
