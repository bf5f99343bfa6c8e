"""The round trip: run a batch with logging on, convert the log, run that, and compare the logs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import compress, zip_longest
from typing import Any

from benchlab.suites.base import Failure, Measurement, Result
from benchlab.suites.onednn.benchdnn import BenchdnnRun
from benchlab.suites.onednn.call import Call
from benchlab.suites.onednn.differences import NOTHING, FieldDifference, compare_lines
from benchlab.suites.onednn.drivers import driver_name
from benchlab.suites.onednn.problems import translate
from benchlab.suites.onednn.tensors import Inexpressible
from benchlab.suites.onednn.transcript import BenchdnnCase
from benchlab.text import plural

MAX_LISTED_CASES = 20


def round_trip(
    driver: str,
    first: BenchdnnRun,
    run_again: Callable[[str], BenchdnnRun],
    *,
    has_bia_dt: bool = False,
) -> Result:
    """Convert the first run and compare it with a second. `run_again` takes a batch file's text."""
    check = _Check(driver, len(first.transcript.cases), first.faults())
    lines = [check.convert(case, has_bia_dt=has_bia_dt) for case in first.transcript.cases]
    converted = list(compress(first.transcript.cases, lines))
    if converted:
        second = run_again("".join(f"{line}\n" for line in lines if line))
        check.faults += [f"Second run: {fault}" for fault in second.faults()]
        for reference, computed in zip_longest(converted, second.transcript.cases):
            check.compare(reference, computed)
    return check.result()


@dataclass
class _Check:
    """What a round trip has found so far. Its lists hold pairs of a problem and a remark."""

    driver: str
    case_count: int
    faults: list[str]
    """Faults of a whole run."""
    lines_compared: int = 0
    skipped: list[tuple[str, str]] = field(default_factory=list)
    failed: list[tuple[str, str]] = field(default_factory=list)
    """Cases that failed in the first run or could not be converted."""
    mismatches: list[tuple[str, FieldDifference]] = field(default_factory=list)

    def convert(self, case: BenchdnnCase, *, has_bia_dt: bool) -> str | None:
        """The batch line for a case, or None after recording why it has none."""
        calls = self._calls(case)
        if case.skipped:
            self.skipped.append((case.problem, case.outcome))
        elif case.failed:
            self.failed.append((case.problem, case.outcome))
        elif not calls:
            self.failed.append((case.problem, "it logged no call"))
        else:
            try:
                # A backward case can make a forward call first, so its own call is the last.
                return translate(calls[-1], has_bia_dt=has_bia_dt).line
            except Inexpressible as error:
                self.failed.append((case.problem, str(error)))
        return None

    def compare(self, reference: BenchdnnCase | None, computed: BenchdnnCase | None) -> None:
        """Compare a case of the first run with that of the second. One of them can be missing."""
        reference_calls, computed_calls = self._calls(reference), self._calls(computed)
        differences = compare_lines(reference_calls, computed_calls)
        if _status(reference) != _status(computed):
            differences.insert(0, FieldDifference("status", _status(reference), _status(computed)))
        case = reference or computed
        assert case
        self.mismatches += [(case.problem, difference) for difference in differences]
        self.lines_compared += min(len(reference_calls), len(computed_calls))

    def result(self) -> Result:
        reasons = self._reasons_to_fail()
        if not reasons:
            metrics = {"lines_compared": Measurement(self.lines_compared, "lines", "higher")}
            return Result(metrics, details=self._details())
        remarks = [*self.failed, *self.mismatches]
        lines = [" ".join(reasons)]
        lines += [f"  {case}\n    {remark}" for case, remark in remarks[:MAX_LISTED_CASES]]
        if len(remarks) > MAX_LISTED_CASES:
            lines.append(f"  run.json has all {len(remarks):,} in this case's details.")
        stage = "computed" if self.mismatches else "reference"
        raise Failure("\n".join(lines), stage=stage, details=self._details())

    def _calls(self, case: BenchdnnCase | None) -> list[Call]:
        """The calls of this driver's primitive. Some versions also log reorders that fill data."""
        if not case:
            return []
        return [call for call in case.calls if driver_name(call.prim_kind) == self.driver]

    def _reasons_to_fail(self) -> list[str]:
        reasons = list(self.faults)
        cases = plural(self.case_count, "case")
        if self.failed:
            reasons.append(f"{len(self.failed):,} of {cases} failed.")
        if self.mismatches:
            different = {case for case, _ in self.mismatches}
            reasons.append(f"{len(different):,} of {cases} came back different.")
        if not reasons and not self.lines_compared:
            skipped = plural(len(self.skipped), "case")
            reasons.append(f"Nothing was compared: benchdnn skipped {skipped}.")
        return reasons

    def _details(self) -> dict[str, Any]:
        return {
            "cases": self.case_count,
            "skipped": [{"case": case, "reason": reason} for case, reason in self.skipped],
            "failed": [{"case": case, "reason": reason} for case, reason in self.failed],
            "mismatches": [
                {"case": case, **difference._asdict()} for case, difference in self.mismatches
            ],
        }


def _status(case: BenchdnnCase | None) -> str:
    if not case:
        return NOTHING
    return case.status or "unfinished"
