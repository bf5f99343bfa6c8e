"""The kinds of chart. Each tells its marks apart by shape or by words, and by colour only as well."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from benchlab.report.html.axes import fitted, is_wide, label_rows, measure, span
from benchlab.report.html.canvas import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    INK,
    PALE,
    PURPLE,
    RED,
    Chart,
    Picture,
)
from benchlab.report.html.entry import clipped

ROW = 28
MAX_DOTS = 120
PENS = (
    ("o", "-", BLUE),
    ("s", "--", AMBER),
    ("^", "-.", GREEN),
    ("D", ":", PURPLE),
    ("v", "-", GREY),
)
"""The marker, dashes and colour of each line in a chart."""

_VERDICT_MARKS = {"regressed": ("X", RED), "improved": ("D", GREEN), "unchanged": ("o", INK)}


@dataclass(frozen=True)
class Bar:
    name: str
    value: float
    text: str
    hatched: bool = False


@dataclass(frozen=True)
class Interval:
    name: str
    verdict: str
    ratio: float
    low: float
    high: float


def top(
    title: str, caption: str, rows: Sequence[Bar], most: int = 8, *, full: float | None = None
) -> Picture:
    """The first of some bars. `full` is the value that spans the figure, where several share a scale."""
    cut = f"; the first {most} of {len(rows):,}" if len(rows) > most else ""
    return Picture(title, caption + cut, _bars(rows[:most], full))


def _bars(rows: Sequence[Bar], full: float | None) -> Chart:
    """Bars from zero. Each carries its value, so there is no axis."""

    def draw(axes: Axes) -> None:
        patches = axes.barh(
            range(len(rows)), [row.value for row in rows], height=0.32, color=BLUE, linewidth=0.8
        )
        for patch, row in zip(patches, rows, strict=True):
            if row.hatched:
                patch.set(facecolor="white", edgecolor=RED, hatch="/////")
        label_rows(axes, [(row.name, row.text) for row in rows])
        axes.margins(x=0)
        axes.set_xlim(right=full)
        axes.set_axis_off()

    return Chart(draw, ROW * len(rows), left=1, bottom=2)


def intervals(rows: Sequence[Interval], threshold: float) -> Chart:
    """Ratios with their intervals, over the band of changes that are too small to count."""

    def draw(axes: Axes) -> None:
        band = 1 / (1 + threshold), 1 + threshold
        for at, row in enumerate(rows):
            axes.axhline(at, color=PALE, linewidth=0.6, zorder=0)
            axes.fill_between(band, at - 0.2, at + 0.2, color=PALE, linewidth=0)
            axes.plot([1, 1], [at - 0.2, at + 0.2], color=GREY, linewidth=0.8)
            marker, colour = _VERDICT_MARKS.get(row.verdict, ("o", GREY))
            face = colour if row.verdict in _VERDICT_MARKS else "white"
            axes.plot([row.low, row.high], [at, at], color=colour)
            axes.plot(row.ratio, at, marker, color=colour, markerfacecolor=face, markersize=5.5)
        ends = [*band, *(end for row in rows for end in (row.low, row.ratio, row.high))]
        if is_wide(ends):
            axes.set_xscale("log")
        measure(axes.xaxis, "", log=is_wide(ends))
        axes.xaxis.set_major_formatter("{x:g}")
        label_rows(axes, [(row.name, row.verdict) for row in rows])

    return Chart(draw, (ROW + 2) * len(rows), left=8)


def strips(rows: Mapping[str, Sequence[float]], unit: str) -> Chart:
    """Samples as dots, over a box from the first to the third quartile with a line at the median."""

    def draw(axes: Axes) -> None:
        for at, samples in enumerate(rows.values()):
            low, median, high = statistics.quantiles(samples, method="inclusive")
            dots = (
                samples
                if len(samples) <= MAX_DOTS
                else np.quantile(samples, np.linspace(0, 1, MAX_DOTS))
            )
            scatter = np.arange(len(dots)) * 0.618 % 1 - 0.5
            axes.barh(at, high - low, left=low, height=0.7, color=PALE)
            axes.plot(
                dots,
                at + scatter * 0.5,
                PENS[at][0],
                color=PENS[at][2],
                markersize=3.5,
                alpha=0.75,
                mew=0,
            )
            axes.plot([median, median], [at - 0.35, at + 0.35], color=INK, solid_capstyle="butt")
        axes.set_yticks(range(len(rows)), list(rows))
        axes.set(
            ylim=(len(rows) - 0.5, -0.5),
            xlim=span([value for row in rows.values() for value in row]),
        )
        measure(axes.xaxis, unit)

    return Chart(draw, ROW * len(rows), left=44 if any(rows) else 14)


def lines(series: Mapping[str, Mapping[float, Sequence[float]]], param: str, unit: str) -> Chart:
    """For each series, the median at each value of a parameter, with the quartiles as a band."""

    def draw(axes: Axes) -> None:
        xs, ys = sorted({x for points in series.values() for x in points}), []
        for (name, points), (marker, dashes, colour) in zip(series.items(), PENS, strict=False):
            at = sorted(points)
            low, median, high = np.transpose(
                [np.quantile(points[x], [0.25, 0.5, 0.75]) for x in at]
            )
            label = " " + fitted(name, 190)  # matplotlib hides a label that starts with _.
            axes.plot(
                at,
                median,
                marker=marker,
                ls=dashes,
                color=colour,
                label=label,
                markevery=len(at) // 20 + 1,
            )
            axes.fill_between(at, low, high, color=colour, alpha=0.15, linewidth=0)
            ys += list(median)
        _sweep_axes(axes, xs, ys, param, unit)
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1.04))

    return Chart(draw, 105, left=48, top=8 + 11.5 * len(series), bottom=30)


def _sweep_axes(
    axes: Axes, xs: Sequence[float], ys: Sequence[float], param: str, unit: str
) -> None:
    axes.set(xscale="log" if is_wide(xs) else "linear", yscale="log" if is_wide(ys) else "linear")
    axes.set_xlabel(clipped(param, 40))
    if not is_wide(ys):
        axes.set_ylim(min(0, *ys), max(0, axes.get_ylim()[1] * 1.05))
    measure(axes.yaxis, unit, log=is_wide(ys))
    measure(axes.xaxis, "", log=is_wide(xs))
    axes.xaxis.grid(False)
    if len(xs) <= 7:
        axes.set_xticks(xs, [f"{x:g}" for x in xs])
