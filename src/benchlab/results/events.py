"""The events of a journal. `schemas/journal.schema.json` describes their JSON."""

import json
from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import cache
from typing import Any

from benchlab.results.record import SAME_CODE_DETAIL, Params, Phase, Side
from benchlab.results.sample import Measurement, Result
from benchlab.schema import from_dict


@dataclass
class UnreachedCase:
    """A case that a lab fault kept from starting."""

    name: str
    params: Params
    launch: str
    side: Side | None
    member: str | None


@dataclass
class RunStarted:
    """The first event. It has all that a resume needs."""

    run: dict[str, Any]
    """The record before the first sample."""
    sides: list[tuple[Side | None, dict[str, Any]]]
    """Each side's option values."""
    launches: list[str]
    pooled: bool
    lab: str | None
    """The path of the lab file."""
    project: str | None = None
    """The path of the project file, if that names targets."""


@dataclass
class MemberConnected:
    """A target was reached for the first time, or turned out to be another machine."""

    name: str
    facts: dict[str, Any]
    inputs: dict[str, str]


@dataclass
class FilesUsed:
    """What a footprint adds to the files that a resume compares."""

    inputs: dict[str, str] = field(default_factory=dict)
    """The digest of each file."""
    outputs: list[str] = field(default_factory=list)
    """Earlier inputs that this launch writes, so that they are not compared after all."""


@dataclass
class DetailsFound:
    """A suite learnt facts about the whole run."""

    details: dict[str, Any]


@dataclass
class WarningGiven:
    """A line for the record's warnings."""

    text: str


@dataclass
class LinkRetried:
    """A member lost its link, and is connecting again."""

    member: str
    time: str
    cause: str


@dataclass
class LaunchesAbandoned:
    """Launches that start afresh elsewhere, so this member's samples of them do not count."""

    member: str
    launches: list[str]


@dataclass(slots=True)
class SampleTaken:
    """One launch was started once, on one side."""

    launch: str
    side: Side | None
    member: str
    phase: Phase
    round: int
    results: list[Result]
    commands: list[str] = field(default_factory=list)
    logs: list[str] = field(default_factory=list)

    @property
    def ends_launch(self) -> bool:
        """A launch is not started again if each case failed, was skipped or is the same code."""
        if self.phase == "layout":  # A fault of another layout is not one of the build.
            return False
        for result in self.results:
            if result.status == "passed" and SAME_CODE_DETAIL not in result.details:
                return False
        return True


@dataclass
class SuspectsChosen:
    """Releases 1 and 2 wrote this where later ones write `RoundsAdded`."""

    cases: list[tuple[str | None, str | None]]
    rounds: int
    names: list[str] = field(default_factory=list)
    """The suspects' names, for a launch that can run some of its cases alone."""


@dataclass
class RoundsAdded:
    """The stopping rule gives these launches and members more rounds."""

    cases: list[tuple[str | None, str | None]]
    first: int
    rounds: int
    names: list[str] = field(default_factory=list)


@dataclass
class RunResumed:
    """The run goes on in another process."""

    time: str


@dataclass
class RunEnded:
    """The run finished or was stopped. A resume or an extension may follow."""

    time: str
    complete: bool
    fault: str | None = None
    unreached: list[UnreachedCase] = field(default_factory=list)


Event = (
    RunStarted
    | MemberConnected
    | FilesUsed
    | DetailsFound
    | WarningGiven
    | LinkRetried
    | LaunchesAbandoned
    | SampleTaken
    | SuspectsChosen
    | RoundsAdded
    | RunResumed
    | RunEnded
)

KINDS: dict[str, type[Event]] = {
    "start": RunStarted,
    "member": MemberConnected,
    "files": FilesUsed,
    "details": DetailsFound,
    "warning": WarningGiven,
    "retry": LinkRetried,
    "abandon": LaunchesAbandoned,
    "sample": SampleTaken,
    "suspects": SuspectsChosen,
    "rounds": RoundsAdded,
    "resume": RunResumed,
    "end": RunEnded,
}
"""The class of each event, by the value of its key `event`."""

_KIND_NAMES = {kind: name for name, kind in KINDS.items()}


def encode(event: Event) -> str:
    """The event as one line of JSON, without the fields that have their defaults."""
    return _ENCODER.encode({"event": _KIND_NAMES[type(event)]} | _as_dict(event))


def decode(document: Mapping[str, Any]) -> Event | None:
    """The event in a JSON object. A kind or a key that a later release added is ignored."""
    kind = KINDS.get(document["event"])
    if not kind:
        return None
    event: Event = from_dict(kind, document)
    if isinstance(event, SampleTaken):
        event.results = [_result(result) for result in document["results"]]
    elif isinstance(event, RunEnded):
        event.unreached = [from_dict(UnreachedCase, case) for case in document.get("unreached", ())]
    return event


def _result(document: Mapping[str, Any]) -> Result:
    result: Result = from_dict(Result, document)
    result.metrics = _measurements(result.metrics)
    result.prepared = _measurements(result.prepared)
    return result


def _measurements(document: Mapping[str, Any]) -> dict[str, Measurement]:
    known = len(_defaults(Measurement))
    return {name: Measurement(*items[:known]) for name, items in document.items()}


@cache
def _defaults(kind: Any) -> dict[str, Any]:
    """Each field's default, or MISSING where it has none."""
    defaults = {}
    for each in fields(kind):
        if each.default_factory is MISSING:
            defaults[each.name] = each.default
        else:
            defaults[each.name] = each.default_factory()
    return defaults


def _as_dict(item: Any) -> dict[str, Any]:
    document = {}
    for name, default in _defaults(item.__class__).items():
        value = getattr(item, name)
        if value != default:
            document[name] = value
    return document


def _as_json(item: Any) -> Any:
    if isinstance(item, Measurement):
        return [item.value, item.unit, item.better, item.resolution]
    if isinstance(item, Result):  # The schema requires the params even where there are none.
        return {"name": item.name, "params": item.params} | _as_dict(item)
    return _as_dict(item)


_ENCODER = json.JSONEncoder(
    allow_nan=False, check_circular=False, separators=(",", ":"), default=_as_json
)
