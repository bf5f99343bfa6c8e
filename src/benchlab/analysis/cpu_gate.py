"""On a busy machine, CPU time gates where wall time is too noisy to give an answer.

There the wall time of a command that computes is mostly its wait for a core. Its CPU time is what
its wall time would be on an idle machine, but only if it neither sleeps nor uses several cores.
The engine finds that out for some launches, so wall time can still overrule CPU time.
"""

from dataclasses import replace

from benchlab.analysis.allocation import Need
from benchlab.analysis.notes import with_reason
from benchlab.analysis.pairing import CasePair
from benchlab.analysis.rounds import Judgement, Rounds
from benchlab.analysis.rule import Rule
from benchlab.results.comparison import Reason
from benchlab.results.record import QUEUED_DETAIL

METRIC = "cpu_time"


def applies(pair: CasePair, rule: Rule) -> bool:
    is_queued = all(case.details.get(QUEUED_DETAIL) for case in (pair.base, pair.changed))
    is_free = not rule.metrics and not rule.set_aside
    return is_queued and is_free and pair.base.main_metric != METRIC


def settle(wall: Judgement, cpu: Judgement, wall_rounds: Rounds) -> tuple[Judgement, Judgement]:
    """Both were judged as gating metrics. Only one of them stays that."""
    if wall.finding.verdict != "inconclusive":
        return wall, _aside(cpu)
    if _cpu_time_answers(wall, cpu, wall_rounds):
        finding = cpu.finding
        if finding.reason in (None, Reason.NOISE):
            finding = with_reason(finding, Reason.WAITED_FOR_CORE)
        return _aside(wall), replace(cpu, finding=finding)
    return replace(wall, need=max(wall.need, min(cpu.need, Need.SUSPECT))), _aside(cpu)


def _cpu_time_answers(wall: Judgement, cpu: Judgement, wall_rounds: Rounds) -> bool:
    if cpu.finding.verdict == "regressed":
        worst = wall.finding.worst_percent
        return worst is not None and worst >= 100 * wall_rounds.evidence.min_change
    return not cpu.finding.undecided and not wall_rounds.looks_intolerable


def _aside(judgement: Judgement) -> Judgement:
    return Judgement(replace(judgement.finding, gates=False, undecided=False))
