"""Bolt's charts for the report: GFLOPS by precision."""

import re
from dataclasses import replace

from benchlab.results.cases import grouped, median
from benchlab.results.charts import Bar, BarChart, ChartGroup, Pivot
from benchlab.results.record import Case, Run
from benchlab.units import quantity

MAX_BARS = 12
MAX_CHARTS = 12


def charts(run: Run) -> list[ChartGroup]:
    """Return the best rate of each precision, and then a chart for each operator."""
    # Bolt tests an operator's int8 and binary versions in programs of their own.
    cases = [
        replace(case, name=re.sub("_(int8|bnn)$", "", case.name))
        for case in run.cases
        if "precision" in case.params
    ]
    pivot = Pivot(cases, ["precision"], "gflops")
    rated = [case for case in cases if pivot.value(case)]
    best = [
        _bar(max(group, key=_gflops), with_name=True)
        for group in grouped(rated, pivot.setting).values()
    ]
    found = []
    if len(best) > 1:
        found.append(BarChart("The best of each precision", "GFLOPS", best, MAX_BARS))
    for name, group in grouped(rated, lambda case: case.name).items():
        bars = [_bar(case, with_name=False) for case in sorted(group, key=_gflops, reverse=True)]
        found.append(BarChart(name, "GFLOPS", bars, MAX_BARS, max(bar.value for bar in best)))
    legend = "Medians on one scale, the highest first."
    return [ChartGroup("GFLOPS by precision", legend, found, MAX_CHARTS, pivot)]


def _gflops(case: Case) -> float:
    return median(case.metrics["gflops"])


def _bar(case: Case, *, with_name: bool) -> Bar:
    others = [str(value) for key, value in case.params.items() if key != "precision"]
    words = filter(None, [case.name if with_name else "", *others, case.side, case.member])
    name = f"{case.params['precision']}: {' '.join(words)}"
    return Bar(name, _gflops(case), quantity(_gflops(case), ""))
