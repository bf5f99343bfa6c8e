"""Takes one sample of each benchmark of a harness, and checks that none is lost."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from benchlab.results.importing.reading import unique
from benchlab.results.sample import Result
from benchlab.suites.base import Failure
from benchlab.suites.harnesses import HARNESSES, find_harness
from benchlab.suites.harnesses.base import Harness, Names
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.durations import Durations, Taken
from benchlab.suites.harnesses.launcher import Launcher
from benchlab.targets.base import Outcome
from benchlab.text import without_colours

if TYPE_CHECKING:
    from benchlab.suites.custom.runner import Runner

MAX_COMMAND_CHARACTERS = 20_000
"""A longer command may be too much for the system or a regex engine, so it gets no filter."""

_SEARCHED_BYTES = 16_000

Wanted = Callable[[str], bool]
"""Says by its name whether a benchmark is to be measured."""


def take_sample(
    name: str,
    runner: "Runner",
    argv: Sequence[str],
    wanted: Wanted,
    before_each: Callable[[], None],
) -> list[Result]:
    """Launch the user's command, and return a result for each benchmark.

    There may be results that were not wanted. The list is empty only if the command has benchmarks
    and none is wanted. A command that cannot take the harness's flags raises `BadInput`.
    """
    harness, site = find_harness(name), runner.site
    launcher = Launcher(runner, before_each, site.sample_seconds)
    command = harness.prepare(launcher, HarnessCommand.parse(argv))
    known = launcher.once("benchmarks", lambda: harness.list_benchmarks(launcher, command))
    launch = partial(_launch, harness, launcher, command)
    first = None if known else launch([], site.sample_seconds, False)
    kept = _select(known, wanted)
    if not kept:
        return []
    # A count fixes the iterations, a profile chooses its own durations, and a trace gives no time.
    if site.iterations or site.wrapper or site.traced or not harness.shortens(launcher, command):
        taken = first or launch(kept, site.sample_seconds, False)
    else:
        taken = Durations(launcher, launch).sample(kept, first)
    return [result for _, result in taken]


def _launch(
    harness: Harness,
    launcher: Launcher,
    command: HarnessCommand,
    kept: Names,
    seconds: float | None,
    is_check: bool,
) -> Taken:
    """Run these benchmarks, or all if none is known yet. Each of them gets a result or fails."""
    known = launcher.known_names
    needed = set(kept)
    dropped = [name for name in known if name not in needed]
    if dropped:
        narrowed = harness.narrow(launcher, command, kept, dropped)
        if sum(map(len, narrowed.words)) <= MAX_COMMAND_CHARACTERS:
            command = narrowed
    launcher.seconds, launcher.is_check = seconds, is_check
    report = harness.run(launcher, command)
    if not report.benchmarks:
        raise Failure(
            "It reported no benchmark. Check the command's own filter, and that it is a program "
            "of this harness."
        )
    if not known:
        known += report.names
    if not harness.lists_other_tests:
        for lost in (Counter(kept) - Counter(report.names)).elements():
            report.fail(lost, "The harness has this benchmark, but gave no result for it.")
    results = report.medians()
    primaries = {next(iter(result.metrics), "") for result in results}
    for metric in sorted(primaries & report.unknown_directions):
        report.warnings.append(
            f"The gate takes a lower {metric} as better, since its benchmark gives no time and no "
            f"direction. In Go, print the line `Unit {metric} better=higher` to change that."
        )
    for warning in report.warnings:
        launcher.site.warn(warning)
    for result in results:
        result.stage = "run"  # A check may follow, and its output says nothing about a failure.
    return list(zip(report.names, results, strict=True))


def _select(known: Sequence[str], wanted: Wanted) -> list[str]:
    """The names to run. No filter can part the benchmarks that share a name."""
    chosen = set()
    for name, numbered in zip(known, unique(known), strict=True):
        if wanted(numbered):
            chosen.add(name)
    return [name for name in known if name in chosen]


def recognise(outcome: Outcome) -> str | None:
    """The harness whose usual output this looks like. Only the ends of each stream are read."""
    text = without_colours(f"{_both_ends(outcome.stdout)}\n{_both_ends(outcome.stderr)}")
    for name in HARNESSES:
        if re.search(find_harness(name).usual_output, text, re.MULTILINE):
            return name
    return None


def _both_ends(log: Path) -> str:
    if not log.exists():
        return ""
    with log.open("rb") as file:
        start = file.read(_SEARCHED_BYTES)
        file.seek(max(file.tell(), log.stat().st_size - _SEARCHED_BYTES))
        return (start + file.read(_SEARCHED_BYTES)).decode(errors="replace")
