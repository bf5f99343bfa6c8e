"""`bench.blame`: how to bisect a standing regression, and how its cause is kept in the store."""

import shutil
from dataclasses import replace
from pathlib import Path

from benchlab.analysis.rule import DEFAULT_TOLERANCE, Rule
from benchlab.errors import BadInput
from benchlab.options import Values
from benchlab.results import explanation, journal, store
from benchlab.results.alerts import Entry
from benchlab.results.masking import restore_options
from benchlab.workflows.catalog import CAUSE_LABEL
from benchlab.workflows.stored_run import StoredRun

TOLERANCE_SHARE = 0.75
"""The part of a regression that a run must rule out before it calls the ends alike."""


def is_wanted(entry: Entry) -> bool:
    """Whether an entry is a standing regression between two commits, with no cause yet."""
    return entry.kind == "standing" and not entry.cause and bool(entry.alerts[0].bisect)


def bisect_flags(entry: Entry) -> dict[str, object]:
    """The flags of `bench.bisect` that follow the entry's worst case."""
    assert entry.span
    alert = entry.alerts[0]
    tolerance = min(TOLERANCE_SHARE * alert.percent, DEFAULT_TOLERANCE)
    return {
        "good": entry.span.good,
        "bad": entry.span.bad,
        "filter": [alert.filter],
        "metric": [alert.metric],
        "tolerance": max(tolerance, 2 * Rule.threshold),
    }


def recorded_task(entry: Entry, store_folder: Path) -> Values:
    """The `--task` and `--build` of the run that showed the regression.

    A pulled or imported record may hold any command, so only a run that was made here is repeated.
    """
    stored = StoredRun.find(entry.alerts[0].run, store_folder)
    assert entry.span
    sides = filter(None, (stored.run.changed_provenance, stored.run.provenance))
    commit = next((each for each in sides if each.commit == entry.span.bad), None)
    if not commit or not (stored.folder / journal.NAME).exists():
        raise BadInput(
            f"The run {stored.run.id} was not made here, so its command is not run unseen. "
            "Give --task and --build, or write them into benchlab.toml."
        )
    return restore_options({"task": commit.task, "build": commit.build or None}, {})


def keep(found: StoredRun, entry: Entry, store_folder: Path) -> None:
    """Copy a bisection's run to the top of the store, where the history and a push find it."""
    assert entry.span
    folder = store_folder / found.run.id
    folder.mkdir()
    for name in (store.COMPARISON, store.EXPLANATION):
        if (found.folder / name).exists():
            shutil.copyfile(found.folder / name, folder / name)
    if (found.folder / explanation.FOLDER).exists():
        shutil.copytree(found.folder / explanation.FOLDER, folder / explanation.FOLDER)
    labels = {**found.run.labels, CAUSE_LABEL: f"{entry.span.good}..{entry.span.bad}"}
    store.save(replace(found.run, labels=labels), folder)
