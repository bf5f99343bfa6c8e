"""A finished run as one file that never changes, and pushing and pulling such files."""

import hashlib
import json
import os
import re
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from benchlab import schema
from benchlab.errors import BadInput
from benchlab.results import store
from benchlab.results.cases import batches
from benchlab.results.history import RunSummary
from benchlab.results.record import Run
from benchlab.workflows.catalog import Catalog

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.=-]{0,99}\.[0-9a-f]{12}\.json", re.ASCII)
FILES_AT_ONCE = 500
PULLED = ".pulled"
"""Marks a run's folder that a later form of the same run may replace."""

_PARTS = {"comparison": store.COMPARISON, "explanation": store.EXPLANATION, "run": store.RECORD}
"""The files in a bundle, by their schemas. An extension writes the record first, so it is last."""


class Destination(Protocol):
    def names(self) -> set[str]:
        """The names of the files that it has."""

    def put(self, files: Sequence[Path]) -> None:
        """Add files under their names. Nobody sees a part of one."""

    def get(self, names: Sequence[str], folder: Path) -> None: ...


@dataclass
class Transfer:
    moved: list[str] = field(default_factory=list)
    """The runs' ids."""
    present: int = 0
    refused: list[str] = field(default_factory=list)
    """The reason for each file that was refused."""


def name_of(run: Run | RunSummary) -> str:
    """`bench.extend` changes when a run finished, and so gives it a new file."""
    digest = hashlib.sha256(ascii((run.id, run.started, run.finished)).encode()).hexdigest()
    return f"{store.slug(run.id, 100).lstrip('=') or 'x'}.{digest[:12]}.json"


def push(catalog: Catalog, destination: Destination) -> Transfer:
    finished = {name_of(run): run for run in catalog.runs() if run.is_finished}
    missing = sorted(finished.keys() - destination.names())
    for names in batches(missing, FILES_AT_ONCE):
        with tempfile.TemporaryDirectory() as scratch:
            runs = [finished[name] for name in names]
            destination.put(
                [_bundle(catalog.folder / run.folder, run.id, Path(scratch)) for run in runs]
            )
    return Transfer([finished[name].id for name in missing], len(finished) - len(missing))


def pull(catalog: Catalog, destination: Destination, say: Callable[[str], None]) -> Transfer:
    offered = set(filter(NAME.fullmatch, destination.names()))
    with store.adding_runs(catalog.folder):
        runs = catalog.runs()
        missing = sorted(offered - set(map(name_of, runs)))
        known = {(run.id, run.started): catalog.folder / run.folder for run in runs}
        transfer = Transfer(present=len(offered) - len(missing))
        for names in batches(missing, FILES_AT_ONCE):
            with tempfile.TemporaryDirectory(dir=catalog.folder, prefix=".pull-") as scratch:
                destination.get(names, Path(scratch))
                for name in names:
                    try:
                        _take(Path(scratch, name), catalog.folder, known, transfer)
                    except BadInput as error:
                        transfer.refused.append(str(error).replace(f"{scratch}/", ""))
                        say(f"warning: {transfer.refused[-1]}")
    return transfer


def _bundle(folder: Path, run_id: str, scratch: Path) -> Path:
    """Write a run's file into `scratch`. Logs, profiles and artifacts stay behind."""
    files = {part: folder / name for part, name in _PARTS.items()}
    parts = {part: store.read_json(file) for part, file in files.items() if file.exists()}
    parts = store.without_secrets(parts, folder)
    parts["run"]["id"] = run_id  # A record without one goes by its folder's name.
    # The name comes from what was read, because an extension may have ended since the listing.
    file = scratch / name_of(schema.from_dict(Run, parts["run"]))
    file.write_text(json.dumps({"format": schema.FORMAT, **parts}, separators=(",", ":")))
    return file


def _take(
    file: Path, store_folder: Path, known: dict[tuple[str, str | None], Path], transfer: Transfer
) -> None:
    """Store a bundle's run. `known` has the start too, because records by hand may share an id."""
    unpacked = file.with_suffix(".run")
    run = _unpack(file, unpacked)
    folder = known.get((run.id, run.started))
    if not folder:
        known[run.id, run.started] = _add(unpacked, store_folder, file)
    elif (folder / PULLED).exists() and _extent(run) > _extent(store.load(folder)):
        _update(folder, unpacked)
    else:
        transfer.present += 1
        return
    if run.id not in transfer.moved:
        transfer.moved.append(run.id)


def _extent(run: Run) -> tuple[int, str]:
    """The order of a run's forms. Samples come first, because clocks differ between machines."""
    cases = [*run.cases, *run.superseded]
    samples = sum(len(metric.samples) for case in cases for metric in case.metrics.values())
    return samples, run.finished or ""


def _add(unpacked: Path, store_folder: Path, file: Path) -> Path:
    folder = store_folder / file.name.rsplit(".", 2)[0]
    if os.path.lexists(folder):
        # A lock on a folder does not reach the other machines that share a disk.
        if (folder / PULLED).exists() and name_of(store.load(folder)) == file.name:
            return folder
        folder = store_folder / file.stem
    try:
        return unpacked.rename(folder)
    except OSError as error:
        raise BadInput(f"{file.name} cannot be stored in {folder}: {error.strerror}.") from error


def _update(folder: Path, unpacked: Path) -> None:
    """Replace the files of a run's earlier form. Any others, such as a report, stay."""
    (folder / store.COMPARISON).unlink(missing_ok=True)
    for name in (store.RECORD, store.COMPARISON, store.EXPLANATION):
        if (unpacked / name).exists():
            (unpacked / name).replace(folder / name)


def _unpack(file: Path, folder: Path) -> Run:
    """Write a bundle's parts under fixed names, once each obeys its schema."""
    bundle = store.read_json(file)
    if not isinstance(bundle, dict) or "run" not in bundle:
        raise BadInput(f"{file} is not a run from results.push.")
    folder.mkdir()
    for part, name in _PARTS.items():
        if part in bundle:
            schema.check(bundle[part], part, file)
            (folder / name).write_text(store.layout(bundle[part]))
    run = store.load(folder)
    if run.status == "unfinished" or name_of(run) != file.name:
        raise BadInput(f"{file} does not hold the finished run that its name stands for.")
    (folder / PULLED).touch()
    return run
