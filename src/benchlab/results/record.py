"""The record of a run: what `run.json` holds. `schemas/run.schema.json` describes each field."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal
from unicodedata import normalize

from benchlab.schema import FORMAT, from_dict

Param = str | int | float | bool
Params = Mapping[str, Param]
Better = Literal["lower", "higher"]
Phase = Literal["prepare", "warmup", "measure", "confirm", "layout"]
Side = Literal["base", "changed"]
Status = Literal["passed", "failed", "expected_failure", "timeout", "skipped", "error"]

COUNTED_DETAIL = "counted_metric"
"""A case's detail that names the gating metric of `--count`."""

QUEUED_DETAIL = "only_waited_for_core"
"""A case's detail, if a sample of it only computed on one core and waited for one."""

VARIES = "varies"
"""Stands in a case's `output` for a stream on which its samples printed different things."""

SAME_CODE_DETAIL = "same_code"
"""A case's detail, if its footprint is the same on both sides, so that it needs no samples."""

FOOTPRINT_DETAIL = "footprint"
"""A case's detail in a run of two revisions, with the fields of `FootprintSummary`."""

FAILURES = ("failed", "timeout", "error")

_encode_params = json.JSONEncoder(sort_keys=True, ensure_ascii=False, check_circular=False).encode


@dataclass(slots=True)
class Metric:
    """Raw samples in the order taken. `rounds` and `phases` run parallel to `samples`."""

    unit: str
    better: Better
    samples: list[float] = field(default_factory=list)
    rounds: list[int] = field(default_factory=list)
    phases: list[Phase] = field(default_factory=list)
    warmup: list[float] = field(default_factory=list)
    resolution: float | None = None
    """The coarsest step of the clock or of the last printed digit, in `unit`, where it is known."""
    in_layouts: list[float] = field(default_factory=list)
    """The samples that checked a change in other code layouts, and next their rounds."""
    layout_rounds: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.rounds = self.rounds or list(range(len(self.samples)))
        self.phases = self.phases or ["measure" for _ in self.samples]

    def add(self, value: float, phase: Phase, number: int) -> None:
        if phase == "warmup":
            self.warmup.append(value)
        elif phase == "layout":
            self.in_layouts.append(value)
            self.layout_rounds.append(number)
        else:
            self.samples.append(value)
            self.rounds.append(number)
            self.phases.append(phase)

    def by_round(self, phase: Phase) -> dict[int, float]:
        """The samples of one phase."""
        taken = zip(self.samples, self.rounds, self.phases, strict=True)
        return {number: value for value, number, its_phase in taken if its_phase == phase}


@dataclass(frozen=True, slots=True)
class FootprintSummary:
    """How a case's footprint differs from the other side's. A side's paths start at its top."""

    changed: Sequence[str] = ()
    """The first few files that differ."""
    binaries: Sequence[str] = ()
    """The side's own compiled programs and libraries that the case runs, changed or not."""
    runs_changed_binary: bool = False
    """Whether it runs compiled code that differs, or that it compiles from files that differ."""
    unseen: str = ""
    """Why the case may have used further files, if it may."""


@dataclass(slots=True)
class Case:
    """One thing measured, identified by its name, params, side and member."""

    name: str
    params: Params = field(default_factory=dict)
    status: Status = "passed"
    metrics: dict[str, Metric] = field(default_factory=dict)
    side: Side | None = None
    member: str | None = None
    primary: str | None = None
    message: str | None = None
    stage: str | None = None
    tail: str | None = None
    reproduce: str | None = None
    launch: str | None = None
    commands: list[str] = field(default_factory=list)
    logs: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    output: dict[str, str] = field(default_factory=dict)
    """The digest of what every sample printed on each stream, or `VARIES`."""

    @property
    def label(self) -> str:
        return label(self.name, self.params)

    @property
    def filter(self) -> str:
        """What `--filter` needs to run this case, and as little else as it can."""
        return self.name if "harness" in self.details else self.launch or self.name

    @property
    def footprint(self) -> FootprintSummary | None:
        stored = self.details.get(FOOTPRINT_DETAIL)
        return from_dict(FootprintSummary, stored) if isinstance(stored, dict) else None

    @property
    def main_metric(self) -> str | None:
        """The name of the primary metric, or else of the first."""
        return self.primary if self.primary in self.metrics else next(iter(self.metrics), None)

    @property
    def counted_metric(self) -> str | None:
        """The gating metric of `--count`. Release 2 had one measure, and stored only its tool."""
        of_release_2 = "instructions" if "instruction_counter" in self.details else None
        metric: str | None = self.details.get(COUNTED_DETAIL, of_release_2)
        return metric


@dataclass(slots=True)
class MemberRecord:
    """A target that took part in a run."""

    name: str
    facts: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True)
