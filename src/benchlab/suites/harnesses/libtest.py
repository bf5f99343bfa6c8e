"""Rust's own `#[bench]` harness. criterion prints its format with `--output-format bencher`."""

import itertools
import re
from collections.abc import Collection, Iterator

from benchlab.results.importing.reading import ImportedRun, SavedResults
from benchlab.results.importing.report import CUT_SHORT, Report, timed
from benchlab.results.importing.values import last_digit
from benchlab.results.origins import ORIGIN
from benchlab.results.sample import Measurement, Result
from benchlab.suites.harnesses import cargo
from benchlab.suites.harnesses.base import Harness, Names
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher, require, text_of
from benchlab.text import without_colours

# On one CPU the name comes before the benchmark runs, and so before what that prints. On several
# it comes afterwards, on the last line that the benchmark printed.
_NAME = re.compile(
    r"^test (\S.{0,1000}?) \.\.\. |test (\S{1,1000}+) ++\.\.\. (?=bench: |FAILED)", re.MULTILINE
)
_MEASURED = re.compile(
    r"bench: +(?P<value>\d[\d,]{0,30}(\.\d+)?) (?P<unit>[^/\n]{1,40})/iter \(\+/- [\d,.]+\)"
    r"( = (?P<rate>\d{1,20}) MB/s)?"
)
_CARGO_FAILED = re.compile(
    r"^error: (bench failed|could not compile|\d+ targets? failed).*|^thread 'main'.* panicked.*",
    re.MULTILINE,
)


class Libtest(Harness):
    """libtest has no flag for a shorter sample."""

    title = "libtest"
    saves = "the output of cargo bench"
    usual_output = r"^test .* \.\.\. bench: +[\d,.]+ ns/iter"

    def prepare(self, launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
        require(command, ["--format"], "pretty", "terse")
        command = cargo.ready_for_flags(command)
        return cargo.with_runner(launcher, command, "libtest") or command

    def list_benchmarks(self, launcher: Launcher, command: HarnessCommand) -> list[str]:
        return cargo.listed(launcher, command)

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        if not cargo.listed(launcher, command):  # The crate bencher has neither --list nor --skip.
            return command
        # --skip drops every name that contains its text.
        needed = "\n".join(kept)
        return command.plus(*[f"--skip={name}" for name in dropped if name not in needed])

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        listed = set(launcher.known_names)
        return launcher.measure(command, lambda done: _read_output(text_of(done.stdout), listed))

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        text = without_colours(saved.text)
        if _NAME.search(text) and _MEASURED.search(text):
            yield _read_output(saved.text).as_run("libtest", saved.path)


def _read_output(text: str, listed: Collection[str] = ()) -> Report:
    """Every plain test is reported as ignored, so only those `listed` as benchmarks are skipped."""
    report = Report()
    text = without_colours(text)
    for origin, output in cargo.programs(text):
        for name, following in itertools.pairwise([*_NAME.finditer(output), None]):
            assert name
            outcome = output[name.end() : following.start() if following else None]
            result = _result((name[1] or name[2]).rstrip(), outcome, listed)
            if result:
                result.details = {ORIGIN: origin} if origin else {}
                report.add(result)
    failure = _CARGO_FAILED.search(text)
    started = len(re.findall(r"^running \d+ tests?$", text, re.MULTILINE))
    if started > text.count("\ntest result: "):
        report.fault = CUT_SHORT
    elif failure and not report.has_failures:
        report.fault = f"The output has `{failure[0].strip()}`."
    return report


def _result(name: str, outcome: str, listed: Collection[str]) -> Result | None:
    """The result in the text that follows a name. A plain test that did not fail has none."""
    if measured := _MEASURED.search(outcome):
        return _measured_result(name, measured)
    first_line = outcome.partition("\n")[0].strip()
    if first_line.startswith("ignored") and name in listed:
        return Result(name=name, status="skipped", message=f"It is {first_line}.")
    if first_line.startswith("ignored") or re.search(r"\bok$", outcome, re.MULTILINE):
        return None
    message = "It panicked." if "FAILED" in outcome else "It started, but gave no result."
    return Result(name=name, status="failed", message=message)


def _measured_result(name: str, measured: re.Match[str]) -> Result:
    printed, unit = measured["value"].replace(",", ""), measured["unit"]
    if unit == "ns":
        result = timed(name, float(printed) / 1e9, last_digit(printed) / 1e9)
    else:  # One of criterion's other measurements, which are all costs of an iteration.
        result = Result(
            {unit: Measurement(float(printed), unit, "lower", last_digit(printed))}, name
        )
    if measured["rate"]:
        rate = int(measured["rate"]) * 1e6
        result.metrics["throughput"] = Measurement(rate, "B/s", "higher", 1e6)
    return result
