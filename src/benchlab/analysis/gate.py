"""From verdicts to the gate's answer, in words."""

import statistics
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from benchlab.analysis.rule import Rule
from benchlab.results.comparison import VERDICTS, Comparison, Finding, Subject
from benchlab.text import plural

MAX_NAMED = 5


def conclude(comparison: Comparison, rule: Rule) -> Comparison:
    """The comparison with its summary, and its reasons to fail."""
    summary = " ".join(filter(None, [_tally(comparison), *_sight(comparison.gating)]))
    return replace(comparison, summary=summary, failures=list(_failures(comparison, rule)))


def _failures(comparison: Comparison, rule: Rule) -> Iterator[str]:
    groups: dict[str, list[Subject]] = {}
    for finding in comparison.gating:
        groups.setdefault(finding.verdict, []).append(finding)
    for case in comparison.unmatched:
        groups.setdefault(case.kind, []).append(case)
    for kind in dict.fromkeys(
        ("regressed", "newly_failing", "newly_skipped", "error", *rule.fail_on)
    ):
        if names := list(dict.fromkeys(subject.label for subject in groups.get(kind, ()))):
            rest = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
            asked = ", which --fail-on names" if kind in rule.fail_on else ""
            yield f"{_spelt(kind).capitalize()}{asked}: {', '.join(names[:MAX_NAMED])}{rest}."
    if not any(finding.base.samples and finding.changed.samples for finding in comparison.gating):
        yield "Nothing was measured on both sides."


def _spelt(kind: str) -> str:
    return "lost to a lab fault" if kind == "error" else kind.replace("_", " ")


def _tally(comparison: Comparison) -> str:
    verdicts = Counter(finding.verdict for finding in comparison.gating)
    parts = [
        f"{verdicts[verdict]:,} {verdict}"
        for verdict in VERDICTS
        if verdicts[verdict] or verdict == "regressed"
    ]
    parts += [
        f"{count:,} {_spelt(kind)}"
        for kind, count in Counter(c.kind for c in comparison.unmatched).items()
    ]
    return f"At a threshold of {comparison.threshold:g}%: {', '.join(parts)}."


def _sight(findings: Sequence[Finding]) -> Iterator[str]:
    """What a quiet gate is worth."""
    quiet = [finding for finding in findings if finding.verdict in ("unchanged", "inconclusive")]
    sizes = [finding.detectable for finding in quiet if finding.detectable is not None]
    if sizes:
        typical, worst = _percent(statistics.median(sizes)), _percent(max(sizes))
        noisiest = f" in a typical case, and {worst} in the noisiest" if worst != typical else ""
        yield f"It could have seen a change of about {typical}{noisiest}."
    if blind := sum(
        finding.detectable is None and finding.verdict == "inconclusive" for finding in quiet
    ):
        yield f"In {plural(blind, 'case')} no change of any size could have been seen."
    if more := [finding.more_samples for finding in quiet if finding.more_samples]:
        wanted = plural(statistics.median_high(more), "more sample")
        yield f"A typical inconclusive case needs about {wanted} on each side: raise --repeats."


def _percent(size: float) -> str:
    return f"{size:.2g}%" if size < 10 else f"{size:,.0f}%"
