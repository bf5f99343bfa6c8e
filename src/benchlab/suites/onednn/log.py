"""Sum up a verbose log by call. Memory grows with the number of distinct calls, not the length."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from benchlab.errors import BadInput
from benchlab.suites.logfile import DamagedLog, log_name, read_blocks
from benchlab.suites.onednn import lines
from benchlab.suites.onednn.call import Call
from benchlab.suites.onednn.lines import MARK, MARK_WITH_TIMESTAMP, Header, Timed, Unreadable
from benchlab.text import plural, printable
from benchlab.units import quantity

Key = TypeVar("Key")

MAX_EXAMPLES = 10
MAX_EXAMPLE_CHARACTERS = 300

_HOW_TO_LOG = "Run the application with ONEDNN_VERBOSE={0} (DNNL_VERBOSE={0} for old versions)"
_HOW_TO_LOG_EXEC = f"{_HOW_TO_LOG.format(1)} and keep its standard output."
_HOW_TO_LOG_CREATE = f"{_HOW_TO_LOG.format(2)}, which also logs creation."


@dataclass(slots=True)
class Cost:
    """A number of calls and their time."""

    calls: int = 0
    total_ms: float = 0.0
    min_ms: float = float("inf")
    max_ms: float = 0.0

    @property
    def mean_ms(self) -> float:
        return self.total_ms / self.calls

    @property
    def time(self) -> str:
        """The total as people read it."""
        return quantity(self.total_ms / 1000, "s")

    def __str__(self) -> str:
        return f"{plural(self.calls, 'call')}, {self.time}"

    def to_json(self) -> dict[str, float]:
        return {"calls": self.calls, "total_ms": self.total_ms}

    def share_of(self, whole: "Cost") -> float:
        if not whole.total_ms:
            return 0.0
        return min(self.total_ms / whole.total_ms, 1.0)

    def add(self, other: "Cost") -> None:
        self.calls += other.calls
        self.total_ms += other.total_ms
        self.min_ms = min(self.min_ms, other.min_ms)
        self.max_ms = max(self.max_ms, other.max_ms)

    def add_call(self, ms: float) -> None:
        self.add(Cost(1, ms, ms, ms))


def total(costs: Iterable[Cost]) -> Cost:
    result = Cost()
    for cost in costs:
        result.add(cost)
    return result


def costliest(costs: Mapping[Key, Cost]) -> list[tuple[Key, Cost]]:
    return sorted(costs.items(), key=lambda item: -item[1].total_ms)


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
    """The first `MAX_EXAMPLES` of the unread lines."""
    header: Header = field(default_factory=Header)
    ends_abruptly: bool = False
    """Whether the last line is a call with no line end, so that its time may lack digits."""

    def select(self, events: Collection[str]) -> dict[Call, Cost]:
        """The calls of these events. If there is none, `BadInput` says how to log them."""
        chosen = {call: cost for call, cost in self.costs.items() if call.event in events}
        if chosen:
            return chosen
        wanted = "oneDNN"
        if self.costs or self.header.seen or self.unread:
            wanted = " or ".join(events)
        sentences = [f"{self.name} has no {wanted} line."]
        if self.costs:
            found = ",".join(sorted({call.event for call in self.costs}))
            sentences.append(f"It has only what `onednn.breakdown --events {found}` shows.")
        sentences.append(_HOW_TO_LOG_EXEC if "exec" in events else _HOW_TO_LOG_CREATE)
        raise BadInput("\n".join([" ".join(sentences), *self.warnings()]))

    def to_json(self) -> dict[str, Any]:
        """What is known about the log as a whole."""
        unread = [each._asdict() for each in self.unread]
        return {"unread_lines": self.unread_lines, "unread": unread, **self.header.to_json()}

    def warnings(self) -> list[str]:
        warnings = []
        if self.unread:
            heading = f"{plural(self.unread_lines, 'line')} of {self.name} could not be read"
            if len(self.unread) < self.unread_lines:
                heading += f". The first {len(self.unread)}"
            examples = [f"  line {each.line:,}, {each.reason}: {each.text}" for each in self.unread]
            warnings.append("\n".join([f"{heading}:", *examples]))
        if self.ends_abruptly:
            warnings.append(
                f"The last line of {self.name} has no line end. "
                "Its call counts, but its time may be cut short."
            )
        return warnings

    def add_unread(self, number: int, reason: str, text: str) -> None:
        self.unread_lines += 1
        if len(text) > MAX_EXAMPLE_CHARACTERS:
            text = text[:MAX_EXAMPLE_CHARACTERS] + "..."
        if len(self.unread) < MAX_EXAMPLES:
            self.unread.append(UnreadLine(number, reason, text))


def read_log(location: str) -> Log:
    """The log in a file or on standard input, plain or compressed with gzip."""
    log = Log(log_name(location))
    reader = _Reader(log)
    block = ""
    try:
        for block in read_blocks(location):
            reader.read(block)
    except DamagedLog as damage:
        reason = "the compressed file is damaged from here on"
        log.add_unread(reader.line_number, reason, str(damage))
        return log
    if not block.endswith("\n"):
        with suppress(Unreadable):
            log.ends_abruptly = bool(lines.parse_line(block))
    return log


class _Reader:
    """Parses each distinct call once, and finds its later lines by the text before their time."""

    def __init__(self, log: Log) -> None:
        self.line_number = 1
        """The number of the next line."""
        self._log = log
        self._has_timestamps = False
        self._costs: dict[str, Cost] = {}
        self._costs_before_decimal_comma: dict[str, Cost] = {}

    def read(self, block: str) -> None:
        if self._has_timestamps:  # Timestamps would make the text of every line distinct.
            block = MARK_WITH_TIMESTAMP.sub(MARK, block)
        block_lines = block.split("\n")
        # A long log spends nearly all of its time in this loop, so the usual case calls no method.
        known_cost = self._costs.get
        for number, line in enumerate(block_lines, self.line_number):
            text, _, time = line.partition(MARK)[2].rpartition(",")
            cost = known_cost(text)
            if cost:
                try:
                    ms = float(time)
                    if cost.min_ms <= ms <= cost.max_ms:
                        cost.calls += 1
                        cost.total_ms += ms
                    else:
                        cost.add_call(lines.milliseconds(time))
                except ValueError:
                    self._parse(number, line)
            elif "_verb" in line or ":blocked:" in line:
                counted = self._add_with_decimal_comma(text, time)
                if not counted:
                    self._parse(number, line)
        self.line_number += len(block_lines) - 1

    def _add_with_decimal_comma(self, text: str, fraction: str) -> bool:
        """Count the line of a known call whose time has a decimal comma, if this is one."""
        text, _, whole_part = text.rpartition(",")
        cost = self._costs_before_decimal_comma.get(text)
        if not cost or not fraction:
            return False
        try:
            cost.add_call(lines.milliseconds(f"{whole_part}.{fraction}"))
        except Unreadable:
            return False
        return True

    def _parse(self, number: int, line: str) -> None:
        for part in lines.split_merged_lines(printable(line)):
            try:
                timed = lines.parse_line(part)
            except Unreadable as error:
                self._log.add_unread(number, str(error), part)
                continue
            if timed:
                self._add(part, timed)
            elif lines.is_onednn(part):
                self._log.header.read(part)

    def _add(self, line: str, timed: Timed) -> None:
        cost = self._log.costs.setdefault(timed.call, Cost())
        cost.add_call(timed.ms)
        if MARK_WITH_TIMESTAMP.search(line):
            self._has_timestamps = True
        text, _, last_field = line.partition(MARK)[2].rpartition(",")
        if float(last_field) == timed.ms:
            self._costs[text] = cost
        else:
            self._costs_before_decimal_comma[text.rpartition(",")[0]] = cost
