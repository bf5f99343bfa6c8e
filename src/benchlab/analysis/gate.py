"""Decide whether a comparison passes the gate, and summarise it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from benchlab.analysis import case_rules, outputs
from benchlab.analysis.advice import advise
from benchlab.analysis.rule import Rule
from benchlab.results.answer import Answer
from benchlab.results.comparison import Comparison, Finding, Reason, Subject
from benchlab.results.names import ShortNames
from benchlab.results.record import Case, Run
from benchlab.text import listed

MAX_NAMED = 5
ALWAYS_FAILING = ("regressed", "newly_failing", "newly_skipped", "error")


def conclude(
    comparison: Comparison,
    rule: Rule,
    own_run: Run | None = None,
    *,
    cases: Sequence[Case] = (),
    remarks: Iterable[str | None] = (),
) -> Comparison:
    """Return the comparison with its summary and its reasons to fail.

    `own_run` is the run of an A/B comparison. A failure on either side fails such a run, so it
    also fails the gate. Between two stored runs, only a new failure does, and `cases` are those of
    both. `remarks` follow the advice.
    """
    cases = own_run.cases if own_run else cases
    if rule.same_output:
        unmatched = [*comparison.unmatched, *outputs.failures(comparison)]
        comparison = replace(comparison, unmatched=unmatched)
    comparison = case_rules.apply(comparison, rule, cases)
    names = Answer(comparison, cases).names
    failures = list(_failures(comparison, rule, names))
    gating = [case for case in cases if own_run and not rule.for_case(case).set_aside]
    failures += _run_failures(comparison, rule, gating)
    undecided = [names.of(finding) for finding in comparison.cases if finding.undecided]
    is_undecided = bool(undecided) and not failures
    if undecided:
        is_common = rule.tolerance and not rule.case_rules and not rule.acceptances
        size = f"{rule.tolerance:g}%" if is_common else "the tolerance"
        failures.append(_listing(f"Could still be worse by {size}", undecided))
    concluded = replace(
        comparison,
        tolerance=rule.tolerance,
        failures=failures,
        undecided=is_undecided,
        advice=" ".join(filter(None, [advise(comparison, own_run), *remarks])) or None,
    )
    return replace(concluded, summary=" ".join(Answer(concluded, cases).sentences))


def _failures(comparison: Comparison, rule: Rule, names: ShortNames) -> Iterator[str]:
    groups: dict[str, list[Subject]] = {}
    for finding in comparison.gating:
        if not finding.accepted:
            groups.setdefault(finding.verdict, []).append(finding)
    for case in comparison.unmatched:
        if not case.set_aside:
            groups.setdefault(case.kind, []).append(case)
    for kind in dict.fromkeys([*ALWAYS_FAILING, *rule.fail_on]):
        if kind in groups:
            title = _in_words(kind).capitalize()
            if kind in rule.fail_on:
                title += ", which --fail-on names"
            yield _listing(title, map(names.of, groups[kind]))
    judged = [finding for finding in comparison.cases if finding.gates or finding.set_aside]
    if not any(map(_has_both_sides, judged)) and rule.shards == 1:  # A shard may get no case.
        yield "Nothing was measured on both sides."


def _has_both_sides(finding: Finding) -> bool:
    is_measured = bool(finding.base.samples and finding.changed.samples)
    return is_measured or finding.reason is Reason.SAME_CODE


def _run_failures(comparison: Comparison, rule: Rule, cases: Sequence[Case]) -> Iterator[str]:
    """Name the cases that fail an A/B run although they are no worse on the changed side."""
    kinds = {case.kind for case in comparison.unmatched}
    names = ShortNames(cases, cases)
    base = [case for case in cases if case.side == "base"]
    failed = [names.of(case) for case in base if case.status in ("failed", "timeout")]
    if failed:
        yield _listing("Failed on the base", failed)
    lost = [names.of(case) for case in base if case.status == "error"]
    if lost and "error" not in kinds:
        yield _listing("Lost to a lab fault on the base", lost)
    skipped = [names.of(case) for case in cases if case.status == "skipped"]
    if skipped and "skipped" in rule.fail_on and not kinds & {"skipped", "newly_skipped"}:
        yield _listing("Skipped, which --fail-on names", skipped)


def _listing(title: str, labels: Iterable[str]) -> str:
    return f"{title}: {listed(list(dict.fromkeys(labels)), MAX_NAMED)}."


def _in_words(kind: str) -> str:
    return "lost to a lab fault" if kind == "error" else kind.replace("_", " ")
