"""Opening a log that a user hands over: a file or standard input, compressed with gzip or not."""

import gzip
import io
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.text import STANDARD_INPUT

GZIP_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile)


def name_of(location: str | Path) -> str:
    return "standard input" if location == STANDARD_INPUT else str(location)


@contextmanager
def open_log(location: str | Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """The log's plain bytes. An error while they are read becomes `BadInput`."""
    piped = location == STANDARD_INPUT
    if piped and (not sys.stdin or sys.stdin.isatty()):
        raise BadInput("Nothing is piped to standard input. Name the log's file instead of '-'.")
    try:
        with (
            open(sys.stdin.fileno() if piped else location, "rb", closefd=not piped) as file,
            gzip.GzipFile(fileobj=file)
            if file.peek(1).startswith(b"\x1f")
            else nullcontext(file) as plain,
        ):
            yield plain
    except GZIP_ERRORS as error:
        advice = "Check what `zcat` can still read."
        raise BadInput(f"{name_of(location)} is a damaged gzip file: {error}. {advice}") from error
    except OSError as error:
        raise BadInput(f"Cannot read {name_of(location)}: {error.strerror}.") from error
