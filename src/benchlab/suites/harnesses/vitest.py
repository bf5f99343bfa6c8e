"""`vitest bench`, from 1.6. Only a benchmark's own options can shorten its sample."""

import json
import re

from benchlab.results.importing import vitest
from benchlab.results.importing.reading import Benchmarks, name_uniquely
from benchlab.results.record import Case
from benchlab.suites.base import Result
from benchlab.suites.harnesses import Runner, Wanted, sampling
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.targets.base import Outcome
from benchlab.text import log_lines, without_colours

_FILTER_FLAGS = ("--testNamePattern", "-t")
_GROUP = re.compile(r" \N{CHECK MARK} (.+?)( \d+ms)?")
_SKIPPED = re.compile(r" +\N{DOWNWARDS ARROW} (.+) \[skipped\]")


def take_sample(runner: Runner, command: HarnessCommand, wanted: Wanted) -> list[Result]:
    if command.index_of(["npm"]) is not None:
        command = command.with_switch("--")
    selection = sampling.select(sampling.seen_names(runner), wanted)
    if selection.is_empty:
        return []
    if selection.dropped:
        command = sampling.unless_too_long(_with_filter(command, selection.kept), command)
    folder = sampling.output_folder(runner)
    command, report = sampling.with_report_file(runner, command, folder, "--outputJson")
    # With no terminal, vitest does not go on to watch for changes.
    outcome = runner.run(command.argv, "run", check=False)

    def read() -> Benchmarks:
        text = sampling.fetch_text(runner, report)
        benchmarks = vitest.read_cases(json.loads(text)) if text else Benchmarks()
        if not command.has(*_FILTER_FLAGS):  # What a filter leaves out is shown as skipped too.
            benchmarks.cases += _skipped(outcome)
            name_uniquely(benchmarks.cases)
        return benchmarks

    return sampling.results_of(runner, outcome, read)


def _with_filter(command: HarnessCommand, kept: list[str]) -> HarnessCommand:
    """Versions join groups and names differently, so only the end of each name is matched."""
    ends = [sampling.without_copy_number(name).rpartition(vitest.SEPARATOR)[2] for name in kept]
    pattern = f"({'|'.join(map(sampling.escaped, dict.fromkeys(ends)))})$"
    given = command.value(*_FILTER_FLAGS)
    if given is not None:
        if command.before is not None:  # The shell may still have to expand it.
            return command
        pattern = f"^(?=.*(?:{given})).*{pattern}"
    return command.without(*_FILTER_FLAGS).plus(f"--testNamePattern={pattern}")


def _skipped(outcome: Outcome) -> list[Case]:
    """The JSON omits a skipped benchmark. The table of its group names it."""
    names = []
    group = ""
    for line in map(without_colours, log_lines(outcome.stdout)):
        heading = _GROUP.fullmatch(line)
        skipped = _SKIPPED.fullmatch(line)
        if heading:
            group = heading[1]
        elif skipped and group:
            names.append(group + vitest.SEPARATOR + skipped[1])
    return [Case(name, status="skipped", message="It was skipped.") for name in names]
