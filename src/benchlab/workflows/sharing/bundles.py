"""A finished run as one file that never changes, and pushing and pulling such files."""

import hashlib
import json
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

_PARTS = {"run": store.RECORD, "comparison": store.COMPARISON, "explanation": store.EXPLANATION}
"""The files in a bundle, by the names of their schemas."""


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
    finished = {name_of(run): run for run in catalog.runs() if run.status in ("passed", "failed")}
    missing = sorted(finished.keys() - destination.names())
    for names in batches(missing, FILES_AT_ONCE):
        with tempfile.TemporaryDirectory() as scratch:
            files = [Path(scratch, name) for name in names]
            for file in files:
                run = finished[file.name]
                file.write_text(_bundle(catalog.folder / run.folder, run.id))
            destination.put(files)
    return Transfer([finished[name].id for name in missing], len(finished) - len(missing))


def pull(catalog: Catalog, destination: Destination, say: Callable[[str], None]) -> Transfer:
    runs = catalog.runs()
    offered = set(filter(NAME.fullmatch, destination.names()))
    missing = sorted(offered - set(map(name_of, runs)))
    known = {run.id: (catalog.folder / run.folder, run.finished) for run in runs}
    transfer = Transfer(present=len(offered) - len(missing))
    for names in batches(missing, FILES_AT_ONCE):
        catalog.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=catalog.folder, prefix=".pull-") as scratch:
            destination.get(names, Path(scratch))
            for name in names:
                try:
                    _take(Path(scratch, name), catalog.folder, known, transfer)
                except BadInput as error:
                    transfer.refused.append(str(error).replace(f"{scratch}/", ""))
                    say(f"warning: {transfer.refused[-1]}")
    return transfer


def _bundle(folder: Path, run_id: str) -> str:
    """Logs, profiles and artifacts stay behind."""
    files = {part: folder / name for part, name in _PARTS.items()}
    parts = {part: store.read_json(file) for part, file in files.items() if file.exists()}
    parts = store.without_secrets(parts, folder)
    parts["run"]["id"] = run_id  # A record without one goes by its folder's name.
    return json.dumps({"format": schema.FORMAT, **parts}, separators=(",", ":"))


def _take(
    file: Path, store_folder: Path, known: dict[str, tuple[Path, str | None]], transfer: Transfer
) -> None:
    unpacked = file.with_suffix(".run")
    run = _unpack(file, unpacked)
    folder, finished = known.get(run.id, (store_folder / file.name.rsplit(".", 2)[0], None))
    if run.id in known:
        if not (folder / PULLED).exists() or (run.finished or "") <= (finished or ""):
            transfer.present += 1
            return
        folder.rename(file.with_suffix(".old"))
    elif folder.exists():
        folder = store_folder / file.stem
    try:
        unpacked.rename(folder)
    except OSError as error:
        if not (folder / PULLED).exists():  # Otherwise another pull has just brought it.
            raise BadInput(
                f"{file.name} cannot be stored in {folder}: {error.strerror}."
            ) from error
    known[run.id] = folder, run.finished
    if run.id not in transfer.moved:
        transfer.moved.append(run.id)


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
