"""Chooses the suspects of an A/B run from its first rounds, and how many rounds confirm them."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from benchlab.analysis import cpu_gate, order, tail
from benchlab.analysis.estimate import (
    Estimate,
    binomial_p_value,
    normal_quantile,
    paired,
    robust_deviation,
)
from benchlab.analysis.evidence import Evidence, gather
from benchlab.analysis.pairing import pair_cases, redefinitions, with_origins
from benchlab.analysis.rule import (
    CONFIRMATION_SHARE,
    EQUIVALENCE_ALPHA,
    FALSE_ALARMS,
    MIN_SAMPLES,
    Rule,
)
from benchlab.results.cases import params_of_side, sides_of
from benchlab.results.comparison import Finding, Reason, Unmatched
from benchlab.results.record import Case, Phase, Run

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


Shifts = dict[order.RoundKey, float]


@dataclass(slots=True)
class Screened:
    """A metric after the first rounds."""

    evidence: Evidence
    first: list[float]
    """The shift in each of the first rounds."""
    estimate: Estimate
    tails: tail.Tails
    shift_is_suspect: bool
    tail_is_suspect: bool = False

    @property
    def has_enough_rounds(self) -> bool:
        return len(self.first) >= MIN_SAMPLES

    @property
    def tests(self) -> int:
        """How many tests the fresh rounds are for."""
        return self.shift_is_suspect + self.tail_is_suspect


def screen(run: Run, rule: Rule) -> tuple[list[Case], int]:
    """Return the cases to measure again, and for how many rounds."""
    items, _ = screen_all(run, rule)
    alphas = confirmation_alphas(items)
    suspects = [item for item in items if isinstance(item, Screened) and item.tests]
    if run.is_counted:
        # A counted round is slow, so the noise of a time that does not gate must not ask for more.
        suspects = [item for item in suspects if item.evidence.gates]
    rounds = [_rounds_needed(item, alphas[item.evidence.gates]) for item in suspects]
    return [item.evidence.pair.base for item in suspects], max(rounds, default=0)


def screen_all(run: Run, rule: Rule) -> tuple[list[Screened | Finding], list[Unmatched]]:
    base, changed = sides_of(run)
    sides = with_origins(base, changed, redefinitions)
    pairs, unmatched = pair_cases(*sides, params_of_side(base, changed))
    items = [
        item if isinstance(item, Finding) else _screen(cpu_gate.marked(item, rule))
        for item in gather(pairs, rule, [run])
    ]
    screened = [item for item in items if isinstance(item, Screened) and item.has_enough_rounds]
    gating = [item for item in screened if item.evidence.gates]
    _screen_tails([item for item in gating if not item.evidence.backs_wall_time])
    return items, unmatched


def _screen(evidence: Evidence) -> Screened | Finding:
    first = list(shifts_by_round(evidence, "measure").values())
    if not first:
        return _without_rounds(evidence)
    estimate = paired(first, EQUIVALENCE_ALPHA)
    if len(first) < MIN_SAMPLES:
        return Screened(evidence, first, estimate, tail.Tails(0, 0, 0, 0), shift_is_suspect=False)
    error = robust_deviation(first) / math.sqrt(len(first))
    moved = evidence.scale.reaches(estimate.shift, evidence.min_change)
    is_suspect = moved and abs(estimate.shift) > _screening_limit(evidence, error)
    return Screened(evidence, first, estimate, tail.of_rounds(evidence, first), is_suspect)


def _screen_tails(items: Sequence[Screened]) -> None:
    """Mark the metrics with more far samples on one side than the machine's spikes explain."""
    rounds = sum(len(item.first) for item in items)
    on_base = sum(item.tails.base for item in items)
    on_changed = sum(item.tails.changed for item in items)
    for item in items:
        excess = item.tails.changed - item.tails.base
        if excess and moves_the_mean(item.evidence, item.first):
            spike_rate = (on_base if excess > 0 else on_changed) / rounds
            chance = binomial_p_value(abs(excess), len(item.first), spike_rate)
            item.tail_is_suspect = chance < TAIL_SCREEN


