"""One metric of one case on both sides, and the step from an estimate to a finding. Both methods share it."""

import math
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from benchlab.analysis.estimate import Estimate, deviation
from benchlab.analysis.pairing import Pair
from benchlab.analysis.rule import MIN_SAMPLES, Rule
from benchlab.analysis.scale import Scale
from benchlab.results.comparison import Finding, Summary, Verdict
from benchlab.results.record import Metric, Run

TIME_UNITS = frozenset({"s", "ms", "us", "ns"})
OUTLIER_DEVIATIONS, OUTLIER_SHARE = 5, 0.05
FINEST_AIM = 0.005
"""The narrowest margin that advice aims at, even under `--threshold 0`."""


@dataclass(frozen=True, slots=True, eq=False)
class Evidence:
    pair: Pair
    name: str
    base: Metric
    changed: Metric
    scale: Scale
    gates: bool
    floor: float
    resolution: float
    """Of the clock behind the metric, where that is known."""

    def beyond(self, estimate: Estimate) -> Verdict | None:
        """Regressed or improved, if the whole interval is past the threshold."""
        nearest = max(estimate.low, min(0, estimate.high))
        return (
            self.scale.direction(nearest, self.base.better)
            if self.scale.counts(nearest, self.floor)
            else None
        )

    def within(self, estimate: Estimate) -> bool:
        """Whether the whole interval is short of the threshold."""
        return not any(self.scale.counts(end, self.floor) for end in (estimate.low, estimate.high))

    def aim(self, shift: float) -> float:
        """The margin that would settle a shift of this size. One at the threshold itself never settles."""
        floor = math.log1p(self.floor)
        return max(abs(abs(shift) - floor), floor / 2, FINEST_AIM)

    def more_samples(self, shift: float, margin: float, taken: int) -> int:
        """A margin shrinks with the square root of the samples."""
        wanted = taken * min(margin / self.aim(shift), 1e3) ** 2
        return max(math.ceil(wanted) - taken, 1)

    def unchanged(self, estimate: Estimate, detectable: float | None) -> Finding:
        """Unless the samples agree only because the clock cannot tell them apart."""
        tick = self._tick()
        if not tick or tick <= self.floor * abs(self.scale.size):
            return self.finding("unchanged", estimate, detectable)
        step = None if self.scale.from_zero else max(tick / abs(self.scale.size), detectable or 0)
        return self.finding(
            "inconclusive", estimate, step, note="the clock is too coarse: give the case more work"
        )

    def finding(
        self, verdict: Verdict, estimate: Estimate, detectable: float | None, **advice: Any
    ) -> Finding:
        """`detectable` is a shift."""
        low, high = self.scale.ratio(estimate.low), self.scale.ratio(estimate.high)
        seen = None if detectable is None else self.scale.ratio(detectable)
        return _finding(
            self.pair,
            self.name,
            verdict=verdict,
            gates=self.gates,
            ratio=self.scale.ratio(estimate.shift),
            interval=None if low is None or high is None else (low, high),
            confidence=estimate.confidence,
            detectable=None if seen is None else round(100 * (seen - 1), 2),
            **advice,
        )

    def _tick(self) -> float:
        """The clock's step: as recorded, or as times show it that keep falling on the same few multiples."""
        counts = Counter(self.base.samples + self.changed.samples)
        if self.base.unit not in TIME_UNITS or sum(count > 1 for count in counts.values()) < 2:
            return self.resolution
        step = min(high - low for low, high in pairwise(sorted(counts)))
        on_steps = all(abs(math.remainder(value, step)) < step / 1000 for value in counts)
        return max(self.resolution, step if on_steps else 0)


def gather(pairs: Iterable[Pair], rule: Rule, runs: Sequence[Run]) -> Iterator[Evidence | Finding]:
    """The evidence on each metric, those that gate first. One that cannot be compared is a finding already."""
    clocks = [member.facts.get("clock_resolution") for run in runs for member in run.members]
    clock = max((each for each in clocks if isinstance(each, int | float)), default=0)
    for pair in pairs:
        gating = {
            name: rule.gates(pair.base, name) for name in pair.base.metrics | pair.changed.metrics
        }
        for name in sorted(gating, key=gating.__getitem__, reverse=True):
            if not (obstacle := _obstacle(pair, name)):
                base, changed = pair.base.metrics[name], pair.changed.metrics[name]
                scale, resolution = (
                    Scale.of(base.samples, changed.samples),
                    clock if name == "wall_time" else 0,
                )
                yield Evidence(
                    pair, name, base, changed, scale, gating[name], rule.floor, resolution
                )
            elif gating[name]:
                yield _finding(pair, name, verdict="inconclusive", note=obstacle)


def _obstacle(pair: Pair, name: str) -> str | None:
    base, changed = pair.base.metrics.get(name), pair.changed.metrics.get(name)
    if not base or not base.samples:
        return "the base has no sample of this metric"
    if not changed or not changed.samples:
        return "the changed side has no sample of this metric"
    if base.unit != changed.unit:
        return f"the unit changed from '{base.unit}' to '{changed.unit}'"
    return (
        None if base.better == changed.better else "the sides disagree on whether lower is better"
    )


def _finding(pair: Pair, name: str, **fields: Any) -> Finding:
    base, changed = pair.base.metrics.get(name), pair.changed.metrics.get(name)
    metric, subject = base or changed, pair.subject
    assert metric
    fields |= {"metric": name, "unit": metric.unit, "better": metric.better}
    fields |= {"base": _summary(base), "changed": _summary(changed)}
    return Finding(subject.name, subject.params, subject.member, **fields)


def _summary(metric: Metric | None) -> Summary:
    if not metric or not (samples := metric.samples):
        return Summary()
    middle = statistics.median(samples)
    reach = max(OUTLIER_DEVIATIONS * deviation(samples), OUTLIER_SHARE * abs(middle))
    far = (
        [value for value in samples if abs(value - middle) > reach]
        if len(samples) >= MIN_SAMPLES
        else []
    )
    return Summary(middle, len(samples), far)
