"""Parse one line of MindSpore's log.

    [LEVEL] MODULE(pid,hex tid,process):2026-01-31-10:29:58.901.633 [file:line] Function] message
    [LEVEL] MODULE(pid,hex tid,?):2026-1-31 10:29:58 [file:line] Function] message
    [LEVEL] ME(pid:decimal tid,Process):2026-01-31-10:29:58.901.633 [file:line] message

The first two come from C++ and the third from Python. The second is that of Windows, whose clock
has whole seconds, and where a build by MSVC prints no pid.

A record can start in the middle of a line, after output without a newline, so no pattern is
anchored.
"""

import re
from datetime import datetime
from typing import NamedTuple

_START = r"\[[A-Z]{1,12}\] \w{1,40}\( ?(?P<pid>[0-9]{0,10})"
_HEX_TID = r", ?(?P<tid>[0-9a-fA-F]{1,16})"
_RECORD = re.compile(rf"{_START}(?:{_HEX_TID}|:(?P<decimal_tid>[0-9]{{1,20}})),")
_POSIX_TIME = r"[0-9]{4}(?:-[0-9]{2}){3}(?::[0-9]{2}){2}(?:\.[0-9]{3}){2}"
_WINDOWS_TIME = r"[0-9]{4}(?:-[0-9]{1,2}){2} [0-9]{1,2}(?::[0-9]{1,2}){2}"
_MARKER = re.compile(
    rf"{_START}{_HEX_TID},.{{0,64}}?\):(?P<time>{_POSIX_TIME}|(?P<windows>{_WINDOWS_TIME}))"
    r" \[(?P<source>[^]]{0,500})\] .{0,200}?(?P<edge>begin|end) to invoke (?P<label>\S.{0,499})"
)
BEGIN = re.compile(r"begin to invoke |mkl_cpu_kernel.{0,200}\] beg(in?( to?( i\w*)?)?)? *$")
"""The words of a begin marker, also where a kill cut them off."""
_MARKER_WORDS = re.compile(f"end to invoke |{BEGIN.pattern}")


class Thread(NamedTuple):
    """Forked processes have the same thread ids, so a thread is identified by both numbers."""

    pid: int
    """0 if the log has none."""
    tid: str


class Marker(NamedTuple):
    """The record that MindSpore logs before or after a call into oneDNN."""

    thread: Thread
    begins: bool
    label: str
    time: datetime
    whole_seconds: bool
    """Whether the time has no fraction of a second."""
    source: str
    line: int


def thread_of(line: str) -> Thread | None:
    """The thread whose record starts on this line."""
    record = _RECORD.search(line)
    if not record:
        return None
    tid = record["tid"] or f"{int(record['decimal_tid']):x}"
    return Thread(int(record["pid"] or 0), tid.lower())


def parse_marker(line: str, number: int) -> Marker | None:
    """The marker on a line. Raises `ValueError` if it is damaged."""
    if not _MARKER_WORDS.search(line):
        return None
    match = _MARKER.search(line)
    if not match:
        raise ValueError("a marker without its record's heading")
    return Marker(
        thread=Thread(int(match["pid"] or 0), match["tid"].lower()),
        begins=match["edge"] == "begin",
        label=match["label"].rstrip(),
        time=_parse_time(match["time"], windows=bool(match["windows"])),
        whole_seconds=bool(match["windows"]),
        source=match["source"],
        line=number,
    )


def _parse_time(text: str, *, windows: bool) -> datetime:
    if windows:
        return datetime.strptime(text, "%Y-%m-%d %H:%M:%S")
    seconds, milliseconds, microseconds = text.split(".")
    return datetime.fromisoformat(f"{seconds}.{milliseconds}{microseconds}")
