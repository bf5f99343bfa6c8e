"""What the user asks of a verdict."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchlab.errors import BadInput
from benchlab.results.record import Case
from benchlab.text import suggestion

FALSE_ALARMS = 0.01
"""The share of suites that may raise an alarm although no case changed by the threshold."""

USUAL_TAIL = 0.05
"""An interval that calls no change is a 90% one: the usual test of equivalence, which bears one outlier in ten."""

MIN_SAMPLES = 5
"""On each side. Fewer say too little about their own spread."""


@dataclass(frozen=True)
class Rule:
    threshold: float = 2.0
    """In percent."""
    metrics: Sequence[str] = ()
    fail_on: Sequence[str] = ()

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Rule":
        """The rule in a task's or a run's options."""
        return cls(
            options.get("threshold", cls.threshold),
            options.get("metric") or (),
            options.get("fail_on") or (),
        )

    @property
    def floor(self) -> float:
        return self.threshold / 100

    def gates(self, case: Case, metric: str) -> bool:
        """Whether this metric of the case decides the gate."""
        return metric in self.metrics if self.metrics else metric == case.main_metric

    def check(self, cases: Iterable[Case]) -> None:
        """Refuse a metric that no case has: the gate would pass without having looked."""
        known = {name for case in cases for name in case.metrics}
        for name in self.metrics:
            if known and name not in known:
                raise BadInput(
                    f"--metric: no case has the metric '{name}'. {suggestion(name, known)}"
                )
