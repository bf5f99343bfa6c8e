"""Verdicts on the two sides of one run: screen every case, then confirm suspects on fresh rounds.

Only fresh rounds can show a change, and their number is fixed before the first is taken. The
screen therefore adds no false alarms, and the error rate is shared among the suspects alone.
"""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from benchlab.analysis import order, tail
from benchlab.analysis.estimate import (
    Estimate,
    binomial_p_value,
    normal_quantile,
    paired,
    robust_deviation,
)
from benchlab.analysis.evidence import Evidence, gather
from benchlab.analysis.gate import conclude
from benchlab.analysis.pairing import pair_cases
from benchlab.analysis.rule import EQUIVALENCE_ALPHA, FALSE_ALARMS, MIN_SAMPLES, Rule
from benchlab.results.comparison import Comparison, Finding, Unmatched, Verdict
from benchlab.results.record import Case, Phase, Run, varied_params

GATING_SCREEN = 1.5
"""The standard errors by which a gating metric must move to be a suspect."""
OTHER_SCREEN = 4.0
"""The same for other metrics, which are worth fresh rounds less often."""
LARGE_SHIFT = math.log(1.1)
"""A gating metric that moved this much is a suspect however noisy it is."""
TAIL_SCREEN = 0.1
"""A tail is a suspect if the spikes that the whole run has would give it with a smaller chance."""
POWER = normal_quantile(0.1)
"""A change counts as detectable if it would be found nine times in ten."""
SPARE_ROUNDS = 8
"""Added to the fewest rounds that can confirm anything, so that outliers do not hide a change."""
MAX_ROUNDS_PER_REPEAT = 5


@dataclass(slots=True)
class _Screened:
    """A metric after the first rounds."""

    evidence: Evidence
    first: list[float]
    """The shift in each of the first rounds."""
    estimate: Estimate
    tails: tail.Tails
    shift_is_suspect: bool
    tail_is_suspect: bool = False

    @property
    def tests(self) -> int:
        """How many tests the fresh rounds are for."""
        return self.shift_is_suspect + self.tail_is_suspect


def screen(run: Run, rule: Rule) -> tuple[list[Case], int]:
    """Return the cases to measure again, and for how many rounds."""
    items, _ = _screen_all(run, rule)
    alphas = _alphas(items)
    suspects = [item for item in items if isinstance(item, _Screened) and item.tests]
    rounds = [_rounds_needed(item, alphas[item.evidence.gates]) for item in suspects]
    return [item.evidence.pair.base for item in suspects], max(rounds, default=0)


def compare_sides(run: Run, rule: Rule) -> Comparison:
    """Return the verdicts on a finished A/B run."""
    items, unmatched = _screen_all(run, rule)
    alphas = _alphas(items)
    orders = order.Orders(run)
    findings = []
    for item in items:
        if isinstance(item, Finding):
            findings.append(item)
        else:
            findings.append(_judge(item, alphas[item.evidence.gates], orders))
    comparison = Comparison(
        method="interleaved",
        suite=run.suite,
        base=run.id,
        changed=" ".join(f"{name}={value}" for name, value in run.versus.items()),
        threshold=rule.threshold,
        cases=findings,
        unmatched=unmatched,
    )
    return conclude(comparison, rule, own_cases=run.cases)


def _screen_all(run: Run, rule: Rule) -> tuple[list[_Screened | Finding], list[Unmatched]]:
    base = [case for case in run.cases if case.side == "base"]
    changed = [case for case in run.cases if case.side == "changed"]
    varied = varied_params((case.params for case in base), (case.params for case in changed))
    pairs, unmatched = pair_cases(base, changed, varied)
    items = [
        item if isinstance(item, Finding) else _screen(item) for item in gather(pairs, rule, [run])
    ]
    _screen_tails([item for item in items if isinstance(item, _Screened) and item.evidence.gates])
    return items, unmatched


def _screen(evidence: Evidence) -> _Screened | Finding:
    first = list(_shifts(evidence, "measure").values())
    if not first:
        return _without_rounds(evidence)
    estimate = paired(first, EQUIVALENCE_ALPHA)
    if len(first) < MIN_SAMPLES:
        more = MIN_SAMPLES - len(first)
        return evidence.finding("inconclusive", estimate, note="too few samples", more_samples=more)
    error = robust_deviation(first) / math.sqrt(len(first))
    moved = evidence.scale.reaches(estimate.shift, evidence.min_change)
    is_suspect = moved and abs(estimate.shift) > _screening_limit(evidence, error)
    return _Screened(evidence, first, estimate, tail.of_rounds(evidence, first), is_suspect)


