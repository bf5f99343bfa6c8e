"""A result file of airspeed velocity 0.5 or later: one commit, machine and environment."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchlab.results.importing.reading import (
    ImportedRun,
    Malformed,
    SavedResults,
    at,
    number,
)
from benchlab.results.importing.report import TIME, Report
from benchlab.results.sample import Measurement, Result
from benchlab.suites.harnesses.base import Tool

_METRICS = (
    (r"time(raw)?_|Time", TIME, "s"),
    (r"peakmem_|PeakMem", "peak_memory", "B"),
    (r"mem_|Mem", "size", "B"),
)
"""The start of a benchmark's function name says what it measures."""


class Asv(Tool):
    title = "asv"
    saves = "a file in results/MACHINE"

    def read(self, saved: SavedResults) -> Iterator[ImportedRun]:
        if "commit_hash" in saved.document and isinstance(saved.document.get("results"), dict):
            yield _read_file(saved.document, saved.path)


def _read_file(document: Mapping[str, Any], path: Path) -> ImportedRun:
    if "result_columns" not in document:
        raise Malformed("it is in the format of asv before 0.5. `asv update` converts it")
    report = Report()
    for name, row in document["results"].items():
        with at(name):
            columns = dict(zip(document["result_columns"], row, strict=False))
            report.benchmarks += [[result] for result in _read_benchmark(name, columns)]
    report.unknown_directions = {"value" for [each] in report.benchmarks if "value" in each.metrics}
    date = document.get("date")  # The commit's, by which asv orders its own graphs too.
    return report.as_run(
        f"asv-{document['env_name']}",  # Environments must not share a history.
        path,
        started=datetime.fromtimestamp(date / 1000, UTC) if date else None,
        machine=document["params"].get("machine"),
        revision=document["commit_hash"],
    )


def _read_benchmark(name: str, columns: Mapping[str, Any]) -> Iterator[Result]:
    """One case for each combination of parameters, whose names the file does not hold."""
    if columns.get("result") is None:
        yield Result(name=name, status="failed", message="It failed.")
        return
    metric, unit = _metric_of(name)
    combinations = itertools.product(*columns.get("params") or ())
    for values, value in zip(combinations, columns["result"], strict=True):
        result = Result(name=f"{name}({', '.join(values)})" if values else name)
        if value is None:
            result.status = "failed"
            result.message = "It failed."
        elif math.isnan(value):
            result.status = "skipped"
            result.message = "It was skipped."
        else:
            result.metrics[metric] = Measurement(number(value), unit)
        yield result


def _metric_of(name: str) -> tuple[str, str]:
    for pattern, metric, unit in _METRICS:
        if re.match(pattern, name.rpartition(".")[2]):
            return metric, unit
    return "value", ""
