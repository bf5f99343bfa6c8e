"""Read a log that a user names: a file or standard input, plain or compressed with gzip."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.text import MAX_LINE_CHARACTERS, STANDARD_INPUT, as_text

BLOCK_CHARACTERS = 1 << 16
MAX_RECORD_CHARACTERS = 20_000
"""A record that ends a line is never split if it is shorter than this, however long the line is."""


class LogFile:
    """An open log. Reading it takes bounded memory, whatever the length of its lines."""

    def __init__(self, file: io.BufferedIOBase, *, newline: str | None) -> None:
        self._bytes = _UndamagedBytes(file)
        self._text = as_text(io.BufferedReader(self._bytes), newline=newline)

    @property
    def damage(self) -> str | None:
        """Why a gzip file ended early. It is known once the log has been read."""
        return self._bytes.damage

    def blocks(self) -> Iterator[str]:
        """The text in blocks of whole lines.

        Only the last block and the parts of a line over `MAX_LINE_CHARACTERS` lack a line end.
        """
        rest = ""
        while text := self._text.read(BLOCK_CHARACTERS):
            rest += text
            end = rest.rfind("\n") + 1
            if not end and len(rest) > MAX_LINE_CHARACTERS:
                end = rest.rfind("\r") + 1 or len(rest) - MAX_RECORD_CHARACTERS
            if end:
                yield rest[:end]
                rest = rest[end:]
        if rest:
            yield rest

    def lines(self) -> Iterator[tuple[int, str]]:
        """The numbered lines without their ends. The parts of a very long line share its number."""
        number = 1
        for block in self.blocks():
            *whole_lines, part = block.split("\n")
            for line in whole_lines:
                yield number, line.rstrip("\r")
                number += 1
            if part:
                yield number, part.rstrip("\r")


def log_name(location: str | Path) -> str:
    return "standard input" if location == STANDARD_INPUT else str(location)


@contextmanager
def open_log(location: str | Path, *, newline: str | None = None) -> Iterator[LogFile]:
    """`newline` is as for `open`. An error while the log is read becomes `BadInput`."""
    try:
        with _open_bytes(location) as file, ExitStack() as stack:
            if file.peek(1).startswith(b"\x1f"):
                yield LogFile(stack.enter_context(gzip.GzipFile(fileobj=file)), newline=newline)
            else:
                yield LogFile(file, newline=newline)
    except OSError as error:
        raise BadInput(f"Cannot read {log_name(location)}: {error.strerror}.") from error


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
