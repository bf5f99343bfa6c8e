"""Pairing a log's markers by process, thread and label, in memory that does not grow with the number of pairs."""

import heapq
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from benchlab.suites.mindspore.records import BEGIN, Marker, Thread, parse_marker
from benchlab.suites.onednn.lines import MARK, Call, Timed, parse_line

EXECUTE = "primitive::execute"
"""The label of the computation itself. The others build descriptors, primitives and streams."""
MAX_CALLS_A_THREAD = 100
MAX_UNCLAIMED = 256


class Pair(NamedTuple):
    ms: float
    begin: Marker
    call: Call | None
    """What oneDNN's own trace says of it."""


@dataclass(slots=True)
class Tally:
    pairs: int = 0
    total_ms: float = 0.0

    def add(self, pair: Pair) -> None:
        self.pairs += 1
        self.total_ms += pair.ms


@dataclass
class Calls:
    """What a log says about MindSpore's calls into oneDNN."""

    threads: dict[Thread, Tally] = field(default_factory=lambda: defaultdict(Tally))
    labels: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    operators: dict[Call, Tally] = field(default_factory=lambda: defaultdict(Tally))
    longest: dict[Thread, list[Pair]] = field(default_factory=lambda: defaultdict(list))
    open: list[Marker] = field(default_factory=list)
    unmatched: list[Marker] = field(default_factory=list)
    """Ends without a begin."""
    unread: list[int] = field(default_factory=list)
    """The lines with a damaged marker or trace."""
    unread_begins: list[int] = field(default_factory=list)
    """Those among them that begin a call, and that no damaged end follows."""
    start: datetime | None = None

    @property
    def pairs(self) -> int:
        return sum(tally.pairs for tally in self.threads.values())

    @property
    def total_ms(self) -> float:
        return sum(tally.total_ms for tally in self.threads.values())

    @property
    def executions(self) -> int:
        return self.labels.get(EXECUTE, Tally()).pairs

    @property
    def traced(self) -> int:
        """How many executions oneDNN's trace has named."""
        return sum(tally.pairs for tally in self.operators.values())

    def add(self, pair: Pair) -> None:
        self.threads[pair.begin.thread].add(pair)
        self.labels[pair.begin.label].add(pair)
        if pair.call:
            self.operators[pair.call].add(pair)
        longest = self.longest[pair.begin.thread]
        (heapq.heappush if len(longest) < MAX_CALLS_A_THREAD else heapq.heappushpop)(longest, pair)


def pair_up(lines: Iterable[str], trace: Iterator[Timed] | None = None) -> Calls:
    """The calls in a log. `trace` holds oneDNN's executions in order, where they were not logged among the lines."""
    reader = _Reader(trace)
    for number, line in enumerate(lines, 1):
        if " to invoke " in line or MARK in line or "mkl_cpu_kernel" in line:
            for part in line.split(
                "\r"
            ):  # Progress bars end in a lone CR, which editors do not count as a line.
                reader.read(part, number)
    reader.calls.open = sorted(
        (begin for stack in reader.begun.values() for begin in stack), key=lambda m: m.line
    )
    return reader.calls


def executions(lines: Iterable[str]) -> Iterator[Timed]:
    """Those in oneDNN's own trace."""
    for line in lines:
        with suppress(ValueError):
            if timed := _execution(line):
                yield timed


def _execution(line: str) -> Timed | None:
    """The execution that oneDNN traced on a line. Raises `ValueError` if that is damaged."""
    timed = parse_line(line) if MARK in line else None
    return timed if timed and timed.call.event == "exec" else None


class _Reader:
    def __init__(self, trace: Iterator[Timed] | None) -> None:
        self.calls = Calls()
        self.begun: dict[tuple[Thread, str], list[Marker]] = defaultdict(list)
        self._trace = trace
        self._unclaimed: deque[tuple[int, Timed]] = deque(maxlen=MAX_UNCLAIMED)

    def read(self, line: str, number: int) -> None:
        try:
            if marker := parse_marker(line, number):
                self._mark(marker)
            elif timed := _execution(line):
                self._unclaimed.append((number, timed))
        except ValueError:
            self.calls.unread.append(number)
            if BEGIN.search(line):
                self.calls.unread_begins.append(number)
            elif "end to invoke " in line:
                del self.calls.unread_begins[-1:]

    def _mark(self, marker: Marker) -> None:
        self.calls.start = self.calls.start or marker.time
        stack = self.begun[marker.thread, marker.label]
        if marker.begins:
            stack.append(marker)
        elif stack:
            begin = stack.pop()
            ms = max(
                0.0, (marker.time - begin.time).total_seconds() * 1000
            )  # The wall clock may be set back.
            self.calls.add(
                Pair(ms, begin, self._claim(begin, ms) if marker.label == EXECUTE else None)
            )
        else:
            self.calls.unmatched.append(marker)

    def _claim(self, begin: Marker, ms: float) -> Call | None:
        """The trace names no thread. Of its lines between two markers, theirs is the one with the nearest time."""
        if self._trace:
            return timed.call if (timed := next(self._trace, None)) else None
        between = [entry for entry in self._unclaimed if entry[0] >= begin.line]
        if not between:
            return None
        nearest = min(between, key=lambda entry: abs(entry[1].ms - ms))
        self._unclaimed.remove(nearest)
        return nearest[1].call
