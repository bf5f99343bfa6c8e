"""Judges one metric of an A/B run by its rounds, and says whether it needs more of them."""

import math
import statistics
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from benchlab.analysis import order, tail
from benchlab.analysis.allocation import Need
from benchlab.analysis.estimate import Estimate, robust_deviation
from benchlab.analysis.evidence import Evidence
from benchlab.analysis.notes import with_reason
from benchlab.analysis.rule import EQUIVALENCE_ALPHA
from benchlab.analysis.sequential import is_majority, median_shift, whole_range
from benchlab.results.cases import grouped
from benchlab.results.comparison import Finding, Reason, Verdict
from benchlab.results.record import Metric, Phase

SUSPECT_SHARE = 0.63
SUSPECT_SLACK = 2.1
"""A metric looks worse while that share of its rounds, less this many, are beyond the threshold.

This is the lower boundary of Wald's test of three rounds in four against one in two. A metric that
looks better gets no slack, because a missed improvement costs less.
"""
MOST_ROUNDS = 0.7
"""The share of rounds in which a metric that gates only when far worse must be so, to get more."""
ORDER_ROUNDS = 16
"""These many rounds can tell whether a seeming effect of order is one."""
SIZE_OVER_ERROR = 8
LEAST_SIZE = 5
"""With `--layouts`, the standard error must be an eighth of the change, or of five thresholds."""
HOPELESS_ROUNDS = 32
"""From here on, more rounds do not cure a coarse clock or an effect of order."""


@dataclass(frozen=True)
class Judgement:
    finding: Finding
    need: Need = Need.NONE


