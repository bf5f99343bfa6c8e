"""Runs on disk: one folder each, with a `run.json` that is checked on every write and read."""

import errno
import fcntl
import json
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from benchlab import schema
from benchlab.errors import BadInput, LabFault
from benchlab.masking.secrets import known
from benchlab.results import events, journal
from benchlab.results.masking import mask_document
from benchlab.results.record import Run, from_json, identity, to_json
from benchlab.results.replay import replay
from benchlab.text import read_text

RECORD = "run.json"
COMPARISON = "comparison.json"
EXPLANATION = "explanation.json"
JOB = "job.json"
"""The description of a detached job. Its run's folder has it even before the record."""
BISECTION = "bisection.json"
"""The state of a bisection, in its folder."""
FIRST_BAD = "first-bad"
"""A link in a bisection's folder, to the run of the first bad commit against the good end."""
RUN_FILES = (RECORD, journal.NAME, COMPARISON, EXPLANATION)
SCRATCH_FOLDERS = ("logs", "work", "duet")
"""The folders of a run that hold no sample."""
ARTIFACTS = "artifacts"
"""The folder among a case's logs that holds the files which it asked to keep."""
MAX_JSON_BYTES = 1_000_000_000

_UNSAFE_IN_NAME = re.compile(r"[^A-Za-z0-9_.=-]+")
_encode = json.JSONEncoder(allow_nan=False, check_circular=False).encode


class NoSuchRun(BadInput):
    """A name stands for no run."""


def slug(text: str, limit: int = 60) -> str:
    """Text as one harmless file name."""
    return _UNSAFE_IN_NAME.sub("_", text)[:limit].strip("_.-") or "x"


def new_id(suite: str) -> str:
    return (
        f"{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{slug(suite, 30)}-{os.urandom(2).hex()}"
    )


def require_unused(folder: Path) -> None:
    """Refuse a new run's folder if it has anything that the run would overwrite or delete."""
    if folder.is_file():
        raise BadInput(f"{folder} is a file, which benchlab never overwrites. Name another --out.")
    for name in (*RUN_FILES, *SCRATCH_FOLDERS):
        if os.path.lexists(folder / name):
            raise _in_use(folder, name)


def _in_use(folder: Path, name: str) -> BadInput:
    return BadInput(
        f"{folder} already holds a run or its files, such as {name}, which benchlab never "
        "overwrites. Name another --out."
    )


def claim(folder: Path) -> None:
    """Make a run's folder ours. Of two processes that try at once, one is refused."""
    require_unused(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / journal.NAME).touch(exist_ok=False)
    except FileExistsError:
        raise _in_use(folder, journal.NAME) from None
    except OSError as error:
        message = f"Cannot make a run in {folder}: {error.strerror}. Name another --store or --out."
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO):
            raise LabFault(message) from error
        raise BadInput(message) from error


def make_ignored_folder(folder: Path) -> None:
    """Make a folder of benchlab's own in a store, which may lie in the user's checkout."""
    if not (folder / ".gitignore").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / ".gitignore").write_text("*\n")


@contextmanager
def locked(place: Path) -> Iterator[None]:
    """Take turns with the other processes that lock this file or folder."""
    lock = os.open(place, os.O_RDONLY if place.is_dir() else os.O_RDWR)  # NFS wants it writable.
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def try_lock(file: IO[str]) -> bool:
    """Lock an open file until it is closed, unless another holds its lock."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def adding_runs(store: Path) -> AbstractContextManager[None]:
    """The lock of a task that adds the runs which a store lacks, such as a pull or an import."""
    store.mkdir(parents=True, exist_ok=True)
    return locked(store)


def write_output(out: Path, text: str, sources: Sequence[Path]) -> None:
    """Write the file that `--out` names, unless it is a run's own or one of the task's sources."""
    real = out.resolve()
    is_in_run = real.name in (*RUN_FILES, JOB) and real.with_name(RECORD).exists()
    if real.is_file() and (is_in_run or real in map(Path.resolve, sources)):
        raise BadInput(f"--out would overwrite {out}, which belongs to a run. Name another file.")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        is_special = out.is_symlink() or (out.exists() and not out.is_file())  # As /dev/stdout.
        if is_special or not os.access(out.parent, os.W_OK):
            out.write_text(text, encoding="utf-8")
        else:
            write_atomically(out, text)
    except (FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise BadInput(f"Cannot write {out}: {error.strerror}. Name another --out.") from error


def write_atomically(path: Path, text: str) -> None:
    """Replace a file so that a reader sees the old or the new whole, even after a crash."""
    # A process id would not do, because containers that share a disk have the same ones.
    partial = path.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with partial.open("w", encoding="utf-8") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise LabFault(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        partial.unlink(missing_ok=True)


def read_json(path: Path, *, limit: int = MAX_JSON_BYTES) -> Any:
    """The content of a JSON file. NaN is read as such, so that a check can say where it stands."""
    try:
        return json.loads(read_text(path, limit=limit))
    except ValueError as error:
        raise BadInput(f"{path} is not valid JSON: {error}.") from error
    except RecursionError:
        raise BadInput(f"{path} is nested too deeply to read.") from None


def read_checked(path: Path, schema_name: str) -> Any:
    """The content of a JSON file that obeys one of benchlab's schemas."""
    document = read_json(path)
    schema.check(document, schema_name, path)
    return without_secrets(document, path.parent)


