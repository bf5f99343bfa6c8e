"""The section that shows each case over its commits."""

from collections.abc import Iterable, Mapping
from functools import partial

from benchlab.report.html import plots
from benchlab.report.html.content import ReportedRun
from benchlab.report.html.figures import Figure, Plot, Section
from benchlab.report.series import describe_revision, describe_runs
from benchlab.results.history import LEVEL_POINTS, Point, Series
from benchlab.results.record import Provenance
from benchlab.text import clipped, plural
from benchlab.units import quantity

MAX_POINTS = 40_000
MIN_POINTS_EACH = 20
"""A report shares so many points among its cases, which keeps it to about 10 MB."""
MAX_MARKED_POINTS = 100
MAX_MARKED_CPU_CHANGES = 50
MAX_TICK_CHARACTERS = 13

LEGEND = (
    "The median of each commit's runs, oldest first, with its quartiles as a band. Dashes mark the "
    "levels before and after a lasting change, and an upright dotted line another CPU. Point at a "
    "commit, tap it or use the arrow keys to read it, and drag to zoom."
)


def histories(reported: ReportedRun) -> Section:
    all_series = [series for series in reported.history if len(series.points) > 1]
    all_series.sort(key=_importance, reverse=True)
    most = max(MIN_POINTS_EACH, MAX_POINTS // max(len(all_series), 1))
    figures = [figure_of(series, reported.run.id, most) for series in all_series]
    legend = f"{LEGEND} This run is ringed."
    return Section("History", legend, figures, max_figures=None, entries=reported.status.entries)


def figure_of(
    series: Series,
    run_id: str | None = None,
    most: int | None = None,
    commits: Mapping[str, Provenance] | None = None,
) -> Figure:
    """`most` limits the figure to the latest points, or to those up to the run."""
    count = len(series.points)
    shown = range(count)
    runs = sum(len(point.runs) for point in series.points)
    caption = f"{series.metric} on {series.machine or 'an unnamed machine'}, {plural(runs, 'run')}"
    if most and count > most:
        own = next((at for at in shown if run_id in series.points[at].runs), count)
        start = min(count - most, max(0, own - most // 2))
        shown = range(start, start + most)
        caption += f"; {most:,} points are drawn, and results.site has all"
    plot = partial(_plot, series, shown, run_id, commits or {})
    return Figure(series.label, caption, plot, [series.note] if series.note else [])


def _importance(series: Series) -> tuple[bool, bool]:
    changes = list(filter(None, [*series.change_points, series.drift, series.jump]))
    return any((it.verdict, it.state) == ("regressed", "standing") for it in changes), bool(changes)


def _plot(series: Series, xs: range, run_id: str | None, commits: Mapping[str, Provenance]) -> Plot:
    points = series.points[xs.start : xs.stop]
    lows, highs = [point.low for point in points], [point.high for point in points]
    axis = plots.ValueAxis(series.unit, [point.value for point in points])
    lows, highs = axis.scaled(lows), axis.scaled(highs)
    line = {
        "x": list(xs),
        "y": axis.scaled([point.value for point in points]),
        "mode": "lines+markers" if len(points) <= MAX_MARKED_POINTS else "lines",
        "line": {"color": plots.BLUE, "width": 1.5},
        "marker": {"size": 5},
        "hovertext": [_describe(series, point, commits) for point in points],
    }
    own = [x for x in xs if run_id in series.points[x].runs]
    ring = {
        "x": own,
        "y": axis.scaled([series.points[x].value for x in own]),
        "mode": "markers",
        "marker": {"symbol": "circle-open", "size": 12, "color": plots.INK},
        "hoverinfo": "skip",
    }
    ticks = sorted({xs[0], xs[len(xs) // 2], xs[-1]})
    labels = [
        plots.plain(clipped(_tick_label(series.points[x]), MAX_TICK_CHARACTERS)) for x in ticks
    ]
    x_axis = {"tickvals": ticks, "ticktext": labels, "showgrid": False, "tickangle": 0}
    margin = 0.5 + len(xs) / 12  # The labels at both ends need it.
    layout = {
        "xaxis": {**x_axis, "range": [xs[0] - margin, xs[-1] + margin]},
        "yaxis": axis.layout | {"range": plots.limits(lows + highs, min_range=0.1)},
        "shapes": [*_levels(series, axis), *_cpu_marks(series)],
        "hovermode": "x",
        "dragmode": "zoom",
    }
    return Plot([plots.band(list(xs), lows, highs), line, ring], layout, 170)


def _levels(series: Series, axis: plots.ValueAxis) -> Iterable[plots.Attributes]:
    """Each level is drawn over the points that it was taken from."""
    changes = series.change_points
    if series.cpu_changes:  # With several CPUs there is no one level.
        return
    edges = [0, *(change.index - 0.5 for change in changes), len(series.points) - 1]
    for change, start, cut, end in zip(changes, edges, edges[1:], edges[2:], strict=False):
        spans = (max(start, cut - LEVEL_POINTS), cut), (cut, min(end, cut + LEVEL_POINTS))
        for span, level in zip(spans, axis.scaled([change.before, change.after]), strict=True):
            yield plots.segment(span, (level, level), color=plots.INK, width=1, dash="dash")


def _cpu_marks(series: Series) -> Iterable[plots.Attributes]:
    for index in series.cpu_changes[-MAX_MARKED_CPU_CHANGES:]:
        mark = plots.segment([index - 0.5] * 2, (0, 1), color=plots.AMBER, width=1, dash="dot")
        yield mark | {"yref": "paper"}


def _describe(series: Series, point: Point, commits: Mapping[str, Provenance]) -> str:
    cpu = point.cpu if series.cpu_changes else ""
    value = quantity(point.value, series.unit)
    commit = commits.get(point.commit or "")
    texts = [clipped(commit.subject, 60), commit.author] if commit else []
    day = (point.commit_time or "")[:10]
    return plots.hover(value, describe_revision(point), *texts, day, describe_runs(point), cpu)


def _tick_label(point: Point) -> str:
    day_and_time = (point.started or "")[5:16].replace("T", " ")
    return describe_revision(point) or day_and_time or point.run
