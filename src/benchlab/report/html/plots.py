"""The kinds of plot. Marks differ in shape or label as well as in colour."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy
from matplotlib.axes import Axes

from benchlab.report.formatting import clipped
from benchlab.report.html.axes import add_ticks, fitted, label_rows, limits, needs_log_scale
from benchlab.report.html.figures import (
    AMBER,
    BLACK,
    BLUE,
    GREEN,
    GREY,
    LIGHT_GREY,
    PURPLE,
    RED,
    Figure,
    Plot,
)
from benchlab.results.charts import BarChart, Chart, LineChart, Timeline

ROW_HEIGHT = 28
MAX_DOTS = 120
MAX_MARKED_POINTS = 30
LINE_STYLES = (
    ("o", "-", BLUE),
    ("s", "--", AMBER),
    ("^", "-.", GREEN),
    ("D", ":", PURPLE),
    ("v", "-", GREY),
)
"""The marker, dashes and colour of each line in a plot."""

_VERDICT_MARKERS = {"regressed": ("X", RED), "improved": ("D", GREEN), "unchanged": ("o", BLACK)}
_HATCHED: dict[str, Any] = {"facecolor": "white", "edgecolor": RED, "hatch": "/////"}


@dataclass(frozen=True)
class Interval:
    name: str
    verdict: str
    ratio: float
    low: float
    high: float


def figure_of(chart: Chart) -> Figure:
    """Return the figure that a description asks for."""
    caption = chart.caption
    if isinstance(chart, BarChart):
        rows = min(len(chart.bars), chart.max_bars)
        if rows < len(chart.bars):
            caption += f"; the first {rows} of {len(chart.bars):,}"
        plot = Plot(partial(_draw_bars, chart), ROW_HEIGHT * rows, left=1, bottom=2)
    elif isinstance(chart, LineChart):
        plot = Plot(partial(_draw_line, chart), 90, left=48)
    else:
        plot = Plot(partial(_draw_timeline, chart), ROW_HEIGHT * len(chart.lanes), left=8)
    return Figure(chart.title, caption, plot)


def _draw_bars(chart: BarChart, axes: Axes) -> None:
    """Each bar is labelled with its value, so there is no axis."""
    bars = chart.bars[: chart.max_bars]
    values = [bar.value for bar in bars]
    patches = axes.barh(range(len(bars)), values, height=0.32, color=BLUE, linewidth=0.8)
    for patch, bar in zip(patches, bars, strict=True):
        if bar.hatched:
            patch.set(**_HATCHED)
    label_rows(axes, [(bar.name, bar.text) for bar in bars])
    axes.margins(x=0)
    axes.set_xlim(right=chart.full_scale)
    axes.set_axis_off()


def _draw_line(chart: LineChart, axes: Axes) -> None:
    for start, end in chart.shaded:
        # The edge keeps a span visible when it is thinner than a pixel.
        axes.axvspan(start, end, facecolor=LIGHT_GREY, edgecolor=GREY, linewidth=0.5)
    marker = "o" if len(chart.x) <= MAX_MARKED_POINTS else ""
    axes.plot(chart.x, chart.y, color=BLUE, marker=marker, markersize=2.5)
    axes.set_ylim(min(0, *chart.y) * 1.15, max(0, *chart.y) * 1.15)
    add_ticks(axes.xaxis, chart.x_unit)
    add_ticks(axes.yaxis, chart.y_unit)
    axes.xaxis.grid(False)


def _draw_timeline(chart: Timeline, axes: Axes) -> None:
    ends = [end for lane in chart.lanes for _, end in lane.spans]
    unfinished = [start for lane in chart.lanes for start in lane.unfinished]
    last = max(ends + unfinished, default=0) or 0.001
    right = last * (1.15 if unfinished else 1.01)
    for row, lane in enumerate(chart.lanes):
        band = row - 0.18, 0.36
        finished_bars = [(start, end - start) for start, end in lane.spans]
        unfinished_bars = [(start, right - start) for start in lane.unfinished]
        axes.axhline(row, color=LIGHT_GREY, linewidth=0.6, zorder=0)
        axes.broken_barh(finished_bars, band, color=BLUE, linewidth=0.4)
        axes.broken_barh(unfinished_bars, band, linewidth=0.8, **_HATCHED)
    axes.set_xlim(0, right)
    add_ticks(axes.xaxis, "s")
    label_rows(axes, [(lane.name, lane.text) for lane in chart.lanes])


def intervals(rows: Sequence[Interval], min_change: float) -> Plot:
    """Plot ratios with their intervals, over the band of changes that are too small to count."""

    def draw(axes: Axes) -> None:
        band = 1 / (1 + min_change), 1 + min_change
        for y, row in enumerate(rows):
            axes.axhline(y, color=LIGHT_GREY, linewidth=0.6, zorder=0)
            axes.fill_between(band, y - 0.2, y + 0.2, color=LIGHT_GREY, linewidth=0)
            axes.plot([1, 1], [y - 0.2, y + 0.2], color=GREY, linewidth=0.8)
            marker, colour = _VERDICT_MARKERS.get(row.verdict, ("o", GREY))
            face = colour if row.verdict in _VERDICT_MARKERS else "white"
            axes.plot([row.low, row.high], [y, y], color=colour)
            axes.plot(row.ratio, y, marker, color=colour, markerfacecolor=face, markersize=5.5)
        values = [value for row in rows for value in (row.low, row.ratio, row.high)]
        log = needs_log_scale([*band, *values])
        if log:
            axes.set_xscale("log")
        add_ticks(axes.xaxis, "", log=log)
        axes.xaxis.set_major_formatter("{x:g}")
        label_rows(axes, [(row.name, row.verdict) for row in rows])

    return Plot(draw, (ROW_HEIGHT + 2) * len(rows), left=8)


def strips(rows: Mapping[str, Sequence[float]], unit: str) -> Plot:
    """Plot samples as dots, over a box between their quartiles with a line at the median."""

    def draw(axes: Axes) -> None:
        for y, samples in enumerate(rows.values()):
            low, median, high = statistics.quantiles(samples, method="inclusive")
            dots = numpy.array(samples)
            if len(dots) > MAX_DOTS:
                dots = numpy.quantile(dots, numpy.linspace(0, 1, MAX_DOTS))
            # Multiples of the golden ratio spread the dots evenly, and the same way each time.
            jitter = numpy.arange(len(dots)) * 0.618 % 1 - 0.5
            marker, _, colour = LINE_STYLES[y]
            axes.barh(y, high - low, left=low, height=0.7, color=LIGHT_GREY)
            axes.plot(dots, y + jitter / 2, marker, color=colour, markersize=3.5, alpha=0.75, mew=0)
            axes.plot([median, median], [y - 0.35, y + 0.35], color=BLACK, solid_capstyle="butt")
        axes.set_yticks(range(len(rows)), list(rows))
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.set_xlim(limits([value for samples in rows.values() for value in samples]))
        add_ticks(axes.xaxis, unit)

    return Plot(draw, ROW_HEIGHT * len(rows), left=44 if any(rows) else 14)


def lines(series: Mapping[str, Mapping[float, Sequence[float]]], param: str, unit: str) -> Plot:
    """Plot each series' median at each value of a param, with its quartiles as a band."""

    def draw(axes: Axes) -> None:
        all_medians = []
        for (name, samples), style in zip(series.items(), LINE_STYLES, strict=False):
            marker, dashes, colour = style
            xs = sorted(samples)
            quartiles = [numpy.quantile(samples[x], [0.25, 0.5, 0.75]) for x in xs]
            lows, medians, highs = numpy.transpose(quartiles)
            label = " " + fitted(name, 190)  # matplotlib hides a label that starts with _.
            every = len(xs) // 20 + 1
            axes.plot(
                xs, medians, marker=marker, ls=dashes, color=colour, label=label, markevery=every
            )
            axes.fill_between(xs, lows, highs, color=colour, alpha=0.15, linewidth=0)
            all_medians += list(medians)
        all_xs = sorted({x for samples in series.values() for x in samples})
        _set_sweep_axes(axes, all_xs, all_medians, param, unit)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1.04))

    return Plot(draw, 105, left=48, top=8 + 11.5 * len(series), bottom=30)


def _set_sweep_axes(
    axes: Axes, xs: Sequence[float], ys: Sequence[float], param: str, unit: str
) -> None:
    log_x, log_y = needs_log_scale(xs), needs_log_scale(ys)
    if log_x:
        axes.set_xscale("log")
    if log_y:
        axes.set_yscale("log")
    else:
        axes.set_ylim(min(0, *ys), max(0, axes.get_ylim()[1] * 1.05))
    axes.set_xlabel(clipped(param, 40))
    add_ticks(axes.yaxis, unit, log=log_y)
    add_ticks(axes.xaxis, "", log=log_x)
    axes.xaxis.grid(False)
    if len(xs) <= 7:
        axes.set_xticks(xs, [f"{x:g}" for x in xs])
