"""Verdicts on the two sides of one run: screen every case, then confirm suspects on fresh rounds.

Only fresh rounds can show a change, and their number is fixed before the first is taken. The
screen therefore adds no false alarms, and the error rate is shared among the suspects alone.
Rounds that `--budget` or `bench.extend` adds are judged at checkpoints: see docs/verdicts.md.
"""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from benchlab.analysis import cpu_gate, order, tail
from benchlab.analysis.differences import between_sides
from benchlab.analysis.estimate import (
    Estimate,
    normal_quantile,
    paired,
    paired_for_any_noise,
)
from benchlab.analysis.evidence import Evidence
from benchlab.analysis.gate import conclude
from benchlab.analysis.rule import (
    CHECKPOINTS,
    CONFIRMATION_SHARE,
    EQUIVALENCE_ALPHA,
    FALSE_ALARMS,
    MIN_SAMPLES,
    Rule,
)
from benchlab.analysis.screening import (
    POWER,
    TAIL_SCREEN,
    Screened,
    Shifts,
    confirmation_alphas,
    detectable_shift,
    fewest_rounds,
    forecast_error,
    moves_the_mean,
    screen_all,
    shifts_by_round,
)
from benchlab.results.comparison import Comparison, Finding, Reason, Verdict
from benchlab.results.record import Case, Run

LOOK_ALPHA = EQUIVALENCE_ALPHA / 5
"""The error rate of `unchanged` at a checkpoint. It is stricter, as each checkpoint tries it."""
TESTS_OF_A_METRIC = 3
"""A checkpoint tests a metric's median, its tail, and the CPU time that `cpu_gate` may use."""

OPEN_REASONS = (Reason.FEW_SAMPLES, Reason.NOT_CONFIRMED, Reason.NOISE, Reason.TAIL_UNSURE)
"""The reasons for `inconclusive` that more rounds may remove."""


@dataclass(frozen=True)
class OpenCase:
    """A case with an inconclusive gating metric, which more rounds may settle."""

    case: Case
    rounds: int
    looks_changed: bool

    @property
    def state(self) -> tuple[str, str | None, int]:
        return self.case.label, self.case.member, self.rounds


def open_cases(run: Run, rule: Rule) -> list[OpenCase]:
    items, _ = screen_all(run, rule)
    gating = [item for item in items if isinstance(item, Finding) or item.evidence.gates]
    cpu_times = _backing_cpu_times(gating)
    found = []
    for item, finding in zip(gating, _Judge(run, rule, items).findings(gating), strict=True):
        if isinstance(item, Finding) or not finding.gates or finding.reason not in OPEN_REASONS:
            continue
        steadiest = item.evidence
        if finding.reason != Reason.NOT_CONFIRMED:  # Noise alone moves a busy machine's wall time.
            steadiest = cpu_times.get(cpu_gate.case_key(finding), steadiest)
        rounds = len(_all_shifts(item.evidence))
        found.append(OpenCase(item.evidence.pair.base, rounds, _has_moved(steadiest)))
    return found


def _backing_cpu_times(items: Sequence[Screened | Finding]) -> dict[cpu_gate.CaseKey, Evidence]:
    every = [item.evidence for item in items if isinstance(item, Screened)]
    return {cpu_gate.case_key(each.pair.subject): each for each in every if each.backs_wall_time}


def _has_moved(evidence: Evidence) -> bool:
    shift = statistics.median(_all_shifts(evidence).values())
    return evidence.scale.reaches(shift, evidence.min_change)


def compare_sides(run: Run, rule: Rule) -> Comparison:
    """Return the verdicts on a finished A/B run."""
    items, unmatched = screen_all(run, rule)
    comparison = Comparison(
        method="interleaved",
        suite=run.suite,
        base=run.id,
        changed=" ".join(f"{name}={value}" for name, value in run.versus.items()),
        differences=list(between_sides(run)),
        threshold=rule.threshold,
        cases=_Judge(run, rule, items).findings(items),
        unmatched=unmatched,
    )
    return conclude(comparison, rule, own_run=run)


