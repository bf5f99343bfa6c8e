"""What the project's rules and the accepted slowdowns make of a comparison's findings."""

import glob
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchlab.acceptance import TRAILER, Acceptance
from benchlab.analysis.allocation import Need
from benchlab.analysis.rounds import Judgement
from benchlab.analysis.rule import MEMORY_METRICS, Rule, names_of
from benchlab.results.cases import grouped
from benchlab.results.comparison import Comparison, Finding, Reason, Subject, Unmatched
from benchlab.results.record import Case, label
from benchlab.results.wording import shown_verdict
from benchlab.text import listed, matches_filter

MAX_NAMED = 5


def apply(comparison: Comparison, rule: Rule, cases: Sequence[Case]) -> Comparison:
    """Return the comparison with all that rules and acceptances add. `cases` were compared."""
    namesakes = grouped(cases, lambda case: case.name)

    def case_of(subject: Subject) -> Case:
        """The changed side's case, if it has one. A subject lacks the params of a side."""
        alike = namesakes.get(subject.name, [])[::-1]
        fitting = (case for case in alike if subject.params.items() <= case.params.items())
        return next(fitting, alike[0] if alike else Case(subject.name, subject.params))

    findings, unmatched = comparison.cases, comparison.unmatched
    if rule.case_rules or rule.acceptances:
        findings = [_marked(each, case_of(each), rule) for each in findings]
        unmatched = [_marked_unmatched(each, rule.for_case(case_of(each))) for each in unmatched]
    regressed = [each for each in findings if each.gates and shown_verdict(each) == "regressed"]
    has_commits = comparison.changed.startswith("revision=")
    by_glob = grouped(regressed if has_commits else (), lambda each: _glob(case_of(each), cases))
    return replace(
        comparison,
        cases=findings,
        unmatched=unmatched,
        loosened=list(_loosened(rule, cases)),
        remarks=[] if rule.is_partial else list(_unused(rule, cases, has_commits)),
        trailers=[_trailer(name, alike) for name, alike in by_glob.items()],
    )


def with_need(judgement: Judgement, rule: Rule) -> Judgement:
    """Ask for more rounds while they could put a regression on the other side of its acceptance."""
    finding = judgement.finding
    if not rule.acceptances or not finding.gates or finding.verdict != "regressed":
        return judgement
    marked = _accepting(finding, rule)
    least = min(map(finding.percent_worse, finding.known_interval or ()), default=math.inf)
    is_open = marked.undecided or (not marked.accepted and least <= rule.acceptances[0].percent)
    return replace(judgement, need=max(judgement.need, Need.UNDECIDED)) if is_open else judgement


def _marked(finding: Finding, case: Case, rule: Rule) -> Finding:
    own = rule.for_case(case)
    if own.set_aside and (own.chooses(case, finding.metric) or finding.reason is Reason.SAME_CODE):
        return replace(finding, gates=False, set_aside=True, justification=own.reason)
    return _accepting(finding, own) if own.acceptances and finding.gates else finding


def _marked_unmatched(case: Unmatched, own: Rule) -> Unmatched:
    """A lab fault says nothing about the case, so no rule excuses it."""
    is_set_aside = own.set_aside and case.kind != "error"
    return replace(case, set_aside=True, justification=own.reason) if is_set_aside else case


def _accepting(finding: Finding, rule: Rule) -> Finding:
    """The accepted size takes the place of no change.

    The estimate must be within it, and the interval must rule out a further loss by the tolerance.
    """
    acceptance, worst = rule.acceptances[0], finding.worst_percent
    size = math.inf if finding.ratio is None else finding.percent_worse(finding.ratio)
    is_within = round(size, 9) <= acceptance.percent
    is_bounded = worst is not None and worst < acceptance.percent + (rule.tolerance or math.inf)
    if finding.verdict != "regressed":
        is_open = finding.undecided and not (is_within and is_bounded)
        return replace(finding, accepted=False, justification=None, undecided=is_open)
    if not is_within:
        return replace(finding, accepted=False, justification=None)
    return replace(
        finding,
        accepted=True,
        justification=acceptance.reason or None,
        undecided=worst is not None and not is_bounded,
    )


def _trailer(cases: str, findings: Sequence[Finding]) -> str:
    """The size is the interval's bad end, so that the next run's estimate stays within it."""
    size = max(
        math.inf if each.ratio is None else each.worst_percent or each.percent_worse(each.ratio)
        for each in findings
    )
    return f"{TRAILER}: {Acceptance.suggested(cases, size)}"


def _glob(case: Case, cases: Sequence[Case]) -> str:
    """The shortest name that chooses this case alone, in a form that a trailer can hold."""
    benchmark = case.details.get("benchmark")
    rivals = {each.name for each in cases if each.details.get("benchmark") == benchmark}
    name = str(benchmark) if benchmark and len(rivals) == 1 else case.name
    if any(each.name == case.name and each.params != case.params for each in cases):
        name = label(name, case.params)
    unfit = re.compile(r"^[!\s]|\s$|[^\S ]|(?<=\s)\+(?=\w)")
    return unfit.sub("?", glob.escape(name)) if unfit.search(name) or "*" in name else name


def _unused(rule: Rule, cases: Sequence[Case], has_commits: bool) -> Iterator[str]:
    """A run by hand in the repository has the project's rules too, but other cases."""
    named = [("The rule for", table["cases"]) for table in rule.case_rules if has_commits]
    named += [("The acceptance of", [each.cases]) for each in rule.acceptances]
    for subject, globs in named:
        if not any(matches_filter(names_of(case), globs) for case in cases):
            yield f"{subject} {', '.join(globs)} matches no case."


def _loosened(rule: Rule, cases: Sequence[Case]) -> Iterator[str]:
    if not rule.rules_change:
        return
    old, new = (Rule(case_rules=rule.rules_change[side]) for side in ("base", "changed"))
    affected: dict[str, dict[str, None]] = {}
    for case in (case for case in cases if case.side == "base"):
        name = label(str(case.details.get("benchmark", case.name)), case.params)
        for change in _looser(case, old.for_case(case), new.for_case(case)):
            affected.setdefault(change, {})[name] = None
    for change, names in affected.items():
        yield f"This change loosens the rules for {listed(list(names), MAX_NAMED)}: {change}."
    yield from rule.rules_change.get("edits", ())


def _looser(case: Case, old: Rule, new: Rule) -> Iterator[str]:
    if old.set_aside:
        return
    if new.set_aside:
        yield "gate = false"
        return
    if new.threshold > old.threshold:
        yield f"the threshold rises from {old.threshold:g}% to {new.threshold:g}%"
    if old.tolerance and (new.tolerance or math.inf) > old.tolerance:
        size = f"{new.tolerance:g}%" if new.tolerance else "none"
        yield f"the tolerance goes from {old.tolerance:g}% to {size}"
    for metric in case.metrics:
        is_guard = metric in MEMORY_METRICS and not old.metrics and new.metrics
        if (old.gates(case, metric) or is_guard) and not new.gates(case, metric):
            yield f"{metric} no longer gates"
