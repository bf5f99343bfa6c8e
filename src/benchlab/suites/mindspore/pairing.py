"""Pair a log's markers by process, thread and label. Memory does not grow with the pairs."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from benchlab.suites.mindspore.logs import NumberedLine
from benchlab.suites.mindspore.records import BEGIN, Marker, Thread, parse_marker
from benchlab.suites.onednn.call import Call
from benchlab.suites.onednn.lines import MARK, Timed, parse_line
from benchlab.suites.onednn.log import Cost, total
from benchlab.text import without_colours

EXECUTE = "primitive::execute"
"""The label of the computation itself. The others build descriptors, primitives and streams."""
MAX_PAIRS_PER_THREAD = 100
MAX_PENDING_TRACE_LINES = 256


class MarkerPair(NamedTuple):
    ms: float
    begin: Marker
    call: Call | None
    """The execution's line in oneDNN's trace."""


@dataclass
class Calls:
    """What a log says about MindSpore's calls into oneDNN."""

    threads: dict[Thread, Cost] = field(default_factory=lambda: defaultdict(Cost))
    labels: dict[str, Cost] = field(default_factory=lambda: defaultdict(Cost))
    operators: dict[Call, Cost] = field(default_factory=lambda: defaultdict(Cost))
    longest: dict[Thread, list[MarkerPair]] = field(default_factory=lambda: defaultdict(list))
    """A heap of each thread's `MAX_PAIRS_PER_THREAD` longest pairs."""
    open: list[Marker] = field(default_factory=list)
    """Begins without an end."""
    unmatched: list[Marker] = field(default_factory=list)
    """Ends without a begin."""
    unread: list[int] = field(default_factory=list)
    """The numbers of the lines with a damaged marker or trace."""
    unread_begins: list[int] = field(default_factory=list)
    """The numbers of the lines with a damaged begin that no damaged end follows."""
    start: datetime | None = None
    whole_seconds: bool = False
    """Whether the log's clock has no fractions of a second."""
    clock_set_back: int | None = None
    """The number of the first line whose end marker is older than its begin."""

    @property
    def pairs(self) -> int:
        return total(self.threads.values()).calls

    @property
    def total_ms(self) -> float:
        return total(self.threads.values()).total_ms

    @property
    def longest_ms(self) -> float:
        return max((pair.ms for pairs in self.longest.values() for pair in pairs), default=0.0)

    @property
    def executions(self) -> int:
        return self.labels.get(EXECUTE, Cost()).calls

    @property
    def traced(self) -> int:
        """The number of executions that have a line in oneDNN's trace."""
        return total(self.operators.values()).calls

    def add(self, pair: MarkerPair) -> None:
        self.threads[pair.begin.thread].add_call(pair.ms)
        self.labels[pair.begin.label].add_call(pair.ms)
        if pair.call:
            self.operators[pair.call].add_call(pair.ms)
        longest = self.longest[pair.begin.thread]
        heapq.heappush(longest, pair)
        if len(longest) > MAX_PAIRS_PER_THREAD:
            heapq.heappop(longest)


def pair_up(lines: Iterable[NumberedLine], trace: Iterator[Timed] | None = None) -> Calls:
    """The calls in a log. `trace` gives oneDNN's executions in order, if the log lacks them."""
    reader = _Reader(trace)
    for number, line in lines:
        if " to invoke " in line or MARK in line or "mkl_cpu_kernel" in line:
            for part in without_colours(line).split("\r"):  # A progress bar ends in a lone CR.
                reader.read(part, number)
    still_open = [begin for stack in reader.begins.values() for begin in stack]
    reader.calls.open = sorted(still_open, key=lambda marker: marker.line)
    return reader.calls


def executions(lines: Iterable[NumberedLine]) -> Iterator[Timed]:
    """The executions in oneDNN's trace, without the damaged ones."""
    for _, line in lines:
        for part in without_colours(line).split("\r"):
            with suppress(ValueError):
                timed = _parse_execution(part)
                if timed:
                    yield timed


def _parse_execution(line: str) -> Timed | None:
    """The execution that oneDNN traced on a line. Raises `ValueError` if it is damaged."""
    if MARK not in line:
        return None
    timed = parse_line(line)
    if timed and timed.call.event == "exec":
        return timed
    return None


class _Reader:
    def __init__(self, trace: Iterator[Timed] | None) -> None:
        self.calls = Calls()
        self.begins: dict[tuple[Thread, str], list[Marker]] = defaultdict(list)
        self._trace = trace
        self._pending: deque[tuple[int, Timed]] = deque(maxlen=MAX_PENDING_TRACE_LINES)

    def read(self, line: str, number: int) -> None:
        try:
            marker = parse_marker(line, number)
            timed = None if marker else _parse_execution(line)
        except ValueError:
            self._add_damaged(line, number)
            return
        if marker:
            self._add_marker(marker)
        elif timed:
            self._pending.append((number, timed))

    def _add_damaged(self, line: str, number: int) -> None:
        self.calls.unread.append(number)
        if BEGIN.search(line):
            self.calls.unread_begins.append(number)
        elif "end to invoke " in line and self.calls.unread_begins:
            self.calls.unread_begins.pop()

    def _add_marker(self, marker: Marker) -> None:
        self.calls.start = self.calls.start or marker.time
        self.calls.whole_seconds |= marker.whole_seconds
        stack = self.begins[marker.thread, marker.label]
        if marker.begins:
            stack.append(marker)
        elif stack:
            self._add_pair(stack.pop(), marker)
        else:
            self.calls.unmatched.append(marker)

    def _add_pair(self, begin: Marker, end: Marker) -> None:
        ms = (end.time - begin.time).total_seconds() * 1000
        if ms < 0:
            self.calls.clock_set_back = self.calls.clock_set_back or end.line
            ms = 0.0
        call = self._traced_call(begin, ms) if begin.label == EXECUTE else None
        self.calls.add(MarkerPair(ms, begin, call))

    def _traced_call(self, begin: Marker, ms: float) -> Call | None:
        """The trace names no thread, so take the line since `begin` whose time is the nearest."""
        if self._trace:
            timed = next(self._trace, None)
            return timed.call if timed else None
        candidates = [(number, timed) for number, timed in self._pending if number >= begin.line]
        if not candidates:
            return None
        number, nearest = min(candidates, key=lambda candidate: abs(candidate[1].ms - ms))
        self._pending.remove((number, nearest))
        return nearest.call
