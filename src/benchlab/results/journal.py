"""The journal: one JSON line for each thing that happens in a run, written as it happens."""

import fcntl
import json
import os
import threading
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from benchlab.errors import BadInput, LabFault
from benchlab.results.events import Event, decode, encode

NAME = "journal.jsonl"
SYNC_INTERVAL = 1.0
"""Seconds between syncs. A slower sample is on the disk before the next begins."""


class Journal:
    """A journal open for appending. Its file lock shows that the run's process is alive."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / NAME
        self._file = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_APPEND, 0o666)
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._file)
            raise BadInput(
                f"The run in {folder} is still running. Wait for it, or stop it first."
            ) from None
        self._lock = threading.Lock()
        self._synced = time.monotonic()
        self._drop_torn_line()

    def write(self, event: Event) -> None:
        """Append one event, whole or not at all."""
        line = (encode(event) + "\n").encode()
        with self._lock:
            try:
                while line:
                    line = line[os.write(self._file, line) :]
                if time.monotonic() - self._synced > SYNC_INTERVAL:
                    os.fsync(self._file)
                    self._synced = time.monotonic()
            except OSError as error:
                self._drop_torn_line()
                raise LabFault(f"Cannot write {self._path}: {error.strerror}.") from error

    def rewrite(self, events: Iterable[Event]) -> None:
        """Replace all events at once. The new file is locked before it takes the old one's name."""
        partial = self._path.with_name(f".{NAME}")
        with partial.open("w", encoding="utf-8") as file:
            file.writelines(f"{encode(event)}\n" for event in events)
        locked = os.open(partial, os.O_RDWR | os.O_APPEND)
        fcntl.flock(locked, fcntl.LOCK_EX)
        os.fsync(locked)
        partial.replace(self._path)
        os.close(self._file)
        self._file = locked

    def close(self) -> None:
        os.close(self._file)

    def _drop_torn_line(self) -> None:
        with self._path.open("rb") as file:
            whole = sum(len(line) for line in file if line.endswith(b"\n"))
        os.ftruncate(self._file, whole)


def read_events(folder: Path) -> Iterator[Event]:
    """The events so far. A last line that a crash cut short is left out."""
    with (folder / NAME).open("rb") as file:
        for number, line in enumerate(file, 1):
            if not line.endswith(b"\n") or not line.strip():
                continue
            try:
                event = decode(json.loads(line))
            except (ValueError, LookupError, TypeError, AttributeError):
                if not file.peek(1):
                    return
                raise BadInput(
                    f"{folder / NAME}, line {number}: the journal is damaged. Remove that line."
                ) from None
            if event:
                yield event
