"""Verdicts on the two sides of an A/B run. Every run imports this, so the analysis is imported when needed."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from benchlab.errors import BadInput
from benchlab.paths import own_command, shown
from benchlab.results.record import Case, Run
from benchlab.tasks.status import FAILED, LAB_FAULT, OK

if TYPE_CHECKING:
    from benchlab.results.comparison import Comparison


def screen(run: Run) -> tuple[Sequence[Case], int]:
    """The cases to measure again after the first rounds, and for how many rounds."""
    from benchlab.analysis import interleaved
    from benchlab.analysis.rule import Rule

    return interleaved.screen(run, Rule.of(run.options))


def judge(run: Run, folder: Path, *, talk: bool) -> int:
    """Write `comparison.json`, print it if asked to, and return the exit status."""
    from benchlab.analysis.interleaved import compare_sides
    from benchlab.analysis.rule import Rule
    from benchlab.report.verdicts import print_comparison
    from benchlab.results.comparison import save

    rule = Rule.of(run.options)
    try:
        rule.check(run.cases)
    except BadInput as error:  # Only now are the metrics known.
        again = f"{own_command()} results.compare {shlex.quote(shown(folder))} --metric NAME"
        raise BadInput(f"{error} The samples are kept. Judge them with: {again}") from error
    comparison = compare_sides(run, rule)
    save(comparison, folder)
    if talk:
        print_comparison(comparison)
    return status_of(comparison)


def status_of(comparison: "Comparison") -> int:
    if any(case.kind == "error" for case in comparison.unmatched):
        return LAB_FAULT
    return FAILED if comparison.failures else OK
