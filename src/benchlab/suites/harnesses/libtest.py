"""Rust's own `#[bench]` harness. criterion prints its format with `--output-format bencher`."""

import re
from collections.abc import Collection, Iterator

from benchlab.results.importing.reading import ImportedRun, SavedResults, last_digit
from benchlab.results.importing.report import CUT_SHORT, Report, timed
from benchlab.results.sample import Measurement, Result
from benchlab.suites.harnesses import cargo
from benchlab.suites.harnesses.base import Harness, Names
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher, require, text_of
from benchlab.text import log_lines, without_colours

_LISTED = ": benchmark"
_LINE = re.compile(r"^test (?P<name>\S.*?) \.\.\. (?P<outcome>.*)", re.MULTILINE)
_MEASURED = re.compile(
    r"bench: +(?P<time>\d[\d,]{0,30}(\.\d+)?) ns/iter \(\+/- [\d,.]+\)( = (?P<rate>\d{1,20}) MB/s)?"
)


class Libtest(Harness):
    """libtest has no flag for a shorter sample."""

    title = "libtest"
    saves = "the output of cargo bench"
    usual_output = r"^test .* \.\.\. bench: +[\d,.]+ ns/iter"

    def prepare(self, launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
        require(command, ["--format"], "pretty", "terse")
        return cargo.ready_for_flags(command)

    def list_benchmarks(self, launcher: Launcher, command: HarnessCommand) -> list[str]:
        lines = log_lines(launcher.ask(command.plus("--list")).stdout)
        return [line.removesuffix(_LISTED) for line in lines if line.endswith(_LISTED)]

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        # --skip drops every name that contains its text.
        needed = "\n".join(kept)
        return command.plus(*[f"--skip={name}" for name in dropped if name not in needed])

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        listed = set(launcher.known_names)
        return launcher.measure(command, lambda done: _read_output(text_of(done.stdout), listed))

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        if " ... bench: " in without_colours(saved.text):
            yield _read_output(saved.text).as_run("libtest", saved.path)


def _read_output(text: str, listed: Collection[str] = ()) -> Report:
    """Every plain test is reported as ignored, so only those `listed` as benchmarks are skipped."""
    report = Report()
    for line in _LINE.finditer(without_colours(text)):
        name, outcome = line["name"].rstrip(), line["outcome"].strip()
        measured = _MEASURED.match(outcome)
        if measured:
            report.add(_measured_result(name, measured))
        elif outcome.startswith("FAILED"):
            report.fail(name, "It panicked.")
        elif outcome.startswith("ignored") and name in listed:
            report.add(Result(name=name, status="skipped", message=f"It is {outcome}."))
    if text.count("\nrunning ") > text.count("\ntest result: "):
        report.fault = CUT_SHORT
    return report


def _measured_result(name: str, measured: re.Match[str]) -> Result:
    nanoseconds = measured["time"].replace(",", "")
    result = timed(name, float(nanoseconds) / 1e9, last_digit(nanoseconds) / 1e9)
    if measured["rate"]:
        rate = int(measured["rate"]) * 1e6
        result.metrics["throughput"] = Measurement(rate, "B/s", "higher", 1e6)
    return result
