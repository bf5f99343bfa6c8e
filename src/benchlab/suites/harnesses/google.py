"""Google Benchmark."""

from benchlab.errors import BadInput
from benchlab.results.importing import google
from benchlab.results.importing.reading import TIME, Benchmarks
from benchlab.suites.base import Failure, Result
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
    site = runner.site
    if site.iterations:
        command = _with_iterations(runner, command, site.iterations)
    elif not sampling.is_set(runner, "BENCHMARK_MIN_TIME"):
        # Before 1.8 a suffix is refused. Later releases ask for one, but take a bare number.
        command = command.with_default("--benchmark_min_time", str(site.sample_seconds))
    command = command.with_default("--benchmark_out_format", "json")
    folder = sampling.output_folder(runner)
    command, report = sampling.with_report_file(runner, command, folder, "--benchmark_out")
    outcome = runner.run(command.argv, "run", check=False)
    return sampling.results_of(runner, outcome, lambda: _read(runner, report))


def _with_iterations(runner: Runner, command: HarnessCommand, iterations: int) -> HarnessCommand:
    def takes_iterations() -> bool:
        probe = command.plus("--benchmark_min_time=1x", "--benchmark_list_tests=true")
        outcome = runner.run(probe.argv, "list", check=False)
        return not outcome.status and not any("expected to be" in line for line in outcome.lines())

    if not runner.site.once(("takes iterations", runner.site.name), takes_iterations):
        raise BadInput(
            "--count must fix the number of iterations, which Google Benchmark allows only "
            "from release 1.8. Build the program with a later one."
        )
    return command.plus(
        f"--benchmark_min_time={iterations}x",
        "--benchmark_min_warmup_time=0",
        "--benchmark_repetitions=1",
    )


def _list(runner: Runner, command: HarnessCommand) -> list[str]:
    listing = command.plus("--benchmark_list_tests=true", "--benchmark_format=console")
    outcome = runner.run(listing.argv, "list")
    return [line for line in log_lines(outcome.stdout) if line]


def _read(runner: Runner, report: str) -> Benchmarks:
    text = sampling.fetch_text(runner, report)
    if not text:
        return Benchmarks()
    rows = google.load(text)["benchmarks"]
    benchmarks = google.read_cases(rows)
    wanted = runner.site.iterations
    if wanted and [row.get("iterations") for row in rows] != [wanted]:
        raise Failure(
            "Its instructions cannot be counted, because it sets its own iterations, "
            "repetitions or threads. Leave it out with --filter."
        )
    for case in benchmarks.cases:
        if TIME in case.metrics:
            case.metrics[f"{TIME}_counter"] = case.metrics.pop(TIME)
        if case.metrics:
            case.metrics = {TIME: case.metrics.pop("real_time"), **case.metrics}
    return benchmarks
