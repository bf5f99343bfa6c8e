"""Print comparisons and histories in a terminal."""

from collections.abc import Sequence

from benchlab.report.findings import findings_table
from benchlab.report.series import describe_change, points_table, series_table
from benchlab.report.table import print_labelled, print_lines
from benchlab.report.terminal import print_data_table
from benchlab.results.answer import HOW_TO_ACCEPT, Answer
from benchlab.results.history import Series
from benchlab.text import plural

MAX_SERIES_IN_FULL = 10
MAX_POINTS = 1000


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


def print_history(all_series: Sequence[Series]) -> None:
    """Print every run of a few series, or a line for each of many, and then the change points."""
    if len(all_series) <= MAX_SERIES_IN_FULL:
        for series in all_series:
            print_lines([_title(series)])
            earlier = max(0, len(series.points) - MAX_POINTS)
            if earlier:
                print_lines([f"--format json also has the {plural(earlier, 'earlier point')}."])
            print_data_table(points_table(series, start=earlier))
            print_lines([""])
    else:
        print_data_table(series_table(all_series))
        advice = f"--filter or --suite shows every run of up to {MAX_SERIES_IN_FULL} cases."
        print_lines([advice, ""])
    print_lines(f"warning: {_title(series)}: {series.note}" for series in all_series if series.note)
    print_lines(line for series in all_series for line in _cpu_changes(series))
    changes = [(series, change) for series in all_series for change in series.change_points]
    print_lines([plural(len(changes), "change point") + (":" if changes else ".")])
    for series, change in changes:
        print_lines([f"  {_title(series)} {describe_change(series, change)}."])
        print_lines(f"    {sentence}" for sentence in change.also_changed)
        if change.bisect:
            print_lines([f"    To find the commit: {change.bisect}"])


def _cpu_changes(series: Series) -> list[str]:
    if not series.cpu_changes:
        return []
    cpus = dict.fromkeys(point.cpu or "an unknown one" for point in series.points)
    return [f"{_title(series)}: each CPU is compared only with itself: {'; '.join(cpus)}."]


def _title(series: Series) -> str:
    title = f"{series.suite} {series.label} {series.metric}"
    return f"{title} on {series.machine}" if series.machine else title
