"""JMH, started as `java -jar benchmarks.jar` or by its main class, and its JSON."""

import json
import math
import re
import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchlab.results.importing.reading import (
    ImportedRun,
    SavedResults,
    amount,
    at,
    has_key,
    typed_param,
)
from benchlab.results.importing.report import TIME, Report, timed
from benchlab.results.record import identity
from benchlab.results.sample import Measurement, Result
from benchlab.suites.harnesses.base import Harness, Names, exact_pattern
from benchlab.suites.harnesses.command import HarnessCommand
from benchlab.suites.harnesses.launcher import Launcher, require
from benchlab.targets.base import Outcome
from benchlab.text import log_lines

# One fork, with a longer warm-up than other harnesses get, for the JIT compiler.
_DEFAULTS = {"-rf": "json", "-f": "1", "-wi": "3", "-w": "500ms", "-i": "1", "-r": "500ms"}
_PARAMETER = re.compile(r"(\w+) = (.*?)(?=, \w+ = |\)$)")

_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "hr": 3600, "day": 86400}

_ALLOCATION_RATE = re.compile(r"gc\.(alloc\.rate|churn\.[^.]+)")
"""These rise with waste and also with speed, so they have no direction. Their `.norm` has one."""

Entry = Mapping[str, Any]


class Jmh(Harness):
    title = "JMH"
    saves = "-rf json"
    usual_output = r"^# JMH version: |^Benchmark .* Mode +Cnt +Score"

    def narrow(
        self, launcher: Launcher, command: HarnessCommand, kept: Names, dropped: Names
    ) -> HarnessCommand:
        return command.plus(f"-e={exact_pattern(dropped)}")

    def run(self, launcher: Launcher, command: HarnessCommand) -> Report:
        require(command, ["-rf"], "json")
        for flag, value in _DEFAULTS.items():
            command = command.with_default(flag, value)
        if command.has("-o", "-v") or command.redirections:  # Then the log may not name a failure.
            command = command.with_default("-foe", "true")
        command, path = launcher.with_report_file(command, launcher.empty_folder(), "-rff")
        return launcher.measure(command, lambda outcome: _read_launch(launcher, outcome, path))

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        if has_key(saved.rows, "primaryMetric"):
            yield _read_entries(saved.rows).as_run("jmh", saved.path)


def _read_launch(launcher: Launcher, outcome: Outcome, path: str) -> Report:
    report = _read_entries(json.loads(launcher.fetch_text(path).strip() or "[]"))
    benchmarks = [*report.benchmarks, *([failure] for failure in _failures(outcome))]
    latest = {identity(forks[0].name, forks[0].params): forks for forks in benchmarks}
    report.benchmarks = list(latest.values())
    return report


def _failures(outcome: Outcome) -> list[Result]:
    """JMH omits a failed benchmark from its JSON and exits 0. Only its log tells."""
    failures = []
    result = None
    awaits_message = False
    for line in log_lines(outcome.stdout):
        if line.startswith("# Benchmark: "):
            result = Result(name=line.removeprefix("# Benchmark: ").strip(), status="failed")
        elif result and line.startswith("# Parameters: "):
            result.params = {key: typed_param(value) for key, value in _PARAMETER.findall(line)}
        elif result and "<forked VM failed" in line:
            result.message = result.message or line.strip()
            failures.append(result)
        elif result and "<failure" in line:
            awaits_message = True
            failures.append(result)
        elif result and awaits_message and line.strip():
            result.message = line.strip()
            awaits_message = False
    return failures


def _read_entries(entries: Sequence[Entry]) -> Report:
    """The params are JMH's, and `mode` for a benchmark that ran in several modes."""
    modes = defaultdict(set)
    with at("a benchmark"):
        for entry in entries:
            modes[entry["benchmark"].strip()].add(entry["mode"])
    report = Report()
    for entry in entries:
        name = entry["benchmark"].strip()
        with at(name):
            params = {key: typed_param(value) for key, value in (entry.get("params") or {}).items()}
            if len(modes[name]) > 1:
                params["jmh_mode" if "mode" in params else "mode"] = entry["mode"]
            primary = entry["primaryMetric"]
            # A fork's iterations share one JVM, so each fork is one repetition.
            forks = [_fork(name, score, primary["scoreUnit"]) for score in _fork_scores(primary)]
            forks[0].params = params
            for label, metric in (entry.get("secondaryMetrics") or {}).items():
                _add_secondary(report, forks, label.replace("\N{MIDDLE DOT}", ""), metric)
        report.add(*forks)
    return report


def _fork(name: str, score: float, unit: str) -> Result:
    numerator, _, denominator = unit.partition("/")
    if numerator in _SECONDS:
        return timed(name, amount(score) * _SECONDS[numerator])
    if numerator != "ops" or denominator not in _SECONDS:
        raise ValueError(f"the scoreUnit {unit!r:.20} is no time or throughput")
    if not score > 0:
        return Result(name=name, status="failed", message=f"Its throughput is {score:g}.")
    result = timed(name, _SECONDS[denominator] / score)
    result.metrics["throughput"] = Measurement(score / _SECONDS[denominator], "ops/s", "higher")
    return result


def _add_secondary(report: Report, forks: Sequence[Result], name: str, metric: Entry) -> None:
    if _ALLOCATION_RATE.fullmatch(name) or name in (TIME, "throughput"):
        return
    unit = metric["scoreUnit"]
    numerator = unit.partition("/")[0]
    # Old releases start the name of a percentile with the benchmark's method.
    name = re.sub(r".*(p[01]\.\d+)$", r"\1", name)
    for fork, score in zip(forks, filter(math.isfinite, _fork_scores(metric)), strict=False):
        if numerator in _SECONDS:
            fork.metrics[name] = Measurement(score * _SECONDS[numerator], "s")
        elif name.startswith("gc."):
            fork.metrics[name] = Measurement(score, unit)
        else:
            report.add_counter(fork, name, score, unit)


def _fork_scores(metric: Entry) -> list[float]:
    """A number that is not finite is written as text, such as "NaN"."""
    if "rawDataHistogram" in metric:
        return [_histogram_mean(fork) for fork in metric["rawDataHistogram"] if any(fork)]
    forks = [statistics.fmean(map(float, fork)) for fork in metric.get("rawData") or () if fork]
    return forks or [float(metric["score"])]


def _histogram_mean(iterations: Sequence[Sequence[Sequence[float]]]) -> float:
    bins = [pair for iteration in iterations for pair in iteration]
    return statistics.fmean([value for value, _ in bins], [count for _, count in bins])
