"""Metrics found by pattern in a command's output."""

import re
import time
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from benchlab.results.record import Better
from benchlab.suites.base import Failure, Measurement
from benchlab.targets.base import Outcome
from benchlab.text import without_colours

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
        deadline = time.monotonic() + timeout
        try:
            match = self._find(outcome.stdout, deadline) or self._find(outcome.stderr, deadline)
        except TimeoutError:
            raise Failure(
                f"The pattern of '{self.name}' takes too long on this output. Nested repeats, as "
                "in (a+)+, are the usual cause.",
                stage="metrics",
                timed_out=True,
            ) from None
        if not match:
            pattern = self.expression.pattern
            message = f"The pattern of '{self.name}', {pattern}, is not in the output."
            raise Failure(message, stage="metrics")
        return self._measurement(_whole_number(match))

    def _find(self, log: Path, deadline: float) -> "regex.Match[str] | None":
        found = None
        for found in _matches(self.expression, log, deadline):  # noqa: B007
            if not self.last:
                break
        return found

    def _measurement(self, text: str) -> Measurement:
        if not (_NUMBER.fullmatch(text) or _GROUPED.fullmatch(text)):
            message = f"The pattern of '{self.name}' found '{text[:60]}', not a number."
            if "," in text:
                message += (
                    " A lone comma may mark thousands or decimals: set LC_ALL=C in `env`. "
                    "If it parts two numbers, write it in the pattern."
                )
            raise Failure(message, stage="metrics")
        text = text.replace(",", "")
        value = int(text) if text.isdigit() and len(text) < 19 else float(text)
        last_digit = float(f"1e{Decimal(text).as_tuple().exponent}")
        return Measurement(value, self.unit, self.better, resolution=last_digit)


def _whole_number(match: "regex.Match[str]") -> str:
    """What the pattern captured, widened to the whole number where it caught only a part.

    `(\\d+) ms` catches 5 of `12.5 ms`. A separator that the pattern itself spells out does part
    two numbers, as in `^(\\d+),` for a CSV file.
    """
    groups = [number for number in range(1, match.re.groups + 1) if match[number] is not None]
    group = groups[0] if groups else 0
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
