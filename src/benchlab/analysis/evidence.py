"""One metric of one case on both sides, and the step from an estimate to a finding."""

import math
import statistics
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from benchlab.analysis import memory_floor, outputs
from benchlab.analysis.estimate import Estimate, robust_deviation
from benchlab.analysis.notes import with_reason
from benchlab.analysis.pairing import CasePair
from benchlab.analysis.resolution import is_whole, resolution_of
from benchlab.analysis.rule import MIN_SAMPLES, Rule
from benchlab.analysis.scale import Scale
from benchlab.results.comparison import Finding, Reason, SampleSummary, Verdict
from benchlab.results.record import Metric, Run
from benchlab.units import is_time

OUTLIER_DEVIATIONS = 5
OUTLIER_MIN_CHANGE = 0.05
MIN_TARGET_MARGIN = 0.005
"""The narrowest margin for which more samples are advised, even under `--threshold 0`."""
MAX_ADVISED_SAMPLES = 2000
"""A case that needs more than this needs a quieter machine or more work, not more repeats."""


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    """The samples behind one finding."""

    pair: CasePair
    name: str
    base: Metric
    changed: Metric
    scale: Scale
    gates: bool
    min_change: float
    resolution: float
    """The smallest step of the values, in the metric's unit, or 0 where none is known."""
    under_floor: memory_floor.UnderFloor | None = None
    tolerance: float | None = None
    """The regression that a pass must rule out, in percent."""

    @property
    def is_coarse(self) -> bool:
        """Whether one step of the resolution is larger than the threshold."""
        return self.resolution > self.min_change * abs(self.scale.reference) * (1 + 1e-9)

    @property
    def has_zero_time(self) -> bool:
        return is_time(self.base.unit) and 0 in self.base.samples + self.changed.samples

    def change(self, estimate: Estimate) -> Verdict | None:
        """Return `regressed` or `improved` if the whole interval lies beyond the threshold."""
        nearest = max(estimate.low, min(0, estimate.high))
        if not self.scale.reaches(nearest, self.min_change):
            return None
        if self._may_be_rounding(nearest):
            return None
        if is_time(self.base.unit) and statistics.median(self.changed.samples) == 0:
            return None
        if self.under_floor and not self.under_floor.allows(nearest):
            return None
        return self.scale.direction(nearest, self.base.better)

    def is_within_threshold(self, estimate: Estimate) -> bool:
        ends = estimate.low, estimate.high
        return not any(self.scale.reaches(end, self.min_change) for end in ends)

    @property
    def has_tolerance(self) -> bool:
        return self.tolerance is not None

    def is_worse(self, shift: float) -> bool:
        return self.scale.direction(shift, self.base.better) == "regressed"

    def is_intolerable(self, shift: float) -> bool:
        """Return whether a shift is a regression by the tolerance."""
        if self.tolerance is None:
            return False
        return self.is_worse(shift) and self.scale.reaches(shift, self.tolerance / 100)

    def may_be_intolerable(self, estimate: Estimate) -> bool:
        """Return whether the interval, or what rounding hides beyond it, reaches the tolerance."""
        if self.under_floor:
            return self.has_tolerance and self.under_floor.side == "base"
        step = self.scale.width(self.resolution) if self.is_coarse and not self._is_count else 0
        return any(map(self.is_intolerable, (estimate.low - step, estimate.high + step)))

    def target_margin(self, shift: float) -> float:
        """Return the margin that would put a shift of this size on one side of the threshold."""
        threshold = math.log1p(self.min_change)
        return max(abs(abs(shift) - threshold), threshold / 2, MIN_TARGET_MARGIN)

    def more_samples(self, shift: float, margin: float, taken: int) -> int | None:
        """Return how many more samples would settle a shift, or None if too many would."""
        # A margin shrinks with the square root of the number of samples.
        wanted = taken * min(margin / self.target_margin(shift), 1e3) ** 2
        more = max(math.ceil(wanted) - taken, 1)
        return more if more <= MAX_ADVISED_SAMPLES else None

    def limitation(self) -> Reason | None:
        """Return why no number of samples could show that the metric is unchanged."""
        if self.under_floor:
            return Reason.UNDER_FLOOR
        if self.has_zero_time:
            return Reason.ZERO_TIME
        if self.is_coarse:
            return Reason.COARSE_CLOCK if is_time(self.base.unit) else Reason.FEW_DIGITS
        return None

    def limited(self, estimate: Estimate, detectable: float) -> Finding:
        """Return the inconclusive finding on a metric that has a limitation."""
        if self.under_floor or self.has_zero_time or self.scale.from_zero:
            return self.finding("inconclusive", estimate, None, self.limitation())
        detectable = max(detectable, self.scale.width(self.resolution))
        return self.finding("inconclusive", estimate, detectable, self.limitation())

    def finding(
        self,
        verdict: Verdict,
        estimate: Estimate,
        detectable: float | None = None,
        reason: Reason | None = None,
        particulars: str = "",
        *,
        more_samples: int | None = None,
    ) -> Finding:
        """Return a finding. `detectable` is the shift that would probably have been found."""
        detectable_ratio = None if detectable is None else self.scale.ratio(detectable)
        percent = None if detectable_ratio is None else round(100 * (detectable_ratio - 1), 2)
        if self.under_floor and reason in (None, Reason.UNDER_FLOOR):
            reason, particulars = Reason.UNDER_FLOOR, self.under_floor.side_in_words
        finding = replace(
            _bare_finding(self.pair, self.name, self.base, self.changed),
            verdict=verdict,
            gates=self.gates,
            ratio=self._ratio(estimate),
            interval=self._interval(estimate),
            confidence=estimate.confidence,
            detectable=percent,
            more_samples=more_samples,
        )
        return with_reason(finding, reason, particulars) if reason else finding

    def _ratio(self, estimate: Estimate) -> float | None:
        if self.has_zero_time:
            # Differences of a few clock ticks do not give a ratio. The medians' one is shown.
            if self.scale.from_zero:
                return None
            return self.scale.factor(
                self.scale.transform(statistics.median(self.changed.samples)) - 1
            )
        return self.scale.ratio(estimate.shift)

    def _interval(self, estimate: Estimate) -> tuple[float, float] | None:
        low, high = self.scale.ratio(estimate.low), self.scale.ratio(estimate.high)
        if low is None or high is None or self.has_zero_time or self.under_floor:
            return None
        if min(self.base.samples + self.changed.samples) >= 0:
            low = max(low, 0)
        return low, high

    @property
    def _is_count(self) -> bool:
        """Whole numbers that are not times are taken as counts, where a step of 1 is real."""
        return not is_time(self.base.unit) and is_whole(self.base.samples + self.changed.samples)

    def _may_be_rounding(self, shift: float) -> bool:
        """Return whether rounding could have made this shift: 3.49 and 3.51 print as 3 and 4."""
        if not self.is_coarse or self._is_count:
            return False
        if robust_deviation(self.base.samples) >= self.resolution:
            return False  # Noise of more than a step averages the rounding out.
        size = abs(self.scale.reference)
        difference = abs(self.scale.factor(shift) - 1) * size
        return difference <= self.resolution * (1 + 1e-9) + self.min_change * size


