"""Sections made from chart descriptions: a suite's own, and two that any run can have."""

from collections.abc import Mapping

from benchlab.report.html.figures import Section
from benchlab.report.html.plots import figure_of
from benchlab.report.html.tables import page_table
from benchlab.report.tables import pivot_table
from benchlab.results.cases import case_title, grouped, measured, median
from benchlab.results.charts import Bar, BarChart, ChartGroup, Pivot
from benchlab.results.record import Case, Metric, Run
from benchlab.units import quantity

MAX_SETTINGS = 12
MAX_CASES = 12


def section_of(group: ChartGroup) -> Section:
    table = None
    if group.pivot:
        settings = set(filter(None, map(group.pivot.setting, group.pivot.cases)))
        if 1 < len(settings) <= MAX_SETTINGS:
            table = page_table(pivot_table(group.pivot, with_ratios=True).renamed("Case"))
    figures = [figure_of(chart) for chart in group.charts]
    return Section(group.title, group.legend, figures, group.max_charts, table)


def side_by_side(run: Run) -> ChartGroup:
    """Chart each case under the settings of the run's pivot params, and of `--each`.

    A numeric param is left out, because a curve shows it better.
    """
    numeric = {
        key
        for case in run.cases
        for key, value in case.params.items()
        if type(value) in (int, float)
    }
    keys = [key for key in run.pivot if key not in numeric]
    if run.options.get("each"):
        keys.append("member")
    pivot = Pivot(run.cases, keys)
    charts = [
        _settings_chart(pivot, title, cases)
        for title, cases in pivot.rows().items()
        if len(cases) > 1 and any(map(pivot.value, cases.values()))
    ]
    legend = f"Medians by {' and '.join(keys)}, with their ratios to the first."
    return ChartGroup("Side by side", legend, charts, MAX_CASES, pivot)


def medians(run: Run) -> ChartGroup:
    """Chart the cases that share a primary metric, for a run that has no other chart."""
    groups = grouped(
        measured(run), lambda pair: (pair[0].main_metric, pair[1].unit, pair[1].better)
    )
    charts = []
    for (name, unit, better), pairs in groups.items():
        bars = [
            Bar(case_title(case), median(metric), quantity(median(metric), unit))
            for case, metric in pairs
        ]
        bars.sort(key=lambda bar: bar.value, reverse=True)
        if len(bars) > 1:
            charts.append(BarChart(name or "", f"{better} is better; the largest first", bars))
    return ChartGroup("Medians", "", charts, max_charts=3)


def _settings_chart(pivot: Pivot, title: str, cases: Mapping[str, Case]) -> BarChart:
    first = next(filter(pivot.value, cases.values()))
    reference = first.metrics[first.main_metric or ""]
    bars = [_bar(setting, case, pivot.value(case), reference) for setting, case in cases.items()]
    return BarChart(title, f"{first.main_metric}, {reference.better} is better", bars, MAX_SETTINGS)


def _bar(setting: str, case: Case, metric: Metric | None, reference: Metric) -> Bar:
    if case.status != "passed":
        return Bar(setting, 0, case.status.replace("_", " "))
    if not metric:
        return Bar(setting, 0, "no value")
    text = quantity(median(metric), metric.unit)
    if metric is not reference and median(reference):
        text += f" ({median(metric) / median(reference):.3g}x)"
    return Bar(setting, median(metric), text)