def moves_the_mean(evidence: Evidence, shifts: Sequence[float]) -> bool:
    return evidence.scale.reaches(statistics.fmean(shifts), evidence.min_change)


def _screening_limit(evidence: Evidence, error: float) -> float:
    """Return the shift beyond which a metric with this standard error is a suspect."""
    if evidence.gates:
        return min(GATING_SCREEN * error, LARGE_SHIFT)
    return OTHER_SCREEN * error


def shifts_by_round(evidence: Evidence, phase: Phase) -> Shifts:
    """Return each round's shift. Its two samples ran back to back, so slow drift cancels."""
    base, changed = evidence.base.by_round(phase), evidence.changed.by_round(phase)
    transform = evidence.scale.transform
    return {
        (phase, number): transform(changed[number]) - transform(value)
        for number, value in base.items()
        if number in changed
    }


def confirmation_alphas(items: Sequence[Screened | Finding]) -> dict[bool, float]:
    """Return each test's share of the error rate, for metrics that gate and that do not."""
    tests = Counter[bool]()
    for item in items:
        if isinstance(item, Screened):
            tests[item.evidence.gates] += item.tests
    rate = FALSE_ALARMS * CONFIRMATION_SHARE
    return {gates: rate / max(tests[gates], 1) for gates in (True, False)}


def _rounds_needed(suspect: Screened, alpha: float) -> int:
    if _is_steady_count(suspect):
        return fewest_rounds(alpha)
    fewest = fewest_rounds(alpha) + SPARE_ROUNDS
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


def _is_steady_count(suspect: Screened) -> bool:
    """Return whether it is a count whose rounds lie so close together that none is an outlier."""
    evidence = suspect.evidence
    spread = max(suspect.first) - min(suspect.first)
    margin = evidence.target_margin(suspect.estimate.shift)
    return evidence.name == evidence.pair.base.counted_metric and spread < margin / 10


def _is_clear(suspect: Screened) -> bool:
    """Return whether the first rounds show a change, so that the tail hardly matters."""
    return suspect.shift_is_suspect and suspect.evidence.change(suspect.estimate) is not None


def fewest_rounds(alpha: float) -> int:
    """Return the number of rounds whose signs all agree with a chance under `alpha`."""
    return math.ceil(-math.log2(alpha))


def _standard_error(estimate: Estimate) -> float:
    """Return the standard error that an interval implies."""
    return estimate.margin / normal_quantile(max((1 - estimate.confidence) / 2, 1e-15))


def forecast_error(estimate: Estimate, shifts: Sequence[float]) -> float:
    """Return a standard error for forecasts, which ignores a few outliers.

    Two outliers widen an interval of ten rounds greatly, and one of twenty hardly at all.
    """
    robust = 2 * robust_deviation(shifts) / math.sqrt(len(shifts))
    return min(_standard_error(estimate), robust or math.inf)


def _without_rounds(evidence: Evidence) -> Finding:
    """Return the finding on a metric that has no paired rounds, such as a compile time."""
    transform = evidence.scale.transform
    shift = transform(evidence.changed.samples[0]) - transform(evidence.base.samples[0])
    reason = Reason.MEASURED_ONCE if "prepare" in evidence.base.phases else Reason.NO_COMMON_ROUND
    return evidence.finding("inconclusive", Estimate.around(shift, 0, confidence=0.0), None, reason)


def detectable_shift(item: Screened, alpha: float) -> float:
    """Return the shift that would pass both the screen and the longest confirmation."""
    error = forecast_error(item.estimate, item.first)
    threshold = math.log1p(item.evidence.min_change)
    to_be_screened = max(threshold, _screening_limit(item.evidence, error)) + POWER * error
    fresh_error = error / math.sqrt(MAX_ROUNDS_PER_REPEAT)
    to_be_confirmed = threshold + (normal_quantile(alpha) + POWER) * fresh_error
    return max(to_be_screened, to_be_confirmed)
