"""Google Benchmark."""

from benchlab.results.importing import google
from benchlab.results.importing.reading import TIME, Benchmarks, at
from benchlab.suites.base import Result
from benchlab.suites.harnesses import Runner, Wanted, sampling
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.text import log_lines


def take_sample(runner: Runner, command: HarnessCommand, wanted: Wanted) -> list[Result]:
    sampling.require(command, ["--benchmark_out_format"], "json")
    if wanted:
        names = sampling.listed_names(runner, lambda: _list(runner, command))
        selected = sampling.selection(names, wanted)
        if selected == []:
            return []
        if selected:
            # The list obeyed the user's filter, and the last filter counts.
            command = command.plus(f"--benchmark_filter={sampling.exact_pattern(selected)}")
    if not sampling.is_set(runner, "BENCHMARK_MIN_TIME"):
        # Before 1.8 a suffix is refused. Later releases ask for one, but take a bare number.
        command = command.with_default("--benchmark_min_time", str(sampling.SAMPLE_SECONDS))
    command = command.with_default("--benchmark_out_format", "json")
    command, report = sampling.with_report_file(runner, command, "--benchmark_out")
    outcome = runner.run(command.argv, "run", check=False)
    return sampling.results_of(runner, outcome, sampling.fetch_text(runner, report), _parse)


def _list(runner: Runner, command: HarnessCommand) -> list[str]:
    listing = command.plus("--benchmark_list_tests=true", "--benchmark_format=console")
    outcome = runner.run(listing.argv, "list")
    return [line for line in log_lines(outcome.stdout) if line]


def _parse(text: str) -> Benchmarks:
    with at("the JSON"):
        benchmarks = google.read_cases(google.load(text)["benchmarks"])
    for case in benchmarks.cases:
        if case.metrics:
            if TIME in case.metrics:
                case.metrics[f"{TIME}_counter"] = case.metrics.pop(TIME)
            case.metrics = {TIME: case.metrics.pop("real_time"), **case.metrics}
    return benchmarks
