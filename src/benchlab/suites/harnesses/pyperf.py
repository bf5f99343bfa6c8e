"""pyperf's JSON. Each run is a process, so the mean of its values is one sample."""

import statistics
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from benchlab.results.importing.reading import (
    ImportedRun,
    SavedResults,
    at,
    has_key,
    moment,
)
from benchlab.results.importing.report import TIME, Report
from benchlab.results.sample import Measurement, Result
from benchlab.suites.harnesses.base import Tool

_METRICS = {"second": (TIME, "s"), "byte": ("peak_memory", "B"), "integer": ("value", "")}


class Pyperf(Tool):
    title = "pyperf"
    saves = "-o"

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        if has_key(saved.document.get("benchmarks"), "runs"):
            yield _read_suite(saved.document, saved.path)


def _read_suite(document: Mapping[str, Any], path: Path) -> ImportedRun:
    """Metadata that all runs or all benchmarks share is written once, a level higher."""
    report = Report()
    dates = []
    machine = None
    for index, benchmark in enumerate(document["benchmarks"]):
        with at(f"benchmarks[{index}]"):
            metadata = {**document.get("metadata", {}), **benchmark.get("metadata", {})}
            machine = machine or metadata.get("hostname")
            name = metadata["name"].strip()
            results = []
            metric, unit = _METRICS[metadata.get("unit", "second")]
            for run in benchmark["runs"]:
                dates.append(moment({**metadata, **run.get("metadata", {})}.get("date")))
                if run.get("values"):  # A run that only calibrates has none.
                    mean = Measurement(statistics.fmean(run["values"]), unit)
                    results.append(Result({metric: mean}, name))
        report.add(*results or [Result(name=name)])
    started = min(filter(None, dates), default=None)
    return report.as_run("pyperf", path, started=started, machine=machine)