def save(run: Run, folder: Path) -> None:
    """Check the run and write it as `run.json`."""
    document = to_json(run)
    if not run.masked:
        document = mask_document(to_json(replace(run, masked=True)), known())
    path = folder / RECORD
    try:
        text = layout(document)
    except ValueError:
        schema.check_finite(document, path)
        raise
    schema.check_structure(document, "run", path)
    _check_consistency(document, path)
    write_atomically(path, text)


def load(place: Path) -> Run:
    """The run in a folder or a JSON file. An unfinished run is read from its journal."""
    path = place / RECORD if place.is_dir() else place
    document = read_json(path)
    _check(document, path)
    if (
        document["status"] == "unfinished"
        and path.name == RECORD
        and path.with_name(journal.NAME).exists()
    ):
        try:
            document = to_json(replay(journal.read_events(path.parent)))
        except (LookupError, TypeError, ValueError) as error:
            raise BadInput(f"{path.with_name(journal.NAME)} is damaged: {error}.") from error
        _check(document, path.with_name(journal.NAME))
    if not document.get("masked"):
        document = mask_document(document, known().copy())
    run = from_json(document)
    run.id = run.id or path.resolve().parent.name
    return run


def without_secrets(document: Any, folder: Path) -> Any:
    """A checked document of a run's folder. That of an older run is masked as its record is."""
    record = folder / RECORD
    secrets = known().copy()  # Each of a thousand runs may have a token of its own.
    if record.is_file():
        with record.open("rb") as file:
            if b'\n "masked": true,' in file.read(16384):
                return document
        mask_document(read_json(record), secrets)
    return mask_document(document, secrets)


def check_journal(folder: Path) -> None:
    """Raise `BadInput` unless the events of a run's journal, if it has one, obey their schema."""
    path = folder / journal.NAME
    if path.is_file():
        for number, event in enumerate(journal.read_events(folder), 1):
            schema.check(json.loads(events.encode(event)), "journal", f"{path}, event {number}")


def find(name: str, store: Path, files: Sequence[str] = (RECORD,)) -> Path:
    """The run that a folder, a JSON file, an id, the start of an id, or `latest` names.

    A folder is a run's if it has one of `files`. A bisection's stands for its first bad commit.
    """
    is_latest = name.lower() == "latest"
    for place in () if is_latest else (Path(name), store / name):
        if os.path.isdir(place / FIRST_BAD):
            place = (place / FIRST_BAD).resolve()
        if any(os.path.isfile(place / file) for file in files):
            return place.absolute()
        if RECORD in files and os.path.isfile(place):
            return (place.parent if place.name == RECORD else place).absolute()
    if is_latest:
        starts = _top_level_strings(store, files, b"started|submitted")
        latest = max(starts.values(), default=None)
        tied = [store / file for file, start in starts.items() if start == latest]
        matches = sorted(tied, key=os.path.getmtime)[-1:]
    else:  # A folder that --out or release 2's bench.diff named differs from the id.
        ids = _top_level_strings(store, files, b"id")
        matches = [store / at for at in ids if at.startswith(name) or ids[at].startswith(name)]
    if len(matches) > 1:
        raise BadInput(f"'{name}' fits {len(matches)} runs in {store}. Give more of the id.")
    if not matches:
        raise NoSuchRun(
            f"There is no run '{name}' here or in {store}. `results.list` shows the stored runs."
        )
    return matches[0].parent.absolute()


def _top_level_strings(store: Path, files: Sequence[str], key: bytes) -> dict[str, str]:
    """A key's value in the first of `files` that each folder has, by that file's relative path.

    Only the start of a file is read, because a store may have thousands of large ones.
    """
    pattern = re.compile(rb'"(?:%s)":\s*"([^"]*)"' % key)
    found = {}
    for folder in os.listdir(store) if store.is_dir() else ():
        for name in files:
            with suppress(OSError), open(f"{store}/{folder}/{name}", "rb", buffering=0) as file:
                match = pattern.search(file.read(16384))
                found[f"{folder}/{name}"] = match[1].decode(errors="replace") if match else ""
                break
    return found


def _check(document: Any, source: Path) -> None:
    try:
        schema.check(document, "run", source)
    except RecursionError:
        raise BadInput(f"{source} is nested too deeply to read.") from None
    _check_consistency(document, source)


def _check_consistency(document: dict[str, Any], source: Path) -> None:
    """Refuse the faults that a JSON Schema cannot express."""

    def fault(text: str, *place: str | int) -> BadInput:
        return BadInput(f"{source}: {schema.json_path(['cases', *place])}: {text}.")

    seen = set()
    for index, case in enumerate(document["cases"]):
        key = identity(case["name"], case["params"]), case.get("side"), case.get("member")
        if key in seen:
            raise fault(f"the case '{case['name']}' stands twice", index)
        seen.add(key)
        for name, metric in case["metrics"].items():
            for column in ("rounds", "phases"):
                if len(metric.get(column, metric["samples"])) != len(metric["samples"]):
                    raise fault(
                        "there must be one entry for each sample", index, "metrics", name, column
                    )


def layout(document: dict[str, Any]) -> str:
    """JSON with a line for each key and case, which suits diff and grep and is quick to write."""

    def value(item: Any) -> str:
        if isinstance(item, list) and item and isinstance(item[0], dict):
            return "[\n  " + ",\n  ".join(map(_encode, item)) + "\n ]"
        return _encode(item)

    return (
        "{\n" + ",\n".join(f' "{key}": {value(item)}' for key, item in document.items()) + "\n}\n"
    )
