"""A cache in SQLite of what lists and histories need from each run. The folders stay the truth."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import astuple, dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from benchlab import __version__
from benchlab.results import journal, store
from benchlab.results.cases import batches
from benchlab.results.history import (
    Cause,
    Failure,
    MeasuredRevision,
    RunSummary,
    SeriesKey,
    SeriesValue,
)
from benchlab.results.record import Provenance

T = TypeVar("T")

FOLDER = ".index"
FILE = f"runs-5-{__version__}.sqlite"
"""Each layout and release has its own file, so that two releases can share a store."""
BUSY_TIMEOUT = 120.0
RUNS_IN_A_TRANSACTION = 25

_BEFORE_TEXTS = list(Provenance.__dataclass_fields__).index("subject")
"""Every history reads all sources, and shows few commits, so their texts are kept apart."""
_COMPANIONS = (store.COMPARISON, journal.NAME)
"""The files beside a record that an entry may depend on."""

# Folders are bytes and texts are JSON, because SQLite takes no lone surrogate. The readings of a
# removed run stay behind, where no join finds them: deleting them would need a second large index.
_TABLES = """
CREATE TABLE IF NOT EXISTS runs (folder BLOB, stamp INTEGER, companions TEXT, started TEXT,
    changed INTEGER, cells TEXT, summary TEXT,
    PRIMARY KEY (started, changed, folder)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS runs_by_folder ON runs (folder, stamp);
CREATE INDEX IF NOT EXISTS runs_with_companions ON runs (companions) WHERE companions != '';
CREATE TABLE IF NOT EXISTS settings (id INTEGER PRIMARY KEY, value TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS sources (id INTEGER PRIMARY KEY AUTOINCREMENT, folder BLOB,
    settings INTEGER, value TEXT);
CREATE INDEX IF NOT EXISTS sources_by_folder ON sources (folder);
CREATE TABLE IF NOT EXISTS series (id INTEGER PRIMARY KEY, value TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS cpus (id INTEGER PRIMARY KEY, value TEXT UNIQUE);
CREATE TABLE IF NOT EXISTS readings (series INTEGER, source INTEGER, cpu INTEGER, value REAL,
    low REAL, high REAL, samples INTEGER, rounding REAL, is_primary INTEGER,
    PRIMARY KEY (series, source)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS failures (source INTEGER, value TEXT);
CREATE TABLE IF NOT EXISTS causes (folder BLOB, value TEXT);
CREATE TABLE IF NOT EXISTS commits (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
"""


@dataclass(frozen=True)
class Entry:
    """What the index keeps of one run."""

    summary: RunSummary
    readings: Sequence[tuple[SeriesKey, SeriesValue]] = ()
    failures: Sequence[Failure] = ()
    commits: Sequence[Provenance] = ()
    cause: Cause | None = None


Reader = Callable[[Path], Entry]


class _Row(NamedTuple):
    folder: bytes
    stamp: int
    companions: str
    changed: int
    """When the record was modified, which orders runs that started at the same time."""
    entry: Entry


class StoreIndex:
    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database = database
        self._folder = folder
        self._ids: dict[tuple[str, object], int] = {}

    @cached_property
    def runs(self) -> list[RunSummary]:
        """All runs, oldest first."""
        rows = self._json_rows("SELECT summary FROM runs ORDER BY started, changed")
        return list(map(RunSummary._make, rows))

    def cells(self) -> list[str]:
        """The `cells` of all runs in one list, at a third of the cost of `runs`."""
        return self._json_rows("SELECT cells FROM runs ORDER BY started, changed")

    def unreadable_runs(self) -> list[RunSummary]:
        rows = self._json_rows(
            "SELECT summary FROM runs INDEXED BY runs_with_companions "
            "WHERE companions != '' AND companions LIKE '%journal%'"
        )
        return [run for run in (RunSummary(*row) for row in rows) if run.status == "unreadable"]

    @cached_property
    def series(self) -> dict[SeriesKey, int]:
        """Every series that a run has had, with its id. Its runs may have been deleted since."""
        rows = self._json_rows("SELECT '[' || id || ',' || value || ']' FROM series ORDER BY id")
        return {SeriesKey(*key): number for number, key in rows}

    @cached_property
    def sources(self) -> dict[int, MeasuredRevision]:
        """The measured revisions by their ids, oldest first. `commits` has the commits' texts."""
        settings = self._values("settings")
        rows = self._json_rows(
            "SELECT '[' || id || ',' || settings || ',' || value || ']' FROM sources "
            "JOIN runs USING (folder) ORDER BY started, changed, id"
        )
        return {
            number: MeasuredRevision(
                run, started, revision, commit and Provenance(*commit), settings[own], scope
            )
            for number, own, (run, started, revision, commit, scope) in rows
        }

    def readings(self, key: SeriesKey, *, only_primary: bool = False) -> list[SeriesValue]:
        """A series' values, in the order in which their runs started."""
        if key not in self.series:
            return []
        rows = self._database.execute(
            "SELECT source, cpu, value, low, high, samples, rounding, is_primary FROM readings "
            "WHERE series = ? AND is_primary >= ?",
            (self.series[key], only_primary),
        )
        by_source = {row[0]: row for row in rows}
        if not by_source:
            return []
        cpus = self._values("cpus")
        return [
            SeriesValue(source, cpus[row[1]], *row[2:])
            for number, source in self.sources.items()
            if (row := by_source.get(number))
        ]

    def failures(self) -> list[Failure]:
        rows = self._json_rows("SELECT '[' || source || ',' || value || ']' FROM failures")
        return [
            Failure(self.sources[number], SeriesKey(*key), status, message)
            for number, (key, status, message) in rows
            if number in self.sources
        ]

    def causes(self) -> list[Cause]:
        rows = self._json_rows("SELECT value FROM causes JOIN runs USING (folder) ORDER BY started")
        return [Cause(*row) for row in rows]

    def commits(self, names: Iterable[str]) -> dict[str, Provenance]:
        """The whole provenance of those commits that a run has described."""
        query = (
            "SELECT value FROM commits WHERE name IN (SELECT json_quote(value) FROM json_each(?))"
        )
        rows = self._json_rows(query, json.dumps(list(names)))
        return {row[0]: Provenance(*row) for row in rows}

    def refresh(self, read: Reader, notify: Callable[[str], None]) -> None:
        """Take in the runs that were added or changed, and forget those that were deleted."""
        self._database.executescript(_TABLES)
        known = dict(self._database.execute("SELECT folder, stamp FROM runs"))
        stamps = self._stamps()
        if stamps == known:
            return
        stale = [name for name, stamp in stamps.items() if stamp != known.get(name)]
        if len(stale) >= 10 * RUNS_IN_A_TRANSACTION:
            notify(f"Indexing {len(stale):,} runs.")
        deleted = known.keys() - stamps.keys()
        if deleted:
            self._write([], removed=deleted)
        for names in batches(stale, RUNS_IN_A_TRANSACTION):
            self._write([self._read(name, read) for name in names], removed=names)

    def _stamps(self) -> dict[bytes, int]:
        """The stamp of each run, by its folder's name."""
        if not self._folder.is_dir():
            return {}
        stamps = _file_stamps(self._folder, os.listdir(os.fsencode(self._folder)), store.RECORD)
        query = "SELECT folder FROM runs WHERE companions != '' AND instr(companions, ?)"
        for file in _COMPANIONS:
            names = [name for (name,) in self._database.execute(query, [file]) if name in stamps]
            for name, stamp in _file_stamps(self._folder, names, file).items():
                stamps[name] += stamp
        return stamps

    def _read(self, name: bytes, read: Reader) -> _Row:
        """The stamps are taken first, so that a change during the reading is seen next time."""
        folder = self._folder / os.fsdecode(name)
        stamp = changed = 0
        with suppress(OSError):
            status = os.stat(folder / store.RECORD)
            stamp, changed = _stamp(status), status.st_mtime_ns
        others = {file: _file_stamps(self._folder, [name], file) for file in _COMPANIONS}
        entry = read(folder)
        companions = _companions_of(entry.summary)
        stamp += sum(others[file].get(name, 0) for file in companions)
        return _Row(name, stamp, " ".join(companions), changed, entry)

    def _write(self, rows: Iterable[_Row], removed: Iterable[bytes]) -> None:
        database = self._database
        with database:
            database.execute("BEGIN IMMEDIATE")
            for table in ("runs", "sources", "causes"):
                database.executemany(f"DELETE FROM {table} WHERE folder = ?", zip(removed))
            for name, stamp, companions, changed, entry in rows:
                started, summary = (
                    json.dumps(entry.summary.started or ""),
                    json.dumps(entry.summary),
                )
                cells = json.dumps(entry.summary.cells)[1:-1]
                values = name, stamp, companions, started, changed, cells, summary
                database.execute("INSERT INTO runs VALUES (?,?,?,?,?,?,?)", values)
                self._write_entry(name, entry)

    def _write_entry(self, name: bytes, entry: Entry) -> None:
        numbers: dict[str, int] = {}

        def number_of(source: MeasuredRevision) -> int:
            """The two sides of a run differ in their revisions."""
            if str(source.revision) not in numbers:
                numbers[str(source.revision)] = self._write_source(name, source)
            return numbers[str(source.revision)]

        rows = []
        for key, reading in entry.readings:
            ids = self._id("series", key), number_of(reading.source), self._id("cpus", reading.cpu)
            rows.append((*ids, *map(float, reading[2:5]), *reading[5:]))
        database = self._database
        database.executemany("INSERT OR IGNORE INTO readings VALUES (?,?,?,?,?,?,?,?,?)", rows)
        failures = [(number_of(each.source), json.dumps(each[1:])) for each in entry.failures]
        database.executemany("INSERT INTO failures VALUES (?,?)", failures)
        if entry.cause:
            cause = json.dumps(astuple(entry.cause))
            database.execute("INSERT INTO causes VALUES (?,?)", (name, cause))
        for commit in filter(lambda each: each.subject, entry.commits):
            row = json.dumps(commit.commit), json.dumps(astuple(commit))
            database.execute("INSERT OR REPLACE INTO commits VALUES (?,?)", row)

    def _write_source(self, name: bytes, source: MeasuredRevision) -> int:
        commit = source.provenance and astuple(source.provenance)[:_BEFORE_TEXTS]
        fields = json.dumps([source.run, source.started, source.revision, commit, source.scope])
        row = name, self._look_up("settings", source.settings), fields
        return self._database.execute("INSERT INTO sources VALUES (NULL,?,?,?)", row).lastrowid or 0

    def _id(self, table: str, value: object) -> int:
        if (table, value) not in self._ids:
            self._ids[table, value] = self._look_up(table, value)
        return self._ids[table, value]

    def _look_up(self, table: str, value: object) -> int:
        text = (json.dumps(value),)
        self._database.execute(f"INSERT OR IGNORE INTO {table} (value) VALUES (?)", text)
        query = f"SELECT id FROM {table} WHERE value = ?"
        return int(self._database.execute(query, text).fetchone()[0])

    def _values(self, table: str) -> dict[int, Any]:
        return dict(self._json_rows(f"SELECT '[' || id || ',' || value || ']' FROM {table}"))

    def _json_rows(self, query: str, *values: str) -> list[Any]:
        """Parsing one long array is several times as fast as parsing each row."""
        texts = chain.from_iterable(self._database.execute(query, values))
        try:
            return list(json.loads(f"[{','.join(texts)}]"))
        except (ValueError, TypeError) as error:
            raise sqlite3.DatabaseError(error) from error


def _companions_of(summary: RunSummary) -> Sequence[str]:
    """The companions to watch. They are few, because each costs a `stat` in every question."""
    if summary.status in ("unfinished", "unreadable"):
        return _COMPANIONS
    return [store.COMPARISON] if summary.verdict else []


def query(
    folder: Path, read: Reader, ask: Callable[[StoreIndex], T], notify: Callable[[str], None]
) -> T:
    """Bring a store's index up to date and ask it. `ask` is called again if the index is damaged.

    Where the file cannot be written, a copy in memory serves.
    """
    path = folder / FOLDER / FILE

    def attempt(database: sqlite3.Connection) -> T:
        with closing(database):
            index = StoreIndex(database, folder)
            index.refresh(read, notify)
            database.execute("BEGIN")  # All answers then come from one state.
            return ask(index)

    for _ in range(2) if folder.is_dir() else ():
        try:
            store.make_ignored_folder(path.parent)
        except OSError:
            break
        try:
            return attempt(_connect(path))
        except sqlite3.DatabaseError as error:
            if _is_unwritable(error):
                break
        with suppress(OSError):
            path.unlink()
    with suppress(sqlite3.DatabaseError):
        return attempt(_copy_in_memory(path))
    return attempt(_connect(":memory:"))


def _connect(path: Path | str) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=BUSY_TIMEOUT, isolation_level=None)
    database.execute("PRAGMA synchronous = OFF")  # After a power cut it is made again.
    return database


def _copy_in_memory(path: Path) -> sqlite3.Connection:
    copy = _connect(":memory:")
    with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as original:
        original.execute("SELECT count(*) FROM runs")  # `backup` would wait for a lock for ever.
        original.backup(copy)
    return copy


def _is_unwritable(error: sqlite3.DatabaseError) -> bool:
    name = getattr(error, "sqlite_errorname", "")
    return any(word in name for word in ("READONLY", "CANTOPEN", "FULL", "BUSY", "IOERR", "PERM"))


def _stamp(status: os.stat_result) -> int:
    """A number that changes whenever a file does. The sum of a few fits SQLite's 64 bits."""
    return hash((status.st_mtime_ns, status.st_ctime_ns, status.st_size)) >> 4


def _file_stamps(folder: Path, runs: Iterable[bytes], file: str) -> dict[bytes, int]:
    """The stamp of this file in each run's folder that has it.

    Most of the cost of a large store is here, so paths are short and need no encoding.
    """
    suffix = os.fsencode(f"/{file}")
    stamps = {}
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        for name in runs:
            try:
                stamps[name] = _stamp(os.stat(name + suffix, dir_fd=descriptor))
            except OSError:
                continue
    finally:
        os.close(descriptor)
    return stamps
