"""Verdicts on the two sides of an A/B run."""

from collections.abc import Sequence
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.results.record import Case, Run


def screen(run: Run) -> tuple[Sequence[Case], int]:
    """The cases to measure again after the first rounds, and for how many rounds."""
    return (), 0


def judge(run: Run, folder: Path, *, talk: bool) -> int:
    """Write `comparison.json`, print it if asked to, and return the exit status."""
    raise BadInput("Both sides were measured, but this version cannot compare them.")
