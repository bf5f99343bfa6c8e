"""A whole verbose log, summed up call by call. Memory grows with the distinct calls, never with the length."""

import codecs
import io
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from benchlab.errors import BadInput
from benchlab.suites.logfile import GZIP_ERRORS, name_of, open_log
from benchlab.suites.onednn.lines import (
    MARK,
    PREAMBLE,
    Call,
    Header,
    Unreadable,
    is_onednn,
    milliseconds,
    parse_line,
    pieces,
)
from benchlab.text import MAX_LINE_CHARACTERS, encoding_of, plural, printable

MAX_EXAMPLES = 10
CHUNK_BYTES = 1 << 18

_HOW_TO_LOG = {
    "exec": "Run the application with ONEDNN_VERBOSE=1 (DNNL_VERBOSE=1 for old versions) and keep its standard output.",
    "other": "Run the application with ONEDNN_VERBOSE=2 (DNNL_VERBOSE=2 for old versions), which also logs creation.",
}


@dataclass(slots=True)
class Cost:
    """The calls of one kind, and the time that they took."""

    calls: int = 0
    total_ms: float = 0.0
    min_ms: float = float("inf")
    max_ms: float = 0.0

    @property
    def mean_ms(self) -> float:
        return self.total_ms / self.calls

    def share_of(self, whole: "Cost") -> float:
        return min(self.total_ms / whole.total_ms, 1.0) if whole.total_ms else 0.0

    def add(self, other: "Cost") -> None:
        self.calls += other.calls
        self.total_ms += other.total_ms
        self.min_ms = min(self.min_ms, other.min_ms)
        self.max_ms = max(self.max_ms, other.max_ms)


def total(costs: Iterable[Cost]) -> Cost:
    result = Cost()
    for cost in costs:
        result.add(cost)
    return result


class UnreadLine(NamedTuple):
    line: int
    reason: str
    text: str


@dataclass
class Log:
    name: str
    costs: dict[Call, Cost] = field(default_factory=dict)
    unread_lines: int = 0
    unread: list[UnreadLine] = field(default_factory=list)
    """The first few."""
    header: Header = field(default_factory=Header)
    ends_abruptly: bool = False
    """Whether the last call's line has no end. An editor may have saved it so, or its time may be cut short."""

    def select(self, events: Collection[str]) -> dict[Call, Cost]:
        """The calls of these events. Having none is an error that says how to get them."""
        if chosen := {call: cost for call, cost in self.costs.items() if call.event in events}:
            return chosen
        advice = _HOW_TO_LOG["exec" if "exec" in events else "other"]
        if found := sorted({call.event for call in self.costs}):
            advice = (
                f"It has only what `onednn.breakdown --events {','.join(found)}` shows. {advice}"
            )
        what = " or ".join(events) if self.costs or self.header.seen or self.unread else "oneDNN"
        raise BadInput("\n".join([f"{self.name} has no {what} line. {advice}", *self.complaints()]))

    def facts(self) -> dict[str, Any]:
        """JSON data about the log as a whole."""
        unread = [each._asdict() for each in self.unread]
        return {"unread_lines": self.unread_lines, "unread": unread, **self.header.facts()}

    def complaints(self) -> list[str]:
        """What the user should know about lines that could not be read."""
        shown = [f"  line {each.line:,}, {each.reason}: {each.text}" for each in self.unread]
        first = f". The first {len(shown)}" if len(shown) < self.unread_lines else ""
        heading = f"{plural(self.unread_lines, 'line')} of {self.name} could not be read{first}:"
        abrupt = f"The last line of {self.name} has no line end. Its call counts, but its time may be cut short."
        return [*([heading, *shown] if shown else []), *([abrupt] if self.ends_abruptly else [])]


def read_log(location: str) -> Log:
    """The log in a file or on standard input, compressed with gzip or not."""
    with open_log(location) as file:
        return _sum_up(name_of(location), _blocks(file))


def _sum_up(name: str, blocks: Iterable[str]) -> Log:
    reader, block = _Reader(Log(name)), ""
    try:
        for block in blocks:
            reader.read(block)
        with suppress(Unreadable):
            reader.log.ends_abruptly = bool(parse_line(block))
    except GZIP_ERRORS as error:
        reader.give_up(reader.count + 1, "the compressed file is damaged from here on", str(error))
    return reader.log


def _blocks(file: io.BufferedIOBase) -> Iterator[str]:
    """Whole lines, some thousand at a time, without the last line's end. Last comes what follows the last end."""
    data, rest = file.read(2), ""
    decoder = io.IncrementalNewlineDecoder(
        codecs.getincrementaldecoder(encoding_of(data))("replace"), translate=True
    )
    while data:
        block, newline, rest = (rest[-MAX_LINE_CHARACTERS:] + decoder.decode(data)).rpartition("\n")
        if newline:
            yield block
        data = file.read1(CHUNK_BYTES)
    yield rest + decoder.decode(b"", final=True)


class _Reader:
    """Parses each distinct call once. After that, a line of it costs two cuts and a look-up."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.count = 0
        self._known: dict[str, Cost] = {}

    def read(self, block: str) -> None:
        """The loop is nearly all of the time that a long log takes, so it calls no function of ours."""
        lines, known = PREAMBLE.sub(MARK, block).split("\n"), self._known.get
        for number, line in enumerate(lines, self.count + 1):
            text, _, time = line.partition(MARK)[2].rpartition(",")
            if cost := known(text):
                try:
                    if not cost.min_ms <= (ms := float(time)) <= cost.max_ms:
                        cost.min_ms, cost.max_ms = (
                            min(cost.min_ms, milliseconds(time)),
                            max(cost.max_ms, ms),
                        )
                    cost.calls += 1
                    cost.total_ms += ms
                except ValueError:
                    self._parse(number, line)
            elif "_verb" in line or ":blocked:" in line:
                self._parse(number, line)
        self.count += len(lines)

    def _parse(self, number: int, line: str) -> None:
        for piece in pieces(printable(line)):
            try:
                timed = parse_line(piece)
            except Unreadable as error:
                self.give_up(number, str(error), piece)
                continue
            if timed:
                cost = self.log.costs.setdefault(timed.call, Cost())
                cost.add(Cost(1, timed.ms, timed.ms, timed.ms))
                self._known[piece.partition(MARK)[2].rpartition(",")[0]] = cost
            elif is_onednn(piece):
                self.log.header.read(piece)

    def give_up(self, number: int, reason: str, text: str) -> None:
        self.log.unread_lines += 1
        if len(self.log.unread) < MAX_EXAMPLES:
            self.log.unread.append(
                UnreadLine(number, reason, text if len(text) <= 300 else f"{text[:300]}...")
            )
