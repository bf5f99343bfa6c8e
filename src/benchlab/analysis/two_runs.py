"""Verdicts on two stored runs. They cannot be measured again, and the machine may have drifted."""

import math
import statistics
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from benchlab.analysis import tail
from benchlab.analysis.differences import differences
from benchlab.analysis.drift import MIN_RUNS, Drift, cpu_of, machine_of, measure_drift
from benchlab.analysis.estimate import (
    Estimate,
    StudentShift,
    normal_quantile,
    robust_deviation,
    t_quantile,
    unpaired,
)
from benchlab.analysis.evidence import Evidence, gather
from benchlab.analysis.gate import conclude
from benchlab.analysis.notes import with_reason
from benchlab.analysis.pairing import (
    base_cases,
    check_ignored,
    pair_cases,
    pairing_hint,
    with_origins,
)
from benchlab.analysis.resolution import rounding_between_runs
from benchlab.analysis.rule import (
    EQUIVALENCE_ALPHA,
    FALSE_ALARMS,
    MEMORY_METRICS,
    MIN_SAMPLES,
    Rule,
)
from benchlab.results.comparison import Comparison, Finding, Reason
from benchlab.results.origins import conflicts, origin_of
from benchlab.results.record import Case, Run, identity
from benchlab.units import is_time

ASSUMED_DRIFT = math.log(1.15)
"""The drift that is allowed for where there is no history."""
MAX_EXACT_ROUNDING = 0.001
"""Equal samples show that a metric is deterministic only if they agree to this fraction."""
MIN_TAIL_SAMPLES = 2
MIN_TAIL_SHARE = 0.125


class _History:
    """The stored runs from which drift is measured."""

    def __init__(self, runs: Sequence[Run], base: Run, changed: Run, unread: int) -> None:
        self._base, self._changed = base, changed
        self._cases: dict[tuple[tuple[str, str], tuple[str, str]], list[tuple[int, Case]]] = {}
        self._unread = unread
        self._span = range(len(runs) if unread else 0)
        if base in runs:
            ends = runs.index(base), runs.index(changed) if changed in runs else len(runs)
            self._span = range(min(ends) + 1, max(ends))
        # Later runs may hold the change in question, so they count only if earlier ones are few.
        if changed in runs and runs.index(changed) >= MIN_RUNS:
            runs = runs[: runs.index(changed)]
        for position, run in enumerate(runs):
            for case in base_cases(run) if run != changed else ():
                if case.status == "passed":
                    key = identity(case.name, case.params), _hardware(run, case)
                    self._cases.setdefault(key, []).append((position, case))

    def drift(self, evidence: Evidence) -> Drift | None:
        case, scale = evidence.pair.base, evidence.scale
        machine = _hardware(self._base, case)
        if machine != _hardware(self._changed, evidence.pair.changed):
            return None
        levels, distance = [], 1 + self._unread
        for position, earlier in self._cases.get((identity(case.name, case.params), machine), []):
            if conflicts(origin_of(earlier), origin_of(case)):
                continue
            metric = earlier.metrics.get(evidence.name)
            if not metric or not metric.samples or metric.unit != evidence.base.unit:
                continue
            median = statistics.median(metric.samples)
            if not scale.logarithmic or median * scale.reference > 0:
                levels.append(scale.transform(median))
                distance += position in self._span
        return measure_drift(levels, resolution=_rounding(evidence), distance=distance)


def _hardware(run: Run, case: Case) -> tuple[str, str]:
    return machine_of(run, case), cpu_of(run, case)


def compare_runs(
    base: Run,
    changed: Run,
    history: Iterable[Run],
    rule: Rule,
    ignored_params: Collection[str] = (),
    unread: int = 0,
) -> Comparison:
    """Compare two runs. `history` is stored runs, oldest first, and may hold these two.

    `unread` is the number of runs between the two that `history` leaves out.
    """
    sides = with_origins(_cases_with_members(base), _cases_with_members(changed))
    check_ignored(*sides, ignored_params)
    pairs, unmatched = pair_cases(*sides, ignored_params)
    items = gather(pairs, rule, [base, changed])
    past = _History([run for run in history if run.suite == base.suite], base, changed, unread)
    comparable = [item for item in items if isinstance(item, Evidence)]
    shifts = dict(zip(comparable, unpaired(list(map(_transformed, comparable))), strict=True))
    gating = sum(item.gates for item in items)
    findings, has_history = [], []
    for item in items:
        if isinstance(item, Finding):
            findings.append(item)
            continue
        drift = past.drift(item)
        tests = gating if item.gates else len(items) - gating
        findings.append(_judge(item, shifts[item], drift, FALSE_ALARMS / tests))
        if findings[-1].verdict in ("regressed", "improved") and _cpu_differs(item, base, changed):
            unsure = replace(findings[-1], verdict="inconclusive")
            findings[-1] = with_reason(unsure, Reason.OTHER_CPU)
        findings[-1] = _against_tolerance(findings[-1], item, shifts[item].shift, rule)
        if item.gates and not _is_deterministic(item):
            has_history.append(drift is not None)
    comparison = Comparison(
        method="stored",
        suite=changed.suite,
        base=base.id,
        changed=changed.id,
        threshold=rule.threshold,
        differences=list(differences(base, changed)),
        cases=findings,
        unmatched=unmatched,
    )
    remarks = [_describe_drift(has_history), pairing_hint(unmatched)]
    return conclude(comparison, rule, cases=[*base.cases, *changed.cases], remarks=remarks)