class Provenance:
    """The git commit that was measured, and how. A frozen one is too slow for a long history."""

    commit: str
    time: str
    """When it was committed, in UTC."""
    parents: Sequence[str] = ()
    depth: int | None = None
    """The number of commits that it has, itself included. A shallow clone does not know it."""
    branch: str | None = None
    dirty: bool = False
    task: str = ""
    """The run as a `--task` of `bench.bisect`."""
    build: str = ""
    subject: str = ""
    author: str = ""
    """The author as git spells it: `Name <address>`."""
    forge: str = ""
    """The repository's address on the web, if its remote tells it."""
    accepts: Sequence[str] = ()
    """The slowdowns that its trailers accept, with those of the branch that it merges."""


@dataclass(slots=True)
class Run:
    """One suite, measured once."""

    suite: str
    status: Literal["passed", "failed", "unfinished"] = "unfinished"
    id: str = ""
    masked: bool | None = None
    """Whether its secrets were masked when it was written, as those of older runs are not."""
    message: str | None = None
    benchlab: str | None = None
    task: str | None = None
    started: str | None = None
    finished: str | None = None
    revision: str | None = None
    labels: dict[str, str] = field(default_factory=dict)
    seed: int | None = None
    options: dict[str, Any] = field(default_factory=dict)
    incidental_options: list[str] = field(default_factory=list)
    """The keys of the suite's own options that change no sample."""
    versus: dict[str, str] = field(default_factory=dict)
    changed_options: dict[str, Any] = field(default_factory=dict)
    """The options in which the changed side differs, with all that `versus` led to."""
    session: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    members: list[MemberRecord] = field(default_factory=list)
    pivot: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    retries: list[dict[str, str]] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    superseded: list[Case] = field(default_factory=list)
    order: list[dict[str, Any]] = field(default_factory=list)
    budget: float | None = None
    """The seconds of `--budget`."""
    added_from: int | None = None
    """The first of the rounds that were added for open cases."""
    machine: str | None = None
    """The name from `--machine`, under which all the run's members are filed."""
    provenance: Provenance | None = None
    changed_provenance: Provenance | None = None
    """The provenance of the changed side, if it is another revision."""

    @property
    def is_counted(self) -> bool:
        """Whether the run was made with `--count`."""
        return any(case.counted_metric for case in self.cases)


def label(name: str, params: Params) -> str:
    """A case's name with its params, such as `calls[mode=jit]`."""
    listed = ",".join(f"{key}={value}" for key, value in params.items())
    return f"{name}[{listed}]" if listed else name


def identity(name: str, params: Params, ignored: Iterable[str] = ()) -> tuple[str, str]:
    """What makes two cases the same case, on two sides or in two runs."""
    kept = {key: value for key, value in params.items() if key not in ignored}
    text = _encode_params(kept) if kept else ""
    # macOS decomposes the accents in file names, and Linux does not.
    return normalize("NFC", name), normalize("NFC", text)


def varied_params(*sides: Iterable[Params]) -> set[str]:
    """The params that only restate a side or variant, as `mode` does under `--versus mode=jit`."""

    def constant(side: Iterable[Params]) -> dict[str, Param]:
        seen: dict[str, set[Param]] = {}
        for params in side:
            for key, value in params.items():
                seen.setdefault(key, set()).add(value)
        return {key: values.pop() for key, values in seen.items() if len(values) == 1}

    if len(sides) < 2:
        return set()
    constants = list(map(constant, sides))
    shared = set(constants[0]).intersection(*constants)
    return {key for key in shared if len({side[key] for side in constants}) > 1}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


_PROVENANCES = ("provenance", "changed_provenance")
_ALWAYS = frozenset({"cases", "params", "metrics", "unit", "samples"})


def to_json(run: Run) -> dict[str, Any]:
    """The run as JSON data, without its empty optional fields."""
    document = {"format": FORMAT, **_to_dict(run)}
    document["cases"] = list(map(_case_to_json, run.cases))
    if run.superseded:
        document["superseded"] = list(map(_case_to_json, run.superseded))
    if run.members:
        document["members"] = list(map(_to_dict, run.members))
    for name in _PROVENANCES:
        if name in document:
            document[name] = _to_dict(document[name])
    return document


def from_json(document: Mapping[str, Any]) -> Run:
    """The run in a document that obeys the schema."""
    run = from_dict(Run, document)
    run.cases = list(map(_case_from_json, document["cases"]))
    run.superseded = list(map(_case_from_json, document.get("superseded", ())))
    run.members = [from_dict(MemberRecord, member) for member in document.get("members", ())]
    for name in _PROVENANCES:
        if name in document:
            setattr(run, name, from_dict(Provenance, document[name]))
    return run


def _case_to_json(case: Case) -> dict[str, Any]:
    document = _to_dict(case)
    document["metrics"] = {name: _to_dict(metric) for name, metric in case.metrics.items()}
    return document


def _case_from_json(document: Mapping[str, Any]) -> Case:
    metrics = {name: from_dict(Metric, metric) for name, metric in document["metrics"].items()}
    return from_dict(Case, document, metrics=metrics)


def _to_dict(item: Any) -> dict[str, Any]:
    document = {}
    for name in item.__dataclass_fields__:
        value = getattr(item, name)
        if value or name in _ALWAYS or value == 0:
            document[name] = value
    return document
