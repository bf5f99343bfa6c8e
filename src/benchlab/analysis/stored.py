"""Verdicts on two stored runs. Nothing can be measured again, and the machine may have drifted between them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from benchlab.analysis.differences import differences
from benchlab.analysis.drift import MIN_RUNS, Drift, machine_of, measure_drift
from benchlab.analysis.estimate import Estimate, deviation, normal, student, trimmed_mean, unpaired
from benchlab.analysis.evidence import TIME_UNITS, Evidence, gather
from benchlab.analysis.gate import conclude
from benchlab.analysis.pairing import pair_cases, plain_cases
from benchlab.analysis.rule import FALSE_ALARMS, MIN_SAMPLES, USUAL_TAIL, Rule
from benchlab.results.comparison import Comparison, Finding
from benchlab.results.record import Case, Run, identity

ASSUMED_DRIFT = math.log(1.15)
"""Allowed where no history tells better. A noisy machine also drifts more: twice its samples' deviation."""

_Past = dict[tuple[tuple[str, str], str], list[Case]]


def compare_runs(base: Run, changed: Run, history: Iterable[Run], rule: Rule) -> Comparison:
    """`history` is the stored runs, oldest first. It may hold these two."""
    pairs, unmatched = pair_cases(_named_cases(base), _named_cases(changed))
    items = list(gather(pairs, rule, [base, changed]))
    past = _past(_witnesses([run for run in history if run.suite == base.suite], changed))
    gating = sum(item.gates for item in items)
    findings, known = [], []
    for item in items:
        if isinstance(item, Finding):
            findings.append(item)
            continue
        machine, other = machine_of(base, item.pair.base), machine_of(changed, item.pair.changed)
        earlier = past.get((identity(item.pair.base.name, item.pair.base.params), machine), [])
        drift = _drift(item, earlier) if machine == other else None
        findings.append(
            _judge(item, drift, FALSE_ALARMS / (gating if item.gates else len(items) - gating))
        )
        known += [drift is not None] if item.gates and not _is_exact(item) else []
    draft = Comparison("stored", changed.suite, base.id, changed.id, rule.threshold, cases=findings)
    result = conclude(
        replace(draft, unmatched=unmatched, differences=list(differences(base, changed))), rule
    )
    return replace(result, summary=f"{result.summary} {_allowance(known)}".strip())


def _named_cases(run: Run) -> list[Case]:
    """A lone target's cases name no member, but must pair with those that it measured in a pool."""
    lone = run.members[0].name if len(run.members) == 1 else None
    return [replace(case, member=case.member or lone) for case in plain_cases(run)]


def _witnesses(history: Sequence[Run], changed: Run) -> list[Run]:
    """The runs before the changed one, which cannot hold the change in question. Later ones only if those are few."""
    earlier = list(takewhile(lambda run: run != changed, history))
    return earlier if len(earlier) >= MIN_RUNS else [run for run in history if run != changed]


def _past(runs: Iterable[Run]) -> _Past:
    past: _Past = {}
    for run in runs:
        for case in plain_cases(run):
            if case.status == "passed":
                past.setdefault(
                    (identity(case.name, case.params), machine_of(run, case)), []
                ).append(case)
    return past


def _drift(evidence: Evidence, earlier: Sequence[Case]) -> Drift | None:
    scale, metrics = evidence.scale, (case.metrics.get(evidence.name) for case in earlier)
    runs = [
        metric.samples
        for metric in metrics
        if metric and metric.samples and metric.unit == evidence.base.unit
    ]
    if scale.logarithmic:
        runs = [samples for samples in runs if all(value * scale.size > 0 for value in samples)]
    return measure_drift([trimmed_mean(list(map(scale.place, samples))) for samples in runs])


def _is_exact(evidence: Evidence) -> bool:
    """Whether the metric is a size or a count, which does not drift. Equal times only show a coarse clock."""
    sides = evidence.base.samples, evidence.changed.samples
    return evidence.base.unit not in TIME_UNITS and all(
        len(side) > 1 == len(set(side)) for side in sides
    )


def _judge(evidence: Evidence, drift: Drift | None, tail: float) -> Finding:
    base, changed = (
        list(map(evidence.scale.place, side.samples)) for side in (evidence.base, evidence.changed)
    )
    taken = min(len(base), len(changed))
    assumed = (
        0
        if _is_exact(evidence)
        else max(ASSUMED_DRIFT, 2 * deviation(base), 2 * deviation(changed))
    )
    strict, usual = unpaired(base, changed, tail), unpaired(base, changed, USUAL_TAIL)
    if drift:
        wide, usual = (
            _with_drift(strict, drift, tail, assumed),
            _with_drift(usual, drift, USUAL_TAIL, assumed),
        )
    else:
        wide = replace(strict, low=strict.low - assumed, high=strict.high + assumed)
    if taken < MIN_SAMPLES and not drift:
        return evidence.finding(
            "inconclusive", wide, None, note="too few samples", more_samples=MIN_SAMPLES - taken
        )
    detectable = math.log1p(evidence.floor) + wide.margin
    if verdict := evidence.beyond(wide):
        return evidence.finding(verdict, wide, detectable)
    if evidence.within(usual):
        return evidence.unchanged(usual, detectable)
    if wide.margin - strict.margin > evidence.aim(wide.shift) and (
        drift or abs(wide.shift) >= evidence.floor
    ):
        return evidence.finding(
            "inconclusive", wide, detectable, note="within drift: measure with --versus"
        )
    more = evidence.more_samples(usual.shift, usual.margin, taken)
    return evidence.finding(
        "inconclusive", wide, detectable, note="too much noise", more_samples=more
    )


def _with_drift(estimate: Estimate, drift: Drift, tail: float, assumed: float) -> Estimate:
    """Student's t on a few runs is so wide that a short history would be worse than none, so it has a ceiling."""
    ceiling = max(assumed, 2 * normal(tail) * drift.deviation)
    margin = math.hypot(
        estimate.margin, min(student(drift.freedom, tail) * drift.deviation, ceiling)
    )
    return Estimate(estimate.shift, estimate.shift - margin, estimate.shift + margin, 1 - 2 * tail)


def _allowance(known: Sequence[bool]) -> str:
    assumed = f"a drift of at least {math.expm1(ASSUMED_DRIFT):.0%} between runs is allowed for"
    if all(known):
        return "The drift between runs comes from this machine's history." if known else ""
    if any(known):
        return f"Where a case has no history on this machine, {assumed}."
    return f"With no history from one machine, {assumed}."
