"""The user's settings for a verdict, and the error rates that all verdicts share."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from benchlab.acceptance import Acceptance
from benchlab.errors import BadInput
from benchlab.results.record import SAME_CODE_DETAIL, Case, label
from benchlab.text import matches_filter, require_known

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
    case_rules: Sequence[Mapping[str, Any]] = ()
    """The project file's `[[rules]]`. `for_case` applies them."""
    acceptances: Sequence[Acceptance] = ()
    rules_change: Mapping[str, Any] = field(default_factory=dict)
    """If the change edits the project file: the rules of each side, and its other `edits`."""
    shards: int = 1
    """The number of runs over which the suite is split, and which share the error rate."""
    is_partial: bool = False
    """Whether the run has only some of the suite's cases, by `--filter` or `--shard`."""
    set_aside: bool = False
    """For one case: whether a rule says `gate = false`."""
    reason: str | None = None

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
            case_rules=tuple(options.get("rules") or ()),
            acceptances=tuple(map(Acceptance.parse, options.get("accept") or ())),
            rules_change=options.get("rules_change") or {},
            shards=int((options.get("shard") or "1/1").partition("/")[2]),
            is_partial=bool(options.get("filter") or options.get("shard")),
        )

    def for_case(self, case: Case) -> "Rule":
        """Return the rule with the case's own settings, and the largest acceptance that it has."""
        if not self.case_rules and not self.acceptances:
            return self
        names = names_of(case)
        own: dict[str, Any] = {}
        reason = None
        for table in self.case_rules:
            if matches_filter(names, table["cases"]):
                own |= table
                reason = table.get("reason") if "gate" in table else reason
        tolerance = own.get("tolerance", self.tolerance)
        if "tolerance" not in own and tolerance:
            tolerance = max(tolerance, 2 * own.get("threshold", 0))
        accepted = [each for each in self.acceptances if matches_filter(names, [each.cases])]
        return replace(
            self,
            threshold=own.get("threshold", self.threshold),
            tolerance=None if tolerance == "none" else tolerance,
            metrics=own.get("metrics", self.metrics),
            set_aside=not own.get("gate", True),
            reason=reason,
            case_rules=(),
            acceptances=sorted(accepted, key=lambda each: each.percent)[-1:],
        )

    @property
    def min_change(self) -> float:
        """The threshold as a fraction."""
        return self.threshold / 100

    def gates(self, case: Case, metric: str) -> bool:
        """Return whether this metric decides the gate. The rule must be the case's own."""
        return not self.set_aside and self.chooses(case, metric)

    def chooses(self, case: Case, metric: str) -> bool:
        """Return whether this is the metric by which the case is judged."""
        if self.metrics:
            return metric in self.metrics
        return metric == case.main_metric

    def check(self, cases: Sequence[Case]) -> None:
        """Refuse a metric that no case has, because the gate would then check nothing."""
        check_metrics(self.metrics, _metrics_of(cases))
        for table in (table for table in self.case_rules if "metrics" in table):
            own = [case for case in cases if matches_filter(names_of(case), table["cases"])]
            known = _metrics_of(own)
            for name in table["metrics"] if known else ():
                problem = f"No case of the rule for {', '.join(table['cases'])} has"
                require_known(name, known, f"{problem} the metric '{name}'.")
        measured = [case for case in cases if case.metrics]
        if self.same_output and measured and not any(case.output for case in measured):
            raise BadInput("--same-output: the record has no digest of any case's output.")


def names_of(case: Case) -> list[str]:
    """Return the names by which a glob can choose a case, as those of `--filter` can."""
    names = [case.name]
    if benchmark := case.details.get("benchmark"):
        names += [str(benchmark), case.name.removesuffix(f"/{benchmark}")]
    return [*names, *(label(name, case.params) for name in names)]


def _metrics_of(cases: Sequence[Case]) -> set[str]:
    """Return nothing if all cases ran the same code, because none was then counted."""
    if all(case.details.get(SAME_CODE_DETAIL) for case in cases):
        return set()
    return {name for case in cases for name in case.metrics}


def check_metrics(wanted: Sequence[str], known: Collection[str]) -> None:
    """Refuse a `--metric` that is not known, unless nothing was measured at all."""
    if known:
        for name in wanted:
            require_known(name, known, f"--metric: no case has the metric '{name}'.")
