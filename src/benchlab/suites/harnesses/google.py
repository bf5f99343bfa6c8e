"""Google Benchmark and its JSON."""

import itertools
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from benchlab.results.importing.counters import GOOGLE_ROW_KEYS
from benchlab.results.importing.reading import ImportedRun, SavedResults, members, moment, stamp
from benchlab.results.importing.report import TIME, Report
from benchlab.results.importing.values import amount, at, is_number
from benchlab.results.sample import Measurement, Result
from benchlab.suites.base import Failure
from benchlab.suites.harnesses.base import Harness, Names, exact_pattern
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher, require
from benchlab.suites.stopwatch import ITERATIONS_DETAIL, Stopwatch
from benchlab.text import log_lines

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_COUNTER_UNITS = {"bytes_per_second": "B/s", "items_per_second": "items/s"}

_COUNTED_SECONDS = 0.2
"""How long a release before 1.8, which cannot fix its iterations, runs under the counter."""
_STATE = "benchmark::State::"

Row = Mapping[str, Any]


class _Instance(NamedTuple):
    """One registered benchmark. Two files or namespaces may register the same name."""

    place: tuple[int, int]
    """The index of its family, and its index in that family."""
    name: str


class GoogleBenchmark(Harness):
    title = "Google Benchmark"
    saves = "--benchmark_out"
    usual_output = (
        r'^Benchmark +Time +CPU +Iterations|^ *"library_build_type": |^name,iterations,real_'
    )
    takes_iterations = True
    region = Stopwatch(
        starts=[f"{_STATE}StartKeepRunning()", f"{_STATE}ResumeTiming()"],
        stops=[f"{_STATE}FinishKeepRunning()", f"{_STATE}PauseTiming()"],
        resets=[f"{_STATE}StartKeepRunning()"],
    ).region("its timed loop")

    def prepare(self, launcher: Launcher, command: HarnessCommand) -> HarnessCommand:
        require(command, ["--benchmark_out_format"], "json")
        return command

    def list_benchmarks(self, launcher: Launcher, command: HarnessCommand) -> list[str]:
        """A program's `main` may print too. Its lines also come when no benchmark matches."""
        listing = command.plus("--benchmark_list_tests=true", "--benchmark_format=console")
        names = _printed(launcher, listing)
        if not names:
            return []
        own = _printed(launcher, listing.plus("--benchmark_filter=^$"))
        if own:  # Some of its lines may differ each time, as a date does.
            steady = set(_printed(launcher, listing)) - set(own)
            names = [name.removeprefix(own[-1]) for name in names if name in steady]
        return names

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        # The listing obeyed the user's filter, and the last filter counts.
        return command.plus(f"--benchmark_filter={exact_pattern(kept)}")

    def shortens(self, launcher: Launcher, command: HarnessCommand) -> bool:
        return not (command.has("--benchmark_min_time") or launcher.is_set("BENCHMARK_MIN_TIME"))

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        if launcher.site.iterations:
            command = _with_iterations(launcher, command, launcher.site.iterations)
        elif launcher.seconds and self.shortens(launcher, command):
            # Before 1.8 a suffix is refused. Later releases ask for one, but take a bare number.
            command = command.plus(f"--benchmark_min_time={launcher.seconds:g}")
        command = command.with_default("--benchmark_out_format", "json")
        folder = launcher.empty_folder()
        command, path = launcher.with_report_file(command, folder, "--benchmark_out")
        return launcher.measure(command, lambda outcome: _read_launch(launcher, path))

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        document = saved.document
        if saved.json_error and '"rms"' in saved.text:
            document = _load(saved.text)
        if isinstance(document.get("benchmarks"), list) and "context" in document:
            report = _read_rows(document["benchmarks"])
            with at("context"):
                yield _imported_run(report, document["context"], saved.path)


def _printed(launcher: Launcher, listing: HarnessCommand) -> list[str]:
    """A `main` that checks its results fails in a listing. Its first launch then gives names."""
    outcome = launcher.ask(listing, check=False)
    if outcome.timed_out:
        launcher.site.check(outcome)
    lines = [] if outcome.status else log_lines(outcome.stdout)
    return [line.strip() for line in lines if line.strip()]


