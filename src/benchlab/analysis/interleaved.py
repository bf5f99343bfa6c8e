"""Verdicts on the two sides of one run: screen every case, then confirm the suspects on fresh rounds.

Only fresh rounds can call a change, and their number is fixed before the first is taken. So the screen may be
generous, and the error rate need only be shared among the suspects.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from benchlab.analysis.estimate import Estimate, deviation, normal, paired
from benchlab.analysis.evidence import Evidence, gather
from benchlab.analysis.gate import conclude
from benchlab.analysis.pairing import pair_cases
from benchlab.analysis.rule import FALSE_ALARMS, MIN_SAMPLES, USUAL_TAIL, Rule
from benchlab.results.comparison import Comparison, Finding, Unmatched
from benchlab.results.record import Case, Phase, Run, varied_params

GATING_SCREEN, OTHER_SCREEN = 1.5, 4.0
"""How many standard errors make a suspect. Metrics that do not gate are worth fresh rounds less often."""
LARGE = math.log(1.1)
"""A gating metric that moved this much is a suspect however noisy it is."""
POWER = normal(0.1)
"""What could have been seen is what would be found nine times in ten."""
SPARE_ROUNDS = 8
"""Beyond the fewest that could confirm anything, so that a stray sample or two does not undo a clear change."""
MAX_ROUNDS_PER_REPEAT = 5


@dataclass(frozen=True, slots=True)
class _Screened:
    evidence: Evidence
    first: list[float]
    """The shift in each of the first rounds."""
    estimate: Estimate | None
    suspect: bool


def screen(run: Run, rule: Rule) -> tuple[list[Case], int]:
    """The cases to measure again, and for how many rounds."""
    suspects = _suspects(_screen_all(run, rule)[0])
    tails = _tails(suspects)
    rounds = max((_rounds(each, tails[each.evidence.gates]) for each in suspects), default=0)
    return [each.evidence.pair.base for each in suspects], rounds


def compare_sides(run: Run, rule: Rule) -> Comparison:
    """The verdicts on a finished A/B run."""
    items, unmatched = _screen_all(run, rule)
    tails = _tails(_suspects(items))
    findings = [
        each if isinstance(each, Finding) else _judge(each, tails[each.evidence.gates])
        for each in items
    ]
    changed = " ".join(f"{name}={value}" for name, value in run.versus.items())
    draft = Comparison(
        "interleaved",
        run.suite,
        run.id,
        changed,
        rule.threshold,
        cases=findings,
        unmatched=unmatched,
    )
    return conclude(draft, rule)


def _screen_all(run: Run, rule: Rule) -> tuple[list[_Screened | Finding], list[Unmatched]]:
    base, changed = (
        [case for case in run.cases if case.side == side] for side in ("base", "changed")
    )
    varied = varied_params((case.params for case in base), (case.params for case in changed))
    pairs, unmatched = pair_cases(base, changed, varied)
    return [
        each if isinstance(each, Finding) else _screen(each) for each in gather(pairs, rule, [run])
    ], unmatched


def _screen(evidence: Evidence) -> _Screened:
    first = _shifts(evidence, "measure")
    estimate = paired(first, USUAL_TAIL) if first else None
    suspect = False
    if (
        estimate
        and len(first) >= MIN_SAMPLES
        and evidence.scale.counts(estimate.shift, evidence.floor)
    ):
        suspect = abs(estimate.shift) > _bar(evidence, deviation(first) / math.sqrt(len(first)))
    return _Screened(evidence, first, estimate, suspect)


def _bar(evidence: Evidence, error: float) -> float:
    """The shift that stands out from this standard error."""
    return min(GATING_SCREEN * error, LARGE) if evidence.gates else OTHER_SCREEN * error


def _shifts(evidence: Evidence, phase: Phase) -> list[float]:
    """A round's two samples were taken back to back, so their difference is free of slow drift."""
    base, changed, place = (
        evidence.base.by_round(phase),
        evidence.changed.by_round(phase),
        evidence.scale.place,
    )
    return [
        place(changed[number]) - place(value) for number, value in base.items() if number in changed
    ]


