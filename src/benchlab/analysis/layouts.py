"""Whether a change holds in other code layouts. docs/layouts.md has the method and its reasons.

Both sides get each alignment equally often. Code that has only moved then has the same mean cost
on both sides, however much that cost depends on its place.
"""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from benchlab.analysis import cpu_gate
from benchlab.analysis.allocation import Need
from benchlab.analysis.estimate import TRIMMED_SHARE, Estimate, StudentShift
from benchlab.analysis.evidence import Evidence
from benchlab.analysis.notes import with_reason
from benchlab.analysis.rounds import Judgement
from benchlab.analysis.rule import MEMORY_METRICS, Rule
from benchlab.results.cases import grouped
from benchlab.results.comparison import Finding, Reason, Verdict
from benchlab.results.layouts import (
    ALIGNMENTS,
    CHECKED_LAYOUTS,
    PINNING_DETAIL,
    UNCHECKED_DETAIL,
    cycle_of,
    layout_of,
)
from benchlab.results.record import Case, Metric, Run

ALPHA = 0.002
"""The error rate of one look at a change that is already confirmed in the build's own layout."""
LEAST_ROUNDS_TO_DISMISS = 16
"""A change that the layout explains is measured so long, in case it hides a smaller real one."""
MOST_ROUNDS = 2 * CHECKED_LAYOUTS
MOST_LOOKS = MOST_ROUNDS // ALIGNMENTS

Arrangement = tuple[int, ...]
"""The layout of each program and library that a case runs."""
Arranged = Mapping[Arrangement, Sequence[float]]


def revise(
    judgements: Mapping[str, Judgement], evidence: Sequence[Evidence], run: Run, rule: Rule
) -> dict[str, Judgement]:
    """One case's judgements by metric, once its changes are checked in other layouts."""
    revised = dict(judgements)
    checks = {
        each.name: _Check(each, judgements[each.name].finding, run)
        for each in evidence
        if run.options.get("layouts") != 1 and _needs_check(judgements[each.name].finding, each)
    }
    if not checks:
        return revised
    pair = evidence[0].pair
    wall, cpu = pair.base.main_metric or "", cpu_gate.METRIC
    may_stand_in = cpu_gate.applies(pair, rule) and {wall, cpu} <= checks.keys()
    if may_stand_in and checks[cpu].is_clear and not checks[wall].is_clear:
        revised[wall] = Judgement(replace(revised[wall].finding, gates=False))
        gating_cpu = replace(revised[cpu].finding, gates=True)
        revised[cpu] = Judgement(with_reason(gating_cpu, Reason.WAITED_FOR_CORE))
    revised |= {name: check.revise(revised[name]) for name, check in checks.items()}
    gating = [each.finding for each in revised.values() if each.finding.gates]
    if any(finding.reason is Reason.LAYOUT for finding in gating):
        for name, check in checks.items():  # The same luck explains the case's other changes.
            finding = revised[name].finding
            if not finding.gates and not check.is_clear:
                doubted = replace(finding, verdict="inconclusive")
                revised[name] = Judgement(with_reason(doubted, Reason.NOT_CONFIRMED))
    return revised


def is_sensitive(case: Case, change: Finding) -> bool:
    """Whether a check saw alignment move a case by half as much as its change."""
    metric = case.metrics[change.metric]
    samples = dict(zip(metric.layout_rounds, metric.in_layouts, strict=True))
    arranged = _arranged(samples, CHECKED_LAYOUTS, programs_of(case))
    return _spread(arranged) > abs((change.ratio or 1) - 1) / 2


def programs_of(case: Case) -> int:
    """How many of its side's own programs and libraries a case runs."""
    return len(case.footprint.binaries) or 1 if case.footprint else 1


def _needs_check(finding: Finding, evidence: Evidence) -> bool:
    """A place in memory moves neither a count nor a size, and the check sees only medians."""
    footprint = evidence.pair.changed.footprint
    return (
        finding.verdict in ("regressed", "improved")
        and finding.reason is not Reason.TAIL
        and bool(footprint and footprint.runs_changed_binary)
        and evidence.name not in (*MEMORY_METRICS, evidence.pair.base.counted_metric)
        and min(evidence.base.samples + evidence.changed.samples) > 0
    )


