"""MindSpore's log as a file: making it write one, reading it, and splitting it by thread."""

import io
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from benchlab.suites.logfile import open_log
from benchlab.suites.mindspore.records import Thread, thread_of
from benchlab.text import MAX_LINE_CHARACTERS, encoding_of

BUFFERED_CHARACTERS = 4_000_000


def logging_environment(*, full: bool) -> dict[str, str]:
    """The markers are KERNEL's debug records. The `full` log has every module's, and is ten times as long."""
    return {
        "GLOG_v": "0" if full else "2",
        "MS_SUBMODULE_LOG_v": "{KERNEL:0}",
        "GLOG_logtostderr": "1",  # An inherited 0 would send the records to files.
        "ONEDNN_VERBOSE": "1",
        "PYTHONUNBUFFERED": "1",
    }


def in_one_stream(argv: Sequence[str]) -> list[str]:
    """Markers go to standard error and oneDNN's trace to standard output, and only their order joins them."""
    return ["sh", "-c", 'exec "$@" 2>&1', "sh", *argv]


def read_log(location: str | Path) -> Iterator[str]:
    """The lines of a file or of standard input, compressed with gzip or not, as `grep -n` counts them."""
    with (
        open_log(location) as file,
        io.TextIOWrapper(file, encoding_of(file.peek(2)), "replace", newline="\n") as text,
    ):
        for line in iter(partial(text.readline, MAX_LINE_CHARACTERS), ""):
            yield line.rstrip("\r\n")


class ThreadLogs:
    """Writes `onednn_dfx-<tid>.log` for each thread. A later process with the same thread number adds `-<pid>`."""

    def __init__(self, folder: Path) -> None:
        self.paths: dict[Thread, Path] = {}
        self._folder = folder
        self._tids: set[str] = set()
        self._waiting: dict[Thread, list[str]] = {}

    def tee(self, lines: Iterable[str]) -> Iterator[str]:
        """Pass the lines on. One that starts no record continues the record before it."""
        thread, size = None, 0
        for line in lines:
            if thread := thread_of(line) or thread:
                self._waiting.setdefault(thread, []).append(line + "\n")
                size += len(line) + 1
            if (
                size > BUFFERED_CHARACTERS
            ):  # One file at a time is open, however many threads there are.
                self._flush()
                size = 0
            yield line
        self._flush()

    def _flush(self) -> None:
        for thread, lines in self._waiting.items():
            with (self.paths.get(thread) or self._begin(thread)).open(
                "a", encoding="utf-8"
            ) as file:
                file.writelines(lines)
        self._waiting.clear()

    def _begin(self, thread: Thread) -> Path:
        suffix = f"-{thread.pid}" if thread.tid in self._tids else ""
        self._tids.add(thread.tid)
        path = self.paths[thread] = self._folder / f"onednn_dfx-{thread.tid}{suffix}.log"
        self._folder.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # Not truncated, as it may be the very log that is being read.
        return path
