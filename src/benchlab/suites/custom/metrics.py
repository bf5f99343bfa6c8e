"""Metrics, and the text of `expect`, found by pattern in a command's output."""

import re
import time
from collections import deque
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from benchlab.results.record import Better
from benchlab.suites.base import Failure, Measurement
from benchlab.targets.base import Outcome
from benchlab.text import without_colours
from benchlab.units import conversion

if TYPE_CHECKING:
    import regex

BLOCK = 1_000_000
OVERLAP = 10_000
"""Output is searched a block at a time, so a match may be up to this long."""
BLOCK_TIMEOUT = 10.0
"""A pattern that takes more seconds for one block is backtracking without end."""

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,4})?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:(?:,\d{3}){2,}(?:\.\d+)?|,\d{3}\.\d+)")
_PRINTED_NUMBER = re.compile(
    r"(?:(?<![\w)\]-])-)?"  # A dash after a word or a number is no sign.
    r"(?:\d+|(?<![\w.])\.\d+)"
    r"(?:[.,]\d+|['\u2019\xa0\u202f]\d{3}(?!\d))*"
    r"(?:[eE][-+]?\d{1,3}(?![\da-fA-F]))?"
)
_LONGEST_NUMBER = 100
_HOURS_OR_MINUTES = re.compile(r"[1-9]\d*(?:h|m|min) ?(?:0+m)?$")
_ESCAPE_IN_PATTERN = re.compile(r"\x1b|\\x1b|\\0?33|\\u001b|\\\[[\d;]+m", re.IGNORECASE)


def compile_pattern(text: str) -> "regex.Pattern[str]":
    """Raises `ValueError`. `regex` has the syntax of `re`, and can stop at a deadline."""
    import regex

    try:
        return regex.compile(text, regex.MULTILINE)
    except (regex.error, RecursionError, OverflowError, MemoryError) as error:
        raise ValueError(str(error)) from error


class Pattern(NamedTuple):
    name: str
    expression: "regex.Pattern[str]"
    unit: str
    better: Better
    last: bool

    def measure(self, outcome: Outcome, timeout: float) -> Measurement:
        """The number in standard output, or else in standard error."""
        subject = f"The pattern of '{self.name}'"
        match = find(self.expression, outcome, timeout, subject, last=self.last)
        if not match:
            message = f"{subject}, {self.expression.pattern}, is not in the output."
            raise Failure(message, stage="metrics")
        number = self._number(_whole_number(match))
        unit, factor = self._unit(match)
        reading = number * factor
        is_whole = reading.as_tuple().exponent == 0 and abs(reading) < 10**18
        last_digit = float(f"1e{number.as_tuple().exponent}") * float(factor)
        value = int(reading) if is_whole else float(reading)
        return Measurement(value, unit, self.better, resolution=last_digit)

    def without_readings(self, text: str) -> str:
        """The text with a null character for each number and unit that the pattern reads."""

        def blank(match: "regex.Match[str]") -> str:
            spans = [match.span(_number_group(match))]
            if _printed_unit(match):
                spans.append(match.span("unit"))
            start, end = min(spans)[0], max(spans)[1]
            return f"{text[match.start() : start]}\0{text[end : match.end()]}"

        try:
            return self.expression.sub(blank, text, timeout=BLOCK_TIMEOUT)
        except TimeoutError:
            return text

    def _number(self, text: str) -> Decimal:
        if not (_NUMBER.fullmatch(text) or _GROUPED.fullmatch(text)):
            message = f"The pattern of '{self.name}' found '{text[:60]}', not a number."
            if "," in text:
                message += (
                    " A lone comma may mark thousands or decimals: set LC_ALL=C in `env`. "
                    "If it parts two numbers, write it in the pattern."
                )
            raise Failure(message, stage="metrics")
        return Decimal(text.replace(",", ""))

    def _unit(self, match: "regex.Match[str]") -> tuple[str, Decimal]:
        """The metric's unit, and the factor that brings this reading to it."""
        printed = _printed_unit(match)
        if not printed:
            return self.unit, Decimal(1)
        start, end = match.start(_number_group(match)), match.end("unit")
        before, after = match.string[max(0, start - 20) : start], match.string[end : end + 1]
        if _HOURS_OR_MINUTES.search(before) or (printed in ("h", "m") and after.isdigit()):
            found = (before + match.string[start : end + 20]).strip()
            message = f"The pattern of '{self.name}' reads only one part of the time in '{found}'."
            raise Failure(f"{message} Have the program print one unit.", stage="metrics")
        converted = conversion(printed, self.unit)
        if not converted:
            message = f"The pattern of '{self.name}' found the unit '{printed[:60]}'"
            raise Failure(f"{message}, which cannot be turned into '{self.unit}'.", stage="metrics")
        return converted


