"""The answer of a comparison, worded once for the terminal, the report and every export.

It has a line for each case that changed, failed or stayed open, and a sentence on all the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from benchlab.results.cases import grouped
from benchlab.results.commits import short
from benchlab.results.comparison import Comparison, Finding, Reason, Subject, Unmatched
from benchlab.results.names import ShortNames
from benchlab.results.record import Case
from benchlab.results.wording import (
    OUTPUTS_DIFFER,
    change_in_words,
    describe,
    excuse,
    percent,
    shown_verdict,
)
from benchlab.text import clipped, listed, plural

MAX_ALIKE = 8
"""Further cases of a kind share one line, unless they have a confirmed change."""
MAX_MESSAGE_CHARACTERS = 200

KINDS = (
    *("regressed", "failed", "error", "newly skipped", "undecided", "accepted", "worse"),
    *("inconclusive", "removed", "unchanged", "improved", "better", "fixed", "added", "skipped"),
    "set aside",
)
"""The kinds of lines, the worst first. `worse` and `better` are changes that do not gate."""

HOW_TO_ACCEPT = "If that is intended, add this to a commit's message, with your reason:"

_CHANGES = {"regressed": "worse", "improved": "better"}
_ONLY_NOISE = (None, Reason.NOISE, Reason.NOT_CONFIRMED, Reason.DRIFT)
_UNMATCHED = {
    "newly_failing": ("failed", ""),
    "still_failing": ("failed", "on both sides"),
    "error": ("error", "lost to a lab fault"),
    "newly_skipped": ("newly skipped", ""),
    "removed": ("removed", "only the base has it"),
    "added": ("added", "only the changed side has a result"),
    "fixed": ("fixed", "it failed on the base"),
    "skipped": ("skipped", ""),
}
"""The kind of line for each kind of case without a verdict, and the start of its text."""
_OUTCOMES = {
    "passed": "The gate passes.",
    "failed": "The gate fails.",
    "undecided": "The gate is undecided.",
}


@dataclass(frozen=True)
class Line:
    """What the reader must know about one case."""

    kind: str
    name: str
    text: str
    has_change: bool = False

    def __str__(self) -> str:
        return f"{self.name}: {self.text}" if self.text else self.name


class Answer:
    def __init__(self, comparison: Comparison, cases: Sequence[Case] = ()) -> None:
        """With the `cases` that were compared, a harness's names lose their command."""
        self.comparison = comparison
        subjects: list[Subject] = [*comparison.unmatched, *comparison.cases]
        self.names = ShortNames(subjects, cases)
        self._by_case = grouped(subjects, self.names.of)

    @cached_property
    def all_lines(self) -> list[Line]:
        """A line for each case that has something to say, the worst first."""
        ranked = []
        for name, subjects in self._by_case.items():
            told = sorted(filter(self._is_told, subjects), key=_rank)
            if told:
                ranked.append((_rank(told[0]), _line(name, told)))
        return [line for _, line in sorted(ranked, key=lambda pair: pair[0])]

    @cached_property
    def lines(self) -> list[Line]:
        """As `all_lines`, but where many cases are alike, the last ones are only named."""
        lines = []
        for kind, alike in grouped(self.all_lines, lambda line: line.kind).items():
            extra = [line.name for line in alike[MAX_ALIKE:] if not line.has_change]
            if len(extra) < 2:
                lines += alike
                continue
            lines += alike[:MAX_ALIKE] + [line for line in alike[MAX_ALIKE:] if line.has_change]
            lines.append(Line(kind, f"{len(extra):,} more", listed(extra, 60)))
        return lines

    @cached_property
    def rest(self) -> list[str]:
        """A sentence on the cases without a line, one on those that ran the same code, and
        those on the project's rules.
        """
        told = {line.name for line in self.all_lines}
        quiet = [each for each in self.comparison.gating if self.names.of(each) not in told]
        same_code = [each for each in quiet if each.reason is Reason.SAME_CODE]
        measured = [each for each in quiet if each.reason is not Reason.SAME_CODE]
        on_rules = [*self.comparison.loosened, *self.comparison.remarks]
        return [*self._bound(measured, bool(told)), *self._same_code(same_code), *on_rules]

    @property
    def changed_side(self) -> str:
        """What the changed side of an A/B run has, with a commit's hash in short."""
        changed = self.comparison.changed
        name, _, value = changed.partition("=")
        return f"{name}={short(value)}" if name == "revision" else changed

    @property
    def outcome(self) -> str:
        """Whether the gate passes, and else why not."""
        return " ".join([_OUTCOMES[self.comparison.outcome], *self.comparison.failures])

    @property
    def sentences(self) -> list[str]:
        """The whole answer as plain sentences."""
        lines = [f"{line.kind.capitalize()}: {str(line).rstrip('.')}." for line in self.lines]
        return [*lines, *self.rest, self.outcome, *filter(None, [self.comparison.advice])]

    def _is_told(self, subject: Subject) -> bool:
        """Mere noise gets no line, because the sentence on the rest bounds it."""
        if not isinstance(subject, Finding) or subject.verdict in _CHANGES:
            return True
        if subject.set_aside or (subject.gates and (subject.undecided or subject.outputs_differ)):
            return True
        if not subject.gates or subject.reason is Reason.SAME_CODE:
            return False
        if subject.verdict == "unchanged" and subject.reason is not Reason.LAYOUT:
            return False
        if subject.reason not in _ONLY_NOISE or not subject.known_interval:
            return True
        low, high = subject.known_interval
        return max(low - 1, 1 - high) > self.comparison.threshold / 100

    def _bound(self, findings: Sequence[Finding], are_others: bool) -> Iterator[str]:
        names = list(dict.fromkeys(map(self.names.of, findings)))
        if not names:
            return
        worst = max(finding.worst_percent or 0 for finding in findings)
        by = f" by more than {percent(_rounded_up(worst))}" if worst > 0 else ""
        if len(names) == 1:
            yield f"No change was found in {names[0]}, and it is not worse{by}."
        else:
            cases = f"{'the other' if are_others else 'any of the'} {len(names):,} cases"
            yield f"No change was found in {cases}, and none is worse{by}."

    def _same_code(self, findings: Sequence[Finding]) -> Iterator[str]:
        names = list(dict.fromkeys(map(self.names.of, findings)))
        if names and len(names) == len(self._by_case):
            yield (
                "No case ran anything that changed, so nothing was timed. If the change should "
                "matter, no benchmark reaches it. --measure-all times them anyway."
            )
        elif names:
            count = plural(len(names), "case")
            yield f"The same code runs on both sides in {count}, not timed: {listed(names, 3)}."