class _Check:
    """One metric's rounds in several layouts."""

    def __init__(self, evidence: Evidence, as_built: Finding, run: Run) -> None:
        self._evidence = evidence
        self._as_built = as_built
        self._run = run
        self._asked: int | None = run.options.get("layouts")
        self._rounds = len(evidence.base.in_layouts)
        base, changed = (self._costs(metric) for metric in (evidence.base, evidence.changed))
        gaps = {number: changed[number] - base[number] for number in base if number in changed}
        layouts, programs = self._asked or CHECKED_LAYOUTS, programs_of(evidence.pair.changed)
        self._has_cycle = len(gaps) >= cycle_of(layouts, programs)
        self._base, self._changed, self._gaps = (
            _arranged({number: each[number] for number in gaps}, layouts, programs)
            for each in (base, changed, gaps)
        )

    def revise(self, judgement: Judgement) -> Judgement:
        """The judgement on a change, once its layouts are taken into account."""
        finding = judgement.finding
        cause = self._run.details.get(UNCHECKED_DETAIL, {}).get(self._evidence.pair.base.launch)
        if cause and not self.is_clear:
            return Judgement(with_reason(finding, Reason.LAYOUT_UNCHECKED, cause))
        if self._asked:
            is_luck = self._estimate and not self._holds and self._layouts_differ_at_random
            return replace(judgement, finding=self._dismissed(finding)) if is_luck else judgement
        if self._holds:
            return Judgement(self._across_layouts(finding))
        if self.is_clear:
            return Judgement(self._dismissed(finding))
        most = max(MOST_ROUNDS, finding.base.samples) if finding.gates else 2 * ALIGNMENTS
        need = Need.LAYOUTS if self._rounds < most else Need.NONE
        if not self._contradicts and not self._layouts_differ_at_random:
            cause = "the time ran out" if need else "its samples in other layouts are too noisy"
            return Judgement(with_reason(finding, Reason.LAYOUT_UNCHECKED, cause), need)
        dismissed = self._dismissed(finding)
        looks_worse = self._estimate and self._is_worse(self._estimate.shift)
        is_open = dismissed.undecided or looks_worse or self._rounds < LEAST_ROUNDS_TO_DISMISS
        return Judgement(dismissed, need if is_open else Need.NONE)

    @property
    def is_clear(self) -> bool:
        """Whether the layouts so far show a change, or show that there is none."""
        estimate = self._estimate
        return self._holds or bool(estimate and self._evidence.is_within_threshold(estimate))

    def _across_layouts(self, finding: Finding) -> Finding:
        """The finding with the ratio and the interval across layouts, and their verdict."""
        estimate, evidence = self._estimate, self._evidence
        assert estimate
        verdict: Verdict = "unchanged" if evidence.is_within_threshold(estimate) else "inconclusive"
        if self._holds:
            verdict = evidence.scale.direction(estimate.shift, evidence.base.better)
        factor = evidence.scale.factor
        return replace(
            finding,
            verdict=verdict,
            ratio=factor(estimate.shift),
            interval=(factor(estimate.low), factor(estimate.high)),
            confidence=estimate.confidence,
        )

    def _costs(self, metric: Metric) -> dict[int, float]:
        """The samples by round. Times add up and rates do not, so a rate is inverted."""
        samples = dict(zip(metric.layout_rounds, metric.in_layouts, strict=True))
        if self._asked:
            samples = metric.by_round("measure") | metric.by_round("confirm")
        power = 1 if metric.better == "lower" else -1
        return {number: value**power for number, value in samples.items() if value > 0}

    @cached_property
    def _estimate(self) -> Estimate | None:
        return self._interval(ALPHA)

    def _interval(self, alpha: float) -> Estimate | None:
        """The ratio of the sides' mean costs, as a shift. Each layout counts once."""
        strata = _strata(self._gaps)
        gaps, base = _medians(self._gaps, strata), _medians(self._base, strata)
        if len(gaps) < ALIGNMENTS or not self._has_cycle:
            return None
        if min(map(len, gaps)) < 2:  # Until an alignment comes again, its effect counts as error.
            gaps = [[statistics.fmean(each) for each in gaps]]
        gap = _stratified_mean(gaps).estimate(alpha)
        cost = statistics.fmean(map(statistics.median, base))
        sign = 1 if self._evidence.base.better == "lower" else -1
        low, shift, high = sorted(
            sign * math.log(max(1 + each / cost, 1e-3)) for each in (gap.low, gap.shift, gap.high)
        )
        return Estimate(shift, low, high, gap.confidence)

    @cached_property
    def _holds(self) -> bool:
        """Once the build's own result is seen to be luck, it is no support for the many looks."""
        evidence = self._evidence
        estimate = self._interval(ALPHA / MOST_LOOKS) if self._contradicts else self._estimate
        if not estimate or estimate.low <= 0 <= estimate.high:
            return False
        return evidence.scale.reaches(estimate.shift, evidence.min_change)

    def _is_worse(self, shift: float) -> bool:
        evidence = self._evidence
        return evidence.is_worse(shift) and evidence.scale.reaches(shift, evidence.min_change)

    @property
    def _contradicts(self) -> bool:
        """Whether the ratios as built and across layouts each lie outside the other's interval."""
        finding = self._as_built
        if not self._estimate or not finding.ratio or not finding.interval:
            return False
        as_built, across = math.log(finding.ratio), math.exp(self._estimate.shift)
        low, high = finding.interval
        return not (self._estimate.low <= as_built <= self._estimate.high or low <= across <= high)

    @cached_property
    def _layouts_differ_at_random(self) -> bool:
        """Whether layouts of one alignment differ by more than their rounds do: a nested F test."""
        cells = {layouts: each for layouts, each in self._gaps.items() if len(each) > 1}
        alike = _strata(cells)
        between_freedom = len(cells) - len(alike)
        if not between_freedom:
            return False
        from scipy.special import fdtrc

        within = sum(map(_squares, cells.values()))
        total = sum(_squares([gap for each in group for gap in cells[each]]) for group in alike)
        within_freedom = sum(len(each) - 1 for each in cells.values())
        ratio = (total - within) / between_freedom / (within / within_freedom or math.ulp(1) ** 2)
        return bool(fdtrc(between_freedom, within_freedom, ratio) < ALPHA)

    def _dismissed(self, finding: Finding) -> Finding:
        assert self._estimate
        assert finding.ratio
        luck = math.exp(abs(math.log(finding.ratio) - self._estimate.shift))
        spread = max(luck - 1, _spread(self._base), _spread(self._changed))
        first = f"the first {self._asked} layouts give" if self._asked else "as built it has"
        flag = self._run.details.get(PINNING_DETAIL, "aligning its functions")
        note = (
            f"{first} a ratio of {finding.ratio:.2f}, but code layout alone moves this case by "
            f"{spread:.0%}; {flag} would pin it"
        )
        undecided = finding.gates and self._evidence.may_be_intolerable(self._estimate)
        across = replace(self._across_layouts(finding), undecided=undecided)
        return with_reason(across, Reason.LAYOUT, note)


