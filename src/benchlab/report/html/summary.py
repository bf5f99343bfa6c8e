"""The top of a report: a headline, and the cases that regressed or failed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from benchlab.report.html.assets import anchor
from benchlab.report.html.content import MissingRun, ReportedRun
from benchlab.results.answer import Line
from benchlab.results.cases import grouped, params_of_side, sides_of
from benchlab.results.comparison import VERDICTS
from benchlab.results.names import ShortNames
from benchlab.results.record import FAILURES, Case, Run, identity
from benchlab.results.wording import shown_verdict
from benchlab.text import plural

Severity = Literal["bad", "unsure", "good"]

_WITH_ROWS = (
    *("regressed", "failed", "error", "newly_skipped", "undecided", "accepted", "removed"),
    "improved",
)
_BAD_OUTCOMES = ("regressed", "failed", "error", "newly_skipped", "unstarted")
_OTHER_OUTCOMES = (
    "passed",
    "undecided",
    "accepted",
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
    row: str = ""
    """The anchor of its own row, if it has one."""
    cause: str = ""
    """The anchor of its flame graph, if it has one."""


def headline(runs: Sequence[ReportedRun], missing: Sequence[MissingRun] = ()) -> Headline:
    counts = Counter(unstarted=sum(task.failed for task in missing))
    for reported in runs:
        counts += _outcomes(reported)
    severity, text = _assess(runs, counts)
    return Headline(severity, text, _listing(counts, _OTHER_OUTCOMES))


def highlights(reported: ReportedRun) -> list[list[Highlight]]:
    """Return a list for each kind of highlight that the run has, the worst kind first."""
    if reported.answer:
        lines = grouped(reported.answer.all_lines, lambda line: line.kind)
        places = _Places(reported)
        return [list(map(places.highlight, alike)) for alike in lines.values()]
    names = ShortNames(reported.run.cases, reported.run.cases)
    failures = [
        Highlight(case.status, names.with_side(case), case.message or "", "failures")
        for case in _without_second_sides(reported.run)
        if case.status in FAILURES
    ]
    return [failures] if failures else []


class _Places:
    """Where the report has the details of each case of a comparison, by its short name."""

    def __init__(self, reported: ReportedRun) -> None:
        name_of, explained = reported.names.of, {each.case.label for each in reported.explained}
        self._has_failures = bool(reported.failed)
        self._tables = {name_of(each): "unmatched" for each in reported.unmatched}
        self._tables |= {name_of(each): "ratio" for each in reported.gating}
        self._causes = {
            name_of(each): f"cause-{anchor(each.label)}"
            for each in (reported.comparison.cases if reported.comparison else ())
            if each.label in explained
        }

    def highlight(self, line: Line) -> Highlight:
        if line.kind == "failed" and self._has_failures:
            return Highlight(line.kind, line.name, line.text, "failures")
        is_other = line.kind in ("worse", "better") or line.name not in self._tables
        row = f"{'other' if is_other else self._tables[line.name]}-{anchor(line.name)}"
        section = "other-metrics" if is_other else "ratios"
        return Highlight(
            line.kind, line.name, line.text, section, row, self._causes.get(line.name, "")
        )


def _outcomes(reported: ReportedRun) -> Counter[str]:
    """Count each outcome. Verdicts take the place of the cases that passed."""
    counts = Counter[str](case.status for case in _without_second_sides(reported.run))
    counts["other_regressions"] = len(reported.other_regressions)
    counts["failed"] += counts.pop("timeout", 0)
    if reported.comparison:
        del counts["passed"]
        verdicts = {}  # A case counts once, by its worst verdict, which comes first.
        for each in reversed(reported.gating):
            verdicts[each.label] = shown_verdict(each)
        counts.update(verdicts.values())
        counts["other_outputs"] = len(
            {each.label for each in reported.gating if each.outputs_differ}
        )
        if reported.comparison.tolerance is None:
            counts["unbounded"] = counts["inconclusive"]
    if reported.answer:  # These have a row each under the headline, so the rows are counted.
        rows = Counter(line.kind.replace(" ", "_") for line in reported.answer.all_lines)
        for kind in _WITH_ROWS:
            counts[kind] = rows[kind]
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
    if any(reported.comparison and reported.comparison.outcome == "failed" for reported in runs):
        return "bad", "The gate fails"
    if statuses["failed"]:
        return "bad", f"{those(statuses['failed'])} failed"
    if counts["undecided"]:
        return "unsure", "The gate is undecided"
    if statuses["unfinished"]:
        return "unsure", f"{those(statuses['unfinished'])} did not finish"
    return _assess_passed(counts)


def _assess_passed(counts: Counter[str]) -> tuple[Severity, str]:
    if counts["accepted"]:
        return "unsure", f"The gate passes, with {plural(counts['accepted'], 'accepted slowdown')}"
    if counts["other_regressions"]:
        metrics = plural(counts["other_regressions"], "metric")
        return "unsure", f"The gate passes, but {metrics} outside it regressed"
    if counts["other_outputs"]:
        cases = plural(counts["other_outputs"], "case")
        return "unsure", f"The gate passes, but the outputs differ in {cases}"
    if counts["unbounded"]:
        return "unsure", "Nothing failed, and no regression was confirmed"
    if any(counts[verdict] for verdict in VERDICTS):
        return "good", "Nothing regressed, and nothing failed"
    if counts["passed"]:
        return "good", "Nothing failed"
    return "unsure", "There is no result"


def _listing(counts: Counter[str], kinds: Sequence[str]) -> str:
    return ", ".join(f"{counts[kind]:,} {_WORDS.get(kind, kind)}" for kind in kinds if counts[kind])
