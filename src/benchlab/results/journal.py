"""The journal: one JSON line for each thing that happens in a run, written as it happens."""

import fcntl
import json
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput, LabFault

NAME = "journal.jsonl"
SYNC_INTERVAL = 1.0
"""Seconds between syncs. A slower sample is on the disk before the next begins."""

Event = dict[str, Any]

_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":")).encode


class Journal:
    """A journal open for appending. Its lock shows that the run is alive, and dies with the process."""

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

    def write(self, event: str, /, **fields: Any) -> Event:
        """Append one event, whole or not at all."""
        entry = {"event": event, **fields}
        line = (_encode(entry) + "\n").encode()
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
        return entry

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
                event = json.loads(line)
            except ValueError:
                event = None
            if isinstance(event, dict) and "event" in event:
                yield event
            elif file.peek(1):
                raise BadInput(
                    f"{folder / NAME}, line {number}: the journal is damaged. Remove that line."
                )
