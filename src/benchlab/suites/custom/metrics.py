"""Metrics found by pattern in a command's output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchlab.results.record import Better
from benchlab.suites.base import Failure, Measurement
from benchlab.targets.base import Outcome

BLOCK = 1_000_000
OVERLAP = 10_000
"""Output is searched a block at a time, so a match may be up to this long."""

_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:(?:,\d{3}){2,}(?:\.\d+)?|,\d{3}\.\d+)")


@dataclass(frozen=True)
class Pattern:
    name: str
    regex: re.Pattern[str]
    unit: str
    better: Better
    last: bool

    def measure(self, outcome: Outcome) -> Measurement:
        """The number in standard output, or else in standard error."""
        for log in (outcome.stdout, outcome.stderr):
            found = None
            for found in _matches(self.regex, log):  # noqa: B007
                if not self.last:
                    break
            if found is not None:
                return Measurement(self._number(found.strip()), self.unit, self.better)
        raise Failure(
            f"The pattern of '{self.name}', {self.regex.pattern}, is not in the output.",
            stage="metrics",
        )

    def _number(self, text: str) -> float:
        if not (_NUMBER.fullmatch(text) or _GROUPED.fullmatch(text)):
            advice = (
                " A lone comma may mark thousands or decimals: set LC_ALL=C in `env`."
                if "," in text
                else ""
            )
            raise Failure(
                f"The pattern of '{self.name}' found '{text[:60]}', not a number.{advice}",
                stage="metrics",
            )
        text = text.replace(",", "")
        return int(text) if text.isdigit() and len(text) < 19 else float(text)


def _matches(regex: re.Pattern[str], log: Path) -> Iterator[str]:
    if not log.exists():
        return
    with log.open(encoding="utf-8-sig", errors="replace") as file:
        text, start = file.read(BLOCK), 0
        while True:
            more = file.read(BLOCK)
            settled = len(text) - OVERLAP if more else len(text) + 1
            for match in regex.finditer(text, start):
                if match.start() >= settled:
                    break
                start = match.end()
                yield next((group for group in match.groups() if group is not None), match[0])
            if not more:
                return
            cut = max(
                0, settled - OVERLAP
            )  # What is kept before `start` serves anchors and look-behinds.
            text, start = text[cut:] + more, max(start, settled) - cut
