"""llama.cpp's llama-bench. It has no filter, so every launch runs all of the command's tests."""

from benchlab.results.importing import llama_bench
from benchlab.results.importing.reading import Benchmarks
from benchlab.suites.base import Result
from benchlab.suites.harnesses import Runner, Wanted, sampling
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.targets.base import Outcome


def take_sample(runner: Runner, command: HarnessCommand, wanted: Wanted) -> list[Result]:
    sampling.require(command, ["--output", "-o"], "json", "jsonl")
    if sampling.select(sampling.seen_names(runner), wanted).is_empty:
        return []
    # It does not take FLAG=VALUE.
    if not command.has("--output", "-o"):
        command = command.plus("--output", "json")
    if not command.has("--repetitions", "-r"):
        command = command.plus("--repetitions", "1")
    outcome = runner.run(command.argv, "run", check=False)
    return sampling.results_of(runner, outcome, lambda: _read(outcome))


def _read(outcome: Outcome) -> Benchmarks:
    text = sampling.text_of(outcome.stdout)
    if not text:
        return Benchmarks()
    return llama_bench.read_cases(llama_bench.load(text))
