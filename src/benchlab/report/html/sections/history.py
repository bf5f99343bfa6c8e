"""The section that shows each case over the stored runs of its machine."""

from functools import partial

from matplotlib.axes import Axes

from benchlab.report.formatting import clipped
from benchlab.report.html.axes import add_ticks, limits
from benchlab.report.html.content import ReportedRun
from benchlab.report.html.figures import BLACK, BLUE, Figure, Plot, Section
from benchlab.results.history import Point, Series
from benchlab.text import plural
from benchlab.units import quantity

MAX_MARKED_RUNS = 50
MAX_TICK_CHARACTERS = 13
COMMIT_HASH_CHARACTERS = 40


def histories(reported: ReportedRun) -> Section:
    figures = []
    for series in sorted(reported.history, key=_importance, reverse=True):
        if len(series.points) > 1:
            plot = Plot(partial(_draw, series, reported.run.id), 80, left=48)
            figures.append(Figure(series.label, _caption(series), plot))
    legend = (
        "The median of each stored run, oldest first, with its quartiles as a band. "
        "This run is ringed. Dashes mark the levels before and after a lasting change."
    )
    if reported.unread_runs:
        unread = plural(reported.unread_runs, "run")
        legend += f" The store's oldest {unread} can be seen with results.history."
    return Section("History", legend, figures)


def _importance(series: Series) -> int:
    if not series.change_points:
        return 0
    return 2 if series.change_points[-1].verdict == "regressed" else 1


def _caption(series: Series) -> str:
    caption = f"{series.metric} on {series.machine}, {plural(len(series.points), 'run')}"
    if series.change_points:
        change = series.change_points[-1]
        before, after = quantity(change.before, series.unit), quantity(change.after, series.unit)
        caption += f"; {change.verdict} from {before} to {after} at {change.revision or change.run}"
    if series.note:
        caption += f"; {series.note}"
    return caption


def _draw(series: Series, run_id: str, axes: Axes) -> None:
    points, changes = series.points, series.change_points
    xs = range(len(points))
    lows, highs = [point.low for point in points], [point.high for point in points]
    marker = "o" if len(points) <= MAX_MARKED_RUNS else ""
    axes.fill_between(xs, lows, highs, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(xs, [point.value for point in points], color=BLUE, marker=marker, markersize=3)
    for x, point in enumerate(points):
        if point.run == run_id:
            axes.plot(x, point.value, "o", color=BLACK, ms=8, fillstyle="none", clip_on=False)
    if changes:
        edges = [0, *(change.index - 0.5 for change in changes), xs[-1]]
        levels = [changes[0].before, *(change.after for change in changes)]
        axes.hlines(levels, edges[:-1], edges[1:], colors=BLACK, linestyles="--", linewidth=0.9)
    axes.set_ylim(limits(lows + highs, min_range=0.1))
    add_ticks(axes.yaxis, series.unit)
    ticks = sorted({0, xs[-1] // 2, xs[-1]})
    axes.set_xticks(ticks, [clipped(_tick_label(points[x]), MAX_TICK_CHARACTERS) for x in ticks])
    axes.get_xticklabels()[-1].set_horizontalalignment("right")


def _tick_label(point: Point) -> str:
    if point.revision and len(point.revision) == COMMIT_HASH_CHARACTERS:
        return point.revision[:8]
    day_and_time = (point.started or "")[5:16].replace("T", " ")
    return point.revision or day_and_time or point.run