def _screen_tails(items: Sequence[_Screened]) -> None:
    """Mark the metrics with more far samples on one side than the machine's spikes explain."""
    rounds = sum(len(item.first) for item in items)
    on_base = sum(item.tails.base for item in items)
    on_changed = sum(item.tails.changed for item in items)
    for item in items:
        excess = item.tails.changed - item.tails.base
        if excess and _moves_the_mean(item.evidence, item.first):
            spike_rate = (on_base if excess > 0 else on_changed) / rounds
            chance = binomial_p_value(abs(excess), len(item.first), spike_rate)
            item.tail_is_suspect = chance < TAIL_SCREEN


def _moves_the_mean(evidence: Evidence, shifts: Sequence[float]) -> bool:
    return evidence.scale.reaches(statistics.fmean(shifts), evidence.min_change)


def _screening_limit(evidence: Evidence, error: float) -> float:
    """Return the shift beyond which a metric with this standard error is a suspect."""
    if evidence.gates:
        return min(GATING_SCREEN * error, LARGE_SHIFT)
    return OTHER_SCREEN * error


def _shifts(evidence: Evidence, phase: Phase) -> dict[order.RoundKey, float]:
    """Return each round's shift. Its two samples ran back to back, so slow drift cancels."""
    base, changed = evidence.base.by_round(phase), evidence.changed.by_round(phase)
    transform = evidence.scale.transform
    return {
        (phase, number): transform(changed[number]) - transform(value)
        for number, value in base.items()
        if number in changed
    }


def _alphas(items: Sequence[_Screened | Finding]) -> dict[bool, float]:
    """Return each test's share of the error rate, for metrics that gate and that do not."""
    tests = Counter[bool]()
    for item in items:
        if isinstance(item, _Screened):
            tests[item.evidence.gates] += item.tests
    return {gates: FALSE_ALARMS / max(tests[gates], 1) for gates in (True, False)}


def _rounds_needed(suspect: _Screened, alpha: float) -> int:
    fewest = _fewest_rounds(alpha) + SPARE_ROUNDS
    most = MAX_ROUNDS_PER_REPEAT * len(suspect.first)
    if not suspect.evidence.gates:
        return fewest
    if suspect.tail_is_suspect and not _is_clear(suspect):
        return max(fewest, most)
    deviation = _standard_error(suspect.estimate) * math.sqrt(len(suspect.first))
    # The screen favours shifts that chance enlarged, so the rounds are sized for half the margin.
    margin = suspect.evidence.target_margin(suspect.estimate.shift) / 2
    wanted = min((normal_quantile(alpha) + POWER) * deviation / margin, 1e6) ** 2
    return max(fewest, min(math.ceil(wanted), most))


def _is_clear(suspect: _Screened) -> bool:
    """Return whether the first rounds show a change, so that the tail hardly matters."""
    return suspect.shift_is_suspect and suspect.evidence.change(suspect.estimate) is not None


def _fewest_rounds(alpha: float) -> int:
    """Return the number of rounds whose signs all agree with a chance under `alpha`."""
    return math.ceil(-math.log2(alpha))


def _standard_error(estimate: Estimate) -> float:
    """Return the standard error that an interval implies."""
    return estimate.margin / normal_quantile(max((1 - estimate.confidence) / 2, 1e-15))


def _forecast_error(estimate: Estimate, shifts: Sequence[float]) -> float:
    """Return a standard error for forecasts, which ignores a few outliers.

    Two outliers widen an interval of ten rounds greatly, and one of twenty hardly at all.
    """
    robust = 2 * robust_deviation(shifts) / math.sqrt(len(shifts))
    return min(_standard_error(estimate), robust or math.inf)


def _judge(item: _Screened, alpha: float, orders: order.Orders) -> Finding:
    evidence = item.evidence
    fresh_by_round = _shifts(evidence, "confirm")
    fresh = list(fresh_by_round.values())
    detectable = _detectable(item, alpha)
    change = _confirm(item, fresh, alpha, detectable)
    if fresh and item.tests:
        by_round = _shifts(evidence, "measure") | fresh_by_round
        for effect in order.find_effects(evidence, by_round, orders.of(evidence.pair.base)):
            if not change or not _holds_in_both(evidence, effect, change.verdict, alpha):
                estimate = paired(item.first + fresh, EQUIVALENCE_ALPHA)
                note = _describe(evidence, effect)
                return evidence.finding("inconclusive", estimate, detectable, note=note)
    return change or _without_change(item, fresh, alpha, detectable)


