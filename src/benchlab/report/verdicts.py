"""Print comparisons and histories in a terminal."""

from collections.abc import Sequence

from benchlab.report import tables
from benchlab.report.terminal import print_data_table, print_lines
from benchlab.results.comparison import Comparison, format_ratio
from benchlab.results.history import ChangePoint, Series
from benchlab.text import plural
from benchlab.units import quantity

MAX_SERIES_IN_FULL = 10


def print_comparison(comparison: Comparison) -> None:
    """Print the verdicts that gate and the changes in other metrics, then the gate's result."""
    if comparison.method == "stored":
        print_lines([f"Base: {comparison.base}", f"Changed: {comparison.changed}"])
        print_lines([*comparison.differences, ""])
    else:
        print_lines(["", f"Changed side: {comparison.changed}"])
    findings = [
        finding
        for finding in comparison.cases
        if finding.gates or finding.verdict in ("regressed", "improved")
    ]
    for table in (tables.findings_table(findings), tables.unmatched_table(comparison.unmatched)):
        if table.rows:
            print_data_table(table)
            print_lines([""])
    print_lines([comparison.summary])
    print_lines(["The gate fails." if comparison.failures else "The gate passes."])
    print_lines(f"  {failure}" for failure in comparison.failures)


def print_history(all_series: Sequence[Series]) -> None:
    """Print every run of a few series, or a line for each of many, and then the change points."""
    if len(all_series) <= MAX_SERIES_IN_FULL:
        for series in all_series:
            print_lines([_title(series)])
            print_data_table(tables.points_table(series))
            print_lines([""])
    else:
        print_data_table(tables.series_table(all_series))
        advice = f"--filter or --suite shows every run of up to {MAX_SERIES_IN_FULL} cases."
        print_lines([advice, ""])
    print_lines(f"warning: {_title(series)}: {series.note}" for series in all_series if series.note)
    changes = [
        f"  {_title(series)} {_describe(series, change)}"
        for series in all_series
        for change in series.change_points
    ]
    print_lines([plural(len(changes), "change point") + (":" if changes else "."), *changes])


def _title(series: Series) -> str:
    title = f"{series.suite} {series.label} {series.metric}"
    return f"{title} on {series.machine}" if series.machine else title


def _describe(series: Series, change: ChangePoint) -> str:
    before, after = quantity(change.before, series.unit), quantity(change.after, series.unit)
    text = f"{change.verdict} from {before} to {after}"
    if change.ratio is not None:
        text += f" (ratio {format_ratio(change.ratio)})"
    previous = series.points[change.index - 1]
    if previous.revision and change.revision and previous.revision != change.revision:
        return f"{text}, between {previous.revision} and {change.revision}."
    return f"{text}, between {previous.run} and {change.run}."
