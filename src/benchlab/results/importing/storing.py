"""From what a source gave to a stored run."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchlab import __version__, schema
from benchlab.errors import BadInput
from benchlab.results import store
from benchlab.results.importing.reading import member, unique
from benchlab.results.importing.sources import Source
from benchlab.results.record import FAILURES, Case, Run, to_json
from benchlab.text import plural


@dataclass(frozen=True)
class Facts:
    """What the user knows about a source. It wins over what the source says."""

    suite: str | None = None
    machine: str | None = None
    revision: str | None = None
    date: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)


def completed(source: Source, facts: Facts) -> Run:
    """A finished and checked run. Its id ends in a digest of its content, by which it is known again."""
    if not source.run.cases:
        raise BadInput(f"{source.path} holds no benchmark, so there is nothing to import.")
    run = _with_facts(source.run, facts)
    _settle(run)
    schema.check(to_json(run), "run", f"The run made from {source.path}")
    digest = hashlib.sha256(json.dumps(to_json(run), sort_keys=True).encode()).hexdigest()[:12]
    origin = {
        "tool": source.tool,
        "path": str(source.path),
        "dated_by": "content" if run.started else "file time",
    }
    if not run.started:
        run.started, run.finished = source.written
    moment = re.sub(r"[-:]", "", run.started or "")[:15].replace("T", "-")
    run.id, run.details = f"{moment}-{store.slug(run.suite, 30)}-{digest}", {"imported": origin}
    run.benchlab, run.task = __version__, "results.import"
    return run


def earlier_import(run: Run, runs: Path) -> Path | None:
    """The folder in a store that already holds this run, whatever its files' times were then."""
    return next(
        (path.parent for path in runs.glob(f"*-{run.id.rpartition('-')[2]}/{store.RECORD}")), None
    )


def add(run: Run, folder: Path) -> None:
    store.claim(folder)
    store.save(run, folder)


def _with_facts(run: Run, facts: Facts) -> Run:
    members = [
        replace(each, facts={**each.facts, "machine": facts.machine}) for each in run.members
    ]
    return replace(
        run,
        suite=facts.suite or run.suite,
        revision=facts.revision or run.revision,
        labels={**run.labels, **facts.labels},
        members=(members or member(facts.machine)) if facts.machine else run.members,
        started=facts.date or run.started,
        finished=None if facts.date else run.finished,
    )


def _settle(run: Run) -> None:
    """Hold a source to the rules of any run: one name for one case, and no pass without a measurement."""
    for case, label in zip(run.cases, list(unique(case.label for case in run.cases)), strict=True):
        case.name += label.removeprefix(case.label)
        if case.status == "passed" and not _measured(case):
            case.status, case.message = "failed", "It ended without a measurement."
    if failed := sum(case.status in FAILURES for case in run.cases):
        run.message = f"{failed:,} of {plural(len(run.cases), 'case')} failed."
    elif not any(case.status == "passed" for case in run.cases):
        run.message = "Nothing was measured."
    run.status = "failed" if run.message else "passed"


def _measured(case: Case) -> bool:
    return any(metric.samples for metric in case.metrics.values())
