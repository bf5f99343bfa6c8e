"""Print comparisons in a terminal."""

from collections.abc import Sequence

from benchlab.report.findings import findings_table
from benchlab.report.table import print_labelled, print_lines
from benchlab.report.terminal import print_data_table
from benchlab.results.answer import HOW_TO_ACCEPT, Answer


def print_sides(answer: Answer) -> None:
    """Print what was compared."""
    comparison = answer.comparison
    if comparison.method == "stored":
        print_lines([f"Base: {comparison.base}", f"Changed: {comparison.changed}"])
        print_lines(comparison.differences)
    else:
        print_lines([f"Changed side: {answer.changed_side}"])
        print_lines(f"  {difference}" for difference in comparison.differences)
    print_lines([""])


def print_findings(answer: Answer) -> None:
    """Print the full table: the verdict on every metric of every case."""
    if answer.comparison.cases:
        print_data_table(findings_table(answer.comparison.cases, answer.names))
        print_lines([""])


def print_answer(answer: Answer, problems: Sequence[str] = ()) -> None:
    """The gate's outcome comes after any `problems`, because a CI log is read from its end."""
    print_labelled([(line.kind, str(line)) for line in answer.lines])
    print_lines([*answer.rest, *problems, *([""] if problems else []), answer.outcome])
    if answer.comparison.trailers:
        print_lines([HOW_TO_ACCEPT, *answer.comparison.trailers])
    print_lines(filter(None, [answer.comparison.advice]))
