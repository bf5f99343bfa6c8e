"""A result file of airspeed velocity 0.5 or later: one commit, machine and environment."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchlab.results.importing.reading import (
    TIME,
    Benchmarks,
    Malformed,
    Source,
    add_sample,
    at,
    members,
    stamp,
)
from benchlab.results.record import Case

_METRICS = (
    (r"time(raw)?_|Time", TIME, "s"),
    (r"peakmem_|PeakMem", "peak_memory", "B"),
    (r"mem_|Mem", "size", "B"),
)
"""The start of a benchmark's function name says what it measures."""


def recognises(document: Mapping[str, Any]) -> bool:
    return "commit_hash" in document and isinstance(document.get("results"), dict)


def read(document: Mapping[str, Any], path: Path) -> Source:
    if "result_columns" not in document:
        raise Malformed("it is in the format of asv before 0.5. `asv update` converts it")
    found = Benchmarks()
    for name, row in document["results"].items():
        with at(name):
            columns = dict(zip(document["result_columns"], row, strict=False))
            found.cases += _read_benchmark(name, columns)
    found.unknown_directions = {"value" for case in found.cases if "value" in case.metrics}
    with at("the file"):
        # Environments must not share a history.
        source = found.as_source(f"asv-{document['env_name']}", "asv", path)
        source.run.revision = document["commit_hash"]
        source.run.members = members(document["params"].get("machine"))
        if document.get("date"):  # The commit's, by which asv orders its own graphs too.
            source.run.started = stamp(datetime.fromtimestamp(document["date"] / 1000, UTC))
    return source


def _read_benchmark(name: str, columns: Mapping[str, Any]) -> Iterator[Case]:
    """One case for each combination of parameters, whose names the file does not hold."""
    if columns.get("result") is None:
        yield Case(name, status="failed", message="It failed.")
        return
    metric, unit = _metric_of(name)
    combinations = itertools.product(*columns.get("params") or ())
    for values, result in zip(combinations, columns["result"], strict=True):
        case = Case(f"{name}({', '.join(values)})" if values else name)
        if result is None:
            case.status = "failed"
            case.message = "It failed."
        elif math.isnan(result):
            case.status = "skipped"
            case.message = "It was skipped."
        else:
            add_sample(case, metric, result, unit)
        yield case


def _metric_of(name: str) -> tuple[str, str]:
    for pattern, metric, unit in _METRICS:
        if re.match(pattern, name.rpartition(".")[2]):
            return metric, unit
    return "value", ""
