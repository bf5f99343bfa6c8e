"""Parse the output of `benchdnn -v1`: each case with its calls and times, and the summary."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from benchlab.suites.onednn.call import Call
from benchlab.suites.onednn.lines import Header, Unreadable, is_onednn, parse_line
from benchlab.text import plural

PERF_TEMPLATE = "timed,%impl%,%Gops%,%-time%,%0time%,%prb%"
"""benchdnn does not quote a row's cells, so the problem, which may hold commas, comes last."""

_NUMBER = r"(\d+(?:\.\d+)?(?:e[-+]\d+)?)"
_PERF_ROW = re.compile(rf"timed,([^,]*),{_NUMBER},{_NUMBER},{_NUMBER},(.*)")
# Newer versions print `run (just report, no exec):` for a case that they skip, and the duration
# of the whole case after each status.
_RUN = re.compile(r"run(?: \([^)]*\))?: (.*)")
_STATUS = re.compile(
    r"(?P<index>\d{1,9}):(?P<status>[A-Z_]+) (?:\((?!\d+ ms\))(?P<detail>.*?)\) )?(?:\(\d+ ms\) )?"
    r"__REPRO: (?P<problem>.*)"
)
_SUMMARY = re.compile(r"tests:(\d{1,9}) passed:\d+ .*\bfailed:(\d{1,9}).*")
_GLOBAL_OPTION = re.compile(
    r"--(mode|mode-modifier|max-ms-per-prb|engine|allow-enum-tags-only)=.*|--[a-z]+"
)
_ERROR = re.compile(r"(?i)\berr(or)?\b(?!: Function)|cannot open")
_GOOD_STATUSES = ("PASSED", "EXECUTED", "SKIPPED")


@dataclass(frozen=True)
class Timing:
    impl: str
    giga_operations: float
    min_ms: float
    mean_ms: float


@dataclass
class BenchdnnCase:
    """One problem of a batch, as benchdnn reported it."""

    problem: str
    """As benchdnn spells it, without the global options."""
    status: str | None = None
    """None if benchdnn ended during this case."""
    detail: str | None = None
    calls: list[Call] = field(default_factory=list)
    timing: Timing | None = None

    @property
    def skipped(self) -> bool:
        return self.status == "SKIPPED"

    @property
    def failed(self) -> bool:
        return self.status not in _GOOD_STATUSES

    @property
    def outcome(self) -> str:
        if not self.status:
            return "benchdnn ended in this case"
        if self.detail:
            return f"benchdnn says {self.status} ({self.detail})"
        return f"benchdnn says {self.status}"


class Totals(NamedTuple):
    tests: int
    failed: int


class Transcript:
    """A second status or row begins a new case, even one that benchdnn did not announce."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.cases: list[BenchdnnCase] = []
        self.header = Header()
        self.summary: Totals | None = None
        self.error = ""
        """The first error message. benchdnn prints most of them on standard output."""
        self.unread_lines = 0
        self._being_created: str | None = None
        self._awaits_row = False
        for line in lines:
            self._read(line.strip())
        if self._being_created and not self.summary:
            self._begin_case(self._being_created)

    def faults(self) -> list[str]:
        """What is wrong with the run as a whole. benchdnn exits 0 after some of these."""
        faults = []
        seen = Totals(len(self.cases), sum(case.failed for case in self.cases))
        if not self.summary:
            faults.append(f"benchdnn printed no summary. {self.error}".strip())
        elif not self.summary.tests:
            faults.append(f"benchdnn ran no case. {self.error}".strip())
        elif self.summary != seen:
            faults.append(
                f"benchdnn's summary counts {self.summary.tests} tests and {self.summary.failed} "
                f"failures, but its output shows {seen.tests} and {seen.failed}."
            )
        if self.unread_lines:
            faults.append(f"{plural(self.unread_lines, 'verbose line')} could not be read.")
        return faults

    def _begin_case(self, problem: str) -> None:
        words = [word for word in problem.split() if not _GLOBAL_OPTION.fullmatch(word)]
        self.cases.append(BenchdnnCase(" ".join(words)))
        self._being_created = None
        self._awaits_row = True

    def _read(self, line: str) -> None:
        if line.startswith("create: "):
            self._being_created = line.removeprefix("create: ")
        elif match := _RUN.fullmatch(line):
            self._begin_case(match[1])
        elif match := _STATUS.fullmatch(line):
            self._read_status(match)
        elif match := _PERF_ROW.fullmatch(line):
            self._read_row(match)
        elif match := _SUMMARY.fullmatch(line):
            self.summary = Totals(int(match[1]), int(match[2]))
        else:
            self._read_other(line)

    def _read_status(self, match: re.Match[str]) -> None:
        cases = self.cases
        index = int(match["index"])
        if index < len(cases) and cases[index].status:
            return  # From 3.8 on, the failed cases are listed again before the summary.
        if not cases or cases[-1].status:
            self._begin_case(match["problem"])
        cases[-1].status = match["status"]
        cases[-1].detail = match["detail"]

    def _read_row(self, match: re.Match[str]) -> None:
        impl, giga_operations, min_ms, mean_ms, problem = match.groups()
        if not self._awaits_row:
            self._begin_case(problem)
        self._awaits_row = False
        # A case that passes gets a row and no status. Any other gets a status and a row of zeros.
        case = self.cases[-1]
        case.status = case.status or "PASSED"
        if case.status == "PASSED":
            case.timing = Timing(impl, float(giga_operations), float(min_ms), float(mean_ms))

    def _read_other(self, line: str) -> None:
        try:
            timed = parse_line(line)
        except Unreadable:
            self.unread_lines += 1
            return
        if timed:
            if timed.call.event == "exec" and self.cases:
                self.cases[-1].calls.append(timed.call)
        elif not self.error and _ERROR.search(line):
            self.error = line
        elif is_onednn(line):
            self.header.read(line)
