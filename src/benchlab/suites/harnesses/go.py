"""Go's benchmarks, from `go test` or from a binary of `go test -c`. Both take `-test.` flags."""

import re
from collections.abc import Sequence

from benchlab.errors import BadInput
from benchlab.results.importing import go
from benchlab.results.importing.reading import Benchmarks
from benchlab.suites.base import Result
from benchlab.suites.harnesses import Runner, Wanted, sampling
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.targets.base import Outcome

_DEFAULTS = {
    "run": "^$",
    "bench": ".",
    "benchmem": "true",
    "v": "true",  # Without it a skipped benchmark prints nothing.
}


def take_sample(runner: Runner, command: HarnessCommand, wanted: Wanted) -> list[Result]:
    if command.has(*_spellings("json")):
        raise BadInput("benchlab reads the plain output of Go's benchmarks. Leave out -json.")
    # -list omits sub-benchmarks, so the names come from the first launch.
    selection = sampling.select(sampling.seen_names(runner), wanted)
    if selection.is_empty:
        return []
    whole = command
    if selection.dropped:
        narrowed = _with_flag(
            command.without(*_spellings("bench")), "bench", _filter(selection.kept)
        )
        command = sampling.unless_too_long(narrowed, command)
    site = runner.site
    benchtime = f"{site.sample_seconds * 1000:g}ms"
    if site.iterations:
        command = _countable(command)
        benchtime = f"{site.iterations}x"
    for name, value in {**_DEFAULTS, "benchtime": benchtime}.items():
        if not command.has(*_spellings(name)):
            command = _with_flag(command, name, value)
    outcome = runner.run(command.argv, "run", check=False)
    return sampling.results_of(runner, outcome, lambda: _read(runner, whole, outcome))


def _countable(command: HarnessCommand) -> HarnessCommand:
    """The command without the flags that would change how often a benchmark runs."""
    if command.index_of(["go"]) is not None:
        raise BadInput(
            "--count would count Go's compiler too. Build the benchmarks with `go test -c`, "
            "and measure that program."
        )
    return command.without(*_spellings("benchtime"), *_spellings("count"))


def _spellings(name: str) -> list[str]:
    return [f"-{name}", f"--{name}", f"-test.{name}", f"--test.{name}"]


def _with_flag(command: HarnessCommand, name: str, value: str) -> HarnessCommand:
    """`go test` does not read the words after -args."""
    words = list(command.words)
    position = words.index("-args") if "-args" in words else len(words)
    words.insert(position, f"-test.{name}={value}")
    return command.with_words(words)


def _filter(names: Sequence[str]) -> str:
    """A pattern for each level of the names. One with more levels than a name would not run it."""
    levels = zip(*(name.split("/") for name in names), strict=False)
    return "/".join(map(sampling.exact_pattern, levels))


def _read(runner: Runner, command: HarnessCommand, outcome: Outcome) -> Benchmarks:
    text = sampling.text_of(outcome.stdout)
    several_packages = any(word.endswith("...") for word in command.words)
    benchmarks = go.read_cases(text, several_packages=several_packages)
    after_last_benchmark = text.rpartition("\nBenchmark")[2]
    if benchmarks.cases and not re.search(r"(PASS|FAIL)$", after_last_benchmark, re.MULTILINE):
        sampling.stopped_early(runner, outcome)
    return benchmarks
