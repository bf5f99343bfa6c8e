"""What one report of a harness says. A live run and `results.import` both start from it."""

import math
import statistics
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

from benchlab.results.cases import grouped
from benchlab.results.importing.counters import direction
from benchlab.results.importing.reading import ImportedRun, members, name_uniquely, stamp
from benchlab.results.origins import COPIES, ORIGIN, varied_keys
from benchlab.results.record import Better, Case, Run
from benchlab.results.replay import add_measurements
from benchlab.results.sample import Measurement, Result

TIME = "time"
"""The primary metric of a harness's benchmark, in seconds an iteration."""

CUT_SHORT = "Its output ends before its last benchmark does."


@dataclass
class Report:
    """The benchmarks of one report, under the harness's own names."""

    benchmarks: list[list[Result]] = field(default_factory=list)
    """For each benchmark, a result for each repetition. Two benchmarks may have one name."""
    warnings: list[str] = field(default_factory=list)
    unknown_directions: set[str] = field(default_factory=set)
    """Metrics that count as lower-is-better only because nothing says otherwise."""
    fault: str | None = None
    """Why benchmarks may be missing, as after a crash. A fault fails a launch and an import."""

    @property
    def names(self) -> list[str]:
        return [repetitions[0].name for repetitions in self.benchmarks]

    @property
    def has_failures(self) -> bool:
        return any(_outcome(each).status == "failed" for each in self.benchmarks)

    def add(self, *repetitions: Result) -> None:
        """Add one benchmark. Its first result gives the name, params and details."""
        self.benchmarks.append(list(repetitions))

    def fail(self, name: str, message: str) -> None:
        self.add(Result(name=name, status="failed", message=message))

    def add_counter(
        self,
        result: Result,
        name: str,
        value: float,
        unit: str = "",
        resolution: float | None = None,
        better: Better | None = None,
    ) -> None:
        """Give a result a metric, if it is finite. Without `better`, its name or unit decides."""
        if not math.isfinite(value):
            return
        better = better or direction(name) or direction(unit)
        if not better:
            self.unknown_directions.add(name)
        result.metrics[name] = Measurement(value, unit, better or "lower", resolution)

    def medians(self) -> list[Result]:
        """One result for each benchmark. Repetitions in one launch share its memory layout."""
        results = self._identified()
        for result, repetitions in zip(results, self.benchmarks, strict=True):
            taken = defaultdict(list)
            for repetition in repetitions:
                for name, measurement in repetition.metrics.items():
                    taken[name].append(measurement)
            for name, measurements in taken.items():
                median = statistics.median(each.value for each in measurements)
                result.metrics[name] = replace(measurements[0], value=median)
        return results

    def as_run(
        self,
        suite: str,
        path: Path,
        *,
        started: datetime | None = None,
        machine: Any = None,
        revision: str | None = None,
    ) -> ImportedRun:
        """A run in which each repetition is a sample."""
        run = Run(suite, started=stamp(started), revision=revision, warnings=self.warnings)
        run.members = members(machine)
        for result, repetitions in zip(self._identified(), self.benchmarks, strict=True):
            case = Case(result.name, result.params, result.status, message=result.message)
            case.details = result.details
            for index, repetition in enumerate(each for each in repetitions if each.metrics):
                add_measurements(case, repetition.metrics, "measure", index)
            case.primary = next(iter(case.metrics), None)
            run.cases.append(case)
        if self.fault:
            run.cases.append(Case(suite, status="failed", message=self.fault))
        return ImportedRun(run, path, unknown_directions=sorted(self.unknown_directions))

    def _identified(self) -> list[Result]:
        """For each benchmark a result without metrics, whose name and params no other has."""
        results = []
        for repetitions in self.benchmarks:
            outcome = _outcome(repetitions)
            result = replace(
                repetitions[0], metrics={}, status=outcome.status, message=outcome.message
            )
            results.append(result)
        for group in _namesakes(results):
            origins = [result.details.get(ORIGIN, {}) for result in group]
            varied = varied_keys(origins)
            for result, origin in zip(group, origins, strict=True):
                result.params = {**result.params, **{key: origin.get(key, "") for key in varied}}
        for group in _namesakes(results):
            # Only their order tells these apart, and it says nothing once their number changes.
            for result in group:
                origin = {**result.details.get(ORIGIN, {}), COPIES: len(group)}
                result.details = {**result.details, ORIGIN: origin}
        name_uniquely(results)
        return results


def timed(name: str, seconds: float, resolution: float | None = None) -> Result:
    """A benchmark's result with its time for one iteration."""
    return Result({TIME: Measurement(seconds, "s", "lower", resolution)}, name)


def _namesakes(results: list[Result]) -> list[list[Result]]:
    """The groups of several results that have one name and the same params."""
    groups = grouped(results, lambda result: (result.name, str(result.params)))
    return [group for group in groups.values() if len(group) > 1]


def _outcome(repetitions: list[Result]) -> Result:
    """The repetition that decides a benchmark's status: one that failed, or else was skipped."""
    return min(repetitions, key=lambda each: ("failed", "skipped", "passed").index(each.status))
