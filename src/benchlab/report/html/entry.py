"""What a report knows about one run, and the ways in which its parts look at cases."""

import statistics
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from benchlab.results.comparison import VERDICTS, Comparison, Finding
from benchlab.results.history import Series
from benchlab.results.record import FAILURES, Case, Metric, Run, label
from benchlab.text import printable

Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Entry:
    """A run, with the verdicts on its two sides or against a `baseline`, and the history of its cases."""

    run: Run
    comparison: Comparison | None = None
    baseline: Run | None = None
    history: Sequence[Series] = ()
    unread: int = 0
    """The stored runs that were too old for the history."""

    @cached_property
    def failed(self) -> list[Case]:
        return [case for case in self.run.cases if case.status in FAILURES]

    @cached_property
    def findings(self) -> list[Finding]:
        """The verdicts: those that decide the gate first, then the worst, then the largest."""

        def urgency(finding: Finding) -> tuple[bool, int, float]:
            size = max(finding.ratio, 1 / finding.ratio) if finding.ratio else 0
            return not finding.gates, VERDICTS.index(finding.verdict), -size

        return sorted(self.comparison.cases if self.comparison else (), key=urgency)

    def judged(self, verdict: str) -> list[Finding]:
        return [
            finding for finding in self.findings if finding.gates and finding.verdict == verdict
        ]


@dataclass(frozen=True)
class Absent:
    """A task of `bench.all` that left no run: it lacks something, or it failed before it could begin."""

    task: str
    reason: str
    failed: bool


def main_metric(case: Case) -> Metric | None:
    """The primary metric, if it has a sample."""
    metric = case.metrics.get(case.main_metric or "")
    return metric if metric and metric.samples else None


def measured(run: Run) -> list[tuple[Case, Metric]]:
    """The cases that passed, with their primary metrics. What a case measured before it failed is never drawn."""
    return [
        (case, metric)
        for case in run.cases
        if case.status == "passed" and (metric := main_metric(case))
    ]


def median(metric: Metric) -> float:
    return statistics.median(metric.samples)


def title(case: Case, without: Sequence[str] = (), name: str | None = None) -> str:
    """A case's name, params, side and member. `without` names params, or `member`, that are shown elsewhere."""
    params = {key: value for key, value in case.params.items() if key not in without}
    where = ", ".join(filter(None, (case.side, None if "member" in without else case.member)))
    return label(name or case.name, params) + (f" ({where})" if where else "")


def clipped(text: str, limit: int) -> str:
    """One printable line. Its middle gives way, since names tend to differ at their ends."""
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else f"{line[: limit // 2]}…{line[-((limit - 1) // 2) :]}"


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def batches(items: Sequence[Item], size: int) -> list[Sequence[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
