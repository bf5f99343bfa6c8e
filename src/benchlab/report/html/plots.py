"""The kinds of plot, and their axes. Marks differ in shape or label as well as in colour."""

import html
import statistics
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from itertools import zip_longest
from typing import Any

from benchlab.report.html.figures import Figure, Plot
from benchlab.results.cases import grouped, quartiles
from benchlab.results.charts import BarChart, Chart, LineChart, Timeline
from benchlab.results.comparison import Finding
from benchlab.results.names import ShortNames
from benchlab.results.wording import shown_verdict
from benchlab.text import clipped, printable
from benchlab.units import format_ratio, quantity, shown_unit

Attributes = dict[str, Any]
"""Part of a figure, in Plotly's own names."""

INK, GREY, BAND = "var(--ink)", "var(--muted)", "var(--band)"
BLUE, RED, GREEN = "var(--link)", "var(--bad)", "var(--good)"
AMBER, PURPLE = "var(--unsure)", "var(--purple)"
"""report.js looks these up in the style sheet, so that figures follow the theme."""

ROW_HEIGHT = 38
AXIS_HEIGHT = 30
MAX_DOTS = 120
MAX_MARKED_POINTS = 30
LINE_STYLES = (
    ("circle", "solid", BLUE),
    ("square", "dash", AMBER),
    ("triangle-up", "dashdot", GREEN),
    ("diamond", "dot", PURPLE),
    ("triangle-down", "solid", GREY),
)
"""The marker, dashes and colour of each line in a plot."""

ROW_CHARACTERS = 44
"""What fits above a row of a figure on a phone."""

MAX_TICK_UNIT = 3
"""The characters of a unit that fit beside a tick. A longer one is the axis's title."""

_VERDICT_MARKERS = {
    "regressed": ("x", RED),
    "improved": ("diamond", GREEN),
    "unchanged": ("circle", INK),
    "inconclusive": ("circle-open", GREY),
}


def figure_of(chart: Chart) -> Figure:
    """Return the figure that a description asks for."""
    if isinstance(chart, LineChart):
        return Figure(chart.title, chart.caption, partial(_line, chart))
    if isinstance(chart, Timeline):
        return Figure(chart.title, chart.caption, partial(_timeline, chart))
    caption = chart.caption
    if chart.max_bars < len(chart.bars):
        caption += f"; the first {chart.max_bars} of {len(chart.bars):,}"
    return Figure(chart.title, caption, partial(_bars, chart))


def plain(text: str) -> str:
    """Return text that Plotly shows as it is. It reads some HTML, and TeX between dollars."""
    return html.escape(printable(text), quote=False).replace("$", "&#36;")


def hover(*texts: str) -> str:
    """What a reader sees on pointing at a mark, or on tapping it."""
    return "<br>".join(plain(text) for text in texts if text)


def band(xs: Sequence[float], lows: Sequence[float], highs: Sequence[float]) -> Attributes:
    outline = {"x": [*xs, *xs[::-1]], "y": [*lows, *highs[::-1]], "mode": "none"}
    fill = {"fill": "toself", "fillcolor": BAND}
    return {**outline, **fill, "hoverinfo": "skip", "showlegend": False}


def segment(xs: Sequence[float], ys: Sequence[float], **style: object) -> Attributes:
    return {"type": "line", "x0": xs[0], "x1": xs[1], "y0": ys[0], "y1": ys[1], "line": style}


def _box(xs: Sequence[float], ys: Sequence[float]) -> Attributes:
    return segment(xs, ys, width=0) | {"type": "rect", "fillcolor": BAND, "layer": "below"}


def _upright(x: float, row: int, half_height: float, colour: str) -> Attributes:
    return segment((x, x), (row - half_height, row + half_height), color=colour, width=1.5)


