"""Verdicts on the two sides of one run, by a rule that may be asked after any round.

Every test is sequential, and has a share of the error rate that is fixed by the suite's metrics
alone. So it does not matter which cases got more rounds, or when they stopped.
"""

from collections import Counter
from dataclasses import replace
from typing import Literal

from benchlab.analysis import case_rules, cpu_gate, layouts, order
from benchlab.analysis.allocation import Need, OpenCase
from benchlab.analysis.differences import between_sides
from benchlab.analysis.evidence import Evidence, gather
from benchlab.analysis.gate import conclude
from benchlab.analysis.notes import with_reason
from benchlab.analysis.pairing import CasePair, pair_cases, redefinitions, with_origins
from benchlab.analysis.rounds import Judgement, Rounds
from benchlab.analysis.rule import FALSE_ALARMS, MEMORY_METRICS, Rule
from benchlab.results.cases import params_of_side, sides_of
from benchlab.results.comparison import SHARD_DETAIL, Comparison, Finding, Reason, Unmatched
from benchlab.results.layouts import UNCHECKED_DETAIL, cycle_of
from benchlab.results.record import SAME_CODE_DETAIL, Case, Run

MEDIAN_SHARE, CPU_SHARE, TAIL_SHARE, TOLERANCE_SHARE = 0.7, 0.15, 0.075, 0.075
"""The parts of `FALSE_ALARMS` for the four tests that can fail the gate."""

Family = Literal["gating", "beyond tolerance", "other"]
"""The metrics that share an error rate: those that gate, those that do if far worse, the rest."""


def compare_sides(run: Run, rule: Rule) -> Comparison:
    """Return the verdicts on a finished A/B run."""
    pairs, unmatched = _paired(run)
    suite = _Suite(run, rule, pairs)
    comparison = Comparison(
        method="interleaved",
        suite=run.suite,
        base=run.id,
        changed=" ".join(f"{name}={value}" for name, value in run.versus.items()),
        differences=list(between_sides(run)),
        threshold=rule.threshold,
        cases=[each.finding for pair in pairs for each in suite.judge(pair)],
        unmatched=unmatched,
    )
    return conclude(comparison, rule, own_run=run)


class Judge:
    """Follows a run as it grows. A case is judged again only when it has new samples."""

    def __init__(self, rule: Rule) -> None:
        self._rule = rule
        self._needs: dict[tuple[str, str | None, int, int, bool], Need] = {}

    def open_cases(self, run: Run) -> list[OpenCase]:
        pairs, _ = _paired(run)
        suite = _Suite(run, self._rule, pairs)
        found = []
        for pair in pairs:
            rounds = _rounds_of(pair.base)
            is_unchecked = pair.base.launch in run.details.get(UNCHECKED_DETAIL, ())
            gating = suite.sizes["gating", None]
            key = pair.base.label, pair.base.member, rounds, gating, is_unchecked
            if key not in self._needs:
                self._needs[key] = max(each.need for each in suite.judge(pair))
            if self._needs[key]:
                found.append(OpenCase(pair.base, rounds, self._needs[key]))
        return found


def _paired(run: Run) -> tuple[list[CasePair], list[Unmatched]]:
    base, changed = sides_of(run)
    return pair_cases(*with_origins(base, changed, redefinitions), params_of_side(base, changed))


def _rounds_of(case: Case) -> int:
    return max((len(it.samples) + len(it.in_layouts) for it in case.metrics.values()), default=0)


def _has_same_code(pair: CasePair) -> bool:
    return all(case.details.get(SAME_CODE_DETAIL) for case in (pair.base, pair.changed))


def _without_idle_guards(judgements: list[Judgement]) -> list[Judgement]:
    """Once a counted case fails the gate, its time and memory are not worth more slow rounds."""
    findings = (each.finding for each in judgements)
    if not any(it.gates and it.verdict == "regressed" and not it.accepted for it in findings):
        return judgements
    return [
        each if each.finding.gates else Judgement(replace(each.finding, undecided=False))
        for each in judgements
    ]


