"""`vitest bench`, from 1.6. Only a benchmark's own options can shorten its sample."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchlab.results.importing.reading import ImportedRun, SavedResults, amount, at, has_key
from benchlab.results.importing.report import Report, timed
from benchlab.results.sample import Result
from benchlab.suites.harnesses.base import Harness, Names, escaped
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher
from benchlab.targets.base import Outcome
from benchlab.text import log_lines, without_colours

_SEPARATOR = " > "
_FILTER_FLAGS = ("--testNamePattern", "-t")
_GROUP = re.compile(r" \N{CHECK MARK} (.+?)( \d+ms)?")
_SKIPPED = re.compile(r" +\N{DOWNWARDS ARROW} (.+) \[skipped\]")


class Vitest(Harness):
    title = "vitest"
    saves = "--outputJson"
    usual_output = r"^ +name +hz +min +max +mean "

    def prepare(self, launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
        if command.index_of(["npm"]) is not None:
            return command.with_switch("--")
        return command

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        """Versions join groups and names differently, so only the end of each name is matched."""
        ends = [name.rpartition(_SEPARATOR)[2] for name in kept]
        pattern = f"({'|'.join(map(escaped, dict.fromkeys(ends)))})$"
        given = command.value(*_FILTER_FLAGS)
        if given is not None:
            if command.before is not None:  # The shell may still have to expand it.
                return command
            pattern = f"^(?=.*(?:{given})).*{pattern}"
        return command.without(*_FILTER_FLAGS).plus(f"--testNamePattern={pattern}")

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        command, path = launcher.with_report_file(command, launcher.empty_folder(), "--outputJson")
        was_skipped: set[str] = launcher.once("skipped", set)

        def read(outcome: Outcome) -> Report:
            text = launcher.fetch_text(path)
            report = _read_files(json.loads(text)["files"] if text else [])
            for name in _skipped(outcome):
                # What a filter leaves out is shown as skipped too.
                if not command.has(*_FILTER_FLAGS) or name in was_skipped:
                    was_skipped.add(name)
                    report.add(Result(name=name, status="skipped", message="It was skipped."))
            return report

        # With no terminal, vitest does not go on to watch for changes.
        return launcher.measure(command, read)

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        if has_key(saved.document.get("files"), "groups"):
            yield _read_files(saved.document["files"]).as_run("vitest", saved.path)


def _read_files(files: Sequence[Mapping[str, Any]]) -> Report:
    """A benchmark is named `file > group > benchmark`. The JSON's times are in milliseconds."""
    report = Report()
    for index, file in enumerate(files):
        with at(f"files[{index}]"):
            for group in file["groups"]:
                for benchmark in group["benchmarks"]:
                    _add_benchmark(report, group["fullName"], benchmark)
    return report


def _add_benchmark(report: Report, group: str, benchmark: Mapping[str, Any]) -> None:
    name = group + _SEPARATOR + benchmark["name"]
    if benchmark.get("mean") is None:  # vitest gives no other sign of an error, and exits 0.
        report.fail(name, "vitest gave it no time, which means that it threw an error.")
    else:
        # The median of a short function is a multiple of the clock's step, so take the mean.
        report.add(timed(name, amount(benchmark["mean"]) / 1e3))


def _skipped(outcome: Outcome) -> list[str]:
    """The JSON omits a skipped benchmark. The table of its group names it."""
    names = []
    group = ""
    for line in map(without_colours, log_lines(outcome.stdout)):
        heading = _GROUP.fullmatch(line)
        skipped = _SKIPPED.fullmatch(line)
        if heading:
            group = heading[1]
        elif skipped and group:
            names.append(group + _SEPARATOR + skipped[1])
    return names
