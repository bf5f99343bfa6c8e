"""A run as every format needs it: cases with unique titles, and each verdict beside its case."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.results import comparison, store
from benchlab.results.comparison import Comparison, Finding, Subject, Unmatched
from benchlab.results.importing.reading import moment, unique
from benchlab.results.record import Better, Case, Metric, Run, identity, varied_params


@dataclass(frozen=True)
class Entry:
    """A case. Verdicts stand with the changed side."""

    title: str
    case: Case
    findings: dict[str, Finding]
    """By metric."""
    unmatched: Unmatched | None

    @property
    def metrics(self) -> dict[str, Metric]:
        """Those that have samples, the primary one first."""
        names = sorted(self.case.metrics, key=lambda name: name != self.case.main_metric)
        return {name: self.case.metrics[name] for name in names if self.case.metrics[name].samples}

    @property
    def time(self) -> str | None:
        """The metric for a format that wants one time: the primary one if that is in seconds, or else the next."""
        times = (
            name
            for name, metric in self.metrics.items()
            if metric.unit == "s" and "prepare" not in metric.phases
        )
        return next(times, None)


@dataclass(frozen=True)
class Export:
    run: Run
    comparison: Comparison | None = None
    better: Better | None = None
    """Which metrics a format should hold, if it cannot hold both directions."""
    each_sample: bool = False
    notes: list[str] = field(default_factory=list)
    """What a format had to leave out or make do with, for the user to hear."""

    @cached_property
    def entries(self) -> list[Entry]:
        return list(self._entries())

    @property
    def measured(self) -> list[Entry]:
        """The cases whose numbers a tracker may keep."""
        return [entry for entry in self.entries if entry.case.status == "passed" and entry.metrics]

    @property
    def machine(self) -> str:
        return (
            ",".join(str(member.facts.get("machine") or member.name) for member in self.run.members)
            or "unknown"
        )

    @property
    def started(self) -> datetime | None:
        return moment(self.run.started)

    @property
    def finished(self) -> datetime | None:
        return moment(self.run.finished)

    def _entries(self) -> Iterator[Entry]:
        cases, verdicts = self.run.cases, self.comparison or Comparison()
        varied = varied_params(
            *([case.params for case in cases if case.side == side] for side in ("base", "changed"))
        )
        findings, unmatched = _by_case(verdicts.cases), _by_case(verdicts.unmatched)
        for case, title in zip(cases, unique(_titles(cases)), strict=True):
            keys = [
                (identity(case.name, case.params, varied), member) for member in {case.member, None}
            ]
            own = {
                finding.metric: finding
                for key in keys
                for finding in findings[key]
                if case.side == "changed"
            }
            yield Entry(
                title, case, own, next((each for key in keys for each in unmatched[key]), None)
            )


def load(place: Path) -> tuple[Run, Comparison | None]:
    """A stored run, with its verdicts if it has any."""
    run = store.load(place)
    return run, comparison.load(place) if (place / comparison.NAME).is_file() else None


def verdict_text(finding: Finding) -> str:
    """Such as `wall_time regressed: ratio 1.312 (1.280 to 1.344)`."""
    return f"{finding.metric} {finding.verdict}" + (
        f": ratio {ratio}" if (ratio := ratio_text(finding)) else ""
    )


def ratio_text(finding: Finding) -> str:
    if finding.ratio is None:
        return ""
    known = finding.interval if finding.confidence else None
    return f"{finding.ratio:.3f}" + (f" ({known[0]:.3f} to {known[1]:.3f})" if known else "")


def as_json(document: object) -> str:
    try:
        return json.dumps(document, indent=1, allow_nan=False) + "\n"
    except ValueError:
        raise BadInput(
            "A sample is too large for this format's units. `results.show` lists the values."
        ) from None


def _titles(cases: Sequence[Case]) -> Iterator[str]:
    """A pool deals its cases out by chance, so a member is named only where several measured the same case."""
    copies = Counter((case.label, case.side) for case in cases)
    for case in cases:
        where = ", ".join(
            filter(None, (case.side, case.member if copies[case.label, case.side] > 1 else None))
        )
        yield f"{case.label} ({where})" if where else case.label


def _by_case(subjects: Sequence[Subject]) -> dict[object, list[Any]]:
    table = defaultdict[object, list[Any]](list)
    for subject in subjects:
        table[identity(subject.name, subject.params), subject.member].append(subject)
    return table
