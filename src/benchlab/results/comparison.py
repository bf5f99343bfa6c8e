"""Verdicts on two sides or two runs. `schemas/comparison.schema.json` describes each field."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum, auto
from pathlib import Path
from typing import Any, Literal

from benchlab import schema
from benchlab.results import store
from benchlab.results.record import Better, Case, Params, Run, label

Verdict = Literal["regressed", "improved", "unchanged", "inconclusive"]
Kind = Literal[
    "newly_failing",
    "newly_skipped",
    "error",
    "removed",
    "added",
    "fixed",
    "still_failing",
    "skipped",
]

VERDICTS: tuple[Verdict, ...] = ("regressed", "improved", "inconclusive", "unchanged")

SHARD_DETAIL = "shard"
"""A case's detail in a merged run: the K of the `--shard K/N` that measured it."""


class Reason(StrEnum):
    """Why a verdict is what it is. `analysis/notes.py` says each in words."""

    FEW_SAMPLES = auto()
    NOT_CONFIRMED = auto()
    NOISE = auto()
    TAIL_UNSURE = auto()
    TAIL = auto()
    ORDER = auto()
    WAITED_FOR_CORE = auto()
    DRIFT = auto()
    OTHER_CPU = auto()
    COARSE_CLOCK = auto()
    FEW_DIGITS = auto()
    ZERO_TIME = auto()
    UNDER_FLOOR = auto()
    MEASURED_ONCE = auto()
    NO_COMMON_ROUND = auto()
    INCOMPARABLE = auto()
    SAME_CODE = auto()
    LAYOUT = auto()
    LAYOUT_UNCHECKED = auto()


@dataclass(frozen=True, slots=True)
class SampleSummary:
    """All of one side's samples of a metric."""

    median: float | None = None
    samples: int = 0
    outliers: list[float] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Subject:
    """A case without the params that differ between the sides, such as `mode` in `--versus`."""

    name: str
    params: Params
    member: str | None = None

    @property
    def label(self) -> str:
        text = label(self.name, self.params)
        return f"{text} on {self.member}" if self.member else text

    def case_in(self, run: Run) -> Case:
        """The subject's case on one side. A subject lacks the params that restate the side."""
        fitting = [
            case
            for case in run.cases
            if case.name == self.name and self.params.items() <= case.params.items()
        ]
        return min(fitting, key=lambda case: len(case.params))


@dataclass(frozen=True, slots=True, kw_only=True)
class Finding(Subject):
    """The verdict on one metric of one case. The ratio is the changed side over the base."""

    metric: str
    verdict: Verdict
    ratio: float | None = None
    interval: tuple[float, float] | None = None
    confidence: float = 0.0
    gates: bool = True
    unit: str = ""
    better: Better = "lower"
    base: SampleSummary = SampleSummary()
    changed: SampleSummary = SampleSummary()
    detectable: float | None = None
    more_samples: int | None = None
    reason: Reason | None = None
    """The reason is also None in a comparison of release 1 or 2, which has only the note."""
    note: str | None = None
    undecided: bool = False
    """Whether it could still be worse by the tolerance, so that the gate cannot pass."""
    outputs_differ: bool = False
    """Whether each side's output is steady, and the two differ."""
    outputs_may_differ: bool = False
    """Whether they differ or vary, so that `--same-output` fails the case."""
    accepted: bool = False
    """Whether it regressed, and an acceptance covers that."""
    set_aside: bool = False
    """Whether it would gate, but for a rule with `gate = false`."""
    justification: str | None = None
    """The reason that the acceptance or that rule gives."""

    @property
    def worst_percent(self) -> float | None:
        """How much worse the changed side can be, by the interval."""
        return max(map(self.percent_worse, self.known_interval or ()), default=None)

    def percent_worse(self, ratio: float) -> float:
        rising_is_worse = (self.better == "lower") == ((self.base.median or 0) >= 0)
        return 100 * (ratio - 1 if rising_is_worse else 1 - ratio)

    @property
    def known_interval(self) -> tuple[float, float] | None:
        """The interval, unless it has no confidence, as that of a single sample."""
        return self.interval if self.confidence else None


@dataclass(frozen=True, slots=True, kw_only=True)
class Unmatched(Subject):
    """A case without a verdict, because it did not pass on both sides."""

    kind: Kind
    message: str | None = None
    set_aside: bool = False
    justification: str | None = None


@dataclass(frozen=True, slots=True)
class Comparison:
    """What changed from the base to the changed side, and whether that passes the gate."""

    method: Literal["interleaved", "stored"] = "interleaved"
    suite: str = ""
    base: str = ""
    changed: str = ""
    threshold: float = 2.0
    tolerance: float | None = None
    """None under `--tolerance none`, and in a comparison of release 1 or 2."""
    summary: str = ""
    """The whole answer in one paragraph."""
    advice: str | None = None
    failures: list[str] = field(default_factory=list)
    undecided: bool = False
    """Whether the only failure is that some findings are undecided."""
    loosened: list[str] = field(default_factory=list)
    """How the change itself loosens the project's rules."""
    remarks: list[str] = field(default_factory=list)
    trailers: list[str] = field(default_factory=list)
    """The lines for a commit message that would accept the regressions."""
    differences: list[str] = field(default_factory=list)
    cases: list[Finding] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)

    @property
    def outcome(self) -> Literal["passed", "failed", "undecided"]:
        if self.undecided:
            return "undecided"
        return "failed" if self.failures else "passed"

    @property
    def gating(self) -> list[Finding]:
        """The findings that decide the gate."""
        return [finding for finding in self.cases if finding.gates]


def to_json(comparison: Comparison) -> dict[str, Any]:
    """Return the comparison as JSON data."""
    document = {"format": schema.FORMAT, **_to_dict(comparison)}
    document["cases"] = [_finding_to_json(finding) for finding in comparison.cases]
    document["unmatched"] = [_to_dict(case) for case in comparison.unmatched]
    return document


def to_text(comparison: Comparison) -> str:
    """Check the comparison, and return the text of its file."""
    document = to_json(comparison)
    schema.check(document, "comparison", store.COMPARISON)
    return store.layout(document)


def load(place: Path) -> Comparison:
    """Return the comparison in a file, or in a run's folder."""
    document = store.read_checked(file_at(place), "comparison")
    findings = list(map(_finding_from_json, document["cases"]))
    unmatched = [schema.from_dict(Unmatched, entry) for entry in document.get("unmatched", ())]
    return schema.from_dict(Comparison, document, cases=findings, unmatched=unmatched)


def file_at(place: Path) -> Path:
    return place / store.COMPARISON if place.is_dir() else place


def _finding_to_json(finding: Finding) -> dict[str, Any]:
    sides = {"base": _to_dict(finding.base), "changed": _to_dict(finding.changed)}
    return _to_dict(finding) | sides | {"interval": finding.interval and list(finding.interval)}


def _finding_from_json(entry: Mapping[str, Any]) -> Finding:
    return schema.from_dict(
        Finding,
        entry,
        base=schema.from_dict(SampleSummary, entry.get("base", {})),
        changed=schema.from_dict(SampleSummary, entry.get("changed", {})),
        interval=entry["interval"] and tuple(entry["interval"]),
        reason=Reason.__members__.get(str(entry.get("reason")).upper()),  # A later one is unknown.
    )


def _to_dict(item: Any) -> dict[str, Any]:
    """Unlike `asdict`, this copies no value, which would take seconds for a large suite."""
    return {each.name: getattr(item, each.name) for each in fields(item)}
