"""Test whether a result depends on the order in which the two sides ran.

One side may leave something behind for the other, such as a warm cache. The shift then appears
only in the rounds with one order, and is no property of either side alone.
"""

import math
import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from benchlab.analysis.estimate import StudentShift, robust_deviation
from benchlab.analysis.evidence import Evidence
from benchlab.results.record import Case, Run, Side

ALPHA = 0.005
"""The level at which each grouping of the rounds is tested."""
MIN_STANDARD_ERRORS = 4
"""A smaller gap between groups is not tested, because a few rounds estimate their spread badly."""
MEDIAN_EFFICIENCY = 1.25
"""The standard error of a median over that of a mean."""

RoundKey = tuple[str, int]
"""A round's phase and number."""


@dataclass(frozen=True, slots=True)
class RoundOrder:
    """The side that ran first in a round, and the side that ran last in the round before."""

    first: Side
    previous: Side | None


@dataclass(frozen=True, slots=True)
class OrderEffect:
    """The shifts in the rounds that meet a condition and in the others, which differ."""

    condition: str
    when_met: StudentShift
    otherwise: StudentShift
    shifts: tuple[list[float], list[float]]

    @property
    def is_sure(self) -> bool:
        """Whether a U test agrees. It needs more rounds, but a few outliers cannot mislead it."""
        if math.comb(sum(map(len, self.shifts)), len(self.shifts[0])) < 2 / ALPHA:
            return False  # No ranks could be significant, and scipy.stats takes a second to import.
        from scipy.stats import mannwhitneyu

        return bool(mannwhitneyu(*self.shifts).pvalue < ALPHA)

    @property
    def groups(self) -> tuple[StudentShift, StudentShift]:
        return self.when_met, self.otherwise

    @property
    def gap(self) -> StudentShift:
        one, other = self.groups
        error = math.hypot(one.standard_error, other.standard_error)
        return StudentShift(abs(one.shift - other.shift), error, one.degrees_of_freedom)

    @property
    def middle(self) -> StudentShift:
        shift = (self.when_met.shift + self.otherwise.shift) / 2
        return StudentShift(shift, self.gap.standard_error / 2, self.gap.degrees_of_freedom)

    def describe(self, evidence: Evidence) -> str:
        when_met, otherwise = (evidence.scale.ratio(group.shift) for group in self.groups)
        if when_met is None or otherwise is None:
            return ""
        return f": the ratio is {when_met:.3g} when {self.condition}, and else {otherwise:.3g}"


class Orders:
    """The order of the sides in each round of each launch."""

    def __init__(self, run: Run) -> None:
        self._orders: dict[tuple[str | None, str], dict[RoundKey, RoundOrder]] = {}
        last: dict[tuple[str | None, str], Side] = {}
        sides: dict[str, Side] = {"base)": "base", "changed)": "changed"}
        for entry in run.order:
            round_key = entry["phase"], entry["round"]
            for title in entry["launches"]:
                launch, _, suffix = title.rpartition(" (")
                if suffix in sides:
                    key = entry.get("member"), launch
                    rounds = self._orders.setdefault(key, {})
                    rounds.setdefault(round_key, RoundOrder(sides[suffix], last.get(key)))
                    last[key] = sides[suffix]

    def of(self, case: Case) -> Mapping[RoundKey, RoundOrder]:
        return self._orders.get((case.member, case.launch or ""), {})


def is_always_the_same(rounds: Iterable[RoundKey], orders: Mapping[RoundKey, RoundOrder]) -> bool:
    """Return whether chance has let one side run first in all these rounds."""
    return len({orders[key].first for key in rounds if key in orders}) == 1


def find_effects(
    evidence: Evidence, shifts: Mapping[RoundKey, float], orders: Mapping[RoundKey, RoundOrder]
) -> list[OrderEffect]:
    """Return each grouping of the rounds by order in which the shifts differ significantly."""
    # The last two conditions find what lasts into the next round: there, a side is free of the
    # other's effect only when it follows itself.
    conditions: dict[str, set[RoundOrder]] = {
        "the base runs first": {order for order in orders.values() if order.first == "base"},
        "the base follows itself": {RoundOrder("base", "base")},
        "the changed side follows itself": {RoundOrder("changed", "changed")},
    }
    known = [(orders[key], shift) for key, shift in shifts.items() if key in orders]
    effects = []
    for condition, matching in conditions.items():
        met = [shift for order, shift in known if order in matching]
        others = [shift for order, shift in known if order not in matching]
        if not met or not others:
            continue
        effect = _estimate(condition, met, others)
        if _is_significant(effect.gap, evidence.min_change):
            effects.append(effect)
    return effects


def _estimate(condition: str, met: list[float], others: list[float]) -> OrderEffect:
    """Return both medians. They share one deviation, because a group may have few rounds."""
    residuals = []
    for group in (met, others):
        median = statistics.median(group)
        residuals += [shift - median for shift in group]
    deviation = MEDIAN_EFFICIENCY * robust_deviation(residuals)
    degrees_of_freedom = max(len(residuals) - 2, 1)

    def median_of(group: list[float]) -> StudentShift:
        error = deviation / math.sqrt(len(group))
        return StudentShift(statistics.median(group), error, degrees_of_freedom)

    return OrderEffect(condition, median_of(met), median_of(others), (met, others))


def _is_significant(gap: StudentShift, min_change: float) -> bool:
    is_large = gap.shift > max(math.log1p(min_change), MIN_STANDARD_ERRORS * gap.standard_error)
    return is_large and gap.estimate(ALPHA).low > 0
