"""pyperf's JSON. Each run is a process, so the mean of its values is one sample."""

import statistics
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchlab.results.importing.reading import (
    TIME,
    Benchmarks,
    Source,
    add_sample,
    at,
    members,
    moment,
    stamp,
)
from benchlab.results.record import Case

_METRICS = {"second": (TIME, "s"), "byte": ("peak_memory", "B"), "integer": ("value", "")}


def recognises(document: Mapping[str, Any]) -> bool:
    benchmarks = document.get("benchmarks")
    return isinstance(benchmarks, list) and any(
        isinstance(benchmark, dict) and "runs" in benchmark for benchmark in benchmarks
    )


def read(document: Mapping[str, Any], path: Path) -> Source:
    """Metadata that all runs or all benchmarks share is written once, a level higher."""
    found = Benchmarks()
    dates = []
    machine = None
    for index, benchmark in enumerate(document["benchmarks"]):
        with at(f"benchmarks[{index}]"):
            metadata = {**document.get("metadata", {}), **benchmark.get("metadata", {})}
            machine = machine or metadata.get("hostname")
            case = Case(metadata["name"].strip())
            name, unit = _METRICS[metadata.get("unit", "second")]
            for run in benchmark["runs"]:
                dates.append(moment({**metadata, **run.get("metadata", {})}.get("date")))
                if run.get("values"):  # A run that only calibrates has none.
                    add_sample(case, name, statistics.fmean(run["values"]), unit)
        found.cases.append(case)
    source = found.as_source("pyperf", "pyperf", path)
    source.run.members = members(machine)
    source.run.started = stamp(min(filter(None, dates), default=None))
    return source
