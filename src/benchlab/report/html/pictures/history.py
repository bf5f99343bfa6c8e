"""Each case over the stored runs of its machine."""

from functools import partial

from matplotlib.axes import Axes

from benchlab.report.html.axes import measure, span
from benchlab.report.html.canvas import BLUE, INK, Chart, Gallery, Picture
from benchlab.report.html.entry import Entry, clipped
from benchlab.report.numbers import quantity
from benchlab.results.history import Point, Series
from benchlab.text import plural


def histories(entry: Entry) -> Gallery:
    long_enough = [series for series in entry.history if len(series.points) > 1]
    pictures = [
        Picture(
            series.label, _caption(series), Chart(partial(_draw, series, entry.run.id), 80, left=48)
        )
        for series in sorted(long_enough, key=_last_change, reverse=True)
    ]
    legend = (
        "The median of each stored run, oldest first, with its quartiles as a band. This run is ringed. "
        "Dashes mark the levels before and after a lasting change."
    )
    legend += (
        f" The store's oldest {plural(entry.unread, 'run')} can be seen with results.history."
        if entry.unread
        else ""
    )
    return Gallery("History", legend, pictures)


def _last_change(series: Series) -> tuple[bool, bool]:
    return bool(series.change_points), any(
        change.verdict == "regressed" for change in series.change_points[-1:]
    )


def _caption(series: Series) -> str:
    caption = f"{series.metric} on {series.machine}, {plural(len(series.points), 'run')}"
    for change in series.change_points[-1:]:
        levels = (
            f"from {quantity(change.before, series.unit)} to {quantity(change.after, series.unit)}"
        )
        caption += f"; {change.verdict} {levels} at {change.revision or change.run}"
    return caption


def _draw(series: Series, run_id: str, axes: Axes) -> None:
    points, xs = series.points, range(len(series.points))
    lows, values, highs = zip(
        *((point.low, point.value, point.high) for point in points), strict=True
    )
    axes.fill_between(xs, lows, highs, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(xs, values, color=BLUE, marker="o" if len(points) <= 50 else "", markersize=3)
    for x in (x for x in xs if points[x].run == run_id):
        axes.plot(x, values[x], "o", color=INK, markersize=8, fillstyle="none", clip_on=False)
    if changes := series.change_points:
        edges = [0, *(change.index - 0.5 for change in changes), xs[-1]]
        levels = [changes[0].before, *(change.after for change in changes)]
        axes.hlines(levels, edges[:-1], edges[1:], colors=INK, linestyles="--", linewidth=0.9)
    axes.set_ylim(span([*lows, *highs], least=0.1))
    measure(axes.yaxis, series.unit)
    ticks = sorted({0, xs[-1] // 2, xs[-1]})
    axes.set_xticks(ticks, [_when(points[x]) for x in ticks])
    axes.get_xticklabels()[-1].set_horizontalalignment("right")


def _when(point: Point) -> str:
    if point.revision:
        return clipped(point.revision[:8] if len(point.revision) == 40 else point.revision, 13)
    return clipped((point.started or "")[5:16].replace("T", " ") or point.run, 13)
