"""Google Benchmark."""

from benchlab.results.importing import google
from benchlab.results.importing.reading import TIME, Benchmarks
from benchlab.suites.base import Result
from benchlab.suites.harnesses import Runner, Wanted, sampling
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.text import log_lines


def take_sample(runner: Runner, command: HarnessCommand, wanted: Wanted) -> list[Result]:
    sampling.require(command, ["--benchmark_out_format"], "json")
    if wanted:
        names = sampling.listed_names(runner, lambda: _list(runner, command))
        selection = sampling.select(names, wanted)
        if selection.is_empty:
            return []
        if selection.dropped:
            # The list obeyed the user's filter, and the last filter counts.
            narrowed = command.plus(f"--benchmark_filter={sampling.exact_pattern(selection.kept)}")
            command = sampling.unless_too_long(narrowed, command)
    if not sampling.is_set(runner, "BENCHMARK_MIN_TIME"):
        # Before 1.8 a suffix is refused. Later releases ask for one, but take a bare number.
        command = command.with_default("--benchmark_min_time", str(sampling.SAMPLE_SECONDS))
    command = command.with_default("--benchmark_out_format", "json")
    folder = sampling.output_folder(runner)
    command, report = sampling.with_report_file(runner, command, folder, "--benchmark_out")
    outcome = runner.run(command.argv, "run", check=False)
    return sampling.results_of(runner, outcome, lambda: _read(runner, report))


def _list(runner: Runner, command: HarnessCommand) -> list[str]:
    listing = command.plus("--benchmark_list_tests=true", "--benchmark_format=console")
    outcome = runner.run(listing.argv, "list")
    return [line for line in log_lines(outcome.stdout) if line]


def _read(runner: Runner, report: str) -> Benchmarks:
    text = sampling.fetch_text(runner, report)
    if not text:
        return Benchmarks()
    benchmarks = google.read_cases(google.load(text)["benchmarks"])
    for case in benchmarks.cases:
        if TIME in case.metrics:
            case.metrics[f"{TIME}_counter"] = case.metrics.pop(TIME)
        if case.metrics:
            case.metrics = {TIME: case.metrics.pop("real_time"), **case.metrics}
    return benchmarks
