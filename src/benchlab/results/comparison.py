"""Verdicts on two sides or two runs: what `comparison.json` holds. Its schema describes each field."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal

from benchlab import schema
from benchlab.results import store
from benchlab.results.record import Better, Params, label

NAME = "comparison.json"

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


@dataclass(frozen=True, slots=True)
class Summary:
    """All of one side's samples of a metric."""

    median: float | None = None
    samples: int = 0
    outliers: list[float] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Subject:
    """A case as both sides know it: without the params that only restate the side."""

    name: str
    params: Params
    member: str | None = None

    @property
    def label(self) -> str:
        return label(self.name, self.params) + (f" on {self.member}" if self.member else "")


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
    base: Summary = Summary()
    changed: Summary = Summary()
    detectable: float | None = None
    more_samples: int | None = None
    note: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Unmatched(Subject):
    """A case without a verdict, because it did not pass on both sides."""

    kind: Kind
    message: str | None = None


@dataclass(frozen=True, slots=True)
class Comparison:
    """What changed from the base to the changed side, and whether that passes the gate."""

    method: Literal["interleaved", "stored"] = "interleaved"
    suite: str = ""
    base: str = ""
    changed: str = ""
    threshold: float = 2.0
    summary: str = ""
    failures: list[str] = field(default_factory=list)
    differences: list[str] = field(default_factory=list)
    cases: list[Finding] = field(default_factory=list)
    unmatched: list[Unmatched] = field(default_factory=list)

    @property
    def gating(self) -> list[Finding]:
        """The findings that decide the gate."""
        return [finding for finding in self.cases if finding.gates]


def to_json(comparison: Comparison) -> dict[str, Any]:
    """The comparison as JSON data."""

    def row(finding: Finding) -> dict[str, Any]:
        sides = {"base": _table(finding.base), "changed": _table(finding.changed)}
        return _table(finding) | sides | {"interval": finding.interval and list(finding.interval)}

    rows = {
        "cases": list(map(row, comparison.cases)),
        "unmatched": list(map(_table, comparison.unmatched)),
    }
    return {"format": schema.FORMAT, **_table(comparison), **rows}


def from_json(document: Mapping[str, Any]) -> Comparison:
    """The comparison in a document that obeys the schema."""

    def finding(table: Mapping[str, Any]) -> Finding:
        sides: dict[str, Any] = {
            side: Summary(**_known(Summary, table.get(side, {}))) for side in ("base", "changed")
        }
        return replace(
            Finding(**_known(Finding, table) | sides),
            interval=table["interval"] and (*table["interval"],),
        )

    unmatched = [Unmatched(**_known(Unmatched, table)) for table in document.get("unmatched", ())]
    cases = list(map(finding, document["cases"]))
    return replace(Comparison(**_known(Comparison, document)), cases=cases, unmatched=unmatched)


def save(comparison: Comparison, place: Path) -> None:
    """Check the comparison and write it to a file, or into a run's folder."""
    path, document = _file(place), to_json(comparison)
    schema.check(document, "comparison", path)
    store.write_atomically(path, store.layout(document))


def load(place: Path) -> Comparison:
    """The comparison in a file, or in a run's folder."""
    path = _file(place)
    document = store.read_json(path)
    schema.check(document, "comparison", path)
    return from_json(document)


def _file(place: Path) -> Path:
    return place / NAME if place.is_dir() else place


def _table(item: Any) -> dict[str, Any]:
    return {each.name: getattr(item, each.name) for each in fields(item)}


def _known(kind: type, table: Mapping[str, Any]) -> dict[str, Any]:
    return {each.name: table[each.name] for each in fields(kind) if each.name in table}
