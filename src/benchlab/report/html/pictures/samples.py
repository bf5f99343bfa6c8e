"""The pictures that any run can have: ratios, medians and distributions."""

import statistics
from collections.abc import Sequence

from benchlab.report.html import charts
from benchlab.report.html.canvas import Gallery, Picture
from benchlab.report.html.entry import Entry, batches, grouped, measured, median, title
from benchlab.report.html.tables import ratio_table
from benchlab.report.numbers import quantity, spread
from benchlab.results.comparison import Finding
from benchlab.results.record import Case, Metric, Run, identity, varied_params

ROWS = 8


def ratios(entry: Entry) -> Gallery:
    threshold = entry.comparison.threshold if entry.comparison else 0
    drawable = [
        finding for finding in entry.findings if finding.gates and finding.ratio is not None
    ]
    pictures = [
        Picture(
            metric,
            f"{better} is better",
            charts.intervals(list(map(_interval, rows)), threshold / 100),
        )
        for (metric, better), findings in grouped(
            drawable, lambda each: (each.metric, each.better)
        ).items()
        for rows in batches(findings, ROWS)
    ]
    legend = f"Changed over base, with its interval. A change within the grey band of {threshold:g}% does not count."
    table = ratio_table([finding for finding in entry.findings if finding.gates])
    return Gallery("Ratios", legend, pictures, limit=3, table=table)


def _interval(finding: Finding) -> charts.Interval:
    ratio = finding.ratio or 0
    low, high = finding.interval if finding.interval and finding.confidence else (ratio, ratio)
    return charts.Interval(finding.label, finding.verdict, ratio, low, high)


def medians(run: Run) -> Gallery:
    """For a run that has no better picture."""
    kinds = grouped(
        measured(run), lambda pair: (pair[0].main_metric or "", pair[1].unit, pair[1].better)
    )
    pictures = []
    for (name, unit, better), pairs in kinds.items():
        rows = [
            charts.Bar(title(case), median(metric), quantity(median(metric), unit))
            for case, metric in pairs
        ]
        rows.sort(key=lambda row: -row.value)
        pictures += (
            [charts.top(name, f"{better} is better; the largest first", rows)]
            if len(rows) > 1
            else []
        )
    return Gallery("Medians", "", pictures, limit=3)


def distributions(entry: Entry) -> Gallery:
    pictures = list(_pairs_of_strips(entry)) if entry.comparison else _single_strips(entry.run)
    first = "in the order of the ratios" if entry.comparison else "the noisiest case first"
    legend = f"A dot for each sample, {first}. The box spans the middle half, and the line marks the median."
    return Gallery("Distributions", legend, pictures, limit=12)


def _single_strips(run: Run) -> list[Picture]:
    cases = [(case, metric) for case, metric in measured(run) if len(set(metric.samples)) > 1]
    return [
        Picture(
            title(case),
            f"{case.main_metric} {quantity(median(metric), metric.unit)} {spread(metric.samples)}, {_count([metric])}",
            charts.strips({"": metric.samples}, metric.unit),
        )
        for case, metric in sorted(cases, key=lambda pair: -_noise(pair[1]))
    ]


def _pairs_of_strips(entry: Entry) -> list[Picture]:
    base = [
        case
        for case in (entry.baseline or entry.run).cases
        if entry.baseline or case.side == "base"
    ]
    changed = [case for case in entry.run.cases if entry.baseline or case.side == "changed"]
    varied = varied_params((case.params for case in base), (case.params for case in changed))
    sides = [
        grouped(side, lambda case: identity(case.name, case.params, varied))
        for side in (base, changed)
    ]
    pictures = []
    for finding in (finding for finding in entry.findings if finding.gates):
        key = identity(finding.name, finding.params, varied)
        before, after = (_metric_of(finding, side.get(key, [])) for side in sides)
        if before and after:
            chart = charts.strips({"base": before.samples, "changed": after.samples}, finding.unit)
            caption = f"{finding.metric} {finding.verdict}, {_count([before, after])}"
            pictures.append(Picture(finding.label, caption, chart))
    return pictures


def _metric_of(finding: Finding, cases: Sequence[Case]) -> Metric | None:
    """The samples behind one side of a finding. A stored A/B run stands for its base side."""
    fitting = (case for case in cases if finding.member in (None, case.member))
    metric = next((case.metrics.get(finding.metric) for case in fitting), None)
    return metric if metric and len(metric.samples) > 1 else None


def _noise(metric: Metric) -> float:
    low, middle, high = statistics.quantiles(metric.samples, method="inclusive")
    return (high - low) / abs(middle) if middle else 0


def _count(metrics: Sequence[Metric]) -> str:
    counts = [len(metric.samples) for metric in metrics]
    thinned = f" drawn as {charts.MAX_DOTS} quantiles" if max(counts) > charts.MAX_DOTS else ""
    return f"{' and '.join(f'{count:,}' for count in counts)} samples{thinned}"
