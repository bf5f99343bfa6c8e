"""Why cases regressed. `schemas/explanation.schema.json` describes each field."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from benchlab import schema
from benchlab.results import store
from benchlab.results.comparison import Subject
from benchlab.text import log_lines

FOLDER = "profiles"

Stack = tuple[str, ...]
"""Function names, from the outermost caller to the function that was running."""
Stacks = dict[Stack, float]

BASE_WEIGHT = 1_000_000
"""Folded stacks hold whole numbers, so they are scaled to give the base this total."""


@dataclass(frozen=True)
class FunctionChange:
    """What a function costs on each side, without the functions that it calls."""

    name: str
    base: float
    changed: float
    share: float
    """The function's part of the case's whole change, negative if it moved the other way."""
    interval: list[float] | None = None
    """The interval of `changed` minus `base`. Release 2 stored none."""
    file: str | None = None
    line: int | None = None
    touched: bool | None = None
    """Whether its source differs between two revisions, if both are known."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ExplainedCase(Subject):
    metric: str = ""
    unit: str = ""
    profiler: str = ""
    functions: list[FunctionChange] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    base_stacks: str | None = None
    """A file of folded stacks, relative to the run's folder."""
    changed_stacks: str | None = None


@dataclass(frozen=True)
class StackedCase:
    """A case with the stacks of both sides."""

    case: ExplainedCase
    base: Stacks
    changed: Stacks


def to_json(cases: list[ExplainedCase]) -> dict[str, Any]:
    return {"format": schema.FORMAT, "cases": [asdict(case) for case in cases]}


def add(cases: list[ExplainedCase], folder: Path) -> None:
    """Store cases in front of those explained earlier, which another task may be doing too."""
    with store.locked(folder / store.RECORD):
        labels = {case.label for case in cases}
        document = to_json(cases + [case for case in load(folder) if case.label not in labels])
        schema.check(document, "explanation", folder / store.EXPLANATION)
        store.write_atomically(folder / store.EXPLANATION, store.layout(document))


def load(folder: Path) -> list[ExplainedCase]:
    """The explained cases of the run in a folder. There may be none."""
    if not (folder / store.EXPLANATION).is_file():
        return []
    cases = []
    for entry in store.read_checked(folder / store.EXPLANATION, "explanation")["cases"]:
        functions = [schema.from_dict(FunctionChange, each) for each in entry["functions"]]
        cases.append(schema.from_dict(ExplainedCase, entry, functions=functions))
    return cases


def with_stacks(case: ExplainedCase, folder: Path) -> StackedCase:
    """A side whose file is gone has no stacks."""
    base, changed = (
        _read_folded(folder / FOLDER / Path(name).name) if name else {}
        for name in (case.base_stacks, case.changed_stacks)
    )
    return StackedCase(case, base, changed)


def write_folded(path: Path, stacks: Stacks, scale: float) -> None:
    """Write the format of flamegraph.pl and speedscope: `main;parse;next 42`."""
    lines = [
        f"{';'.join(name.replace(';', ':') for name in stack)} {round(cost * scale)}\n"
        for stack, cost in sorted(stacks.items())
        if round(cost * scale)
    ]
    path.parent.mkdir(exist_ok=True)
    store.write_atomically(path, "".join(lines))


def _read_folded(path: Path) -> Stacks:
    stacks = Counter[Stack]()
    for line in log_lines(path):
        names, _, weight = line.rpartition(" ")
        if weight.isdecimal():
            stacks[tuple(names.split(";"))] += int(weight)
    return dict(stacks)
