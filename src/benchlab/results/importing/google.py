"""Google Benchmark's JSON. Rows that share a name are the samples of one case."""

import json
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from benchlab.results.importing.counters import direction
from benchlab.results.importing.reading import (
    Benchmarks,
    Source,
    amount,
    at,
    is_number,
    members,
    moment,
    stamp,
)
from benchlab.results.record import Case, Metric, Run

ROW_KEYS = frozenset(
    {
        "name",
        "run_name",
        "run_type",
        "family_index",
        "per_family_instance_index",
        "repetitions",
        "repetition_index",
        "threads",
        "iterations",
        "real_time",
        "cpu_time",
        "time_unit",
        "label",
        "aggregate_name",
        "aggregate_unit",
        "error_occurred",
        "error_message",
        "skipped",
        "skip_message",
    }
)
"""Any other number in a row is a counter."""

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_COUNTER_UNITS = {"bytes_per_second": "B/s", "items_per_second": "items/s"}

Row = Mapping[str, Any]


def load(text: str) -> Any:
    """Parse JSON. Old releases write a complexity row's error as `"rms": 1%`, which is not JSON."""
    return json.loads(re.sub(r'(?<!\\)("rms"\s*:\s*)[-\w.]+%', r"\1null", text))


def recognises(document: Mapping[str, Any]) -> bool:
    return isinstance(document.get("benchmarks"), list) and "context" in document


def read(document: Mapping[str, Any], path: Path) -> Source:
    with at("context"):
        source = _read_context(document["context"], path)
    benchmarks = read_cases(document["benchmarks"])
    source.run.cases = benchmarks.cases
    source.run.warnings += benchmarks.warnings
    names = {name for case in benchmarks.cases for name in case.metrics}
    source.unknown_directions = sorted(name for name in names if not direction(name))
    return source


def read_cases(rows: Sequence[Row]) -> Benchmarks:
    """Read a report's `benchmarks`. Raises `Malformed`."""
    found = Benchmarks()
    cases: dict[str, Case] = {}
    for index, name in _sample_rows(rows, found.warnings):
        if name not in cases:
            cases[name] = Case(name, primary="real_time")
        with at(f"benchmarks[{index}]"):
            _add_row(cases[name], rows[index], found.warnings)
    found.cases = list(cases.values())
    return found


def _read_context(context: Mapping[str, Any], path: Path) -> Source:
    program = re.split(r"[/\\]", context.get("executable") or "")[-1]
    run = Run(program or "google-benchmark")
    run.members = members(context.get("host_name"), cpu_count=context.get("num_cpus"))
    if context.get("cpu_scaling_enabled"):
        run.warnings.append("CPU frequency scaling was on, so the times may be noisy.")
    source = Source(run, "Google Benchmark", path, [path])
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


def _sample_rows(rows: Sequence[Row], warnings: list[str]) -> list[tuple[int, str]]:
    """The index and case name of each row that is a sample.

    Aggregates are no samples. Where they are all that was kept, the median stands for the
    repetitions, or the mean in releases that have no median.
    """
    samples = []
    aggregates: dict[str, dict[str, int]] = {}
    for index, (name, aggregate) in enumerate(_classify(rows)):
        if aggregate is None:
            samples.append((index, name))
        else:
            aggregates.setdefault(name, {})[aggregate] = index
    sampled = {name for _, name in samples}
    for name, indexes in aggregates.items():
        kind = "median" if "median" in indexes else "mean"
        if name not in sampled and kind in indexes:
            samples.append((indexes[kind], name))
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


def _add_row(case: Case, row: Row, warnings: list[str]) -> None:
    if row.get("error_occurred"):
        case.status = "failed"
        case.message = str(row.get("error_message") or "It reported an error.")
    elif row.get("skipped"):
        if case.status == "passed":
            case.status = "skipped"
            case.message = str(row.get("skip_message") or "It was skipped.")
    elif is_number(row["real_time"]) and not math.isfinite(row["real_time"]):
        case.status = "failed"
        case.message = f"Its real_time is {row['real_time']}, not a finite number."
    else:
        _add_sample(case, row, warnings)


def _add_sample(case: Case, row: Row, warnings: list[str]) -> None:
    unit = row.get("time_unit", "ns")
    if unit not in _PER_SECOND:
        raise ValueError(f"the time_unit {unit!r:.20} is none of {', '.join(_PER_SECOND)}")
    if not case.metrics:
        case.metrics = {name: Metric("s", "lower") for name in ("real_time", "cpu_time")}
    repetition = len(case.metrics["real_time"].samples)
    for name in ("real_time", "cpu_time"):
        case.metrics[name].add(amount(row[name]) / _PER_SECOND[unit], "measure", repetition)
    for name, value in row.items():
        if name in ROW_KEYS or not is_number(value):
            continue
        if not math.isfinite(value):
            _warn_once(warnings, f"Values of the counter {name} that are not finite were left out.")
            continue
        if name not in case.metrics:
            case.metrics[name] = Metric(_COUNTER_UNITS.get(name, ""), direction(name) or "lower")
        case.metrics[name].add(value, "measure", repetition)


def _warn_once(warnings: list[str], warning: str) -> None:
    if warning not in warnings:
        warnings.append(warning)
