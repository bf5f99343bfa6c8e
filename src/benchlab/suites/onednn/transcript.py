"""What benchdnn printed: each case with its calls and times, and the summary."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from benchlab.suites.onednn.lines import Call, Header, Unreadable, is_onednn, parse_line
from benchlab.text import plural

PERF_TEMPLATE = "timed,%impl%,%Gops%,%-time%,%0time%,%prb%"
"""Rows are not quoted, so the problem, which may hold commas, comes last."""

_NUMBER = r"(\d[\d.]*(?:e[-+]\d+)?)"
_ROW = re.compile(rf"timed,([^,]*),{_NUMBER},{_NUMBER},{_NUMBER},(.*)")
_STATUS = re.compile(r"\d+:([A-Z_]+) (?:\((.*)\) )?__REPRO: (.*)")
_SUMMARY = re.compile(r"tests:(\d+) passed:\d+ .*\bfailed:(\d+).*")
_SETTING = re.compile(
    r"--(mode|mode-modifier|max-ms-per-prb|engine|allow-enum-tags-only)=.*|--[a-z]+"
)
_ERROR = re.compile(r"(?i)\berr(or)?\b(?!: Function)|cannot open")
_FINE = ("PASSED", "EXECUTED", "SKIPPED")


@dataclass(frozen=True)
class Timing:
    impl: str
    giga_operations: float
    min_ms: float
    mean_ms: float


@dataclass
class Trial:
    """One case of a batch."""

    problem: str
    """As benchdnn spells it, without the settings of the whole run."""
    status: str | None = None
    """None when benchdnn ended in this case."""
    detail: str | None = None
    calls: list[Call] = field(default_factory=list)
    timing: Timing | None = None

    @property
    def skipped(self) -> bool:
        return self.status == "SKIPPED"

    @property
    def failed(self) -> bool:
        return self.status not in _FINE

    @property
    def outcome(self) -> str:
        if not self.status:
            return "benchdnn ended in this case"
        return f"benchdnn says {self.status}" + (f" ({self.detail})" if self.detail else "")


@dataclass
class Transcript:
    trials: list[Trial] = field(default_factory=list)
    header: Header = field(default_factory=Header)
    summary: tuple[int, int] | None = None
    """How many tests benchdnn counted, and how many of them as failed."""
    error: str = ""
    """The first error message, which goes to standard output more often than not."""
    unread_lines: int = 0

    def faults(self) -> Iterator[str]:
        """What is wrong with the run as a whole. The exit status is 0 for some of this."""
        if not self.summary:
            yield f"benchdnn printed no summary. {self.error}".strip()
        elif not self.summary[0]:
            yield f"benchdnn ran no case. {self.error}".strip()
        elif self.summary != (
            seen := (len(self.trials), sum(trial.failed for trial in self.trials))
        ):
            counts = "{} tests and {} failures, but its output shows {} and {}".format(
                *self.summary, *seen
            )
            yield f"benchdnn's summary counts {counts}."
        if self.unread_lines:
            yield f"{plural(self.unread_lines, 'verbose line')} could not be read."


def read_transcript(lines: Iterable[str]) -> Transcript:
    """The output of `benchdnn -v1`, which announces each case as it creates it and as it runs it."""
    transcript = Transcript()
    trial, creating = Trial(""), None
    for line in map(str.strip, lines):
        if line.startswith("create: "):
            creating = line.removeprefix("create: ")
        elif line.startswith("run: "):
            trial, creating = Trial(_without_settings(line.removeprefix("run: "))), None
            transcript.trials.append(trial)
        elif status := _STATUS.fullmatch(line):
            trial.status, trial.detail = status[1], status[2]
        elif row := _ROW.fullmatch(line):
            # A case that passes gets a row and no status. Any other gets both, and its row holds zeros.
            trial.status = trial.status or "PASSED"
            trial.timing = (
                Timing(row[1], *map(float, row.groups()[1:4])) if trial.status == "PASSED" else None
            )
        elif summary := _SUMMARY.fullmatch(line):
            transcript.summary = int(summary[1]), int(summary[2])
        else:
            _read_other(line, trial, transcript)
    if creating and not transcript.summary:
        transcript.trials.append(Trial(_without_settings(creating)))
    return transcript


def _read_other(line: str, trial: Trial, transcript: Transcript) -> None:
    try:
        timed = parse_line(line)
    except Unreadable:
        transcript.unread_lines += 1
        return
    if timed and timed.call.event == "exec":
        trial.calls.append(timed.call)
    elif not transcript.error and _ERROR.search(line):
        transcript.error = line
    elif is_onednn(line):
        transcript.header.read(line)


def _without_settings(problem: str) -> str:
    return " ".join(word for word in problem.split() if not _SETTING.fullmatch(word))
