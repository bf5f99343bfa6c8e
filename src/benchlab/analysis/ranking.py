"""Ranks the commands or variants of one run by their primary metric. A ranking never gates."""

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


def rank(run: Run, threshold: float) -> list[Ranking]:
    """One ranking for each member and benchmark. `threshold` is in percent."""
    cases = [case for case in run.cases if case.status == "passed" and case.main_metric]
    scanned = _scanned_params(run)
    rivals: dict[Hashable, list[Case]] = defaultdict(list)
    for case in cases:
        benchmark = identity(case.name, case.params, scanned)
        if not scanned or run.details.get("ranked"):  # The commands of bench.cmd are all rivals.
            benchmark = case.details.get("benchmark", "")
        if min(_metric(case).samples) > 0:
            rivals[case.member, benchmark, case.main_metric, _metric(case).unit].append(case)
    return [_rank(cases, threshold / 100) for cases in rivals.values() if len(cases) > 1]


def _scanned_params(run: Run) -> set[str]:
    """The params that `--scan` gave, and those in which the suite restates them."""
    names = {
        name for each in run.options.get("scan_variants", {}).values() for name in each["params"]
    }
    passed = [case.params for case in run.cases if case.status == "passed"]
    by_variant = grouped(passed, lambda params: tuple(map(params.get, names)))
    return names | varied_params(*by_variant.values())


def _rank(cases: Sequence[Case], min_change: float) -> Ranking:
    fastest, *others = sorted(cases, key=_median, reverse=_metric(cases[0]).better == "higher")
    # Which command comes first is known only afterwards, so every pair counts as a test.
    alpha = ALPHA / math.comb(len(cases), 2)
    ranked = [_against(case, fastest, alpha, min_change) for case in others]
    first = RankedCase(fastest.name, fastest.params, _median(fastest), 1.0, None, "fastest")
    return Ranking(
        fastest.main_metric or "", _metric(fastest).unit, [first, *ranked], fastest.member
    )


def _against(case: Case, fastest: Case, alpha: float, min_change: float) -> RankedCase:
    own, best = _metric(case).by_round("measure"), _metric(fastest).by_round("measure")
    shifts = [math.log(own[number] / best[number]) for number in own.keys() & best.keys()]
    if len(shifts) < MIN_SAMPLES:
        ratio = _median(case) / _median(fastest)
        return RankedCase(case.name, case.params, _median(case), ratio, None, "too few samples")
    estimate = paired(shifts, alpha)
    interval = math.exp(estimate.low), math.exp(estimate.high)
    ratio = math.exp(estimate.shift)
    is_slower = interval[0] > 1 and ratio > 1 + min_change
    if _metric(case).better == "higher":
        is_slower = interval[1] < 1 and 1 / ratio > 1 + min_change
    standing = "slower" if is_slower else "tie"
    return RankedCase(
        case.name, case.params, _median(case), ratio, interval, standing, estimate.confidence
    )


def _metric(case: Case) -> Metric:
    return case.metrics[case.main_metric or ""]


def _median(case: Case) -> float:
    return median(_metric(case))
