"""On a busy machine, a regression in CPU time gates where wall time is too noisy to show it.

There the wall time of a command that computes is mostly its wait for a core. Its CPU time is what
its wall time would be on an idle machine, but only if it neither sleeps nor uses several cores.
That is known of only some samples, so CPU time can fail the gate but never show `unchanged`.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from benchlab.analysis.evidence import Evidence
from benchlab.analysis.notes import with_reason
from benchlab.analysis.rule import Rule
from benchlab.results.comparison import Finding, Reason, Subject
from benchlab.results.record import QUEUED_DETAIL, identity

CaseKey = tuple[str, str, str | None]


def marked(evidence: Evidence, rule: Rule) -> Evidence:
    """A CPU time that may gate is tested like a gating metric, and shares their error rate."""
    if evidence.name != "cpu_time" or rule.metrics:
        return evidence
    sides = evidence.pair.base, evidence.pair.changed
    if all(case.main_metric == "wall_time" and case.details.get(QUEUED_DETAIL) for case in sides):
        return replace(evidence, gates=True, backs_wall_time=True)
    return evidence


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
            by_key[case, "cpu_time"] = with_reason(cpu, Reason.WAITED_FOR_CORE)
            by_key[case, "wall_time"] = replace(wall, gates=False)
        else:
            by_key[case, "cpu_time"] = replace(cpu, gates=False)
    return list(by_key.values())


def _may_have_regressed(wall: Finding, rule: Rule) -> bool:
    if wall.verdict != "inconclusive" or not wall.interval:
        return False
    return wall.interval[1] >= 1 + rule.min_change
