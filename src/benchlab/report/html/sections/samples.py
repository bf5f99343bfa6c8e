"""The sections that show ratios with their intervals, and the distributions of samples."""

from collections.abc import Sequence
from functools import partial

from benchlab.report.findings import findings_table
from benchlab.report.html import plots
from benchlab.report.html.content import ReportedRun
from benchlab.report.html.figures import Figure, Section
from benchlab.report.html.tables import page_table
from benchlab.report.tables import DataTable, format_spread
from benchlab.results.cases import (
    batches,
    case_title,
    grouped,
    measured,
    median,
    params_of_side,
    relative_spread,
    sides_of,
)
from benchlab.results.comparison import Finding
from benchlab.results.names import ShortNames
from benchlab.results.record import Case, Metric, Run, identity
from benchlab.results.wording import shown_verdict
from benchlab.units import quantity

RATIOS_IN_A_FIGURE = 8


def ratios(reported: ReportedRun) -> Section:
    threshold = reported.comparison.threshold if reported.comparison else 0
    with_ratio = [finding for finding in reported.gating if finding.ratio is not None]
    groups = grouped(with_ratio, lambda finding: (finding.metric, finding.better))
    figures = []
    for (metric, better), findings in groups.items():
        for batch in batches(findings, RATIOS_IN_A_FIGURE):
            plot = partial(plots.intervals, batch, reported.names, threshold / 100)
            is_needed = any(finding.verdict == "regressed" for finding in batch)
            figures.append(Figure(metric, f"{better} is better", plot, is_needed=is_needed))
    figures.sort(key=lambda figure: not figure.is_needed)
    legend = (
        "Changed over base, with its interval. It is estimated from the samples, round by round "
        "where the sides took turns, and so can differ from the ratio of the medians. "
        f"A change within the grey band of {threshold:g}% does not count."
    )
    table = page_table(ratio_table(reported.gating, reported.names))
    return Section("Ratios", legend, figures, max_figures=3, table=table)


def ratio_table(findings: Sequence[Finding], names: ShortNames) -> DataTable:
    """Return the findings with the verdict first, and without a metric that the figures name."""
    columns = ["case", "verdict", "ratio", "interval", "confidence", "base", "changed"]
    has_one_metric = len({finding.metric for finding in findings}) == 1 and findings[0].gates
    columns += ["note"] if has_one_metric else ["metric", "note"]
    return findings_table(findings, names, columns).renamed(*map(str.capitalize, columns))


def distributions(reported: ReportedRun) -> Section:
    if reported.comparison:
        figures, order = _both_sides(reported), "in the order of the ratios"
    else:
        figures, order = _single_cases(reported.run), "the noisiest case first"
    legend = (
        f"A dot for each sample, {order}. "
        "The box spans the middle half, and the line marks the median."
    )
    return Section("Distributions", legend, figures, max_figures=12)


def _single_cases(run: Run) -> list[Figure]:
    varying = [(case, metric) for case, metric in measured(run) if len(set(metric.samples)) > 1]
    varying.sort(key=lambda pair: relative_spread(pair[1].samples) or 0, reverse=True)
    figures = []
    for case, metric in varying:
        value = f"{quantity(median(metric), metric.unit)} {format_spread(metric.samples)}"
        caption = f"{case.main_metric} {value}, {_sample_counts([metric])}"
        plot = partial(plots.strips, {"": metric.samples}, metric.unit)
        figures.append(Figure(case_title(case), caption, plot))
    return figures


def _both_sides(reported: ReportedRun) -> list[Figure]:
    base, changed = sides_of(reported.run)
    if reported.baseline:
        base, changed = reported.baseline.cases, reported.run.cases
    varied = params_of_side(base, changed)
    base_cases = grouped(base, lambda case: identity(case.name, case.params, varied))
    changed_cases = grouped(changed, lambda case: identity(case.name, case.params, varied))
    figures = []
    for finding in reported.gating:
        key = identity(finding.name, finding.params, varied)
        before = _metric_of(finding, base_cases.get(key, []))
        after = _metric_of(finding, changed_cases.get(key, []))
        if before and after:
            plot = partial(
                plots.strips, {"base": before.samples, "changed": after.samples}, finding.unit
            )
            caption = (
                f"{finding.metric} {shown_verdict(finding)}, {_sample_counts([before, after])}"
            )
            figures.append(Figure(reported.names.of(finding), caption, plot))
    return figures


def _metric_of(finding: Finding, cases: Sequence[Case]) -> Metric | None:
    """Return one side's samples. Of a stored A/B run, the base side comes first and is taken."""
    for case in cases:
        if finding.member in (None, case.member):
            metric = case.metrics.get(finding.metric)
            drawable = metric and len(metric.samples) > 1 and metric.unit == finding.unit
            return metric if drawable else None
    return None


def _sample_counts(metrics: Sequence[Metric]) -> str:
    counts = [len(metric.samples) for metric in metrics]
    text = f"{' and '.join(f'{count:,}' for count in counts)} samples"
    if max(counts) > plots.MAX_DOTS:
        text += f" drawn as {plots.MAX_DOTS} quantiles"
    return text
