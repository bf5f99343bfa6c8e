"""The user's settings for a verdict, and the error rates that all verdicts share."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchlab.errors import BadInput
from benchlab.results.record import Case
from benchlab.text import require_known

FALSE_ALARMS = 0.01
"""The share of suites that may raise an alarm although no case changed by the threshold."""

EQUIVALENCE_ALPHA = 0.05
"""A pass and `unchanged` rest on a 90% interval, as in two one-sided tests of equivalence.

A suite passes only if every case does, so its cases need not share this rate.
"""

DEFAULT_TOLERANCE = 20.0

MEMORY_METRICS = ("peak_memory", "allocations", "allocated_bytes")
"""These fail the gate if they are confirmed worse by the tolerance, unless `--metric` is given."""

MIN_SAMPLES = 5
"""The fewest samples on each side from which their spread can be estimated."""


@dataclass(frozen=True)
class Rule:
    """The values of `--threshold` and `--tolerance` (in percent), `--metric` and `--fail-on`."""

    threshold: float = 2.0
    metrics: Sequence[str] = ()
    fail_on: Sequence[str] = ()
    tolerance: float | None = DEFAULT_TOLERANCE
    same_output: bool = False

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Rule":
        """Return the rule in a run's stored options."""
        threshold = options.get("threshold", cls.threshold)
        tolerance = options.get("tolerance") or max(DEFAULT_TOLERANCE, 2 * threshold)
        return cls(
            threshold=threshold,
            tolerance=None if tolerance == "none" else tolerance,
            metrics=options.get("metric") or (),
            fail_on=options.get("fail_on") or (),
            same_output=bool(options.get("same_output")),
        )

    @property
    def min_change(self) -> float:
        """The threshold as a fraction."""
        return self.threshold / 100

    def gates(self, case: Case, metric: str) -> bool:
        """Return whether this metric of the case decides the gate."""
        if self.metrics:
            return metric in self.metrics
        return metric == case.main_metric

    def check(self, cases: Sequence[Case]) -> None:
        """Refuse a metric that no case has, because the gate would then check nothing."""
        check_metrics(self.metrics, {name for case in cases for name in case.metrics})
        measured = [case for case in cases if case.metrics]
        if self.same_output and measured and not any(case.output for case in measured):
            raise BadInput("--same-output: the record has no digest of any case's output.")


def check_metrics(wanted: Sequence[str], known: Collection[str]) -> None:
    """Refuse a `--metric` that is not known, unless nothing was measured at all."""
    if known:
        for name in wanted:
            require_known(name, known, f"--metric: no case has the metric '{name}'.")
