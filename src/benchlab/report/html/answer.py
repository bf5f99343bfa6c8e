"""What a report says first: what regressed and what failed."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchlab.report.html.entry import Absent, Entry, title
from benchlab.report.numbers import quantity
from benchlab.report.verdicts import ratio
from benchlab.results.comparison import VERDICTS, Finding
from benchlab.text import plural

_LOST = {"newly_skipped": "newly skipped", "removed": "removed"}
_WORDS = {
    "error": "lost to a lab fault",
    "expected_failure": "failed as expected",
    "unstarted": "could not start",
    **_LOST,
}


@dataclass(frozen=True)
class Answer:
    mood: str
    """`bad`, `unsure` or `good`."""
    headline: str
    rest: str


@dataclass(frozen=True)
class News:
    """One case that a reader must know about, and the section that has more."""

    kind: str
    subject: str
    text: str
    section: str


def answer(entries: Sequence[Entry], absent: Sequence[Absent] = ()) -> Answer:
    counts = sum(map(_counts, entries), Counter(unstarted=sum(task.failed for task in absent)))
    mood, headline = _verdict(entries, counts)
    rest = (
        "passed",
        "improved",
        "inconclusive",
        "unchanged",
        "expected_failure",
        "skipped",
        "removed",
    )
    return Answer(mood, headline, _listed(counts, rest))


def news(entry: Entry) -> Iterator[list[News]]:
    """The news of each kind, the worst kind first."""
    yield [
        News("regressed", each.label, _change(each), "ratios") for each in entry.judged("regressed")
    ]
    yield [News(case.status, title(case), case.message or "", "failures") for case in entry.failed]
    unmatched = entry.comparison.unmatched if entry.comparison else ()
    yield [
        News(each.kind, each.label, each.message or "", "ratios")
        for each in unmatched
        if each.kind in _LOST
    ]
    yield [
        News("improved", each.label, _change(each), "ratios") for each in entry.judged("improved")
    ]


def interval(finding: Finding) -> str:
    return (
        " to ".join(map(ratio, finding.interval)) if finding.interval and finding.confidence else ""
    )


def _counts(entry: Entry) -> Counter[str]:
    """How many of each outcome. Where there are verdicts, they speak for the cases that passed."""
    counts = Counter[str](case.status for case in entry.run.cases)
    counts["failed"] += counts.pop("timeout", 0)
    if entry.comparison:
        del counts["passed"]
        counts.update(finding.verdict for finding in entry.comparison.gating)
        counts.update(each.kind for each in entry.comparison.unmatched if each.kind in _LOST)
    return counts


def _verdict(entries: Sequence[Entry], counts: Counter[str]) -> tuple[str, str]:
    unfinished = sum(entry.run.status == "unfinished" for entry in entries)
    failed = sum(entry.run.status == "failed" for entry in entries)
    if bad := _listed(counts, ("regressed", "failed", "error", "newly_skipped", "unstarted")):
        return "bad", bad + (
            f", {_runs(unfinished, entries).lower()} did not finish" if unfinished else ""
        )
    if failed:
        return "bad", f"{_runs(failed, entries)} failed"
    if any(entry.comparison and entry.comparison.failures for entry in entries):
        return "bad", "The comparison did not pass"
    if unfinished:
        return "unsure", f"{_runs(unfinished, entries)} did not finish"
    if counts["inconclusive"]:
        return "unsure", "Nothing failed, and no regression was confirmed"
    if any(counts[verdict] for verdict in VERDICTS):
        return "good", "Nothing regressed, and nothing failed"
    return ("good", "Nothing failed") if counts["passed"] else ("unsure", "There is no result")


def _runs(count: int, entries: Sequence[Entry]) -> str:
    return "The run" if len(entries) == 1 else plural(count, "run")


def _listed(counts: Counter[str], kinds: Sequence[str]) -> str:
    return ", ".join(f"{counts[kind]:,} {_WORDS.get(kind, kind)}" for kind in kinds if counts[kind])


def _change(finding: Finding) -> str:
    """Such as `wall_time +31.0% (+28.2% to +33.9%), from 12 ms to 15.7 ms`."""
    text = finding.metric + (f" {finding.ratio - 1:+.1%}" if finding.ratio is not None else "")
    if finding.interval and finding.confidence:
        text += " ({:+.1%} to {:+.1%})".format(*(end - 1 for end in finding.interval))
    if finding.base.median is None or finding.changed.median is None:
        return text
    before, after = (
        quantity(finding.base.median, finding.unit),
        quantity(finding.changed.median, finding.unit),
    )
    return f"{text}, from {before} to {after}"