def _rounded_up(size: float) -> float:
    """A bound in the digits that are shown, which must not claim more than was measured."""
    step = 1 if size >= 10 else 0.1 if size >= 1 else 0.01
    return -(-round(size, 9) // step) * step


def _kind(subject: Subject) -> str:
    if isinstance(subject, Unmatched):
        return "set aside" if subject.set_aside else _UNMATCHED[subject.kind][0]
    assert isinstance(subject, Finding)
    if subject.gates or subject.undecided:
        return shown_verdict(subject)
    return _CHANGES.get(subject.verdict, "set aside")


def _rank(subject: Subject) -> tuple[int, float]:
    """The place of the subject's kind, and then the largest change first."""
    size = 0.0
    if isinstance(subject, Finding) and subject.undecided:
        size = subject.worst_percent or 0
    elif isinstance(subject, Finding):
        size = max(abs(subject.ratio), 1 / abs(subject.ratio)) if subject.ratio else float("inf")
    return KINDS.index(_kind(subject)), -size


def _line(name: str, told: Sequence[Subject]) -> Line:
    """The worst thing about a case in full, and then its other changes in brief."""
    findings = [each for each in told if isinstance(each, Finding)]
    parts = [_why_unmatched(each) for each in told if isinstance(each, Unmatched)]
    if findings:
        first, *others = findings
        # With findings, a case is unmatched only by --same-output, whose message says this.
        parts += [OUTPUTS_DIFFER] if first.outputs_differ and not parts else []
        parts.insert(0, "; ".join(filter(None, (describe(first), excuse(first)))))
        parts += [
            change_in_words(each, with_interval=False)
            if each.verdict in _CHANGES
            else describe(each)
            for each in others
            if each.verdict != "unchanged"
        ]
    has_change = any(finding.verdict in _CHANGES for finding in findings)
    return Line(_kind(told[0]), name, "; ".join(parts), has_change)


def _why_unmatched(case: Unmatched) -> str:
    message = clipped((case.message or "").strip().partition("\n")[0], MAX_MESSAGE_CHARACTERS)
    kind, start = _UNMATCHED[case.kind]
    if not case.set_aside:
        return ": ".join(filter(None, (start, message)))
    return f"{': '.join(filter(None, (kind, start, message))).rstrip('.')}; {excuse(case)}"
