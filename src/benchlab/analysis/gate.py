"""Decide whether a comparison passes the gate, and summarise it."""

import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from benchlab.analysis.advice import advise
from benchlab.analysis.rule import Rule
from benchlab.results.comparison import VERDICTS, Comparison, Finding, Reason, Subject
from benchlab.results.record import Case, Run
from benchlab.text import plural

MAX_NAMED = 5
ALWAYS_FAILING = ("regressed", "newly_failing", "newly_skipped", "error")


def conclude(comparison: Comparison, rule: Rule, own_run: Run | None = None) -> Comparison:
    """Return the comparison with its summary and its reasons to fail.

    `own_run` is the run of an A/B comparison. A failure on either side fails such a run, so it
    also fails the gate. Between two stored runs, only a new failure does.
    """
    sentences = [_tally(comparison), *_sensitivity(comparison.gating)]
    sentences += filter(None, [advise(comparison, own_run)])
    failures = list(_failures(comparison, rule))
    failures += _run_failures(comparison, rule, own_run.cases if own_run else ())
    undecided = [finding.label for finding in comparison.cases if finding.undecided]
    is_undecided = bool(undecided) and not failures
    if undecided:
        failures.append(_listing(f"Could still be worse by {rule.tolerance:g}%", undecided))
    return replace(
        comparison,
        tolerance=rule.tolerance,
        summary=" ".join(sentences),
        failures=failures,
        undecided=is_undecided,
    )


def _failures(comparison: Comparison, rule: Rule) -> Iterator[str]:
    groups: dict[str, list[Subject]] = {}
    for finding in comparison.gating:
        groups.setdefault(finding.verdict, []).append(finding)
    for case in comparison.unmatched:
        groups.setdefault(case.kind, []).append(case)
    for kind in dict.fromkeys([*ALWAYS_FAILING, *rule.fail_on]):
        if kind in groups:
            title = _in_words(kind).capitalize()
            if kind in rule.fail_on:
                title += ", which --fail-on names"
            yield _listing(title, (subject.label for subject in groups[kind]))
    if not any(map(_has_both_sides, comparison.gating)):
        yield "Nothing was measured on both sides."


def _has_both_sides(finding: Finding) -> bool:
    is_measured = bool(finding.base.samples and finding.changed.samples)
    return is_measured or finding.reason is Reason.SAME_CODE


def _run_failures(comparison: Comparison, rule: Rule, cases: Sequence[Case]) -> Iterator[str]:
    """Name the cases that fail an A/B run although they are no worse on the changed side."""
    kinds = {case.kind for case in comparison.unmatched}
    base = [case for case in cases if case.side == "base"]
    failed = [case.label for case in base if case.status in ("failed", "timeout")]
    if failed:
        yield _listing("Failed on the base", failed)
    lost = [case.label for case in base if case.status == "error"]
    if lost and "error" not in kinds:
        yield _listing("Lost to a lab fault on the base", lost)
    skipped = [case.label for case in cases if case.status == "skipped"]
    if skipped and "skipped" in rule.fail_on and not kinds & {"skipped", "newly_skipped"}:
        yield _listing("Skipped, which --fail-on names", skipped)


def _listing(title: str, labels: Iterable[str]) -> str:
    names = list(dict.fromkeys(labels))
    text = f"{title}: {', '.join(names[:MAX_NAMED])}"
    if len(names) > MAX_NAMED:
        text += f" and {len(names) - MAX_NAMED:,} more"
    return f"{text}."


def _in_words(kind: str) -> str:
    return "lost to a lab fault" if kind == "error" else kind.replace("_", " ")


def _tally(comparison: Comparison) -> str:
    verdicts = Counter(finding.verdict for finding in comparison.gating)
    shown = [verdict for verdict in VERDICTS if verdicts[verdict] or verdict == "regressed"]
    parts = [f"{verdicts[verdict]:,} {verdict}" for verdict in shown]
    kinds = Counter(case.kind for case in comparison.unmatched)
    parts += [f"{count:,} {_in_words(kind)}" for kind, count in kinds.items()]
    return f"At a threshold of {comparison.threshold:g}%: {', '.join(parts)}."


def _sensitivity(findings: Sequence[Finding]) -> Iterator[str]:
    """Say how large a change could have been found in the cases that show none."""
    unchanged = [finding for finding in findings if finding.verdict == "unchanged"]
    inconclusive = [finding for finding in findings if finding.verdict == "inconclusive"]
    sizes = [each.detectable for each in unchanged + inconclusive if each.detectable is not None]
    if sizes:
        typical, worst = _percent(statistics.median(sizes)), _percent(max(sizes))
        sentence = f"It could have seen a change of about {typical}"
        if worst != typical:
            sentence += f" in a typical case, and {worst} in the noisiest"
        yield f"{sentence}."
    undetectable = sum(finding.detectable is None for finding in inconclusive)
    if undetectable:
        yield f"In {plural(undetectable, 'case')} no change of any size could have been seen."


def _percent(size: float) -> str:
    return f"{size:.2g}%" if size < 10 else f"{size:,.0f}%"
