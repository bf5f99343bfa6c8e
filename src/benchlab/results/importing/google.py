"""What Google Benchmark writes with `--benchmark_out`. Rows that share a name are one case's samples."""

import math
import re
from collections.abc import Mapping
from typing import Any

from benchlab.results.importing.reading import amount, at, is_number, member, moment, stamp
from benchlab.results.record import Better, Case, Metric, Run

ROW_KEYS = frozenset(
    {
        "name",
        "run_name",
        "run_type",
        "family_index",
        "per_family_instance_index",
        "repetitions",
        "repetition_index",
    }
    | {
        "threads",
        "iterations",
        "real_time",
        "cpu_time",
        "time_unit",
        "label",
        "aggregate_name",
        "aggregate_unit",
    }
    | {"error_occurred", "error_message", "skipped", "skip_message"}
)
"""Any other number in a row is a counter."""

_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_RATES = {"bytes_per_second": "B/s", "items_per_second": "items/s"}

Row = Mapping[str, Any]


def recognises(document: Mapping[str, Any]) -> bool:
    return isinstance(document.get("benchmarks"), list) and "context" in document


def read(document: Mapping[str, Any]) -> Run:
    with at("context"):
        run = _described(document["context"])
    cases: dict[str, Case] = {}
    for index, row in _sample_rows(document["benchmarks"], run):
        with at(f"benchmarks[{index}]"):
            name = _name(row)
            _add(cases.setdefault(name, Case(name, primary="real_time")), row, run)
    run.cases = list(cases.values())
    return run


def _described(context: Mapping[str, Any]) -> Run:
    program = re.split(r"[/\\]", context.get("executable") or "")[-1]
    run = Run(program or "google-benchmark", started=stamp(moment(context.get("date"))))
    run.members = member(context.get("host_name"), cpu_count=context.get("num_cpus"))
    if context.get("cpu_scaling_enabled"):
        run.warnings.append("CPU frequency scaling was on, so the times may be noisy.")
    return run


def _name(row: Row) -> str:
    name: str = (row.get("run_name") or row["name"]).strip()
    return name


def _sample_rows(rows: list[Row], run: Run) -> list[tuple[int, Row]]:
    """Aggregates are no samples. But where they are all that was kept, the median stands for its repetitions."""
    samples, medians = [], []
    for index, row in enumerate(rows):
        with at(f"benchmarks[{index}]"):
            if row.get("run_type") != "aggregate" and "aggregate_name" not in row:
                samples.append((index, row, _name(row)))
            elif row.get("aggregate_name") == "median":
                medians.append((index, row, _name(row)))
    sampled = {name for _, _, name in samples}
    if alone := [median for median in medians if median[2] not in sampled]:
        run.warnings.append(
            "Some benchmarks reported only aggregates. Each has its median as its one sample."
        )
    return [(index, row) for index, row, _ in sorted(samples + alone, key=lambda entry: entry[0])]


def _add(case: Case, row: Row, run: Run) -> None:
    if row.get("error_occurred"):
        case.status, case.message = (
            "failed",
            str(row.get("error_message") or "It reported an error."),
        )
    elif row.get("skipped"):
        if case.status == "passed":
            case.status, case.message = "skipped", str(row.get("skip_message") or "It was skipped.")
    elif is_number(row["real_time"]) and not math.isfinite(row["real_time"]):
        case.status, case.message = (
            "failed",
            f"Its real_time is {row['real_time']}, not a finite number.",
        )
    else:
        _add_sample(case, row, run)


def _add_sample(case: Case, row: Row, run: Run) -> None:
    if (unit := row.get("time_unit", "ns")) not in _PER_SECOND:
        raise ValueError(f"the time_unit {unit!r:.20} is none of {', '.join(_PER_SECOND)}")
    number = len(case.metrics["real_time"].samples) if case.metrics else 0
    for name in ("real_time", "cpu_time"):
        seconds = amount(row[name]) / _PER_SECOND[unit]
        case.metrics.setdefault(name, Metric("s", "lower")).add(seconds, "measure", number)
    for name, value in (
        (name, value) for name, value in row.items() if name not in ROW_KEYS and is_number(value)
    ):
        if math.isfinite(value):
            better: Better = (
                "higher" if re.search(r"per_second|rate$|flops|throughput", name, re.I) else "lower"
            )
            case.metrics.setdefault(name, Metric(_RATES.get(name, ""), better)).add(
                value, "measure", number
            )
        elif (
            warning := f"Values of the counter {name} that are not finite were left out."
        ) not in run.warnings:
            run.warnings.append(warning)
