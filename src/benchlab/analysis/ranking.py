"""Ranks the commands or variants of one run by `--metric` or their primary one."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from benchlab.analysis.estimate import paired
from benchlab.analysis.rule import MIN_SAMPLES
from benchlab.results.cases import grouped, median
from benchlab.results.record import Case, Metric, Params, Run, identity, varied_params

ALPHA = 0.025
"""The chance that equal commands are not called a tie is shared among all pairs of them."""


@dataclass(frozen=True)
class RankedCase:
    name: str
    params: Params
    median: float
    ratio: float
    """The ratio to the fastest case."""
    interval: tuple[float, float] | None
    standing: str
    """`fastest`, `tie`, `slower` or `too few samples`."""
    confidence: float | None = None


@dataclass(frozen=True)
class Ranking:
    metric: str
    unit: str
    cases: list[RankedCase]
    member: str | None = None


def rank(run: Run, threshold: float, metrics: Sequence[str] = ()) -> list[Ranking]:
    """One ranking for each member, benchmark and metric. `threshold` is in percent."""
    scanned = _scanned_params(run)
    rivals: dict[tuple[str, Hashable], list[Case]] = defaultdict(list)
    for case in run.cases:
        benchmark = identity(case.name, case.params, scanned)
        if not scanned or run.details.get("ranked"):  # The commands of bench.cmd are all rivals.
            benchmark = case.details.get("benchmark", "")
        for name in metrics or [case.main_metric or ""]:
            metric = case.metrics.get(name)
            if case.status == "passed" and metric and min(metric.samples, default=0) > 0:
                rivals[name, (case.member, benchmark, metric.unit)].append(case)
    return [_rank(cases, name, threshold / 100) for (name, _), cases in rivals.items() if cases[1:]]


def _scanned_params(run: Run) -> set[str]:
    """The params that `--scan` gave, and those in which the suite restates them."""
    names = {
        name for each in run.options.get("scan_variants", {}).values() for name in each["params"]
    }
    passed = [case.params for case in run.cases if case.status == "passed"]
    by_variant = grouped(passed, lambda params: tuple(map(params.get, names)))
    return names | varied_params(*by_variant.values())


def _rank(cases: Sequence[Case], name: str, min_change: float) -> Ranking:
    descending = cases[0].metrics[name].better == "higher"
    fastest, *others = sorted(cases, key=lambda it: median(it.metrics[name]), reverse=descending)
    best = fastest.metrics[name]
    # Which command comes first is known only afterwards, so every pair counts as a test.
    alpha = ALPHA / math.comb(len(cases), 2)
    ranked = [_against(case, case.metrics[name], best, alpha, min_change) for case in others]
    first = RankedCase(fastest.name, fastest.params, median(best), 1.0, None, "fastest")
    return Ranking(name, best.unit, [first, *ranked], fastest.member)


def _against(case: Case, own: Metric, best: Metric, alpha: float, min_change: float) -> RankedCase:
    """The ratio is of the medians, by which the cases are sorted, so none can beat the first."""
    ratio = median(own) / median(best)
    ours, theirs = own.by_round("measure"), best.by_round("measure")
    shifts = [math.log(ours[number] / theirs[number]) for number in ours.keys() & theirs.keys()]
    if len(shifts) < MIN_SAMPLES:
        return RankedCase(case.name, case.params, median(own), ratio, None, "too few samples")
    estimate = paired(shifts, alpha)
    interval = min(math.exp(estimate.low), ratio), max(math.exp(estimate.high), ratio)
    is_slower = interval[0] > 1 and ratio > 1 + min_change
    if own.better == "higher":
        is_slower = interval[1] < 1 and 1 / ratio > 1 + min_change
    standing = "slower" if is_slower else "tie"
    return RankedCase(
        case.name, case.params, median(own), ratio, interval, standing, estimate.confidence
    )