def _confirm(
    item: _Screened, fresh: Sequence[float], alpha: float, detectable: float
) -> Finding | None:
    """Return the finding on a change that the fresh rounds confirm."""
    evidence = item.evidence
    if len(fresh) < _fewest_rounds(alpha):
        return None
    if item.shift_is_suspect:
        estimate = paired(fresh, alpha)
        verdict = evidence.change(estimate)
        if verdict:
            return evidence.finding(verdict, estimate, detectable)
    if item.tail_is_suspect:
        tails = tail.of_rounds(evidence, fresh)
        mean = tail.mean_shift(fresh).estimate(EQUIVALENCE_ALPHA)
        verdict = "regressed" if tails.changed > tails.base else "improved"
        if tails.sign_test() <= alpha and evidence.change(mean) == verdict:
            note = f"the tail changed: {tails.description}; the ratio is of the means"
            return evidence.finding(verdict, mean, detectable, note=note)
    return None


def _holds_in_both(
    evidence: Evidence, effect: order.OrderEffect, verdict: Verdict, alpha: float
) -> bool:
    groups = effect.when_met, effect.otherwise
    return all(evidence.change(group.estimate(alpha)) == verdict for group in groups)


def _describe(evidence: Evidence, effect: order.OrderEffect) -> str:
    when_met = evidence.scale.ratio(effect.when_met.shift)
    otherwise = evidence.scale.ratio(effect.otherwise.shift)
    note = "the order of the sides matters, so one leaves something behind, such as a cache"
    if when_met is None or otherwise is None:
        return note
    return f"{note}: the ratio is {when_met:.3g} when {effect.condition}, and else {otherwise:.3g}"


def _without_change(
    item: _Screened, fresh: list[float], alpha: float, detectable: float
) -> Finding:
    """Return `unchanged`, or `inconclusive` with its reason."""
    evidence = item.evidence
    # A suspect's first rounds were picked for their shift, so they would bias its estimate.
    was_retested = item.shift_is_suspect and len(fresh) >= _fewest_rounds(alpha)
    shifts = fresh if was_retested else item.first + fresh
    estimate = paired(shifts, EQUIVALENCE_ALPHA) if fresh else item.estimate
    if evidence.limitation():
        return evidence.limited(estimate, detectable)
    if evidence.is_within_threshold(estimate):
        tails = tail.of_rounds(evidence, shifts) if fresh else item.tails
        uneven = tails.base != tails.changed and _moves_the_mean(evidence, shifts)
        if uneven and tails.sign_test() < TAIL_SCREEN:
            note = f"the tail may have changed: {tails.description}"
            return evidence.finding("inconclusive", estimate, detectable, note=note)
        return evidence.finding("unchanged", estimate, detectable)
    quantile = normal_quantile(alpha if was_retested else EQUIVALENCE_ALPHA)
    margin = quantile * _forecast_error(estimate, shifts)
    more = evidence.more_samples(estimate.shift, margin, len(shifts))
    looks_changed = item.shift_is_suspect or evidence.change(estimate)
    note = "not confirmed" if looks_changed else "too much noise"
    shown = paired(fresh, alpha) if was_retested else estimate
    return evidence.finding("inconclusive", shown, detectable, note=note, more_samples=more)


def _without_rounds(evidence: Evidence) -> Finding:
    """Return the finding on a metric that has no paired rounds, such as a compile time."""
    transform = evidence.scale.transform
    shift = transform(evidence.changed.samples[0]) - transform(evidence.base.samples[0])
    note = "no round has both sides"
    if "prepare" in evidence.base.phases:
        note = "measured only once, while preparing"
    return evidence.finding("inconclusive", Estimate.around(shift, 0, confidence=0.0), note=note)


def _detectable(item: _Screened, alpha: float) -> float:
    """Return the shift that would pass both the screen and the longest confirmation."""
    error = _forecast_error(item.estimate, item.first)
    threshold = math.log1p(item.evidence.min_change)
    to_be_screened = max(threshold, _screening_limit(item.evidence, error)) + POWER * error
    fresh_error = error / math.sqrt(MAX_ROUNDS_PER_REPEAT)
    to_be_confirmed = threshold + (normal_quantile(alpha) + POWER) * fresh_error
    return max(to_be_screened, to_be_confirmed)
