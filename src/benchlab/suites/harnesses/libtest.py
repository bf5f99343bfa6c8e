"""Rust's own `#[bench]` harness. It has no flag for a shorter sample."""

from collections.abc import Sequence

from benchlab.results.importing import libtest
from benchlab.results.importing.reading import Benchmarks, unique
from benchlab.suites.base import Result
from benchlab.suites.harnesses import Runner, Wanted, cargo, sampling
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.targets.base import Outcome
from benchlab.text import log_lines

_LISTED = ": benchmark"


def take_sample(runner: Runner, command: HarnessCommand, wanted: Wanted) -> list[Result]:
    sampling.require(command, ["--format"], "pretty", "terse")
    command = cargo.ready_for_flags(command)
    names = sampling.listed_names(runner, lambda: _list(runner, command))
    selection = sampling.select(names, wanted)
    if selection.is_empty:
        return []
    kept = "\n".join(selection.kept)
    # --skip drops every name that contains its text.
    skips = [f"--skip={name}" for name in selection.dropped if name not in kept]
    command = sampling.unless_too_long(command.plus(*skips), command)
    outcome = runner.run(command.argv, "run", check=False)
    return sampling.results_of(runner, outcome, lambda: _read(runner, outcome, names))


def _list(runner: Runner, command: HarnessCommand) -> list[str]:
    lines = log_lines(runner.run(command.plus("--list").argv, "list").stdout)
    return list(unique(line.removesuffix(_LISTED) for line in lines if line.endswith(_LISTED)))


def _read(runner: Runner, outcome: Outcome, names: Sequence[str]) -> Benchmarks:
    text = sampling.text_of(outcome.stdout)
    if text.count("\nrunning ") > text.count("\ntest result: "):
        sampling.stopped_early(runner, outcome)
    return libtest.read_cases(text, set(names))