def _against_tolerance(finding: Finding, evidence: Evidence, shift: float, rule: Rule) -> Finding:
    """No more samples can be taken, so only a ratio beyond the tolerance is undecided."""
    if not evidence.is_intolerable(shift):
        return finding
    if finding.gates:
        return replace(finding, undecided=finding.verdict != "regressed")
    own = rule.for_case(evidence.pair.changed)
    if own.set_aside:
        return finding
    if finding.verdict != "regressed" or finding.metric not in MEMORY_METRICS or own.metrics:
        return finding
    ends = [evidence.scale.shift(ratio) for ratio in finding.interval or ()]
    return replace(finding, gates=all(map(evidence.is_intolerable, ends)))


def _cpu_differs(evidence: Evidence, base: Run, changed: Run) -> bool:
    """Return whether one class of runners has used two CPUs for a metric that depends on them."""
    cpus = cpu_of(base, evidence.pair.base), cpu_of(changed, evidence.pair.changed)
    is_one_class = bool(base.machine) and base.machine == changed.machine
    return is_one_class and cpus[0] != cpus[1] and not _is_deterministic(evidence)


def _cases_with_members(run: Run) -> list[Case]:
    """Name a single target in its cases, so that they pair with those it measured in a pool."""
    only_member = run.members[0].name if len(run.members) == 1 else None
    return [replace(case, member=case.member or only_member) for case in base_cases(run)]


def _transformed(evidence: Evidence) -> tuple[list[float], list[float]]:
    transform = evidence.scale.transform
    base, changed = evidence.base.samples, evidence.changed.samples
    return list(map(transform, base)), list(map(transform, changed))


def _rounding(evidence: Evidence) -> float:
    """Return the shift that rounding alone can put between two runs."""
    step = max(evidence.resolution, rounding_between_runs([evidence.base, evidence.changed]))
    scale = evidence.scale
    if not scale.logarithmic:
        return scale.width(step)
    # A step is a larger fraction of the smaller side.
    smaller = min(abs(scale.reference), abs(statistics.median(evidence.changed.samples)))
    return replace(scale, reference=smaller).width(step)


def _is_deterministic(evidence: Evidence) -> bool:
    """Return whether the metric is a size or a count, which does not drift.

    Equal times, and equal values of few digits, show only that the resolution is coarse.
    """
    if is_time(evidence.base.unit) or _rounding(evidence) > MAX_EXACT_ROUNDING:
        return False
    sides = evidence.base.samples, evidence.changed.samples
    return all(len(samples) > 1 and len(set(samples)) == 1 for samples in sides)


def _assumed_drift(evidence: Evidence) -> float:
    if _is_deterministic(evidence):
        return 0
    # A noisy machine also drifts more.
    noise = max(map(robust_deviation, _transformed(evidence)))
    return max(ASSUMED_DRIFT, 2 * noise)


def _judge(
    evidence: Evidence, difference: StudentShift, drift: Drift | None, alpha: float
) -> Finding:
    taken = min(len(evidence.base.samples), len(evidence.changed.samples))
    assumed = _assumed_drift(evidence)
    strict = difference.estimate(alpha)
    equivalence = difference.estimate(EQUIVALENCE_ALPHA)
    if drift:
        margin = math.hypot(strict.margin, _drift_margin(drift, alpha, assumed))
        allowance = _drift_margin(drift, EQUIVALENCE_ALPHA, assumed)
        equivalence = Estimate.around(
            difference.shift, math.hypot(equivalence.margin, allowance), equivalence.confidence
        )
    else:
        margin = strict.margin + assumed
    confidence = strict.confidence if drift or taken > 1 else 0.0
    widened = Estimate.around(difference.shift, margin + _rounding(evidence), confidence)
    if taken < MIN_SAMPLES and not drift:
        more = MIN_SAMPLES - taken
        return evidence.finding(
            "inconclusive", widened, None, Reason.FEW_SAMPLES, more_samples=more
        )
    detectable = math.log1p(evidence.min_change) + widened.margin
    verdict = evidence.change(widened)
    if verdict:
        return evidence.finding(verdict, widened, detectable)
    if evidence.limitation():
        return evidence.limited(widened, detectable)
    tails = tail.of_samples(evidence)
    if _tails_differ(tails):
        advice = f"{tails.description}; measure with --versus"
        return evidence.finding("inconclusive", widened, detectable, Reason.TAIL_UNSURE, advice)
    if evidence.is_within_threshold(equivalence):
        return evidence.finding("unchanged", equivalence, detectable)
    drift_dominates = widened.margin - strict.margin > evidence.target_margin(widened.shift)
    if drift_dominates and (drift or abs(widened.shift) >= evidence.min_change):
        return evidence.finding("inconclusive", widened, detectable, Reason.DRIFT)
    needed = evidence.more_samples(equivalence.shift, equivalence.margin, taken)
    return evidence.finding("inconclusive", widened, detectable, Reason.NOISE, more_samples=needed)


def _drift_margin(drift: Drift, alpha: float, assumed: float) -> float:
    deviation = max(drift.deviation, drift.deviation_at_distance)
    margin = t_quantile(drift.degrees_of_freedom, alpha) * deviation
    # Student's t on a few runs is so wide that a short history would be worse than none.
    return min(margin, max(assumed, 2 * normal_quantile(alpha) * deviation))


def _tails_differ(tails: tail.Tails) -> bool:
    shares = tails.base / tails.base_total, tails.changed / tails.changed_total
    enough = max(tails.base, tails.changed) >= MIN_TAIL_SAMPLES
    return enough and max(shares) - min(shares) > MIN_TAIL_SHARE


def _describe_drift(has_history: Sequence[bool]) -> str:
    assumed = f"a drift of at least {math.expm1(ASSUMED_DRIFT):.0%} between runs is allowed for"
    if not has_history:
        return ""
    if all(has_history):
        return "The drift between runs comes from this machine's history."
    if any(has_history):
        return f"Where a case has no history on this machine, {assumed}."
    return f"With no history from one machine, {assumed}."