class Rounds:
    """A metric's shift in each round. A round's two samples ran back to back, so drift cancels."""

    def __init__(
        self, evidence: Evidence, orders: Mapping[order.RoundKey, order.RoundOrder], cycle: int = 1
    ) -> None:
        """Under `--layouts`, the mean of a `cycle` of rounds counts as one round."""
        self.evidence = evidence
        self._orders = orders
        self._has_layouts = cycle > 1
        self._by_round: dict[order.RoundKey, float] = {}
        transform = evidence.scale.transform
        for phase in ("measure", "confirm"):
            base, changed = (
                _by_cycle(side, phase, cycle) for side in (evidence.base, evidence.changed)
            )
            for key, value in base.items():
                if key in changed:
                    self._by_round[key] = transform(changed[key]) - transform(value)
        self.shifts = list(self._by_round.values())

    def judge(self, alpha: float, tail_alpha: float | None = None) -> Judgement:
        """The error rates are those of a change in the median, and in the tail if it is tested."""
        evidence = self.evidence
        if not self.shifts:
            return self._unpaired()
        strict = self._interval(alpha)
        verdict = evidence.change(strict) if strict else None
        if strict and verdict and self._holds_in_any_order(strict, alpha):
            return Judgement(self._finding(verdict, strict))
        changed_tail = self._changed_tail(tail_alpha) if tail_alpha else None
        if changed_tail:
            return Judgement(changed_tail)
        judgement = self._without_change()
        if tail_alpha and self._tail_is_suspect:
            return replace(judgement, need=max(judgement.need, Need.SUSPECT))
        return judgement

    def judge_beyond_tolerance(self, usual: Judgement, alpha: float) -> Judgement:
        """For a metric that gates only if it is confirmed worse by the tolerance, like memory."""
        evidence = self.evidence
        worse = sum(map(evidence.is_intolerable, self.shifts))
        if not worse or worse < MOST_ROUNDS * len(self.shifts):
            return usual
        strict = self._interval(alpha)
        is_confirmed = strict and all(map(evidence.is_intolerable, (strict.low, strict.high)))
        if strict and is_confirmed and evidence.change(strict):
            return Judgement(replace(self._finding("regressed", strict), gates=True))
        return Judgement(replace(usual.finding, undecided=True), Need.UNDECIDED)

    @property
    def is_too_rough(self) -> bool:
        """Whether `--layouts` wants more rounds for the size of a change, whatever its verdict.

        A run that stops once it is sure overstates a small change, or dismisses it by chance.
        """
        if not self._has_layouts or len(self.shifts) < 2:
            return False
        error = (
            order.MEDIAN_EFFICIENCY * statistics.stdev(self.shifts) / math.sqrt(len(self.shifts))
        )
        size = max(abs(statistics.median(self.shifts)), LEAST_SIZE * self.evidence.min_change)
        return error > size / SIZE_OVER_ERROR

    @property
    def looks_intolerable(self) -> bool:
        return not self.shifts or self.evidence.is_intolerable(statistics.median(self.shifts))

    def _interval(self, alpha: float) -> Estimate | None:
        """Both samples of a round are evidence of their own if they are steady counts.

        Counts do not depend on load, so they need no pairing. If the sides were the same, each
        would have to fall into a tight group of its own by chance, in every launch.
        """
        return median_shift(self.shifts * (2 if self._is_steady_count else 1), alpha)

    @cached_property
    def _is_steady_count(self) -> bool:
        evidence = self.evidence
        if evidence.name != evidence.pair.base.counted_metric or len(self.shifts) < 3:
            return False
        margin = evidence.target_margin(statistics.median(self.shifts))
        sides = evidence.base.samples, evidence.changed.samples
        return all(evidence.scale.width(max(each) - min(each)) < margin / 2 for each in sides)

    def _without_change(self) -> Judgement:
        evidence = self.evidence
        estimate = self._interval(EQUIVALENCE_ALPHA)
        if not estimate:
            finding = self._finding("inconclusive", whole_range(self.shifts), Reason.FEW_SAMPLES)
            return self._open(replace(finding, detectable=None), evidence.has_tolerance)
        for effect in self._order_effects:
            if effect.is_sure:
                return self._depending_on_order(effect)
        if evidence.limitation():
            finding = evidence.limited(estimate, self._detectable)
            judgement = self._open(finding, evidence.may_be_intolerable(estimate))
            return judgement if self._may_be_cured else Judgement(judgement.finding)
        if self._tail_is_suspect and self._tails.sign_test() < tail.UNSURE:
            described = self._tails.description
            finding = self._finding("inconclusive", estimate, Reason.TAIL_UNSURE, described)
            by_mean = evidence.is_intolerable(statistics.fmean(self.shifts))
            return self._open(finding, by_mean or evidence.may_be_intolerable(estimate))
        if evidence.is_within_threshold(estimate) and not evidence.may_be_intolerable(estimate):
            return Judgement(self._finding("unchanged", estimate))
        reason = Reason.NOT_CONFIRMED if evidence.change(estimate) else Reason.NOISE
        more = evidence.more_samples(estimate.shift, estimate.margin, len(self.shifts))
        finding = replace(self._finding("inconclusive", estimate, reason), more_samples=more)
        return self._open(finding, evidence.may_be_intolerable(estimate))

    def _open(self, finding: Finding, may_be_intolerable: bool) -> Judgement:
        if not self.evidence.gates:
            return Judgement(finding, Need.SUSPECT if self._is_clear else Need.NONE)
        if may_be_intolerable:
            return Judgement(replace(finding, undecided=True), Need.UNDECIDED)
        return Judgement(finding, Need.SUSPECT if self._is_suspect else Need.WIDE)

    @property
    def _is_suspect(self) -> bool:
        evidence, least = self.evidence, SUSPECT_SHARE * len(self.shifts)
        moved = [each for each in self.shifts if evidence.scale.reaches(each, evidence.min_change)]
        worse = sum(map(evidence.is_worse, moved))
        if worse > least - SUSPECT_SLACK or len(moved) - worse > least:
            return True
        has_moved = 3 * len(moved) > len(self.shifts)
        return has_moved and len(self.shifts) < ORDER_ROUNDS and bool(self._order_effects)

    @property
    def _is_clear(self) -> bool:
        """Whether a few more rounds would probably confirm a change."""
        estimate = self._interval(EQUIVALENCE_ALPHA)
        return bool(estimate and self.evidence.change(estimate))

    @property
    def _may_be_cured(self) -> bool:
        """Whether more rounds may get past a coarse resolution, which takes samples that differ."""
        is_constant = min(self.shifts) == max(self.shifts)
        return len(self.shifts) < HOPELESS_ROUNDS and (self._is_clear or not is_constant)

    @cached_property
    def _order_effects(self) -> list[order.OrderEffect]:
        return order.find_effects(self.evidence, self._by_round, self._orders)

    def _holds_in_any_order(self, change: Estimate, alpha: float) -> bool:
        if order.is_always_the_same(self._by_round, self._orders):
            return self._is_steady_count or len(self.shifts) >= HOPELESS_ROUNDS
        groups = [group for effect in self._order_effects for group in effect.groups]
        verdict = self.evidence.change(change)
        return all(self.evidence.change(group.estimate(alpha)) == verdict for group in groups)

    def _depending_on_order(self, effect: order.OrderEffect) -> Judgement:
        """The shifts fall into two groups, so the middle of the two must be tolerable."""
        estimate, described = effect.middle.estimate(order.ALPHA), effect.describe(self.evidence)
        finding = self._finding("inconclusive", estimate, Reason.ORDER, described)
        judgement = self._open(finding, self.evidence.may_be_intolerable(estimate))
        if len(self.shifts) >= HOPELESS_ROUNDS and judgement.need < Need.UNDECIDED:
            return Judgement(finding)
        return judgement

    @cached_property
    def _tails(self) -> tail.Tails:
        return tail.of_rounds(self.evidence, self.shifts)

    @cached_property
    def _tail_is_suspect(self) -> bool:
        mean = statistics.fmean(self.shifts)
        return self._tails.is_uneven and self.evidence.scale.reaches(mean, self.evidence.min_change)

    def _changed_tail(self, alpha: float) -> Finding | None:
        tails = self._tails
        if not is_majority(max(tails.base, tails.changed), tails.base + tails.changed, alpha):
            return None
        mean = tail.mean_shift(self.shifts).estimate(EQUIVALENCE_ALPHA)
        verdict = self.evidence.change(mean)
        if not verdict or (verdict == "regressed") != (tails.changed > tails.base):
            return None
        if self._order_effects:  # The rounds of one order look like a tail.
            return None
        return self._finding(verdict, mean, Reason.TAIL, tails.description)

    def _unpaired(self) -> Judgement:
        """The judgement of a metric that has no paired rounds, such as a compile time."""
        evidence, transform = self.evidence, self.evidence.scale.transform
        shift = transform(evidence.changed.samples[0]) - transform(evidence.base.samples[0])
        if "prepare" in evidence.base.phases:
            reason, may_be_intolerable = Reason.MEASURED_ONCE, evidence.is_intolerable(shift)
        else:
            reason, may_be_intolerable = Reason.NO_COMMON_ROUND, evidence.has_tolerance
        finding = evidence.finding("inconclusive", whole_range([shift]), None, reason)
        if self._has_layouts and reason is Reason.NO_COMMON_ROUND:  # No cycle is whole yet.
            return self._open(with_reason(finding, Reason.FEW_SAMPLES), may_be_intolerable=True)
        return Judgement(replace(finding, undecided=evidence.gates and may_be_intolerable))

    @cached_property
    def _detectable(self) -> float:
        """The shift at which five rounds in six are beyond the threshold."""
        return math.log1p(self.evidence.min_change) + robust_deviation(self.shifts)

    def _finding(
        self, verdict: Verdict, estimate: Estimate, reason: Reason | None = None, detail: str = ""
    ) -> Finding:
        return self.evidence.finding(verdict, estimate, self._detectable, reason, detail)


def _by_cycle(metric: Metric, phase: Phase, cycle: int) -> dict[order.RoundKey, float]:
    """A phase's samples, or the means of its whole cycles, in which no side comes first."""
    samples = metric.by_round(phase)
    if cycle == 1:
        return {(phase, number): value for number, value in samples.items()}
    is_rate = metric.better == "higher" and min(metric.samples) > 0
    mean = statistics.harmonic_mean if is_rate else statistics.fmean
    return {
        ("cycle", index): mean([samples[number] for number in numbers])
        for index, numbers in grouped(samples, lambda number: number // cycle).items()
        if len(numbers) == cycle
    }
