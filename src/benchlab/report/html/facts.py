"""What a run was measured on and with, as titled lists of names and values."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from benchlab.report.html.content import ReportedRun
from benchlab.results.cases import devices
from benchlab.results.commits import short
from benchlab.results.importing.reading import moment
from benchlab.results.record import Run
from benchlab.text import clipped, plural
from benchlab.units import quantity

MAX_FACTS = 60
MAX_VALUE_CHARACTERS = 600
MAX_NAMED = 3
_TELLING: tuple[Callable[[Run], str], ...] = (
    lambda run: short(run.revision or ""),
    lambda run: run.machine or ", ".join(member.name for member in run.members),
    lambda run: " ".join(f"{key}={value}" for key, value in run.labels.items()),
    lambda run: run.id,
)
_UNITS = {"memory": "B", "memory_floor": "B", "temperature": "°C", "clock_resolution": "s"}


@dataclass(frozen=True)
class FactList:
    title: str
    facts: Mapping[str, str]


def titles(runs: Sequence[Run]) -> list[str]:
    """Return each run's suite, with the first fact that tells it from the other runs of that."""
    found = []
    for run in runs:
        same_suite = [other for other in runs if other.suite == run.suite]
        telling = [fact for fact in _TELLING if len(set(map(fact, same_suite))) == len(same_suite)]
        fact = telling[0](run) if telling and len(same_suite) > 1 else ""
        found.append(f"{run.suite} {fact}".strip())
    return found


def byline(run: Run) -> list[str]:
    """Return the phrases that identify a run."""
    parts = []
    if len(run.members) > MAX_NAMED:
        parts.append(f"on a pool of {len(run.members)}")
    elif run.members:
        parts.append(f"on {', '.join(member.name for member in run.members)}")
    parts += devices(run)[:MAX_NAMED]
    if run.revision:
        changes = " with uncommitted changes" if run.provenance and run.provenance.dirty else ""
        parts.append(f"revision {short(run.revision)}{changes}")
    if run.started:
        time = moment(run.started)
        parts.append(f"{time:%Y-%m-%d %H:%M} UTC" if time else run.started)
    if run.id:
        parts.append(run.id)
    return parts


def cautions(reported: ReportedRun) -> list[str]:
    """Return what the reader should know before trusting the numbers."""
    run = reported.run
    notes = []
    if run.message and (run.status == "unfinished" or not reported.failed):
        notes.append(run.message)
    if reported.comparison:
        notes += reported.comparison.differences
    if run.retries:
        notes.append(f"The link was lost {plural(len(run.retries), 'time')}.")
    return [*notes, *reported.warnings, *run.warnings]


def machines(reported: ReportedRun) -> list[FactList]:
    run = reported.run
    lists = [_fact_list(member.name, member.facts) for member in run.members]
    if reported.baseline:
        members = reported.baseline.members
        lists += [_fact_list(f"{member.name} (base)", member.facts) for member in members]
    keys = "id", "task", "revision", "started", "finished", "seed", "benchlab", "labels"
    return [*lists, _fact_list("Run", {key: getattr(run, key) for key in keys})]


def set_up(run: Run) -> list[FactList]:
    """Return the longer lists, which the page keeps folded."""
    digests = dict(run.inputs)
    for member in run.members:
        digests.update(member.inputs)
    retries = {f"{retry['time']} {retry['member']}": retry["cause"] for retry in run.retries}
    lists = [
        _fact_list("Options", run.options),
        _fact_list("Suite details", run.details),
        _fact_list("Digests of inputs", digests),
        _fact_list("Session", run.session),
        _fact_list("Lost links", retries),
    ]
    return [fact_list for fact_list in lists if fact_list.facts]


def _fact_list(title: str, facts: Mapping[str, Any]) -> FactList:
    known = [
        (key, value)
        for key, value in facts.items()
        if value is not False and value not in (None, "", [], {})
    ]
    texts = {key: _format_fact(key, value) for key, value in known[:MAX_FACTS]}
    if len(known) > MAX_FACTS:
        texts["…"] = f"run.json has {len(known) - MAX_FACTS:,} more."
    return FactList(title, texts)


def _format_fact(key: str, value: Any) -> str:
    if key in _UNITS and isinstance(value, int | float):
        return quantity(value, _UNITS[key])
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return clipped(text, MAX_VALUE_CHARACTERS)
