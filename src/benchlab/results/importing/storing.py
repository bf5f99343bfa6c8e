"""Complete a source's run with what the user knows, check it, and store it."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchlab import __version__, schema
from benchlab.errors import BadInput
from benchlab.results import store
from benchlab.results.importing.reading import ImportedRun, members, name_uniquely, stamp
from benchlab.results.origins import ORIGIN
from benchlab.results.record import Better, Run, to_json
from benchlab.results.replay import why_failed

_EARLIER_DIGEST = "digest_without_origins"


@dataclass(frozen=True)
class Overrides:
    """What the user knows about a source. It replaces what the source says."""

    suite: str | None = None
    machine: str | None = None
    revision: str | None = None
    date: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    better: Mapping[str, Better] = field(default_factory=dict)
    """The direction of each metric that --better names."""


def completed(source: ImportedRun, overrides: Overrides) -> Run:
    """A finished and checked run. Its id ends in a digest of its content, to detect a repeat."""
    if not source.run.cases:
        raise BadInput(f"{source.path} holds no benchmark, so there is nothing to import.")
    run = _overridden(source.run, overrides)
    name_uniquely(run.cases)
    _set_statuses(run)
    document = to_json(run)
    schema.check(document, "run", f"The run made from {source.path}")
    digest = _digest(document)
    for case in document["cases"]:
        details = {key: value for key, value in case.pop("details", {}).items() if key != ORIGIN}
        case |= {"details": details} if details else {}

    run.warnings = [*run.warnings, *_notes(source, overrides)]
    imported = {"tool": source.tool, "path": str(source.path), "dated_by": "content"}
    if not run.started:
        imported["dated_by"] = "file time"
        files = source.files or [source.path]
        times = [datetime.fromtimestamp(file.stat().st_mtime, UTC) for file in files]
        run.started = stamp(min(times))
        run.finished = stamp(max(times))
    start = re.sub(r"[-:]", "", run.started or "")[:15].replace("T", "-")
    run.id = f"{start}-{store.slug(run.suite, 30)}-{digest}"
    run.details = {"imported": imported}
    if _digest(document) != digest:  # Release 2 stored no origins, so its import has this digest.
        run.details[_EARLIER_DIGEST] = _digest(document)
    run.benchlab = __version__
    run.task = "results.import"
    return run


def earlier_import(run: Run, runs: Path) -> Path | None:
    """The folder in a store that already holds this run, whatever its files' times were then."""
    for digest in filter(None, [run.id.rpartition("-")[2], run.details.get(_EARLIER_DIGEST)]):
        for path in runs.glob(f"*-{digest}/{store.RECORD}"):
            return path.parent
    return None


def add(run: Run, folder: Path) -> None:
    run.details.pop(_EARLIER_DIGEST, None)  # It served only `earlier_import`.
    store.claim(folder)
    store.save(run, folder)


def _digest(document: Mapping[str, Any]) -> str:
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:12]


def _overridden(original: Run, overrides: Overrides) -> Run:
    run = replace(
        original,
        suite=overrides.suite or original.suite,
        revision=overrides.revision or original.revision,
        labels={**original.labels, **overrides.labels},
    )
    if overrides.machine:
        run.members = run.members or members(overrides.machine)
        for member in run.members:
            member.facts["machine"] = overrides.machine
    if overrides.date:
        run.started = overrides.date
        run.finished = None
    for case in run.cases:
        for name, metric in case.metrics.items():
            metric.better = overrides.better.get(name, metric.better)
    return run


def _notes(source: ImportedRun, overrides: Overrides) -> list[str]:
    notes = list(source.notes)
    if source.date_problem and not overrides.date:
        notes.append(f"{source.date_problem} The run has its file's time. Give --date instead.")
    unknown = [name for name in source.unknown_directions if name not in overrides.better]
    if unknown:
        notes.append(
            f"Lower is taken as better for {', '.join(unknown[:10])}, since the source gives no "
            "direction. --better NAME=higher changes that."
        )
    return notes


def _set_statuses(run: Run) -> None:
    """As in a measured run, neither a case nor the run passes without a measurement."""
    for case in run.cases:
        measured = any(metric.samples for metric in case.metrics.values())
        if case.status == "passed" and not measured:
            case.status = "failed"
            case.message = "It ended without a measurement."
    run.message = why_failed(run.cases) or run.message
    run.status = "failed" if run.message else "passed"
