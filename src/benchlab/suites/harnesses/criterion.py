"""criterion, from 0.3.3. It writes a folder of files for each benchmark under CRITERION_HOME."""

import re
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from benchlab.results.importing import criterion
from benchlab.results.importing.reading import Benchmarks
from benchlab.suites.base import Failure, Result
from benchlab.suites.harnesses import Runner, Wanted, cargo, sampling
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.targets.base import Outcome
from benchlab.text import without_colours

_TARGET_FLAGS = ("--bench", "--benches", "--lib", "--bin", "--bins", "--example", "--all-targets")
_TAKES_VALUE = re.compile(
    r"-[pFjsbc]|--(package|features|profile|target|jobs|color|exclude|config|sample-size|nresamples)"
    r"|--[\w-]*(time|baseline|level|threshold|format|path|dir|backend)"
)
_PRINTED_UNIT = re.compile(r"time: +\[[\d.]+ (\S+) ")
_TIME_UNITS = ("ps", "ns", "us", "\N{MICRO SIGN}s", "ms", "s")


def take_sample(runner: Runner, command: HarnessCommand, wanted: Wanted) -> list[Result]:
    command = cargo.ready_for_flags(_only_bench_targets(command))
    whole = command
    names = sampling.seen_names(runner)
    selection = sampling.select(names, wanted)
    if selection.is_empty:
        return []
    if selection.dropped:
        command = sampling.unless_too_long(_with_filter(command, names, selection.kept), command)
    seconds = runner.site.once(("criterion", runner.site.name), lambda: _seconds(runner, whole))
    command = command.with_switch("--noplot", "-n")
    command = command.with_default("--warm-up-time", seconds)
    command = command.with_default("--measurement-time", seconds)
    command = command.with_default("--sample-size", "10", "--quick")
    command = command.with_default("--nresamples", "1001")  # 1,000 or fewer get a warning.
    home = sampling.output_folder(runner)
    outcome = runner.run(command.argv, "run", env={"CRITERION_HOME": home}, check=False)
    return sampling.results_of(runner, outcome, lambda: _read(runner, outcome, home))


def _only_bench_targets(command: HarnessCommand) -> HarnessCommand:
    """Plain `cargo bench` also starts the library's libtest, which refuses criterion's flags."""
    if command.index_of(cargo.PROGRAMS) is None or command.has(*_TARGET_FLAGS):
        return command
    words = list(command.words)
    words.insert(words.index("--") if "--" in words else len(words), "--bench=*")
    return command.with_words(words)


def _seconds(runner: Runner, command: HarnessCommand) -> str:
    """The time to ask for. Fractions of a second came in 0.4, along with --quick."""
    outcome = runner.run(command.plus("--help").argv, "help")
    if any("--quick" in line for line in outcome.lines()):
        return str(runner.site.sample_seconds)
    return "1"


def _with_filter(
    command: HarnessCommand, names: Sequence[str], kept: Sequence[str]
) -> HarnessCommand:
    """criterion takes one filter, as a bare word, so ours replaces the user's."""
    words = list(command.words)
    start = 1
    if command.index_of(cargo.PROGRAMS) is not None and "bench" in words:
        start = words.index("bench") + 1
    bare = [index for index in range(start, len(words)) if _is_bare(command, index)]
    if not bare:
        return command.plus(sampling.exact_pattern(kept))
    if _matches_all(words[bare[-1]], names):
        words[bare[-1]] = sampling.exact_pattern(kept)
        return command.with_words(word for word in words if word != "--exact")
    return command  # The word may be a filter or a wrapper's argument, so run everything.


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


def _read(runner: Runner, outcome: Outcome, home: str) -> Benchmarks:
    for unit in _PRINTED_UNIT.findall(without_colours(sampling.text_of(outcome.stdout))):
        if unit not in _TIME_UNITS:  # The files name no unit.
            raise Failure(f"It measures {unit}, and benchlab reads only criterion's wall time.")
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "criterion")
        with suppress(FileNotFoundError):
            runner.site.get(home, copy)
        return criterion.read_cases(copy)
