"""criterion, from 0.3.3. It writes a folder of files for each benchmark under CRITERION_HOME."""

import json
import re
import statistics
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchlab.results.importing.reading import ImportedRun, SavedResults, amount, at
from benchlab.results.importing.report import Report, timed
from benchlab.results.sample import Measurement, Result
from benchlab.suites.base import Failure
from benchlab.suites.harnesses import cargo
from benchlab.suites.harnesses.base import Harness, Names, exact_pattern
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher, text_of
from benchlab.targets.base import Outcome
from benchlab.text import read_text, without_colours

_TARGET_FLAGS = ("--bench", "--benches", "--lib", "--bin", "--bins", "--example", "--all-targets")
_TAKES_VALUE = re.compile(
    r"-[pFjsbc]|--(package|features|profile|target|jobs|color|exclude|config|sample-size|nresamples)"
    r"|--[\w-]*(time|baseline|level|threshold|format|path|dir|backend)"
)
_PRINTED_UNIT = re.compile(r"time: +\[[\d.]+ (\S+) ")
_TIME_UNITS = ("ps", "ns", "us", "\N{MICRO SIGN}s", "ms", "s")
_THROUGHPUT_UNITS = {"Bytes": "B/s", "BytesDecimal": "B/s", "Elements": "items/s", "Bits": "bit/s"}


class Criterion(Harness):
    title = "criterion"
    saves = "the folder target/criterion"
    usual_output = r"time: +\[[\d.]+ \S?s [\d.]+ \S?s [\d.]+ \S?s\]"

    def prepare(self, launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
        return cargo.ready_for_flags(_only_bench_targets(command))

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

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        # Fractions of a second came in 0.4, along with --quick.
        has_quick = launcher.once("--quick", lambda: _has_quick(launcher, command))
        seconds = f"{launcher.seconds:g}" if has_quick else "1"
        command = command.with_switch("--noplot", "-n")
        command = command.with_default("--warm-up-time", seconds)
        command = command.with_default("--measurement-time", seconds)
        command = command.with_default("--sample-size", "10", "--quick")
        command = command.with_default("--nresamples", "1001")  # 1,000 or fewer get a warning.
        home = launcher.empty_folder()
        env = {"CRITERION_HOME": home}
        return launcher.measure(command, lambda outcome: _read_launch(launcher, outcome, home), env)

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        descriptions = _descriptions(saved.path)
        if descriptions:
            run = _read_folder(saved.path).as_run("criterion", saved.path)
            yield replace(run, files=descriptions)


def _only_bench_targets(command: HarnessCommand) -> HarnessCommand:
    """Plain `cargo bench` also starts the library's libtest, which refuses criterion's flags."""
    if command.index_of(cargo.PROGRAMS) is None or command.has(*_TARGET_FLAGS):
        return command
    words = list(command.words)
    words.insert(words.index("--") if "--" in words else len(words), "--bench=*")
    return command.with_words(words)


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
    for unit in _PRINTED_UNIT.findall(without_colours(text_of(outcome.stdout))):
        if unit not in _TIME_UNITS:  # The files name no unit.
            raise Failure(f"It measures {unit}, and benchlab reads only criterion's wall time.")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "criterion")
        with suppress(FileNotFoundError):
            launcher.site.get(home, copy)
        return _read_folder(copy)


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
    seconds = statistics.median(amount(time) / count for time, count in batches) / 1e9
    result = timed(benchmark["full_id"].strip(), seconds)
    for kind, size in (benchmark.get("throughput") or {}).items():
        if kind in _THROUGHPUT_UNITS and seconds:
            result.metrics["throughput"] = Measurement(
                size / seconds, _THROUGHPUT_UNITS[kind], "higher"
            )
    return result
