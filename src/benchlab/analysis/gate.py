"""Decide whether a comparison passes the gate, and summarise it."""

import statistics
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from benchlab.analysis.rule import Rule
from benchlab.results.comparison import VERDICTS, Comparison, Finding, Reason, Subject
from benchlab.results.record import Case, Run
from benchlab.text import plural

MAX_NAMED = 5
ALWAYS_FAILING = ("regressed", "newly_failing", "newly_skipped", "error")
MAX_GROWTH = 5
"""More samples are advised if a typical case needs at most this many times those that it has."""
MIN_CPU_SHARE = 0.2
"""The share of wall time that a command which only computes may get on a busy machine."""
DUET_GAIN = 4
"""A cautious guess at how many times narrower a duet's interval is than that of wall time."""


def conclude(comparison: Comparison, rule: Rule, own_run: Run | None = None) -> Comparison:
    """Return the comparison with its summary and its reasons to fail.

    `own_run` is the run of an A/B comparison. A failure on either side fails such a run, so it
    also fails the gate. Between two stored runs, only a new failure does.
    """
    sentences = [_tally(comparison), *_sensitivity(comparison.gating)]
    sentences += filter(None, [_advise(comparison, own_run)])
    failures = list(_failures(comparison, rule))
    failures += _run_failures(comparison, rule, own_run.cases if own_run else ())
    return replace(comparison, summary=" ".join(sentences), failures=failures)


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
    if not any(finding.base.samples and finding.changed.samples for finding in comparison.gating):
        yield "Nothing was measured on both sides."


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


def _advise(comparison: Comparison, run: Run | None) -> str | None:
    """Name the one flag that would do most for the inconclusive cases.

    `run` is the A/B run that was judged, if it was one.
    """
    unsettled = [
        finding
        for finding in comparison.gating
        if finding.verdict == "inconclusive" and (finding.more_samples or _is_noisy(finding))
    ]
    if not unsettled:
        return None
    needed = statistics.median_high(each.more_samples or float("inf") for each in unsettled)
    taken = statistics.median(finding.base.samples for finding in unsettled)
    cpu_times = _cpu_times(comparison, unsettled) if run else []
    mostly_computing = 2 * len(cpu_times) > len(unsettled)
    if mostly_computing and _width(cpu_times) < _width(unsettled) / 2:
        return "CPU time is much steadier than wall time here: add --metric cpu_time."
    if mostly_computing and needed > MAX_GROWTH * taken and run and not run.is_counted:
        is_duet = all(finding.metric == "cpu_time" for finding in unsettled)
        if not is_duet and needed <= DUET_GAIN**2 * taken:
            return "More samples would take long, and the cases mostly compute: add --duet."
        return "No number of samples is likely to beat this noise: add --count instructions."
    if needed == float("inf"):
        return "More samples would hardly help. Give the benchmarks a core of their own: --cpus."
    flag = "--budget" if run and run.budget else "--repeats"
    wanted = plural(int(needed), "more sample")
    return f"A typical inconclusive case needs about {wanted} on each side: raise {flag}."


def _is_noisy(finding: Finding) -> bool:
    return finding.reason in (Reason.NOISE, Reason.NOT_CONFIRMED)


def _cpu_times(comparison: Comparison, findings: Sequence[Finding]) -> list[Finding]:
    """The findings on the CPU time of those cases whose time is mostly that."""
    by_case = {each.label: each for each in comparison.cases if each.metric == "cpu_time"}
    found = []
    for finding in findings:
        cpu_time = by_case.get(finding.label)
        if not cpu_time or not cpu_time.interval or finding.metric not in ("wall_time", "cpu_time"):
            continue
        if (cpu_time.base.median or 0) >= MIN_CPU_SHARE * (finding.base.median or 0):
            found.append(cpu_time)
    return found


def _width(findings: Sequence[Finding]) -> float:
    """The change that a typical one of them could have seen, in percent."""
    return statistics.median(finding.detectable or 0 for finding in findings)