class _Judge:
    def __init__(self, run: Run, rule: Rule, items: Sequence[Screened | Finding]) -> None:
        self._run = run
        self._rule = rule
        self._orders = order.Orders(run)
        self._alphas = confirmation_alphas(items)
        every = [item.evidence for item in items if isinstance(item, Screened)]
        self._metrics = Counter(each.gates for each in every if not each.backs_wall_time)

    def findings(self, items: Sequence[Screened | Finding]) -> list[Finding]:
        found = [item if isinstance(item, Finding) else self._finding(item) for item in items]
        return cpu_gate.settle(found, _backing_cpu_times(items), self._rule)

    def _finding(self, item: Screened) -> Finding:
        every = _all_shifts(item.evidence)
        if self._run.budget:
            return self._at_checkpoint(item, every, FALSE_ALARMS)
        added_from = math.inf if self._run.added_from is None else self._run.added_from
        planned = {key: shift for key, shift in every.items() if key[1] < added_from}
        finding = self._after_confirmation(item, planned)
        if finding.verdict == "inconclusive" and len(every) > len(planned):
            return self._at_checkpoint(item, every, FALSE_ALARMS * (1 - CONFIRMATION_SHARE))
        return finding

    def _after_confirmation(self, item: Screened, by_round: Shifts) -> Finding:
        if not item.has_enough_rounds:
            return _too_few(item.evidence, item.first)
        alpha = self._alphas[item.evidence.gates]
        fresh = [shift for (phase, _), shift in by_round.items() if phase == "confirm"]
        detectable = detectable_shift(item, alpha)
        change = _confirm(item, fresh, alpha, detectable)
        if fresh and item.tests:
            change = self._unless_order_matters(item.evidence, change, by_round, alpha, detectable)
        return change or _without_change(item, fresh, alpha, detectable)

    def _at_checkpoint(self, item: Screened, by_round: Shifts, rate: float) -> Finding:
        """Judge all rounds up to the last checkpoint that the case has reached.

        Every possible test has its own share of `rate`. So it does not matter which cases got more
        rounds, or when they stopped.
        """
        evidence = item.evidence
        shifts = list(by_round.values())
        if len(shifts) < MIN_SAMPLES:
            return _too_few(evidence, shifts)
        metrics = max(self._metrics[evidence.gates], 1)
        alpha = rate / (TESTS_OF_A_METRIC * metrics * len(CHECKPOINTS))
        reached = max((count for count in CHECKPOINTS if count <= len(shifts)), default=0)
        estimate = paired(shifts, LOOK_ALPHA)
        error = forecast_error(estimate, shifts)
        detectable = math.log1p(evidence.min_change) + (normal_quantile(alpha) + POWER) * error
        tests_tail = evidence.gates and not evidence.backs_wall_time
        suspect = replace(item, shift_is_suspect=True, tail_is_suspect=tests_tail)
        change = _confirm(suspect, shifts[:reached], alpha, detectable)
        if change:
            return (
                self._unless_order_matters(evidence, change, by_round, alpha, detectable) or change
            )
        settled = _settled_finding(evidence, shifts, estimate, detectable)
        if settled:
            return settled
        margin = normal_quantile(alpha) * error
        more = evidence.more_samples(estimate.shift, margin, len(shifts))
        reason = Reason.NOT_CONFIRMED if evidence.change(estimate) else Reason.NOISE
        return evidence.finding("inconclusive", estimate, detectable, reason, more_samples=more)

    def _unless_order_matters(
        self,
        evidence: Evidence,
        change: Finding | None,
        by_round: Shifts,
        alpha: float,
        detectable: float,
    ) -> Finding | None:
        for effect in order.find_effects(evidence, by_round, self._orders.of(evidence.pair.base)):
            if not change or not _holds_in_both(evidence, effect, change.verdict, alpha):
                estimate = paired(list(by_round.values()), EQUIVALENCE_ALPHA)
                ratios = _describe(evidence, effect)
                return evidence.finding("inconclusive", estimate, detectable, Reason.ORDER, ratios)
        return change


