"""Comparisons and histories in a terminal."""

from collections.abc import Iterator, Sequence

from benchlab.report.numbers import quantity
from benchlab.report.table import print_table
from benchlab.results.comparison import VERDICTS, Comparison, Finding, Summary
from benchlab.results.history import ChangePoint, Series
from benchlab.text import plural, printable

MAX_SERIES_IN_FULL = 10
MAX_MESSAGE_CHARACTERS = 100


def print_comparison(comparison: Comparison) -> None:
    """The verdicts that gate, and the changes in other metrics. The answer comes last, where the eye rests."""
    if comparison.method == "stored":
        _print(
            f"Base: {comparison.base}",
            f"Changed: {comparison.changed}",
            *comparison.differences,
            "",
        )
    else:
        _print("", f"Changed side: {comparison.changed}")
    shown = [
        each for each in comparison.cases if each.gates or each.verdict in ("regressed", "improved")
    ]
    if shown:
        columns = ["case", "metric", "base", "changed", "ratio", "interval", "verdict", "note"]
        shown.sort(key=lambda finding: (not finding.gates, VERDICTS.index(finding.verdict)))
        print_table(columns, list(map(_row, shown)), right=columns[2:6])
        _print("")
    if comparison.unmatched:
        rows = [
            [case.label, case.kind.replace("_", " "), _first_line(case.message)]
            for case in comparison.unmatched
        ]
        print_table(["case", "without a verdict", "message"], rows)
        _print("")
    _print(comparison.summary, "The gate fails." if comparison.failures else "The gate passes.")
    _print(*(f"  {failure}" for failure in comparison.failures))


def _print(*lines: str) -> None:
    for line in lines:
        print(printable(line))  # noqa: T201


def _row(finding: Finding) -> list[str]:
    interval = (
        " to ".join(map(ratio, finding.interval)) if finding.interval and finding.confidence else ""
    )
    medians = [_median(side, finding.unit) for side in (finding.base, finding.changed)]
    notes = "; ".join(_notes(finding))
    return [
        finding.label,
        finding.metric,
        *medians,
        ratio(finding.ratio),
        interval,
        finding.verdict,
        notes,
    ]


def ratio(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}" if 0.01 <= abs(value) < 1000 else f"{value:.3g}"


def _median(side: Summary, unit: str) -> str:
    return "" if side.median is None else quantity(side.median, unit)


def _notes(finding: Finding) -> Iterator[str]:
    if not finding.gates:
        yield "does not gate"
    if finding.note:
        yield finding.note
    if finding.more_samples:
        yield f"needs {plural(finding.more_samples, 'more sample')}"
    if outliers := len(finding.base.outliers) + len(finding.changed.outliers):
        yield plural(outliers, "outlier")


def _first_line(message: str | None) -> str:
    line = (message or "").strip().partition("\n")[0]
    return line if len(line) <= MAX_MESSAGE_CHARACTERS else f"{line[:MAX_MESSAGE_CHARACTERS]}..."


def print_history(series: Sequence[Series]) -> None:
    """Every run of a few cases, or a line for each of many. Then the change points."""
    if len(series) <= MAX_SERIES_IN_FULL:
        for each in series:
            _print_points(each)
    else:
        columns = ["suite", "case", "machine", "metric", "runs", "first", "latest", "change points"]
        print_table(columns, list(map(_overview, series)), right=columns[4:])
        _print(f"--filter or --suite shows every run of up to {MAX_SERIES_IN_FULL} cases.", "")
    changes = [
        f"  {_title(each)} {_change(each, change)}"
        for each in series
        for change in each.change_points
    ]
    _print(f"{plural(len(changes), 'change point')}{':' if changes else '.'}", *changes)


def _title(series: Series) -> str:
    return f"{series.suite} {series.label} {series.metric}" + (
        f" on {series.machine}" if series.machine else ""
    )


def _print_points(series: Series) -> None:
    marks = {change.index: change.verdict for change in series.change_points}
    rows = [
        [
            point.run,
            (point.started or "")[:19].replace("T", " "),
            point.revision or "",
            quantity(point.value, series.unit),
            str(point.samples),
            marks.get(index, ""),
        ]
        for index, point in enumerate(series.points)
    ]
    _print(_title(series))
    print_table(
        ["run", "started", "revision", "median", "samples", "change"],
        rows,
        right=["median", "samples"],
    )
    _print("")


def _overview(series: Series) -> list[str]:
    ends = [quantity(series.points[at].value, series.unit) for at in (0, -1)]
    about = [series.suite, series.label, series.machine, series.metric]
    return [*about, str(len(series.points)), *ends, str(len(series.change_points) or "")]


def _change(series: Series, change: ChangePoint) -> str:
    last = series.points[change.index - 1]
    levels = f"from {quantity(change.before, series.unit)} to {quantity(change.after, series.unit)}"
    size = f" (ratio {ratio(change.ratio)})" if change.ratio is not None else ""
    revisions = last.revision and change.revision and last.revision != change.revision
    between = (
        f"{last.revision} and {change.revision}" if revisions else f"{last.run} and {change.run}"
    )
    return f"{change.verdict} {levels}{size}, between {between}."
