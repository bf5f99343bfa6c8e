"""The pictures that come from a suite's own details: oneDNN's hot spots, a card's power, MindSpore's threads."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from matplotlib.axes import Axes

from benchlab.report.html import charts
from benchlab.report.html.axes import label_rows, measure
from benchlab.report.html.canvas import BLUE, GREY, PALE, RED, Chart, Gallery, Picture
from benchlab.report.html.entry import grouped, main_metric, measured, median, title
from benchlab.report.numbers import quantity
from benchlab.results.record import Case, Run
from benchlab.text import plural


def hot_spots(run: Run) -> Gallery:
    """Of a replay, where the application's time went. Of benchdnn's own problems, the slowest."""
    if replayed := [
        case for case in run.cases if "application" in case.details and case.side != "changed"
    ]:
        legend = "The calls that cost the application most. Hatched bars are oneDNN's slow reference kernels."
        return Gallery("Hot spots", legend, list(_replay(replayed)))
    timed = [
        (case, median(metric))
        for case, metric in measured(run)
        if "impl" in case.details and metric.unit == "s"
    ]
    if not timed:
        return Gallery("", "", [])
    timed.sort(key=lambda pair: -pair[1])
    rows = [
        charts.Bar(
            title(case, ["driver"]), time, quantity(time, "s"), bool(case.details.get("reference"))
        )
        for case, time in timed
    ]
    pictures = [
        charts.top("The slowest problems", "time of one call", rows),
        _by_driver(timed, "sum of the medians"),
    ]
    return Gallery("Hot spots", "Hatched bars are oneDNN's slow reference kernels.", pictures)


def _replay(cases: Sequence[Case]) -> Iterator[Picture]:
    calls = sorted(
        ((case, case.details["application"]) for case in cases),
        key=lambda pair: -pair[1]["total_s"],
    )
    rows = [
        charts.Bar(
            case.name,
            call["total_s"],
            f"{call['share']:.1%}, {call['calls']:,}x",
            bool(call.get("reference")),
        )
        for case, call in calls
    ]
    yield charts.top("In the application", "share of oneDNN's time, and calls", rows)
    rows = [
        charts.Bar(
            case.name, median(metric) / call["mean_s"], _against(median(metric), call["mean_s"])
        )
        for case, call in calls
        if (metric := main_metric(case)) and case.status == "passed" and call["mean_s"]
    ]
    yield from (
        [charts.top("Replayed over application", "time of one call in each", rows)] if rows else []
    )
    yield _by_driver(
        [(case, call["total_s"]) for case, call in calls], "the application's time in these calls"
    )


def _against(replayed: float, original: float) -> str:
    return f"{quantity(replayed, 's')} / {quantity(original, 's')}"


def _by_driver(times: Sequence[tuple[Case, float]], caption: str) -> Picture:
    drivers = grouped(times, lambda pair: str(pair[0].params.get("driver", "other")))
    totals = sorted(
        ((sum(time for _, time in pairs), name) for name, pairs in drivers.items()), reverse=True
    )
    return charts.top(
        "By driver",
        caption,
        [charts.Bar(name, total, quantity(total, "s")) for total, name in totals],
    )


def power(run: Run) -> Gallery:
    pictures = [
        Picture(
            title(case),
            _energy(case),
            Chart(partial(_draw_power, case.details["power"]), 90, left=36),
        )
        for case in run.cases
        if "power" in case.details
    ]
    return Gallery(
        "Power over time",
        "The last sample of each case. The kernel ran in the grey span.",
        pictures,
    )


def _energy(case: Case) -> str:
    metrics = {
        name: metric for name in ("mean_power", "energy") if (metric := case.metrics.get(name))
    }
    values = [
        f"{name} {quantity(median(metric), metric.unit)}"
        for name, metric in metrics.items()
        if metric.samples
    ]
    return ", ".join(values) + (" (unreliable)" if case.details.get("energy_unreliable") else "")


def _draw_power(log: Mapping[str, Any], axes: Axes) -> None:
    for start, end in log[
        "kernel_ms"
    ]:  # The edge keeps a span visible when it is thinner than a pixel.
        axes.axvspan(start / 1000, end / 1000, facecolor=PALE, edgecolor=GREY, linewidth=0.5)
    marker = "o" if len(log["ms"]) <= 30 else ""
    axes.plot(
        [ms / 1000 for ms in log["ms"]], log["watts"], color=BLUE, marker=marker, markersize=2.5
    )
    axes.set_ylim(0, max(log["watts"]) * 1.15)
    measure(axes.xaxis, "s")
    measure(axes.yaxis, "W")
    axes.xaxis.grid(False)


def threads(run: Run) -> Gallery:
    cases = sorted(run.cases, key=lambda case: not case.details.get("open"))
    pictures = [_lanes(case) for case in cases if case.details.get("threads")]
    pictures += [_operators(case) for case in cases if case.details.get("operators")]
    legend = "A lane for each thread, with its longest oneDNN calls. A hatched call began and never ended."
    return Gallery("Calls by thread", legend, pictures, limit=12)


def _lanes(case: Case) -> Picture:
    lanes, stuck = case.details["threads"], case.details.get("open", [])
    count = case.details.get("thread_count", len(lanes))
    caption = f"{plural(case.details['pairs'], 'call')} on {plural(count, 'thread')}"
    caption += f", of which {len(lanes)} are drawn" if count > len(lanes) else ""
    caption += "".join(f"; {call['label']} is open at line {call['line']}" for call in stuck[:3])
    return Picture(
        title(case),
        caption,
        Chart(partial(_draw_lanes, lanes, stuck), charts.ROW * len(lanes), left=8),
    )


def _operators(case: Case) -> Picture:
    rows = [
        charts.Bar(
            f"{each['operator']} {each['shape']}",
            each["total_ms"],
            quantity(each["total_ms"] / 1000, "s"),
        )
        for each in case.details["operators"]
    ]
    return charts.top(title(case), "time by operator", rows)


def _draw_lanes(
    lanes: Sequence[Mapping[str, Any]], stuck: Sequence[Mapping[str, Any]], axes: Axes
) -> None:
    spans = [
        [(call["start_ms"] / 1000, call["ms"] / 1000) for call in lane["calls"]] for lane in lanes
    ]
    ends = [start + length for lane in spans for start, length in lane] + [
        call["start_ms"] / 1000 for call in stuck
    ]
    edge = (max(ends, default=0) or 0.001) * (1.15 if stuck else 1.01)
    for row, lane in enumerate(lanes):
        axes.axhline(row, color=PALE, linewidth=0.6, zorder=0)
        axes.broken_barh(spans[row], (row - 0.18, 0.36), color=BLUE, linewidth=0.4)
        starts = [
            each["start_ms"] / 1000
            for each in stuck
            if (each["pid"], each["tid"]) == (lane["pid"], lane["tid"])
        ]
        never = [(start, edge - start) for start in starts]
        axes.broken_barh(
            never,
            (row - 0.18, 0.36),
            facecolor="white",
            edgecolor=RED,
            hatch="/////",
            linewidth=0.8,
        )
    axes.set_xlim(0, edge)
    measure(axes.xaxis, "s")
    label_rows(
        axes, [(f"{lane['pid']} / {lane['tid']}", plural(lane["pairs"], "call")) for lane in lanes]
    )
