"""Google Benchmark's JSON, as its compare.py reads it: a row for each sample, with other metrics as counters."""

from collections.abc import Iterator
from typing import Any

from benchlab.results.exporting.source import Entry, Export, as_json, verdict_text
from benchlab.results.importing.google import ROW_KEYS
from benchlab.text import plural

Row = dict[str, Any]


def google_benchmark(export: Export) -> str:
    entries = [entry for entry in export.entries if entry.time or entry.case.status != "passed"]
    if timeless := len(export.entries) - len(entries):
        export.notes.append(
            f"Left out: {plural(timeless, 'case')} with no time, which every row must have."
        )
    context = {
        "host_name": export.machine,
        "executable": export.run.suite,
        "json_schema_version": 1,
    }
    date = {"date": export.started.isoformat(timespec="seconds")} if export.started else {}
    rows = [row for family, entry in enumerate(entries) for row in _rows(entry, family)]
    return as_json({"context": date | context, "benchmarks": rows})


def _rows(entry: Entry, family: int) -> Iterator[Row]:
    samples = (
        list(_samples(entry, entry.time))
        if entry.time and entry.case.status == "passed"
        else [_absence(entry)]
    )
    verdicts = (
        {"label": "; ".join(map(verdict_text, entry.findings.values()))} if entry.findings else {}
    )
    for index, sample in enumerate(samples):
        yield {
            "name": entry.title,
            "family_index": family,
            "per_family_instance_index": 0,
            "run_name": entry.title,
            "run_type": "iteration",
            "repetitions": len(samples),
            "repetition_index": index,
            "threads": 1,
            "iterations": 1,
            **sample,
            "time_unit": "ns",
            **verdicts,
        }


def _samples(entry: Entry, time: str) -> Iterator[Row]:
    by_round = {
        name: dict(zip(m.rounds, m.samples, strict=True))
        for name, m in entry.metrics.items()
        if name != time
    }
    cpu = by_round.pop("cpu_time", {})
    for number, seconds in zip(
        entry.metrics[time].rounds, entry.metrics[time].samples, strict=True
    ):
        counters = {
            _counter(name): values[number] for name, values in by_round.items() if number in values
        }
        yield {"real_time": seconds * 1e9, "cpu_time": cpu.get(number, seconds) * 1e9, **counters}


def _counter(name: str) -> str:
    return f"counter_{name}" if name in ROW_KEYS else name


def _absence(entry: Entry) -> Row:
    """The library itself writes times of 0 in such a row, and compare.py needs them."""
    skipped = entry.case.status in ("skipped", "expected_failure")
    flag, message = ("skipped", "skip_message") if skipped else ("error_occurred", "error_message")
    return {flag: True, message: entry.case.message, "real_time": 0, "cpu_time": 0}