def _arranged(by_round: Mapping[int, float], layouts: int, programs: int) -> Arranged:
    """The values of rounds, grouped by their programs' layouts. A fifth moves as the first."""

    def arrangement(number: int) -> Arrangement:
        own = range(min(programs, ALIGNMENTS))
        return tuple(layout_of("measure", number, layouts, program) for program in own)

    groups = grouped(by_round, arrangement).items()
    return {layouts: [by_round[number] for number in numbers] for layouts, numbers in groups}


def _strata(values: Arranged) -> list[list[Arrangement]]:
    """The arrangements, grouped by the alignments of their programs.

    Until each such group has two, they are grouped by the one program that explains most.
    """

    def by_alignment(*programs: int) -> list[list[Arrangement]]:
        groups = grouped(values, lambda layouts: tuple(layouts[it] % ALIGNMENTS for it in programs))
        return list(groups.values())

    programs = range(len(next(iter(values), ())))
    if all(len(group) > 1 for group in by_alignment(*programs)):
        return by_alignment(*programs)
    choices = map(by_alignment, programs)
    return min(choices, key=lambda strata: sum(map(_squares, _medians(values, strata))))


def _medians(values: Arranged, strata: Sequence[Sequence[Arrangement]]) -> list[list[float]]:
    return [[statistics.median(values[layouts]) for layouts in group] for group in strata]


def _spread(values: Arranged) -> float:
    """How much more the worst alignment costs than the best."""
    costs = [it for it in map(statistics.median, _medians(values, _strata(values))) if it > 0]
    return max(costs) / min(costs) - 1 if costs else 0


def _stratified_mean(strata: Sequence[Sequence[float]]) -> StudentShift:
    """The mean of the strata's trimmed means, with Yuen's standard error."""
    means, variance, freedom = [], 0.0, 0
    for values in map(sorted, strata):
        cut = int(TRIMMED_SHARE * len(values))
        kept = values[cut : len(values) - cut]
        means.append(statistics.fmean(kept))
        winsorized = [kept[0]] * cut + kept + [kept[-1]] * cut
        variance += _squares(winsorized) / (len(kept) * (len(kept) - 1))
        freedom += len(kept) - 1
    return StudentShift(statistics.fmean(means), math.sqrt(variance) / len(strata), freedom)


def _squares(values: Sequence[float]) -> float:
    mean = statistics.fmean(values)
    return sum((value - mean) ** 2 for value in values)