def _with_iterations(
    launcher: Launcher, command: HarnessCommand, iterations: int
) -> HarnessCommand:
    def takes_iterations() -> bool:
        probe = command.plus("--benchmark_min_time=1x", "--benchmark_list_tests=true")
        outcome = launcher.ask(probe, check=False)
        return not outcome.status and not any("expected to be" in line for line in outcome.lines())

    command = command.plus("--benchmark_repetitions=1")
    if launcher.once("takes iterations", takes_iterations):
        return command.plus(f"--benchmark_min_time={iterations}x", "--benchmark_min_warmup_time=0")
    return command.plus(f"--benchmark_min_time={_COUNTED_SECONDS}")


def _read_launch(launcher: Launcher, path: str) -> Report:
    text = launcher.fetch_text(path)
    if not text:
        return Report()
    rows = _load(text)["benchmarks"]
    report = _read_rows(rows)
    if launcher.site.iterations:
        if len(rows) != 1 or rows[0].get("threads", 1) != 1:
            raise Failure(
                "It cannot be counted, because it sets its own repetitions or threads. "
                "Leave it out with --filter."
            )
        report.benchmarks[0][0].details[ITERATIONS_DETAIL] = rows[0].get("iterations")
    for result in itertools.chain(*report.benchmarks):
        if TIME in result.metrics:
            result.metrics[f"{TIME}_counter"] = result.metrics.pop(TIME)
        if result.metrics:
            result.metrics = {TIME: result.metrics.pop("real_time"), **result.metrics}
    return report


def _load(text: str) -> Any:
    """Parse JSON. Old releases write a complexity row's error as `"rms": 1%`, which is not JSON."""
    return json.loads(re.sub(r'(?<!\\)("rms"\s*:\s*)[-\w.]+%', r"\1null", text))


def _read_rows(rows: Sequence[Row]) -> Report:
    report = Report()
    repetitions = defaultdict(list)
    for index, instance in _sample_rows(rows, report.warnings):
        with at(f"benchmarks[{index}]"):
            repetitions[instance].append(_read_row(report, instance.name, rows[index]))
    # Random interleaving shuffles the rows, and namesakes are numbered in this order.
    for instance in sorted(repetitions, key=lambda instance: instance.place):
        report.add(*repetitions[instance])
    return report


def _imported_run(report: Report, context: Mapping[str, Any], path: Path) -> ImportedRun:
    program = re.split(r"[/\\]", context.get("executable") or "")[-1]
    source = report.as_run(program or "google-benchmark", path)
    run = source.run
    for case in run.cases:
        case.primary = "real_time"
    run.members = members(context.get("host_name"), cpu_count=context.get("num_cpus"))
    if context.get("cpu_scaling_enabled"):
        run.warnings.insert(0, "CPU frequency scaling was on, so the times may be noisy.")
    if context.get("date"):
        text = str(context["date"])[:60].strip()
        dates = _possible_dates(text)
        if len(dates) == 1:
            run.started = stamp(dates.pop())
        elif dates:
            source.date_problem = f"In the date '{text}', day and month could be swapped."
        else:
            source.date_problem = f"The date '{text}' is in no known format."
    return source