def _suspects(items: Sequence[_Screened | Finding]) -> list[_Screened]:
    return [each for each in items if isinstance(each, _Screened) and each.suspect]


def _tails(suspects: Sequence[_Screened]) -> dict[bool, float]:
    """Each suspect's share of the error rate. Metrics that do not gate have a rate of their own."""
    counts = Counter(each.evidence.gates for each in suspects)
    return {gates: FALSE_ALARMS / max(counts[gates], 1) for gates in (True, False)}


def _rounds(suspect: _Screened, tail: float) -> int:
    """Enough to confirm half of what the first rounds showed, since a screen picks those that chance enlarged."""
    assert suspect.estimate
    fewest = _fewest(tail) + SPARE_ROUNDS
    if not suspect.evidence.gates:
        return fewest
    error = _error(suspect.estimate) * math.sqrt(len(suspect.first))
    wanted = (
        min(
            (normal(tail) + POWER) * error / (suspect.evidence.aim(suspect.estimate.shift) / 2), 1e6
        )
        ** 2
    )
    return max(fewest, min(math.ceil(wanted), MAX_ROUNDS_PER_REPEAT * len(suspect.first)))


def _fewest(tail: float) -> int:
    """The rounds that must all agree before that is rarer than `tail`."""
    return math.ceil(-math.log2(tail))


def _error(estimate: Estimate) -> float:
    """The standard error that an interval implies."""
    return estimate.margin / normal(max((1 - estimate.confidence) / 2, 1e-15))


def _lasting_error(estimate: Estimate, shifts: Sequence[float]) -> float:
    """For forecasts. Two outliers blow up an interval of ten rounds, and hardly touch one of twenty."""
    return min(_error(estimate), 2 * deviation(shifts) / math.sqrt(len(shifts)) or math.inf)


def _judge(item: _Screened, tail: float) -> Finding:
    evidence, fresh = item.evidence, _shifts(item.evidence, "confirm")
    if not item.estimate:
        return _unpaired(evidence)
    if len(item.first) < MIN_SAMPLES:
        more = MIN_SAMPLES - len(item.first)
        return evidence.finding(
            "inconclusive", item.estimate, None, note="too few samples", more_samples=more
        )
    detectable = _detectable(item, tail)
    confirming = item.suspect and len(fresh) >= _fewest(tail)
    shifts = fresh if confirming else item.first + fresh
    usual = paired(shifts, USUAL_TAIL) if fresh else item.estimate
    estimate = paired(fresh, tail) if confirming else usual
    if confirming and (verdict := evidence.beyond(estimate)):
        return evidence.finding(verdict, estimate, detectable)
    if evidence.within(usual):
        return evidence.unchanged(usual, detectable)
    margin = normal(tail if confirming else USUAL_TAIL) * _lasting_error(usual, shifts)
    more = evidence.more_samples(estimate.shift, margin, len(shifts))
    note = "not confirmed" if item.suspect or evidence.beyond(usual) else "too much noise"
    return evidence.finding("inconclusive", estimate, detectable, note=note, more_samples=more)


def _unpaired(evidence: Evidence) -> Finding:
    """A metric without rounds, such as the time that compiling took."""
    shift = evidence.scale.place(evidence.changed.samples[0]) - evidence.scale.place(
        evidence.base.samples[0]
    )
    note = (
        "measured only once, while preparing"
        if "prepare" in evidence.base.phases
        else "no round has both sides"
    )
    return evidence.finding("inconclusive", Estimate(shift, shift, shift, 0.0), None, note=note)


def _detectable(item: _Screened, tail: float) -> float:
    """The shift that would pass both the screen and the longest confirmation."""
    assert item.estimate
    error, floor = _lasting_error(item.estimate, item.first), math.log1p(item.evidence.floor)
    screened = max(floor, _bar(item.evidence, error)) + POWER * error
    return max(screened, floor + (normal(tail) + POWER) * error / math.sqrt(MAX_ROUNDS_PER_REPEAT))