def gather(pairs: Iterable[CasePair], rule: Rule, runs: Sequence[Run]) -> list[Evidence | Finding]:
    """Return the evidence on each metric, with a case's gating metrics first.

    A gating metric that cannot be compared is returned as an inconclusive finding.
    """
    clock = _largest_fact(runs, "clock_resolution")
    floor = _largest_fact(runs, memory_floor.FACT)
    items: list[Evidence | Finding] = []
    for pair in pairs:
        names = pair.base.metrics | pair.changed.metrics
        own = rule.for_case(pair.changed)
        gating = {name: own.gates(pair.base, name) for name in names}
        for name in sorted(gating, key=lambda name: not gating[name]):
            base, changed = pair.base.metrics.get(name), pair.changed.metrics.get(name)
            under_floor = memory_floor.find(pair, floor) if name == memory_floor.METRIC else None
            if under_floor:
                base, changed = under_floor.base, under_floor.changed
            obstacle = _why_incomparable(base, changed)
            if obstacle:
                if gating[name]:
                    # A metric that only the changed side has is new, and cannot have regressed.
                    undecided = base is not None and own.tolerance is not None
                    finding = replace(_bare_finding(pair, name, base, changed), undecided=undecided)
                    items.append(with_reason(finding, Reason.INCOMPARABLE, obstacle))
                continue
            assert base
            assert changed
            resolution = resolution_of([base, changed])
            evidence = Evidence(
                pair=pair,
                name=name,
                base=base,
                changed=changed,
                scale=Scale.of(base.samples, changed.samples),
                gates=gating[name],
                tolerance=own.tolerance,
                min_change=own.min_change,
                resolution=max(resolution, clock) if name == "wall_time" else resolution,
                under_floor=under_floor,
            )
            items.append(evidence)
    return items


def _largest_fact(runs: Sequence[Run], name: str) -> float:
    values = [member.facts.get(name) for run in runs for member in run.members]
    return max((value for value in values if isinstance(value, int | float)), default=0)


def _why_incomparable(base: Metric | None, changed: Metric | None) -> str | None:
    if not base or not base.samples:
        return "the base has no sample of this metric"
    if not changed or not changed.samples:
        return "the changed side has no sample of this metric"
    if base.unit != changed.unit:
        return f"the unit changed from '{base.unit}' to '{changed.unit}'"
    if base.better != changed.better:
        return "the sides disagree on whether lower is better"
    if is_time(base.unit) and min(base.samples + changed.samples) < 0:
        return "a time is negative, so the measurement is wrong"
    return None


def _bare_finding(
    pair: CasePair, name: str, base: Metric | None, changed: Metric | None
) -> Finding:
    """Return an inconclusive finding with the sides' summaries and no estimate."""
    metric = base or changed
    assert metric
    return Finding(
        pair.subject.name,
        pair.subject.params,
        pair.subject.member,
        metric=name,
        verdict="inconclusive",
        unit=metric.unit,
        better=metric.better,
        base=_summary(base),
        changed=_summary(changed),
        outputs_differ=outputs.differ(pair.base, pair.changed),
        outputs_may_differ=outputs.may_differ(pair.base, pair.changed),
    )


def _summary(metric: Metric | None) -> SampleSummary:
    if not metric or not metric.samples:
        return SampleSummary()
    samples = metric.samples
    median = statistics.median(samples)
    if len(samples) < MIN_SAMPLES:
        return SampleSummary(median, len(samples))
    limit = max(OUTLIER_DEVIATIONS * robust_deviation(samples), OUTLIER_MIN_CHANGE * abs(median))
    outliers = [value for value in samples if abs(value - median) > limit]
    return SampleSummary(median, len(samples), outliers)
