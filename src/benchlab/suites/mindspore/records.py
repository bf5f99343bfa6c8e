"""One line of MindSpore's log.

    [LEVEL] MODULE(pid,hex tid,process):2026-01-31-10:29:58.901.633 [file:line] Function] message    from C++
    [LEVEL] ME(pid:decimal tid,Process):2026-01-31-10:29:58.901.633 [file:line] message              from Python

A record can start in the middle of a line, after output that lacked its newline, so nothing here is anchored.
"""

import re
from datetime import datetime
from typing import NamedTuple

_START = r"\[[A-Z]{1,12}\] \w{1,40}\( ?(?P<pid>[0-9]{1,10})"
_RECORD = re.compile(_START + r"(?:, ?(?P<hex>[0-9a-fA-F]{1,16})|:(?P<decimal>[0-9]{1,20})),")
_MARKER = re.compile(
    _START
    + r", ?(?P<tid>[0-9a-fA-F]{1,16}),.{0,64}?\):(?P<time>[-0-9]{13}:[:0-9]{5}\.[0-9]{3}\.[0-9]{3})"
    r" \[(?P<source>[^]]{0,500})\] .{0,200}?(?P<edge>begin|end) to invoke (?P<label>\S.{0,499})"
)
BEGIN = re.compile(r"begin to invoke |mkl_cpu_kernel.{0,200}\] beg(in?( to?( i\w*)?)?)? *$")
"""The words of a marker that begins a call, also where a kill cut them off."""
_MARKER_WORDS = re.compile(f"end to invoke |{BEGIN.pattern}")


class Thread(NamedTuple):
    """Forked processes have the same thread numbers, so a thread is known by both."""

    pid: int
    tid: str


class Marker(NamedTuple):
    """What MindSpore logs before and after each call into oneDNN."""

    thread: Thread
    begins: bool
    label: str
    time: datetime
    source: str
    line: int


def thread_of(line: str) -> Thread | None:
    """The thread whose record starts on this line."""
    if not (record := _RECORD.search(line)):
        return None
    return Thread(int(record["pid"]), (record["hex"] or f"{int(record['decimal']):x}").lower())


def parse_marker(line: str, number: int) -> Marker | None:
    """The marker on a line. Raises `ValueError` if there is a damaged one."""
    if not _MARKER_WORDS.search(line):
        return None
    if not (found := _MARKER.search(line)):
        raise ValueError("a marker without its record's heading")
    seconds, milli, micro = found["time"].split(".")
    time = datetime.fromisoformat(f"{seconds}.{milli}{micro}")
    thread = Thread(int(found["pid"]), found["tid"].lower())
    return Marker(
        thread, found["edge"] == "begin", found["label"].rstrip(), time, found["source"], number
    )
