"""oneDNN's charts for the report: the problems and calls that take the most time."""

from collections.abc import Sequence

from benchlab.results.cases import case_title, grouped, measured, median, primary_metric
from benchlab.results.charts import Bar, BarChart, ChartGroup
from benchlab.results.record import Case, Run
from benchlab.units import quantity

TITLE = "Hot spots"
HATCHING = "Hatched bars are oneDNN's slow reference kernels."


def benchdnn_charts(run: Run) -> list[ChartGroup]:
    """Return the slowest of benchdnn's problems, and their sums by driver."""
    times = [
        (case, median(metric))
        for case, metric in measured(run)
        if "impl" in case.details and metric.unit == "s"
    ]
    if not times:
        return []
    times.sort(key=lambda pair: pair[1], reverse=True)
    bars = []
    for case, time in times:
        is_reference = bool(case.details.get("reference"))
        bars.append(Bar(case_title(case, ["driver"]), time, quantity(time, "s"), is_reference))
    slowest = BarChart("The slowest problems", "time of one call", bars)
    return [ChartGroup(TITLE, HATCHING, [slowest, _by_driver(times, "sum of the medians")])]


def replay_charts(run: Run) -> list[ChartGroup]:
    """Return where the application's time went, and how the replayed times compare."""
    cases = [case for case in run.cases if "application" in case.details and case.side != "changed"]
    if not cases:
        return []
    cases.sort(key=lambda case: case.details["application"]["total_s"], reverse=True)
    shares, ratios, totals = [], [], []
    for case in cases:
        call = case.details["application"]
        totals.append((case, call["total_s"]))
        text = f"{call['share']:.1%}, {call['calls']:,}x"
        shares.append(Bar(case.name, call["total_s"], text, bool(call.get("reference"))))
        metric = primary_metric(case)
        if metric and case.status == "passed" and call["mean_s"]:
            text = f"{quantity(median(metric), 's')} / {quantity(call['mean_s'], 's')}"
            ratios.append(Bar(case.name, median(metric) / call["mean_s"], text))
    found = [BarChart("In the application", "share of oneDNN's time, and calls", shares)]
    if ratios:
        found.append(BarChart("Replayed over application", "time of one call in each", ratios))
    found.append(_by_driver(totals, "the application's time in these calls"))
    return [ChartGroup(TITLE, f"The calls that cost the application most. {HATCHING}", found)]


def _by_driver(times: Sequence[tuple[Case, float]], caption: str) -> BarChart:
    bars = []
    for driver, pairs in grouped(times, lambda pair: pair[0].params.get("driver", "other")).items():
        total = sum(time for _, time in pairs)
        bars.append(Bar(str(driver), total, quantity(total, "s")))
    return BarChart("By driver", caption, sorted(bars, key=lambda bar: bar.value, reverse=True))
