"""The FPGA suite's charts for the report: a card's power over time."""

from benchlab.results.cases import case_title, median
from benchlab.results.charts import ChartGroup, LineChart
from benchlab.results.record import Case, Run
from benchlab.text import plural
from benchlab.units import quantity


def charts(run: Run) -> list[ChartGroup]:
    found = [_power(case) for case in run.cases if "power" in case.details]
    legend = "The last sample of each case. The kernel ran in the grey span."
    unreliable = sum(bool(case.details.get("energy_unreliable")) for case in run.cases)
    if unreliable:
        legend += f" The energy of {plural(unreliable, 'case')} is unreliable."
    return [ChartGroup("Power over time", legend, found)]


def _power(case: Case) -> LineChart:
    log = case.details["power"]
    return LineChart(
        title=case_title(case),
        caption=_caption(case),
        x=[ms / 1000 for ms in log["ms"]],
        y=log["watts"],
        x_unit="s",
        y_unit="W",
        shaded=[(start / 1000, end / 1000) for start, end in log["kernel_ms"]],
    )


def _caption(case: Case) -> str:
    values = []
    for name in ("mean_power", "energy"):
        metric = case.metrics.get(name)
        if metric and metric.samples:
            values.append(f"{name} {quantity(median(metric), metric.unit)}")
    caption = ", ".join(values)
    if case.details.get("energy_unreliable"):
        caption += " (unreliable)"
    return caption