class _Suite:
    """The cases of a run at one moment, among which the error rates are shared."""

    def __init__(self, run: Run, rule: Rule, pairs: list[CasePair]) -> None:
        self._run = run
        self._rule = rule
        self._orders = order.Orders(run)
        self._own_rules = {id(pair): rule.for_case(pair.changed) for pair in pairs}
        self._shards = len(run.details.get("shards", ())) or rule.shards
        self.sizes = Counter(
            (self._family(pair, name), pair.base.details.get(SHARD_DETAIL))
            for pair in pairs
            if not _has_same_code(pair)
            for name in pair.base.metrics | pair.changed.metrics
        )

    def judge(self, pair: CasePair) -> list[Judgement]:
        """One judgement for each metric, of which those that gate come first."""
        if _has_same_code(pair):
            return [Judgement(self._same_code(pair))]
        judgements, rounds = {}, {}
        for item in gather([pair], self._rule, [self._run]):
            if isinstance(item, Finding):
                judgements[item.metric] = Judgement(item)
            else:
                rounds[item.name] = self._rounds(item)
                judgements[item.name] = self._judge_metric(rounds[item.name])
        main = pair.base.main_metric or ""
        rule = self._own_rules[id(pair)]
        if cpu_gate.applies(pair, rule) and {main, cpu_gate.METRIC} <= rounds.keys():
            as_gating = self._rounds(replace(rounds[cpu_gate.METRIC].evidence, gates=True))
            cpu = as_gating.judge(self._alpha(pair, "gating") * CPU_SHARE)
            settled = cpu_gate.settle(judgements[main], cpu, rounds[main])
            judgements[main], judgements[cpu_gate.METRIC] = settled
        evidence = [each.evidence for each in rounds.values()]
        judgements = layouts.revise(judgements, evidence, self._run, rule)
        accepting = [case_rules.with_need(each, rule) for each in judgements.values()]
        if pair.base.counted_metric:
            accepting = _without_idle_guards(accepting)
        return sorted(accepting, key=lambda each: not each.finding.gates)

    def _judge_metric(self, rounds: Rounds) -> Judgement:
        pair = rounds.evidence.pair
        family = self._family(pair, rounds.evidence.name)
        alpha = self._alpha(pair, family)
        if family == "gating":
            judged = rounds.judge(alpha * MEDIAN_SHARE, alpha * TAIL_SHARE)
            return replace(judged, need=Need.UNDECIDED) if rounds.is_too_rough else judged
        usual = rounds.judge(alpha)
        if pair.base.counted_metric:  # A counted round is too slow to take for what cannot gate.
            usual = Judgement(usual.finding)
        if family == "other":
            return usual
        return rounds.judge_beyond_tolerance(usual, alpha * TOLERANCE_SHARE)

    def _family(self, pair: CasePair, metric: str) -> Family:
        rule = self._own_rules[id(pair)]
        if rule.set_aside:
            return "other"
        if rule.gates(pair.base, metric):
            return "gating"
        # A count does not see waiting, so the time of the plain launches guards it.
        guards_count = pair.base.counted_metric and metric in ("wall_time", "time")
        if not rule.metrics and (metric in MEMORY_METRICS or guards_count):
            return "beyond tolerance"
        return "other"

    def _alpha(self, pair: CasePair, family: Family) -> float:
        """Each shard has an equal part of the rate, which its cases keep in the merged run."""
        alike = self.sizes[family, pair.base.details.get(SHARD_DETAIL)]
        return FALSE_ALARMS / self._shards / alike

    def _rounds(self, evidence: Evidence) -> Rounds:
        programs = layouts.programs_of(evidence.pair.changed)
        cycle = cycle_of(self._run.options.get("layouts") or 1, programs)
        return Rounds(evidence, self._orders.of(evidence.pair.base), cycle)

    def _same_code(self, pair: CasePair) -> Finding:
        subject = pair.subject
        metric = next(iter(self._own_rules[id(pair)].metrics), pair.base.primary or "wall_time")
        finding = Finding(
            subject.name, subject.params, subject.member, metric=metric, verdict="unchanged"
        )
        return with_reason(finding, Reason.SAME_CODE)