def _bar_trace(
    rows: Sequence[int], lengths: Sequence[float], hatched: Sequence[bool]
) -> Attributes:
    colours = [RED if each else BLUE for each in hatched]
    marker = {
        "color": colours,
        "line": {"color": colours, "width": 1},  # An outline keeps the thinnest bar visible.
        "pattern": {"shape": ["/" if each else "" for each in hatched]},
    }
    bars = {"type": "bar", "orientation": "h", "width": 0.32, "x": list(lengths), "y": list(rows)}
    return {**bars, "marker": marker}


def _bars(chart: BarChart) -> Plot:
    """Each bar is labelled with its value, so there is no axis."""
    bars = chart.bars[: chart.max_bars]
    values = [float(bar.value) for bar in bars]
    trace = _bar_trace(range(len(bars)), values, [bar.hatched for bar in bars])
    trace["hovertext"] = [hover(bar.name, bar.text) for bar in bars]
    extent = [min(0, *values), chart.full_scale or max(0, *values) or 1]
    layout = _row_layout([(bar.name, bar.text) for bar in bars])
    layout["xaxis"] = {"visible": False, "range": extent}
    return Plot([trace], layout, ROW_HEIGHT * len(bars) + 10)


def _line(chart: LineChart) -> Plot:
    xs, ys = list(map(float, chart.x)), list(map(float, chart.y))
    points = list(zip(xs, ys, strict=True))
    x_axis, y_axis = ValueAxis(chart.x_unit, xs), ValueAxis(chart.y_unit, ys)
    xs, ys = x_axis.scaled(xs), y_axis.scaled(ys)
    trace = {
        "x": xs,
        "y": ys,
        "mode": "lines+markers" if len(xs) <= MAX_MARKED_POINTS else "lines",
        "line": {"color": BLUE},
        "hovertext": [
            hover(quantity(y, chart.y_unit), quantity(x, chart.x_unit)) for x, y in points
        ],
    }
    edge = {"yref": "paper", "line": {"color": GREY, "width": 0.5}}
    layout = {
        "xaxis": x_axis.layout | {"showgrid": False},
        "yaxis": y_axis.layout | {"range": [min(0, *ys) * 1.15, max(0, *ys) * 1.15]},
        "shapes": [_box(x_axis.scaled(span), (0, 1)) | edge for span in chart.shaded],
    }
    return Plot([trace], layout, 150)


def _timeline(chart: Timeline) -> Plot:
    ends = [end for lane in chart.lanes for _, end in lane.spans]
    unfinished = [start for lane in chart.lanes for start in lane.unfinished]
    right = (max(ends + unfinished, default=0) or 0.001) * (1.15 if unfinished else 1.01)
    axis = ValueAxis("s", [right])
    traces = []
    for row, lane in enumerate(chart.lanes):
        spans = [*lane.spans, *((start, right) for start in lane.unfinished)]
        hatched = [index >= len(lane.spans) for index in range(len(spans))]
        trace = _bar_trace([row] * len(spans), axis.scaled(b - a for a, b in spans), hatched)
        texts = [
            hover(lane.name, "unfinished" if is_open else quantity(end - start, "s"))
            for (start, end), is_open in zip(spans, hatched, strict=True)
        ]
        traces.append(trace | {"base": axis.scaled(a for a, _ in spans), "hovertext": texts})
    layout = _row_layout([(lane.name, lane.text) for lane in chart.lanes])
    layout |= {"xaxis": axis.layout | {"range": axis.scaled([0, right])}, "barmode": "overlay"}
    return Plot(traces, layout, ROW_HEIGHT * len(chart.lanes) + AXIS_HEIGHT)


