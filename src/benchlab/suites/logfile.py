"""Read a log that a user names: a file or standard input, plain or compressed with gzip."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.text import MAX_LINE_CHARACTERS, STANDARD_INPUT, as_text

BLOCK_CHARACTERS = 1 << 16
MAX_RECORD_CHARACTERS = 20_000
"""A record that ends a line is never split if it is shorter than this, however long the line is."""


class DamagedLog(Exception):
    """A gzip file ends early or is corrupt. The message says which."""


def read_blocks(location: str | Path, *, newline: str | None = None) -> Iterator[str]:
    """A log's text in blocks of whole lines, in bounded memory. `newline` is as for `open`.

    Only the last block and the parts of a line over `MAX_LINE_CHARACTERS` lack a line end. A
    damaged file gives its whole lines, and then raises `DamagedLog`.
    """
    rest = ""
    try:
        with _open_bytes(location) as file:
            is_gzip = file.peek(1).startswith(b"\x1f")
            data = _UndamagedBytes(gzip.GzipFile(fileobj=file) if is_gzip else file)
            text = as_text(io.BufferedReader(data), newline=newline)
            while block := text.read(BLOCK_CHARACTERS):
                rest += block
                end = rest.rfind("\n") + 1
                if not end and len(rest) > MAX_LINE_CHARACTERS:
                    end = rest.rfind("\r") + 1 or len(rest) - MAX_RECORD_CHARACTERS
                if end:
                    yield rest[:end]
                    rest = rest[end:]
    except OSError as error:
        raise BadInput(f"Cannot read {log_name(location)}: {error.strerror}.") from error
    if data.damage:
        raise DamagedLog(data.damage)  # The damage cut the last line short, perhaps in a number.
    if rest:
        yield rest


def log_name(location: str | Path) -> str:
    return "standard input" if location == STANDARD_INPUT else str(location)


def _open_bytes(location: str | Path) -> io.BufferedReader:
    if location != STANDARD_INPUT:
        return open(location, "rb")
    if not sys.stdin or sys.stdin.isatty():
        raise BadInput("Nothing is piped to standard input. Name the log's file instead of '-'.")
    return open(sys.stdin.fileno(), "rb", closefd=False)


class _UndamagedBytes(io.RawIOBase):
    """A log's bytes, without what damage added or made unreadable.

    A log that was truncated while its writer ran starts with NUL bytes, which would pass for
    UTF-32. An error from gzip would make the text layer drop the lines that it had buffered.
    """

    def __init__(self, file: io.BufferedIOBase) -> None:
        self.damage: str | None = None
        self._file = file
        self._pending = self._read(4, whole=True)
        if self._pending == bytes(4):
            self._pending = self._skip_nuls()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._pending or self._read(len(buffer))
        size = min(len(data), len(buffer))
        buffer[:size] = data[:size]
        self._pending = data[size:]
        return size

    def _skip_nuls(self) -> bytes:
        while data := self._read(BLOCK_CHARACTERS):
            if data.lstrip(b"\0"):
                break
        return data.lstrip(b"\0")

    def _read(self, size: int, *, whole: bool = False) -> bytes:
        if self.damage:
            return b""
        try:
            return self._file.read(size) if whole else self._file.read1(size)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            self.damage = str(error)
            return b""