def _possible_dates(text: str) -> set[datetime]:
    """Old Windows builds write the locale's `%x %X`, with either day or month first."""
    iso = moment(text)
    if iso:
        return {iso}
    dates = set()
    for day in ("%m/%d/%y", "%d/%m/%y", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%Y/%m/%d"):
        for time in (" %H:%M:%S", " %I:%M:%S %p", "-%H:%M:%S"):
            with suppress(ValueError):
                dates.add(datetime.strptime(text, day + time).replace(tzinfo=UTC))
    return dates


def _sample_rows(rows: Sequence[Row], warnings: list[str]) -> list[tuple[int, _Instance]]:
    """The index and the benchmark of each row that is a sample.

    Aggregates are no samples. Where they are all that was kept, the median stands for the
    repetitions, or the mean in releases that have no median.
    """
    samples = []
    aggregates: dict[_Instance, dict[str, int]] = {}
    seen: Counter[tuple[object, ...]] = Counter()
    for index, (name, aggregate) in enumerate(_classify(rows)):
        row = rows[index]
        place = row.get("family_index", 0), row.get("per_family_instance_index", 0)
        if "family_index" not in row and (aggregate or "repetition_index" in row):
            # In older releases, a namesake shows only by having the same repetition again.
            repetition = name, aggregate or row["repetition_index"]
            place = 0, seen[repetition]
            seen[repetition] += 1
        if aggregate is None:
            samples.append((index, _Instance(place, name)))
        else:
            aggregates.setdefault(_Instance(place, name), {})[aggregate] = index
    sampled = {instance for _, instance in samples}
    for instance, indexes in aggregates.items():
        kind = "median" if "median" in indexes else "mean"
        if instance not in sampled and kind in indexes:
            samples.append((indexes[kind], instance))
            _warn_once(
                warnings,
                f"Some benchmarks reported only aggregates. Each has its {kind} as its one sample.",
            )
    return sorted(samples)


def _classify(rows: Sequence[Row]) -> list[tuple[str, str | None]]:
    """Each row's benchmark, and the name of its aggregate if it is one."""
    names = []
    for index, row in enumerate(rows):
        with at(f"benchmarks[{index}]"):
            names.append((row.get("run_name") or row["name"]).strip())
    repeated = _repeated_benchmarks(rows, names)
    kinds: list[tuple[str, str | None]] = []
    for row, name in zip(rows, names, strict=True):
        stem, _, suffix = name.rpartition("_")
        if "aggregate_name" in row:
            kinds.append((name, str(row["aggregate_name"])))
        elif "real_time" not in row and ("big_o" in row or "rms" in row):
            kinds.append((name, "complexity"))
        elif row.get("run_type") == "aggregate":
            kinds.append((stem, suffix))
        elif "run_type" in row or stem not in repeated:
            kinds.append((name, None))
        elif row.get("iterations") in (0, repeated[stem]):
            kinds.append((stem, suffix))
        else:
            kinds.append((name, None))
    return kinds


def _repeated_benchmarks(rows: Sequence[Row], names: Sequence[str]) -> dict[str, Any]:
    """The benchmarks that have aggregates, each with the `iterations` of its mean.

    Before `run_type` existed, only a suffix marked an aggregate. The library writes `_mean` and
    `_stddev` together, only after several repetitions, and with equal `iterations` or 0.
    """
    copies = Counter(names)
    iterations = {name: row.get("iterations") for name, row in zip(names, rows, strict=True)}
    repeated = {}
    for name, count in iterations.items():
        stem = name.removesuffix("_mean")
        deviation = f"{stem}_stddev"
        if stem == name or copies[stem] == 1 or deviation not in iterations:
            continue
        if iterations[deviation] in (0, count):
            repeated[stem] = count
    return repeated


def _read_row(report: Report, name: str, row: Row) -> Result:
    result = Result(name=name)
    if row.get("error_occurred"):
        result.status = "failed"
        result.message = str(row.get("error_message") or "It reported an error.")
    elif row.get("skipped"):
        result.status = "skipped"
        result.message = str(row.get("skip_message") or "It was skipped.")
    elif is_number(row["real_time"]) and not math.isfinite(row["real_time"]):
        result.status = "failed"
        result.message = f"Its real_time is {row['real_time']}, not a finite number."
    else:
        _add_metrics(report, result, row)
    return result


def _add_metrics(report: Report, result: Result, row: Row) -> None:
    unit = row.get("time_unit", "ns")
    if unit not in _PER_SECOND:
        raise ValueError(f"the time_unit {unit!r:.20} is none of {', '.join(_PER_SECOND)}")
    for name in ("real_time", "cpu_time"):
        result.metrics[name] = Measurement(amount(row[name]) / _PER_SECOND[unit], "s")
    for name, value in row.items():
        if name in GOOGLE_ROW_KEYS or not is_number(value):
            continue
        report.add_counter(result, name, value, _COUNTER_UNITS.get(name, ""))
        if not math.isfinite(value):
            warning = f"Values of the counter {name} that are not finite were left out."
            _warn_once(report.warnings, warning)


def _warn_once(warnings: list[str], warning: str) -> None:
    if warning not in warnings:
        warnings.append(warning)
