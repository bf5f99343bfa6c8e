"""criterion, from 0.3.3. It writes a folder of files for each benchmark under CRITERION_HOME."""

import csv
import json
import re
import statistics
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchlab.results.importing.reading import ImportedRun, SavedResults
from benchlab.results.importing.report import CUT_SHORT, Report, timed
from benchlab.results.importing.values import amount, at
from benchlab.results.origins import ORIGIN
from benchlab.results.sample import Measurement, Result
from benchlab.suites.base import Failure, Region
from benchlab.suites.harnesses import cargo
from benchlab.suites.harnesses.base import Harness, Names, exact_pattern
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher, text_of
from benchlab.suites.stopwatch import ITERATIONS_DETAIL
from benchlab.targets.base import Outcome
from benchlab.text import read_text, without_colours
from benchlab.units import SECONDS

_TARGET_FLAGS = ("--bench", "--benches", "--lib", "--bin", "--bins", "--example", "--all-targets")
_TIME_FLAGS = ("--warm-up-time", "--measurement-time")
_TAKES_VALUE = re.compile(
    r"-[pFjsbc]|--(package|features|profile|target|jobs|color|exclude|config|sample-size|nresamples)"
    r"|--[\w-]*(time|baseline|level|threshold|format|path|dir|backend)"
)
_PRINTED = re.compile(
    r"^(?P<title>\S.*?)\s++time: +\[[\d.]+ \S+ (?P<value>[\d.]+) (?P<unit>\S+) ", re.MULTILINE
)
_THROUGHPUT_UNITS = {"Bytes": "B/s", "BytesDecimal": "B/s", "Elements": "items/s", "Bits": "bit/s"}
_NOW = ("std::time::Instant::now", "<std::time::Instant>::now")
_ELAPSED = ("std::time::Instant::elapsed", "<std::time::Instant>::elapsed")
_COUNTED_SECONDS = 0.3


def _last_sample(calls: Sequence[str]) -> list[int]:
    """The calls that end a timed stretch of the last sample.

    A `Bencher` reads the clock around a whole sample, and within that around each timed batch.
    If the benchmark reads it in a way that spoils this nesting, nothing is counted.
    """
    last: list[int] = []
    timed: list[int] = []
    depth = 0
    for index, call in enumerate(calls):
        if depth >= 2:
            timed.append(index)
        depth += (call in _NOW) - (call in _ELAPSED)
        if depth < 0:
            return []
        if depth == 0 and timed:
            last, timed = timed, []
    return [] if depth else last


class Criterion(Harness):
    title = "criterion"
    saves = "the folder target/criterion"
    usual_output = r"time: +\[[\d.]+ \S?s [\d.]+ \S?s [\d.]+ \S?s\]"
    region = Region("what Bencher::iter times", markers=_NOW + _ELAPSED, timed=_last_sample)

    def prepare(self, launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
        is_cargo = command.index_of(cargo.PROGRAMS) is not None
        has_targets = command.has(*_TARGET_FLAGS)
        command = cargo.ready_for_flags(command)
        if with_runner := cargo.with_runner(launcher, command, "criterion"):
            return with_runner
        if is_cargo and not has_targets:
            # Plain `cargo bench` also starts the library's libtest, which refuses our flags.
            return cargo.with_cargo_flags(command, "--bench=*")
        return command

    def list_benchmarks(self, launcher: Launcher, command: HarnessCommand) -> list[str]:
        """criterion lists titles. A long or repeated id is cut short or numbered in its title."""
        titles = cargo.listed(launcher, command)
        if any(re.search(r"(\.\.\.| #\d+)$", title) for title in titles):
            return []
        return [title.strip() for title in titles]

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        """criterion takes one filter, as a bare word, so ours replaces the user's."""
        words = list(command.words)
        start = 1
        if command.index_of(cargo.PROGRAMS) is not None and "bench" in words:
            start = words.index("bench") + 1
        bare = [index for index in range(start, len(words)) if _is_bare(command, index)]
        if not bare:
            return command.plus(exact_pattern(kept))
        if _matches_all(words[bare[-1]], [*kept, *dropped]):
            words[bare[-1]] = exact_pattern(kept)
            return command.with_words(word for word in words if word != "--exact")
        return command  # The word may be a filter or a wrapper's argument, so run everything.

    def shortens(self, launcher: Launcher, command: HarnessCommand) -> bool:
        return not all(map(command.has, _TIME_FLAGS))

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        # Where the listing gave no names, it still says how many results the first launch has.
        expected = 0 if launcher.known_names else len(cargo.listed(launcher, command))
        seconds = _COUNTED_SECONDS if launcher.site.iterations else launcher.seconds
        # Fractions of a second came in 0.4, along with --quick.
        if not launcher.once("--quick", lambda: _has_quick(launcher, command)):
            seconds = 1 if launcher.is_shortest else None
        for flag in _TIME_FLAGS if seconds else ():
            command = command.with_default(flag, f"{seconds:g}")
        command = command.with_switch("--noplot", "-n")
        command = command.with_default("--sample-size", "10", "--quick")
        command = command.with_default("--nresamples", "1001")  # 1,000 or fewer get a warning.
        home = launcher.empty_folder()

        def read(outcome: Outcome) -> Report:
            report = _read_launch(launcher, outcome, home)
            if len(report.benchmarks) < expected:
                report.fault = CUT_SHORT
            return report

        return launcher.measure(command, read, {"CRITERION_HOME": home})

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        descriptions = _descriptions(saved.path)
        if descriptions:
            run = _read_folder(saved.path).as_run("criterion", saved.path)
            yield replace(run, files=descriptions)


def _has_quick(launcher: Launcher, command: HarnessCommand) -> bool:
    return any("--quick" in line for line in launcher.ask(command.plus("--help"), "help").lines())


def _is_bare(command: HarnessCommand, index: int) -> bool:
    """Whether a word is neither a flag nor known as the value of one."""
    word, before = command.words[index], command.words[index - 1]
    if before == "--bench":  # It takes a value only as cargo's flag.
        return not word.startswith("-") and command.index_of(cargo.PROGRAMS) is None
    return not word.startswith("-") and not _TAKES_VALUE.fullmatch(before)


def _matches_all(pattern: str, names: Sequence[str]) -> bool:
    try:
        return all(re.search(pattern, name) for name in names)
    except re.error:
        return False


def _read_launch(launcher: Launcher, outcome: Outcome, home: str) -> Report:
    report = Report()
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "criterion")
        with suppress(FileNotFoundError):
            launcher.site.get(home, copy)
        text = without_colours(text_of(outcome.stdout))
        programs = [each for each in cargo.programs(text) if "package" in each[0]]
        for origin, output in programs or [({}, text)]:
            own = copy / origin["package"] / origin["target"] if origin else copy
            for result in _results_of_program(own, output):
                result.details = {ORIGIN: origin} if origin else {}
                if launcher.site.iterations:
                    sample = _descriptions(own)[0].with_name("sample.json")
                    result.details[ITERATIONS_DETAIL] = json.loads(read_text(sample))["iters"][-1]
                report.add(result)
    return report


