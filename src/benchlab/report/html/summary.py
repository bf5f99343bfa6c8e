"""The top of a report: a headline, and the cases that regressed or failed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from benchlab.report.findings import explain_ratio, format_confidence
from benchlab.report.html.content import MissingRun, ReportedRun
from benchlab.results.cases import case_title, grouped, params_of_side, sides_of
from benchlab.results.comparison import VERDICTS, Finding
from benchlab.results.record import FAILURES, Case, Run, identity
from benchlab.text import plural
from benchlab.units import quantity

Severity = Literal["bad", "unsure", "good"]

_NO_LONGER_MEASURED = ("newly_skipped", "removed")
_BAD_OUTCOMES = ("regressed", "failed", "error", "newly_skipped", "unstarted")
_OTHER_OUTCOMES = (
    "passed",
    "improved",
    "inconclusive",
    "unchanged",
    "expected_failure",
    "skipped",
    "removed",
)
_WORDS = {
    "error": "lost to a lab fault",
    "expected_failure": "failed as expected",
    "unstarted": "could not start",
    "newly_skipped": "newly skipped",
}


@dataclass(frozen=True)
class Headline:
    severity: Severity
    text: str
    other_outcomes: str


@dataclass(frozen=True)
class Highlight:
    """A case that the reader must know about, and the section that has its details."""

    kind: str
    subject: str
    text: str
    section: str


def headline(runs: Sequence[ReportedRun], missing: Sequence[MissingRun] = ()) -> Headline:
    counts = Counter(unstarted=sum(task.failed for task in missing))
    for reported in runs:
        counts += _outcomes(reported)
    severity, text = _assess(runs, counts)
    return Headline(severity, text, _listing(counts, _OTHER_OUTCOMES))


def highlights(reported: ReportedRun) -> list[list[Highlight]]:
    """Return a list for each kind of highlight that the run has, the worst kind first."""
    failures = [
        Highlight(case.status, case_title(case), case.message or "", "failures")
        for case in _without_second_sides(reported.run)
        if case.status in FAILURES
    ]
    regressed = {each.label for each in reported.gating if each.verdict == "regressed"}
    others = [
        Highlight(
            "regressed", finding.label, f"{_describe(finding)}; does not gate", "other-metrics"
        )
        for finding in reported.other_regressions
        if finding.label not in regressed
    ]
    unmeasured = [
        Highlight(case.kind, case.label, case.message or "", "ratios")
        for case in reported.unmatched
        if case.kind in _NO_LONGER_MEASURED
    ]
    kinds = [_changes(reported, "regressed"), failures, others, unmeasured]
    kinds.append(_changes(reported, "improved"))
    return [kind for kind in kinds if kind]


def _changes(reported: ReportedRun, verdict: str) -> list[Highlight]:
    return [
        Highlight(verdict, finding.label, _describe(finding), "ratios")
        for finding in reported.gating
        if finding.verdict == verdict
    ]


def _outcomes(reported: ReportedRun) -> Counter[str]:
    """Count each outcome. Verdicts take the place of the cases that passed."""
    counts = Counter[str](case.status for case in _without_second_sides(reported.run))
    counts["other_regressions"] = len(reported.other_regressions)
    counts["failed"] += counts.pop("timeout", 0)
    if reported.comparison:
        del counts["passed"]
        counts.update(finding.verdict for finding in reported.gating)
        counts.update(case.kind for case in reported.unmatched if case.kind in _NO_LONGER_MEASURED)
    return counts


def _without_second_sides(run: Run) -> list[Case]:
    """A case that has one status on both sides counts once."""
    varied = params_of_side(*sides_of(run))
    alike = grouped(
        run.cases, lambda case: (identity(case.name, case.params, varied), case.member, case.status)
    )
    return [cases[-1] for cases in alike.values()]


def _assess(runs: Sequence[ReportedRun], counts: Counter[str]) -> tuple[Severity, str]:
    statuses = Counter(reported.run.status for reported in runs)

    def those(count: int) -> str:
        return "The run" if len(runs) == 1 else plural(count, "run")

    bad = _listing(counts, _BAD_OUTCOMES)
    if bad and statuses["unfinished"]:
        return "bad", f"{bad}, {those(statuses['unfinished']).lower()} did not finish"
    if bad:
        return "bad", bad
    if statuses["failed"]:
        return "bad", f"{those(statuses['failed'])} failed"
    if any(reported.comparison and reported.comparison.failures for reported in runs):
        return "bad", "The comparison did not pass"
    if statuses["unfinished"]:
        return "unsure", f"{those(statuses['unfinished'])} did not finish"
    return _assess_passed(counts)


def _assess_passed(counts: Counter[str]) -> tuple[Severity, str]:
    if counts["other_regressions"]:
        metrics = plural(counts["other_regressions"], "metric")
        return "unsure", f"The gate passes, but {metrics} outside it regressed"
    if counts["inconclusive"]:
        return "unsure", "Nothing failed, and no regression was confirmed"
    if any(counts[verdict] for verdict in VERDICTS):
        return "good", "Nothing regressed, and nothing failed"
    if counts["passed"]:
        return "good", "Nothing failed"
    return "unsure", "There is no result"


def _listing(counts: Counter[str], kinds: Sequence[str]) -> str:
    return ", ".join(f"{counts[kind]:,} {_WORDS.get(kind, kind)}" for kind in kinds if counts[kind])


def _describe(finding: Finding) -> str:
    """Return text such as `wall_time +31.0% (+28.2% to +33.9%), from 12 ms to 15.7 ms`."""
    text = finding.metric
    if finding.ratio is not None:
        text += f" {finding.ratio - 1:+.1%}"
    if finding.known_interval:
        low, high = finding.known_interval
        text += f" ({low - 1:+.1%} to {high - 1:+.1%}, at {format_confidence(finding)} confidence)"
    before, after = finding.base.median, finding.changed.median
    if before is not None and after is not None:
        text += f", from {quantity(before, finding.unit)} to {quantity(after, finding.unit)}"
    return "; ".join(filter(None, (text, finding.note, explain_ratio(finding))))
