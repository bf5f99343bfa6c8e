"""What a history tells the person on duty. The terminal, the site and the report all show this."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from benchlab.results.commits import short
from benchlab.results.history import Cause
from benchlab.results.record import Provenance
from benchlab.text import listed, plural

OPEN_KINDS = ("standing", "failing", "drifting", "unconfirmed", "vanished")
KINDS = (*OPEN_KINDS, "accepted", "noisy", "improved", "recovered", "retired")
"""The kinds of alerts, the worst first."""

MAX_NOTES = 4

_HEADLINES = {
    "standing": ("has a standing regression", "have standing regressions"),
    "failing": ("fails", "fail"),
    "drifting": ("drifts", "drift"),
    "unconfirmed": (
        "has a jump that is not yet confirmed",
        "have jumps that are not yet confirmed",
    ),
    "vanished": ("has vanished", "have vanished"),
}


class Span(NamedTuple):
    """The commits after `good`, up to `bad`. Without a commit, an end is a revision or a run."""

    good: str | None
    bad: str


@dataclass(frozen=True, slots=True)
class Alert:
    """One thing to know about one series."""

    kind: str
    suite: str
    case: str
    machine: str
    metric: str
    text: str
    span: Span | None = None
    percent: float = 0
    """How much of the change is left, by which alerts are ranked."""
    fails_check: bool = False
    notes: Sequence[str] = ()
    filter: str = ""
    run: str = ""
    """The first run that shows it."""
    bisect: str | None = None
    acceptance: str = ""
    """The text that would accept it."""

    @property
    def rank(self) -> tuple[int, float]:
        return KINDS.index(self.kind), -self.percent

    @property
    def where(self) -> str:
        return f"{self.metric} on {self.machine}".strip() if self.machine else self.metric


@dataclass(frozen=True)
class Entry:
    """All the alerts of one commit, or of one range of commits, the worst first."""

    span: Span | None
    alerts: Sequence[Alert]
    commits: Sequence[Provenance] = ()
    """The commits of the span that are known, newest first."""
    count: int | None = None
    """The number of its first-parent commits, if that is known."""
    cause: Cause | None = None

    @property
    def kind(self) -> str:
        return self.alerts[0].kind

    @property
    def is_open(self) -> bool:
        return self.kind in OPEN_KINDS

    @property
    def culprit(self) -> Provenance | None:
        """The one commit to which the entry is narrowed down."""
        found = self.cause and self.cause.commit
        if found:
            return next((each for each in self.commits if each.commit == found), None)
        return self.commits[0] if self.commits and self.count == 1 else None

    @property
    def place(self) -> str:
        if not self.span:
            return "Too noisy to gate"
        good, bad = self.span
        if self.culprit or not good or good == bad:
            return short(self.culprit.commit if self.culprit else bad)
        between = f"Between {short(good)} and {short(bad)}"
        return f"{between}, {plural(self.count, 'commit')}" if self.count else between

    @property
    def notes(self) -> list[str]:
        """Sentences on what `bench.blame` found, and on the settings that changed too."""
        notes = [self._finding, *(note for alert in self.alerts for note in alert.notes)]
        return list(dict.fromkeys(filter(None, notes)))[:MAX_NOTES]

    @property
    def _finding(self) -> str:
        cause = self.cause
        if not cause:
            return ""
        if not cause.commit:
            return (
                f"Side by side, both ends are alike in {cause.case} (run {cause.run}). "
                "Look at the machine and its software."
            )
        functions = listed(cause.functions, 3)
        rest = f"The cost grew in {functions}." if functions else "No function stands out."
        return f"Bisected on {cause.case} (run {cause.run}). {rest}"

    @property
    def bisect(self) -> str | None:
        """The line that finds the commit, while there is one to find."""
        is_wanted = self.is_open and self.count != 1 and not self.cause
        return self.alerts[0].bisect if is_wanted else None

    @property
    def acceptance_line(self) -> str:
        """The line of TOML that would accept the entry. A commit can stand there only once."""
        texts = list(dict.fromkeys(each.acceptance for each in self.alerts if each.acceptance))
        if not texts or not self.span:
            return ""
        name = short(self.culprit.commit if self.culprit else self.span.bad)
        value = texts[0] if len(texts) == 1 else texts
        return " = ".join(json.dumps(each, ensure_ascii=False) for each in (name, value))


@dataclass(frozen=True)
class Status:
    """The entries of some series: first the open ones by size, and then the past, newest first."""

    entries: Sequence[Entry] = ()
    branch: str | None = None
    newest: Provenance | None = None
    """The newest commit that was measured."""
    remarks: Sequence[str] = field(default_factory=list)

    @cached_property
    def alerts(self) -> list[Alert]:
        return [alert for entry in self.entries for alert in entry.alerts]

    @property
    def fails_check(self) -> bool:
        return any(alert.fails_check for alert in self.alerts)

    @property
    def severity(self) -> Literal["bad", "unsure", "good"]:
        if self.fails_check:
            return "bad"
        return "unsure" if any(entry.is_open for entry in self.entries) else "good"

    @property
    def headline(self) -> str:
        cases = Counter(kind for kind, *_ in {(it.kind, it.suite, it.case) for it in self.alerts})
        parts = [
            f"{plural(cases[kind], 'case')} {verbs[cases[kind] != 1]}"
            for kind, verbs in _HEADLINES.items()
            if cases[kind]
        ]
        if not parts and cases["accepted"]:
            return "Nothing stands, drifts or fails, apart from what is accepted"
        return ", ".join(parts) or "Nothing stands, drifts or fails"