def find(
    expression: "regex.Pattern[str]",
    outcome: Outcome,
    timeout: float,
    subject: str,
    *,
    last: bool = False,
) -> "regex.Match[str] | None":
    """The match in standard output, or else in standard error. `subject` names the pattern."""
    deadline = time.monotonic() + timeout
    try:
        for log in (outcome.stdout, outcome.stderr):
            matches = _matches(expression, log, deadline)
            if found := deque(matches if last else islice(matches, 1), maxlen=1):
                return found[0]
    except TimeoutError:
        raise Failure(
            f"{subject} takes too long on this output. Nested repeats, as in (a+)+, are the "
            "usual cause.",
            stage="metrics",
            timed_out=True,
        ) from None
    return None


def _printed_unit(match: "regex.Match[str]") -> str:
    return (match.groupdict().get("unit") or "").strip()


def _number_group(match: "regex.Match[str]") -> int:
    """The first group that took part and is not the unit, or else the whole match."""
    unit = match.re.groupindex.get("unit")
    groups = range(1, match.re.groups + 1)
    return next((group for group in groups if group != unit and match[group] is not None), 0)


def _whole_number(match: "regex.Match[str]") -> str:
    """What the pattern captured, widened to the whole number where it caught only a part.

    `(\\d+) ms` catches 5 of `12.5 ms`. A separator that the pattern itself spells out does part
    two numbers, as in `^(\\d+),` for a CSV file.
    """
    group = _number_group(match)
    captured = match[group].strip()
    if not _NUMBER.fullmatch(captured):
        return captured
    text = match.string
    start = text.index(captured, match.start(group))
    end = start + len(captured)
    low, high = max(0, start - _LONGEST_NUMBER), end + _LONGEST_NUMBER
    if match.start() < start and _spells_out(match.re.pattern, text[start - 1]):
        low = start
    if end < match.end() and _spells_out(match.re.pattern, text[end]):
        high = end
    for number in _PRINTED_NUMBER.finditer(text, low, high):
        if number.start() < end and number.end() > start:
            return text[min(start, number.start()) : max(end, number.end())]
    return captured


def _spells_out(pattern: str, separator: str) -> bool:
    without_classes = re.sub(r"(?<!\\)(?:\[[^]]*\]|\{\d*,\d*\})", "", pattern)
    if separator == ".":
        return r"\." in without_classes or "[.]" in pattern
    return separator in ",-'" and separator in without_classes


def _matches(
    expression: "regex.Pattern[str]", log: Path, deadline: float
) -> Iterator["regex.Match[str]"]:
    keeps_colours = bool(_ESCAPE_IN_PATTERN.search(expression.pattern))
    blocks = _blocks(log, keeps_colours=keeps_colours)
    text, start = next(blocks, None), 0
    while text is not None:
        more = next(blocks, None)
        # A match that starts in the last OVERLAP characters is found again with the next block.
        settled = len(text) + 1 if more is None else len(text) - OVERLAP
        timeout = max(min(deadline - time.monotonic(), BLOCK_TIMEOUT), 0.001)
        for match in expression.finditer(text, start, timeout=timeout):
            if match.start() >= settled:
                break
            start = match.end()
            yield match
        if more is None:
            return
        cut = max(0, settled - OVERLAP)  # The text kept before `start` serves look-behinds and ^.
        text, start = text[cut:] + more, max(start, settled) - cut


def _blocks(log: Path, *, keeps_colours: bool) -> Iterator[str]:
    if not log.exists():
        return
    with log.open(encoding="utf-8-sig", errors="replace") as file:
        # The rest of the line is added, so that no colour code is cut in two.
        for block in iter(lambda: file.read(BLOCK) + file.readline(OVERLAP), ""):
            yield block if keeps_colours else without_colours(block)
