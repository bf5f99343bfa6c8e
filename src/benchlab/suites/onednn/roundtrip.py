"""The round trip: run a batch with logging on, convert the log, run that, and compare the two logs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from benchlab.suites.base import Failure, Measurement, Result
from benchlab.suites.onednn.benchdnn import Attempt
from benchlab.suites.onednn.convert import translate
from benchlab.suites.onednn.differences import NOTHING, Difference, compare_lines
from benchlab.suites.onednn.drivers import DRIVER_OF, DRIVERS
from benchlab.suites.onednn.lines import Call
from benchlab.suites.onednn.tensors import Inexpressible
from benchlab.suites.onednn.transcript import Trial
from benchlab.text import plural

MAX_COMPLAINTS_SHOWN = 20


def round_trip(driver: str, first: Attempt, run_again: Callable[[str], Attempt]) -> Result:
    """Follow up a first run. `run_again` takes the text of a batch file."""
    findings = _Findings(driver, len(first.transcript.trials), first.faults())
    converted = [
        (trial, line) for trial in first.transcript.trials if (line := findings.convert(trial))
    ]
    if converted:
        second = run_again("".join(f"{line}\n" for _, line in converted))
        findings.faults += [f"Second run: {fault}" for fault in second.faults()]
        for reference, computed in zip_longest(
            (trial for trial, _ in converted), second.transcript.trials
        ):
            findings.compare(reference, computed)
    return findings.result()


@dataclass
class _Findings:
    driver: str
    cases: int
    faults: list[str]
    """Of a whole run."""
    compared: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)
    failed: list[tuple[str, str]] = field(default_factory=list)
    """Cases that did not run the first time or could not be converted, with the reason."""
    mismatches: list[tuple[str, Difference]] = field(default_factory=list)

    def convert(self, trial: Trial) -> str | None:
        """The batch line for a case. A backward case may first make a forward call, so its own is the last."""
        if trial.skipped or trial.failed:
            (self.skipped if trial.skipped else self.failed).append((trial.problem, trial.outcome))
        elif not (calls := self._calls(trial)):
            self.failed.append((trial.problem, "it logged no call"))
        else:
            try:
                return translate(calls[-1]).line
            except Inexpressible as error:
                self.failed.append((trial.problem, str(error)))
        return None

    def compare(self, reference: Trial | None, computed: Trial | None) -> None:
        lines = self._calls(reference), self._calls(computed)
        statuses = [
            trial.status or "unfinished" if trial else NOTHING for trial in (reference, computed)
        ]
        differences = [Difference("status", *statuses)] if statuses[0] != statuses[1] else []
        case = next(trial.problem for trial in (reference, computed) if trial)
        self.mismatches += [
            (case, difference) for difference in differences + compare_lines(*lines)
        ]
        self.compared += min(map(len, lines))

    def result(self) -> Result:
        if not (summary := " ".join(self._summary())):
            return Result(
                {"lines_compared": Measurement(self.compared, "lines", "higher")},
                details=self._details(),
            )
        listed = [
            f"  {case}\n    {complaint}" for case, complaint in (*self.failed, *self.mismatches)
        ]
        if len(listed) > MAX_COMPLAINTS_SHOWN:
            listed[MAX_COMPLAINTS_SHOWN:] = [
                f"  run.json has all {len(listed):,} in this case's details."
            ]
        stage = "computed" if self.mismatches else "reference"
        raise Failure("\n".join([summary, *listed]), stage=stage, details=self._details())

    def _calls(self, trial: Trial | None) -> list[Call]:
        """Without the reorders by which some versions of benchdnn fill in data."""
        return (
            [call for call in trial.calls if DRIVER_OF.get(call.prim_kind) is DRIVERS[self.driver]]
            if trial
            else []
        )

    def _summary(self) -> Iterator[str]:
        yield from self.faults
        if self.failed:
            yield f"{len(self.failed):,} of {plural(self.cases, 'case')} failed."
        if self.mismatches:
            yield f"{len(dict(self.mismatches)):,} of {plural(self.cases, 'case')} came back different."
        if not (self.compared or self.faults or self.failed or self.mismatches):
            yield f"Nothing was compared: benchdnn skipped {plural(len(self.skipped), 'case')}."

    def _details(self) -> dict[str, Any]:
        return {
            "cases": self.cases,
            "skipped": [{"case": case, "reason": reason} for case, reason in self.skipped],
            "failed": [{"case": case, "reason": reason} for case, reason in self.failed],
            "mismatches": [
                {"case": case, **difference._asdict()} for case, difference in self.mismatches
            ],
        }
