"""What a run was measured on and with, as titled lists of names and values."""

import json
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

from benchlab.report.html.entry import Entry, clipped
from benchlab.report.numbers import quantity
from benchlab.results.record import Run
from benchlab.text import plural

Facts = tuple[str, dict[str, str]]

MAX_FACTS = 60
_UNITS = {"memory": "B", "temperature": "°C", "clock_resolution": "s"}


def byline(run: Run) -> list[str]:
    """Which run this is, in a few words."""
    names = [member.name for member in run.members]
    on = ", ".join(names) if len(names) <= 3 else f"a pool of {len(names)}"
    devices = list(
        dict.fromkeys(str(case.details["device"]) for case in run.cases if "device" in case.details)
    )
    revision = run.revision and f"revision {run.revision}"
    parts = [on and f"on {on}", *devices[:3], revision, _when(run.started), run.id]
    return list(filter(None, parts))


def cautions(entry: Entry) -> list[str]:
    """What to know before trusting the numbers."""
    run = entry.run
    notes = (
        [run.message] if run.message and (run.status == "unfinished" or not entry.failed) else []
    )
    notes += [*entry.comparison.differences] if entry.comparison else []
    notes += [f"The link was lost {plural(len(run.retries), 'time')}."] if run.retries else []
    return [*notes, *run.warnings]


def machines(entry: Entry) -> Iterator[Facts]:
    for member in entry.run.members:
        yield member.name, _shown(member.facts)
    for member in entry.baseline.members if entry.baseline else ():
        yield f"{member.name} (base)", _shown(member.facts)
    about = {
        key: getattr(entry.run, key)
        for key in ("id", "task", "revision", "started", "finished", "seed")
    }
    yield "Run", _shown(about | {"benchlab": entry.run.benchlab, "labels": entry.run.labels})


def set_up(run: Run) -> list[Facts]:
    """The longer lists, which the page keeps folded."""
    lists: dict[str, Mapping[str, Any]] = {
        "Options": run.options,
        "Suite details": run.details,
        "Digests of inputs": run.inputs
        | {path: it for member in run.members for path, it in member.inputs.items()},
        "Session": run.session,
        "Lost links": {
            f"{retry['time']} {retry['member']}": retry["cause"] for retry in run.retries
        },
    }
    return [(heading, shown) for heading, facts in lists.items() if (shown := _shown(facts))]


def _shown(facts: Mapping[str, Any]) -> dict[str, str]:
    known = [
        (key, value)
        for key, value in facts.items()
        if value is not False and value not in (None, "", [], {})
    ]
    rest = {"…": f"run.json has {len(known) - MAX_FACTS:,} more."} if len(known) > MAX_FACTS else {}
    return {key: clipped(_text(key, value), 600) for key, value in known[:MAX_FACTS]} | rest


def _text(key: str, value: Any) -> str:
    if key in _UNITS and isinstance(value, int | float):
        return quantity(value, _UNITS[key])
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _when(time: str | None) -> str | None:
    try:
        moment = datetime.fromisoformat(time or "")
        return f"{moment.astimezone(UTC) if moment.tzinfo else moment:%Y-%m-%d %H:%M} UTC"
    except (ValueError, OverflowError):
        return time
