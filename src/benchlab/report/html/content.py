"""What a report is made from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from benchlab.report.findings import by_importance
from benchlab.results.alerts import Status
from benchlab.results.answer import Answer
from benchlab.results.charts import ChartGroup
from benchlab.results.comparison import Comparison, Finding, Unmatched
from benchlab.results.explanation import StackedCase
from benchlab.results.history import Series
from benchlab.results.names import ShortNames
from benchlab.results.record import FAILURES, Case, Run


@dataclass(frozen=True)
class ReportedRun:
    """A run, with the verdicts on its two sides or against a baseline, and its history."""

    run: Run
    comparison: Comparison | None = None
    baseline: Run | None = None
    history: Sequence[Series] = ()
    status: Status = field(default_factory=Status)
    """What the history says about those series."""
    suite_charts: Sequence[ChartGroup] = ()
    explained: Sequence[StackedCase] = ()
    warnings: Sequence[str] = ()
    """What went wrong while gathering all this."""

    @cached_property
    def answer(self) -> Answer | None:
        return Answer(self.comparison, self.run.cases) if self.comparison else None

    @cached_property
    def names(self) -> ShortNames:
        """The short names of the comparison's cases."""
        return self.answer.names if self.answer else ShortNames(())

    @cached_property
    def failed(self) -> list[Case]:
        return [case for case in self.run.cases if case.status in FAILURES]

    @cached_property
    def gating(self) -> list[Finding]:
        """The findings that decide the gate, the most important first."""
        return by_importance(self.comparison.gating) if self.comparison else []

    @cached_property
    def other_regressions(self) -> list[Finding]:
        """The regressions in metrics that do not gate."""
        findings = by_importance(self.comparison.cases) if self.comparison else []
        return [each for each in findings if not each.gates and each.verdict == "regressed"]

    @property
    def unmatched(self) -> list[Unmatched]:
        return self.comparison.unmatched if self.comparison else []


@dataclass(frozen=True)
class MissingRun:
    """A task of `bench.all` that left no run: it lacks something, or it failed to start."""

    task: str
    reason: str
    failed: bool