def intervals(rows: Sequence[Finding], names: ShortNames, min_change: float) -> Plot:
    """Plot ratios with their intervals, over the band of changes that are too small to count."""
    too_small = 1 / (1 + min_change), 1 + min_change
    traces, shapes = [], []
    values = list(too_small)
    for y, row in enumerate(rows):
        symbol, colour = _VERDICT_MARKERS[row.verdict]
        ratio = row.ratio or 0
        low, high = row.known_interval or (ratio, ratio)
        values += [low, high]
        errors = {"array": [high - ratio], "arrayminus": [ratio - low]}
        text = f"{format_ratio(ratio)} ({format_ratio(low)} to {format_ratio(high)})"
        trace = {
            "x": [ratio],
            "y": [y],
            "mode": "markers",
            "marker": {"symbol": symbol, "color": colour, "size": 9},
            "error_x": {**errors, "symmetric": False, "color": colour, "width": 0},
            "hovertext": [hover(row.label, text)],
        }
        traces.append(trace)
        shapes += [_box(too_small, (y - 0.2, y + 0.2)), _upright(1, y, 0.2, GREY)]
    is_wide = _needs_log_scale(values)
    axis = ValueAxis("", values, log=True).layout if is_wide else {"range": limits(values)}
    layout = _row_layout([(names.of(row), shown_verdict(row)) for row in rows])
    layout |= {
        "xaxis": {"showgrid": False, "nticks": 5, **axis, "ticksuffix": "\N{MULTIPLICATION SIGN}"},
        "shapes": shapes,
    }
    return Plot(traces, layout, ROW_HEIGHT * len(rows) + AXIS_HEIGHT)


def strips(rows: Mapping[str, Sequence[float]], unit: str) -> Plot:
    """Plot samples as dots, over a box between their quartiles with a line at the median."""
    traces, shapes = [], []
    values = [value for samples in rows.values() for value in samples]
    axis = ValueAxis(unit, values)
    for y, samples in enumerate(rows.values()):
        low, median, high = axis.scaled(quartiles(samples))
        dots = list(samples)
        if len(dots) > MAX_DOTS:
            inner = statistics.quantiles(dots, n=MAX_DOTS - 1, method="inclusive")
            dots = [min(dots), *inner, max(dots)]
        symbol, _, colour = LINE_STYLES[y]
        trace = {
            "x": axis.scaled(dots),
            # Multiples of the golden ratio spread the dots evenly, and the same way each time.
            "y": [round(y + (index * 0.618 % 1 - 0.5) / 2, 2) for index in range(len(dots))],
            "mode": "markers",
            "marker": {"symbol": symbol, "color": colour, "size": 5, "opacity": 0.75},
            "hovertext": [hover(quantity(dot, unit)) for dot in dots],
        }
        traces.append(trace)
        shapes += [_box((low, high), (y - 0.35, y + 0.35)), _upright(median, y, 0.35, INK)]
    extent = limits(axis.scaled(values))
    names = {"tickvals": list(range(len(rows))), "ticktext": list(rows), "showgrid": False}
    layout = {
        "xaxis": axis.layout | {"range": extent},
        "yaxis": {**names, "range": [len(rows) - 0.5, -0.5]},
        "shapes": shapes,
    }
    return Plot(traces, layout, ROW_HEIGHT * len(rows) + AXIS_HEIGHT)


