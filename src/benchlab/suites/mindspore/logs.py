"""Make MindSpore write its log, read the log, and split it by thread."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.suites.logfile import DamagedLog, log_name, read_blocks
from benchlab.suites.mindspore.records import Thread, thread_of

BUFFERED_CHARACTERS = 4_000_000

NumberedLine = tuple[int, str]


def logging_environment(*, full: bool) -> dict[str, str]:
    """The markers are KERNEL's debug records. A `full` log has those of every module."""
    return {
        "GLOG_v": "0" if full else "2",
        "MS_SUBMODULE_LOG_v": "{KERNEL:0}",
        "GLOG_logtostderr": "1",  # An inherited 0 would send the records to files.
        "ONEDNN_VERBOSE": "1",
        "PYTHONUNBUFFERED": "1",
    }


def with_merged_output(argv: Sequence[str]) -> list[str]:
    """Markers go to stderr and oneDNN's trace to stdout. Only their order relates them."""
    return ["sh", "-c", 'exec "$@" 2>&1', "sh", *argv]


def read_log(location: str | Path) -> Iterator[NumberedLine]:
    """A log's lines without their ends, numbered as by `grep -n`.

    The lone CR of a progress bar ends no line, and the parts of a very long line share its number.
    """
    number = 1
    try:
        for block in read_blocks(location, newline="\n"):
            *whole_lines, part = block.split("\n")
            for line in whole_lines:
                yield number, line.rstrip("\r")
                number += 1
            if part:
                yield number, part.rstrip("\r")
    except DamagedLog as damage:
        raise BadInput(
            f"{log_name(location)} is a damaged gzip file: {damage}. "
            "Check what `zcat` can still read."
        ) from None


class ThreadLogs:
    """Writes `onednn_dfx-<tid>.log` for each thread, or `-<tid>-<pid>` if that tid is taken."""

    def __init__(self, folder: Path) -> None:
        self.paths: dict[Thread, Path] = {}
        self.folder = folder
        self._tids: set[str] = set()
        # Lines are buffered so that one file at a time is open, however many threads there are.
        self._buffers: dict[Thread, list[str]] = {}

    def tee(self, lines: Iterable[NumberedLine]) -> Iterator[NumberedLine]:
        """Write the lines and pass them on. A line that starts no record continues the last one."""
        thread = None
        buffered = 0
        for number, line in lines:
            thread = thread_of(line) or thread
            if thread:
                self._buffers.setdefault(thread, []).append(line + "\n")
                buffered += len(line) + 1
            if buffered > BUFFERED_CHARACTERS:
                self._flush()
                buffered = 0
            yield number, line
        self._flush()

    def _flush(self) -> None:
        for thread, lines in self._buffers.items():
            if thread not in self.paths:
                self.paths[thread] = self._new_file(thread)
            with self.paths[thread].open("a", encoding="utf-8") as file:
                file.writelines(lines)
        self._buffers.clear()

    def _new_file(self, thread: Thread) -> Path:
        suffix = f"-{thread.pid}" if thread.tid in self._tids else ""
        self._tids.add(thread.tid)
        path = self.folder / f"onednn_dfx-{thread.tid}{suffix}.log"
        self.folder.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)  # Truncating it could destroy the log that is being read.
        return path
