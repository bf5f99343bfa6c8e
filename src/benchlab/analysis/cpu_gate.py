"""On a busy machine, a regression in CPU time gates where wall time is too noisy to show it.

There the wall time of a command that computes is mostly its wait for a core. CPU time can only
fail the gate: it does not see a longer wait, so it cannot show that wall time is unchanged.
"""

import statistics
from collections.abc import Collection, Sequence
from dataclasses import replace

from benchlab.analysis.evidence import Evidence
from benchlab.analysis.rule import Rule
from benchlab.results.comparison import Finding, Subject
from benchlab.results.record import BUSY_FACT, Case, Run, identity

MIN_CPU_SHARE = 0.2
"""Of wall time. On a busy machine, a command that only computes can have so little."""

NOTE = "gates because the machine was busy, and wall_time too noisy"

CaseKey = tuple[str, str, str | None]


def marked(evidence: Evidence, run: Run, rule: Rule) -> Evidence:
    """A CPU time that may gate is tested like a gating metric, and shares their error rate."""
    pair = evidence.pair
    if evidence.name != "cpu_time" or rule.metrics or not _was_busy(run, pair.base):
        return evidence
    if not (_mostly_computes(pair.base) and _mostly_computes(pair.changed)):
        return evidence
    return replace(evidence, gates=True, backs_wall_time=True)


def case_key(subject: Subject) -> CaseKey:
    return *identity(subject.name, subject.params), subject.member


def settle(findings: Sequence[Finding], backed: Collection[CaseKey], rule: Rule) -> list[Finding]:
    """Leave one gating finding to each of the cases whose CPU time was `marked`."""
    if not backed:
        return list(findings)
    by_key = {(case_key(each), each.metric): each for each in findings}
    for case in backed:
        wall, cpu = by_key[case, "wall_time"], by_key[case, "cpu_time"]
        if cpu.verdict == "regressed" and _may_have_regressed(wall, rule):
            by_key[case, "cpu_time"] = replace(cpu, note="; ".join(filter(None, [NOTE, cpu.note])))
            by_key[case, "wall_time"] = replace(wall, gates=False)
        else:
            by_key[case, "cpu_time"] = replace(cpu, gates=False)
    return list(by_key.values())


def _was_busy(run: Run, case: Case) -> bool:
    members = [member for member in run.members if case.member in (None, member.name)]
    return any(member.facts.get(BUSY_FACT) for member in members)


def _mostly_computes(case: Case) -> bool:
    """Judged on the first rounds, so that later ones cannot change which tests are made.

    With more CPU time than wall time it uses several cores, and the two need not move together.
    """
    if case.main_metric != "wall_time":
        return False
    wall = case.metrics["wall_time"].by_round("measure").values()
    cpu = case.metrics["cpu_time"].by_round("measure").values()
    if not wall or not cpu:
        return False
    typical_wall = statistics.median(wall)
    return MIN_CPU_SHARE * typical_wall <= statistics.median(cpu) <= typical_wall


def _may_have_regressed(wall: Finding, rule: Rule) -> bool:
    if wall.verdict != "inconclusive" or not wall.interval:
        return False
    return wall.interval[1] >= 1 + rule.min_change
