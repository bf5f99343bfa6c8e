"""Benchmarks that live in a harness, such as Google Benchmark: one launch is one sample of each.

Each harness has a module here that adds its flags to the user's command. The readers of their
output are in `benchlab.results.importing`, where `results.import` shares them.
"""

import importlib
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from benchlab.suites.base import Result
from benchlab.text import without_colours

if TYPE_CHECKING:
    from benchlab.suites.site import Site
    from benchlab.targets.base import Outcome

# A line that each harness prints when it runs without our flags.
_USUAL_OUTPUT = {
    "google": r'^Benchmark +Time +CPU +Iterations|^ *"library_build_type": |^name,iterations,real_',
    "pytest": r"^Name \(time in \w+\) +\w|^benchmark: \d[\w.]* \(defaults: ",
    "go": r"^Benchmark\S*\s+\d+\s+[\d.]+ ns/op",
    "criterion": r"time: +\[[\d.]+ \S?s [\d.]+ \S?s [\d.]+ \S?s\]",
    "libtest": r"^test .* \.\.\. bench: +[\d,.]+ ns/iter",
    "catch2": r"^benchmark name +samples +iterations|<BenchmarkResults ",
    "jmh": r"^# JMH version: |^Benchmark .* Mode +Cnt +Score",
    "vitest": r"^ +name +hz +min +max +mean ",
    "llama-bench": r'^\| model .*\| +test \| +t/s \||"avg_ts": ',
}
_SEARCHED_BYTES = 16_000

HARNESS_NAMES = tuple(_USUAL_OUTPUT)
TAKE_ITERATIONS = ("google", "go")
"""The harnesses that can be told to run an exact number of iterations, and nothing else."""

Wanted = Callable[[str], bool] | None
"""Says by its name whether a benchmark is to be measured. None stands for all of them."""


class Runner(Protocol):
    """Runs a case's commands, with its environment, folder and deadline."""

    @property
    def site(self) -> "Site": ...

    @property
    def cwd(self) -> str: ...

    @property
    def env(self) -> Mapping[str, str]: ...

    def run(
        self,
        argv: Sequence[str],
        stage: str,
        *,
        env: Mapping[str, str] | None = None,
        check: bool = True,
    ) -> "Outcome": ...


def take_sample(harness: str, runner: Runner, argv: Sequence[str], wanted: Wanted) -> list[Result]:
    """Launch the user's command once, and return a result for each benchmark.

    There may be results that were not wanted. The list is empty only if the command has benchmarks
    and none is wanted. A command that cannot take the harness's flags raises `BadInput`.
    """
    # These are imported late to keep start-up short.
    # Unlike `lazy_imports`, import_module is safe in the threads of a pool.
    module = importlib.import_module(f"{__name__}.{harness.replace('-', '_')}")
    command = importlib.import_module(f"{__name__}.command").HarnessCommand.parse(argv)
    if runner.site.dry:
        wanted = None  # Nothing runs, so no names can be learnt.
    results: list[Result] = module.take_sample(runner, command, wanted)
    return results


def recognise(outcome: "Outcome") -> str | None:
    """The harness whose usual output this looks like. Only the ends of each stream are read."""
    text = without_colours(f"{_both_ends(outcome.stdout)}\n{_both_ends(outcome.stderr)}")
    for harness, pattern in _USUAL_OUTPUT.items():
        if re.search(pattern, text, re.MULTILINE):
            return harness
    return None


def _both_ends(log: Path) -> str:
    if not log.exists():
        return ""
    with log.open("rb") as file:
        start = file.read(_SEARCHED_BYTES)
        file.seek(max(file.tell(), log.stat().st_size - _SEARCHED_BYTES))
        return (start + file.read(_SEARCHED_BYTES)).decode(errors="replace")
