"""MindSpore's charts for the report: oneDNN calls by thread, and time by operator."""

from benchlab.results.cases import case_title
from benchlab.results.charts import Bar, BarChart, Chart, ChartGroup, Lane, Timeline
from benchlab.results.record import Case, Run
from benchlab.text import plural
from benchlab.units import quantity

MAX_CHARTS = 12
MAX_NAMED_OPEN_CALLS = 3


def charts(run: Run) -> list[ChartGroup]:
    """Return the charts of each case, those with a call that never ended first."""
    cases = sorted(run.cases, key=lambda case: not case.details.get("open"))
    found: list[Chart] = [_threads(case) for case in cases if case.details.get("threads")]
    found += [_operators(case) for case in cases if case.details.get("operators")]
    legend = (
        "A lane for each thread, with its longest oneDNN calls. "
        "A hatched call began and never ended."
    )
    return [ChartGroup("Calls by thread", legend, found, MAX_CHARTS)]


def _threads(case: Case) -> Timeline:
    open_calls = case.details.get("open", [])
    lanes = []
    for thread in case.details["threads"]:
        pid, tid = thread["pid"], thread["tid"]
        spans = [
            (call["start_ms"] / 1000, (call["start_ms"] + call["ms"]) / 1000)
            for call in thread["calls"]
        ]
        unfinished = [
            call["start_ms"] / 1000
            for call in open_calls
            if (call["pid"], call["tid"]) == (pid, tid)
        ]
        lanes.append(Lane(f"{pid} / {tid}", plural(thread["pairs"], "call"), spans, unfinished))
    count = case.details.get("thread_count", len(lanes))
    caption = f"{plural(case.details['pairs'], 'call')} on {plural(count, 'thread')}"
    if count > len(lanes):
        caption += f", of which {len(lanes)} are drawn"
    for call in open_calls[:MAX_NAMED_OPEN_CALLS]:
        caption += f"; {call['label']} is open at line {call['line']}"
    return Timeline(case_title(case), caption, lanes)


def _operators(case: Case) -> BarChart:
    bars = []
    for operator in case.details["operators"]:
        seconds = operator["total_ms"] / 1000
        name = f"{operator['operator']} {operator['shape']}"
        bars.append(Bar(name, seconds, quantity(seconds, "s")))
    return BarChart(case_title(case), "time by operator", bars)
