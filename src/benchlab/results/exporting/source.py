"""A run as every format needs it: cases with unique titles, and each verdict beside its case."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from benchlab.errors import BadInput
from benchlab.results.answer import Answer
from benchlab.results.cases import case_title, grouped, params_of_side, sides_of
from benchlab.results.comparison import Comparison, Finding, Subject, Unmatched
from benchlab.results.explanation import ExplainedCase
from benchlab.results.importing.reading import moment, unique
from benchlab.results.record import Better, Case, Metric, Run, identity
from benchlab.results.wording import OUTPUTS_DIFFER, describe, excuse, shown_verdict

S = TypeVar("S", bound=Subject)


@dataclass(frozen=True)
class ExportedCase:
    """A case with its title and verdicts. Only a case of the changed side has findings."""

    title: str
    case: Case
    findings: dict[str, Finding]
    """The case's findings, by metric."""
    unmatched: Unmatched | None
    is_undecided: bool = False

    @property
    def metrics(self) -> dict[str, Metric]:
        """The metrics that have samples, the primary one first."""
        names = sorted(self.case.metrics, key=lambda name: name != self.case.main_metric)
        return {name: self.case.metrics[name] for name in names if self.case.metrics[name].samples}

    @property
    def time(self) -> str | None:
        """The name of the first metric in seconds, for a format that holds one time."""
        for name, metric in self.metrics.items():
            if metric.unit == "s" and "prepare" not in metric.phases:
                return name
        return None


@dataclass(frozen=True)
class Export:
    run: Run
    """The record, as failed if its gate fails."""
    comparison: Comparison | None = None
    better: Better | None = None
    """Which metrics a format should hold, if it cannot hold both directions."""
    each_sample: bool = False
    stores: Sequence[Path] = ()
    """The folders that may hold earlier runs."""
    explained: Sequence[ExplainedCase] = ()
    notes: list[str] = field(default_factory=list)
    """Messages for the user, such as what a format left out."""

    @cached_property
    def answer(self) -> Answer | None:
        return Answer(self.comparison, self.run.cases) if self.comparison else None

    @property
    def outcome(self) -> str:
        """The run's status, or `undecided`."""
        return "undecided" if self.comparison and self.comparison.undecided else self.run.status

    @cached_property
    def entries(self) -> list[ExportedCase]:
        cases = self.run.cases
        verdicts = self.comparison or Comparison()
        varied = params_of_side(*sides_of(self.run))
        findings = _by_case(verdicts.cases)
        unmatched = _by_case(verdicts.unmatched)
        entries = []
        for case, title in zip(cases, unique(_titles(cases)), strict=True):
            name = identity(case.name, case.params, varied)
            # A verdict names a member only where several measured the case.
            own_findings = findings.get((name, case.member)) or findings.get((name, None), [])
            own_unmatched = unmatched.get((name, case.member)) or unmatched.get((name, None), [])
            by_metric = {}
            if case.side == "changed":
                by_metric = {finding.metric: finding for finding in own_findings}
            is_undecided = any(finding.undecided for finding in own_findings)
            without_verdict = next(iter(own_unmatched), None)
            entries.append(ExportedCase(title, case, by_metric, without_verdict, is_undecided))
        return entries

    @property
    def measured(self) -> list[ExportedCase]:
        """The cases whose numbers a tracker may keep."""
        return [entry for entry in self.entries if entry.case.status == "passed" and entry.metrics]

    @property
    def machine(self) -> str:
        names = [str(member.facts.get("machine") or member.name) for member in self.run.members]
        return self.run.machine or ",".join(names) or "unknown"

    @property
    def started(self) -> datetime | None:
        return moment(self.run.started)

    @property
    def finished(self) -> datetime | None:
        return moment(self.run.finished)


def verdict_text(finding: Finding) -> str:
    """Such as `regressed: slower by 31% (28% to 34%), from 12 ms to 15.7 ms`."""
    text = f"{shown_verdict(finding)}: {describe(finding)}"
    if finding.justification or finding.set_aside:
        text += f"; {excuse(finding)}"
    return f"{text}; {OUTPUTS_DIFFER}" if finding.outputs_differ and finding.gates else text


def as_json(document: object) -> str:
    try:
        return json.dumps(document, indent=1, allow_nan=False) + "\n"
    except ValueError:
        raise BadInput(
            "A sample is too large for this format's units. `results.show` lists the values."
        ) from None


def _titles(cases: Sequence[Case]) -> Iterator[str]:
    """A title names a member only where several measured the case: a pool's choice is arbitrary."""
    copies = Counter((case.label, case.side) for case in cases)
    for case in cases:
        member = case.member if copies[case.label, case.side] > 1 else None
        yield case_title(replace(case, member=member))


def _by_case(subjects: Sequence[S]) -> dict[object, list[S]]:
    return grouped(subjects, lambda each: (identity(each.name, each.params), each.member))
