"""Warn about samples that fall into two far-apart groups, which no median describes."""

import math
import statistics
from collections.abc import Sequence
from itertools import pairwise

from benchlab.results.cases import case_title, primary_metric, quartiles
from benchlab.results.record import Case, Metric
from benchlab.text import plural
from benchlab.units import may_be_clock_tick, quantity

MIN_SAMPLES = 5
MIN_GROUP_SIZE = 2
MIN_GROUP_SHARE = 0.1
MIN_GAP = math.log(1.8)
"""The least gap between the nearest samples of the two groups."""
GAP_OVER_SPREAD = 3
"""How many times wider the gap must be than each group's middle half."""
MAX_WARNINGS = 5


def cluster_warnings(cases: Sequence[Case]) -> list[str]:
    """Return a warning for each passed case whose primary metric has two groups of samples."""
    warnings = []
    for case in cases:
        metric = primary_metric(case)
        groups = _two_groups(metric) if metric and case.status == "passed" else None
        if metric and groups:
            name = case_title(case)
            low, high = (
                f"{len(group):,} near {quantity(statistics.median(group), metric.unit)}"
                for group in groups
            )
            warnings.append(
                f"{name}: the samples of {case.main_metric} fall into two groups, {low} and "
                f"{high}, so the median describes only one. Look for a state that differs "
                "between launches, such as a cache, a JIT or the kind of core."
            )
    if len(warnings) > MAX_WARNINGS:
        others = plural(len(warnings) - MAX_WARNINGS, "more case")
        warnings[MAX_WARNINGS:] = [f"The samples of {others} fall into two groups."]
    return warnings


def _two_groups(metric: Metric) -> tuple[list[float], list[float]] | None:
    samples = sorted(metric.samples)
    if len(samples) < MIN_SAMPLES or samples[0] < 0:
        return None
    # A clock reads 0 for anything under one step, so a 0 is placed at the step.
    step = metric.resolution or min((value for value in samples if value), default=1)
    logs = [math.log(max(value, step)) for value in samples]
    if logs[-1] - logs[0] < MIN_GAP:
        return None
    smallest = max(MIN_GROUP_SIZE, math.ceil(MIN_GROUP_SHARE * len(samples)))
    gaps = [high - low for low, high in pairwise(logs)]
    cut = max(range(smallest, len(samples) - smallest + 1), key=lambda cut: gaps[cut - 1])
    spread = max(high - low for low, _, high in map(quartiles, (logs[:cut], logs[cut:])))
    if gaps[cut - 1] < max(MIN_GAP, GAP_OVER_SPREAD * spread):
        return None
    is_tick = metric.resolution or may_be_clock_tick(step, metric.unit)
    if is_tick and math.isclose(samples[cut], 2 * step):
        return None  # One step of a coarse clock against two.
    return samples[:cut], samples[cut:]