def _results_of_program(folder: Path, output: str) -> Iterator[Result]:
    """Two groups that use one id share a folder, so their times are read from the output."""
    printed = defaultdict(list)
    for line in _PRINTED.finditer(output):
        if line["unit"] not in SECONDS:  # The files name no unit.
            raise Failure(
                f"It measures {line['unit']}, and benchlab reads only criterion's wall time. "
                "Use --harness libtest, and add `--output-format bencher` to the command."
            )
        printed[line["title"]].append(float(line["value"]) * SECONDS[line["unit"]])
    for description in _descriptions(folder):
        result = _read_benchmark(description)
        times = printed[json.loads(read_text(description))["title"]]
        if len(times) > 1:
            yield from (timed(result.name, seconds) for seconds in times)
        else:
            yield result


def _read_folder(folder: Path) -> Report:
    report = Report()
    for description in _descriptions(folder):
        with at(str(description.parent.relative_to(folder))):
            report.add(_read_benchmark(description))
    return report


def _descriptions(folder: Path) -> list[Path]:
    """A benchmark's path is its group, function and value, of which two may be absent."""
    patterns = ["*/" * depth + "new/benchmark.json" for depth in range(4)]
    return sorted(path for pattern in patterns for path in folder.glob(pattern))


def _read_benchmark(description: Path) -> Result:
    benchmark = json.loads(read_text(description))
    sample = json.loads(read_text(description.with_name("sample.json")))
    batches = zip(sample["times"], sample["iters"], strict=True)
    value = statistics.median(amount(time) / count for time, count in batches)
    name, unit = benchmark["full_id"].strip(), _unit(description.with_name("raw.csv"))
    if unit != "ns":
        return Result({unit: Measurement(value, unit)}, name)
    seconds = value / 1e9
    result = timed(name, seconds)
    sizes = benchmark.get("throughput") or {}
    if both := sizes.get("ElementsAndBytes"):
        sizes = {"Bytes": both["bytes"], "Elements": both["elements"]}
    for metric, (kind, size) in zip(
        ("throughput", "items_per_second"), sizes.items(), strict=False
    ):
        if kind in _THROUGHPUT_UNITS and seconds:
            result.metrics[metric] = Measurement(size / seconds, _THROUGHPUT_UNITS[kind], "higher")
    return result


def _unit(table: Path) -> str:
    """Only raw.csv names the unit. From 0.4, criterion writes it only with a feature."""
    for row in csv.DictReader(text_of(table).splitlines()):
        return row.get("unit") or "ns"
    return "ns"