def _all_shifts(evidence: Evidence) -> Shifts:
    return shifts_by_round(evidence, "measure") | shifts_by_round(evidence, "confirm")


def _too_few(evidence: Evidence, shifts: Sequence[float]) -> Finding:
    estimate = paired(shifts, EQUIVALENCE_ALPHA)
    more = MIN_SAMPLES - len(shifts)
    return evidence.finding("inconclusive", estimate, reason=Reason.FEW_SAMPLES, more_samples=more)


def _confirm(
    item: Screened, fresh: Sequence[float], alpha: float, detectable: float
) -> Finding | None:
    """Return the finding on a change that the fresh rounds confirm."""
    evidence = item.evidence
    if len(fresh) < fewest_rounds(alpha):
        return None
    if item.shift_is_suspect:
        estimate = paired_for_any_noise(fresh, alpha)
        verdict = evidence.change(estimate)
        if verdict:
            return evidence.finding(verdict, estimate, detectable)
    if item.tail_is_suspect:
        tails = tail.of_rounds(evidence, fresh)
        mean = tail.mean_shift(fresh).estimate(EQUIVALENCE_ALPHA)
        verdict = "regressed" if tails.changed > tails.base else "improved"
        if tails.sign_test() <= alpha and evidence.change(mean) == verdict:
            return evidence.finding(verdict, mean, detectable, Reason.TAIL, tails.description)
    return None


def _holds_in_both(
    evidence: Evidence, effect: order.OrderEffect, verdict: Verdict, alpha: float
) -> bool:
    groups = effect.when_met, effect.otherwise
    return all(evidence.change(group.estimate(alpha)) == verdict for group in groups)


def _describe(evidence: Evidence, effect: order.OrderEffect) -> str:
    when_met = evidence.scale.ratio(effect.when_met.shift)
    otherwise = evidence.scale.ratio(effect.otherwise.shift)
    if when_met is None or otherwise is None:
        return ""
    return f": the ratio is {when_met:.3g} when {effect.condition}, and else {otherwise:.3g}"


def _without_change(item: Screened, fresh: list[float], alpha: float, detectable: float) -> Finding:
    """Return `unchanged`, or `inconclusive` with its reason."""
    evidence = item.evidence
    # A suspect's first rounds were picked for their shift, so they would bias its estimate.
    was_retested = item.shift_is_suspect and len(fresh) >= fewest_rounds(alpha)
    shifts = fresh if was_retested else item.first + fresh
    estimate = paired(shifts, EQUIVALENCE_ALPHA) if fresh else item.estimate
    settled = _settled_finding(evidence, shifts, estimate, detectable)
    if settled:
        return settled
    quantile = normal_quantile(alpha if was_retested else EQUIVALENCE_ALPHA)
    margin = quantile * forecast_error(estimate, shifts)
    more = evidence.more_samples(estimate.shift, margin, len(shifts))
    looks_changed = item.shift_is_suspect or evidence.change(estimate)
    reason = Reason.NOT_CONFIRMED if looks_changed else Reason.NOISE
    shown = paired_for_any_noise(fresh, alpha) if was_retested else estimate
    return evidence.finding("inconclusive", shown, detectable, reason, more_samples=more)


def _settled_finding(
    evidence: Evidence, shifts: Sequence[float], estimate: Estimate, detectable: float
) -> Finding | None:
    """Return the finding on a metric whose interval is narrow enough, or can never be."""
    if evidence.limitation():
        return evidence.limited(estimate, detectable)
    if not evidence.is_within_threshold(estimate):
        return None
    tails = tail.of_rounds(evidence, shifts)
    uneven = tails.base != tails.changed and moves_the_mean(evidence, shifts)
    if uneven and tails.sign_test() < TAIL_SCREEN:
        reason = Reason.TAIL_UNSURE
        return evidence.finding("inconclusive", estimate, detectable, reason, tails.description)
    return evidence.finding("unchanged", estimate, detectable)