def lines(series: Mapping[str, Mapping[float, Sequence[float]]], param: str, unit: str) -> Plot:
    """Plot each series' median at each value of a param, with its quartiles as a band."""
    traces = []
    all_medians = [statistics.median(each) for line in series.values() for each in line.values()]
    y_axis = ValueAxis(unit, all_medians, log=_needs_log_scale(all_medians))
    labels = _told_apart(list(series), ROW_CHARACTERS - 8)
    for (name, samples), label, style in zip(series.items(), labels, LINE_STYLES, strict=False):
        symbol, dashes, colour = style
        xs = sorted(samples)
        lows, medians, highs = zip(*(quartiles(samples[x]) for x in xs), strict=True)
        points = zip(xs, medians, strict=True)
        trace = {
            "x": xs,
            "y": y_axis.scaled(medians),
            "name": plain(label),
            "mode": "lines+markers",
            "marker": {"symbol": symbol, "maxdisplayed": 20},
            "line": {"color": colour, "dash": dashes},
            "hovertext": [hover(name, f"{param}={x:g}", quantity(y, unit)) for x, y in points],
        }
        traces += [band(xs, y_axis.scaled(lows), y_axis.scaled(highs)), trace]
    all_xs = sorted({x for samples in series.values() for x in samples})
    x_axis = ValueAxis("", all_xs, log=_needs_log_scale(all_xs)).layout
    x_axis |= {"title": {"text": plain(clipped(param, 40)), "standoff": 4}, "showgrid": False}
    if len(all_xs) <= 7:
        x_axis |= {"tickvals": all_xs, "ticktext": [f"{x:g}" for x in all_xs]}
    layout = {
        "xaxis": x_axis,
        "yaxis": y_axis.layout | {"rangemode": "tozero"},
        "showlegend": True,
        "legend": {"x": 0, "y": 1.02, "yanchor": "bottom"},
    }
    return Plot(traces, layout, 190 + 20 * len(series))


class ValueAxis:
    """An axis in the unit in which `quantity` shows its values, such as MiB."""

    def __init__(self, unit: str, values: Sequence[float], *, log: bool = False) -> None:
        self._size, name = shown_unit(max(map(abs, values), default=0), unit)
        self.layout: Attributes = {"type": "log" if log else "linear", "nticks": 5}
        if len(name) <= MAX_TICK_UNIT:
            suffix = f" {plain(name)}" if name else ""
            self.layout |= {"ticksuffix": suffix, "exponentformat": "SI" if not name else "e"}
            self.layout["minexponent"] = 6 if name else 3
        else:
            title = {"text": plain(clipped(name, 24)), "standoff": 4}
            self.layout |= {"title": title, "exponentformat": "SI"}
        if log:
            self.layout["dtick"] = 1

    def scaled(self, values: Iterable[float]) -> list[float]:
        return [value / self._size for value in values]


def limits(values: Sequence[float], min_range: float = 0.02) -> list[float]:
    """Return axis limits. `min_range`, a fraction of the values, keeps small noise small."""
    low, high = min(values), max(values)
    padding = max((high - low) * 0.06, (abs(high) * min_range - (high - low)) / 2) or 1
    return [low - padding, high + padding]


def _needs_log_scale(values: Sequence[float]) -> bool:
    return min(values) > 0 and max(values) / min(values) > 30


def _row_layout(labels: Sequence[tuple[str, str]]) -> Attributes:
    """Return a layout with rows at 0, 1, 2... from the top, and each one's name and value above."""
    values = [clipped(value, ROW_CHARACTERS // 2) for _, value in labels]
    room = ROW_CHARACTERS - max(map(len, values), default=0)
    names = _told_apart([name for name, _ in labels], room)
    notes = []
    for row, texts in enumerate(zip(names, values, strict=True)):
        for text, x, anchor in zip(texts, (0, 1), ("left", "right"), strict=True):
            place = {"xref": "paper", "x": x, "xanchor": anchor, "y": row - 0.2}
            notes.append({"text": plain(text), **place, "yanchor": "bottom", "showarrow": False})
    return {"yaxis": {"range": [len(labels) - 0.65, -0.75], "visible": False}, "annotations": notes}


def _told_apart(names: Sequence[str], limit: int) -> list[str]:
    """Shorten names. Those that would then look the same show the part in which they differ."""
    shown = {name: clipped(name, limit) for name in names}
    for text, alike in grouped(shown, shown.__getitem__).items():
        if len(alike) == 1:
            continue
        columns = enumerate(zip_longest(*alike))
        differing = [index for index, letters in columns if len(set(letters)) > 1]
        start = max(0, differing[0] - limit // 8)
        for name in alike:
            shown[name] = f"{text[: limit // 4]}…{name[start : start + limit * 2 // 3]}…"
    return [shown[name] for name in names]
