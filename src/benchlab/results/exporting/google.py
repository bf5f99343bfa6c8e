"""Google Benchmark's JSON for its compare.py: a row for each sample, other metrics as counters."""

from collections.abc import Iterator
from typing import Any

from benchlab.results.exporting.source import Export, ExportedCase, as_json, verdict_text
from benchlab.results.importing.counters import GOOGLE_ROW_KEYS
from benchlab.text import plural

GoogleRow = dict[str, Any]


def google_benchmark(export: Export) -> str:
    entries = [entry for entry in export.entries if entry.time or entry.case.status != "passed"]
    left_out = len(export.entries) - len(entries)
    if left_out:
        export.notes.append(
            f"Left out: {plural(left_out, 'case')} with no time, which every row must have."
        )
    context: dict[str, Any] = {}
    if export.started:
        context["date"] = export.started.isoformat(timespec="seconds")
    context.update(host_name=export.machine, executable=export.run.suite, json_schema_version=1)
    rows = [row for family, entry in enumerate(entries) for row in _rows(entry, family)]
    return as_json({"context": context, "benchmarks": rows})


def _rows(entry: ExportedCase, family: int) -> Iterator[GoogleRow]:
    if entry.time and entry.case.status == "passed":
        samples = list(_samples(entry, entry.time))
    else:
        samples = [_not_measured(entry)]
    for index, sample in enumerate(samples):
        row = {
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
        }
        if entry.findings:
            row["label"] = "; ".join(map(verdict_text, entry.findings.values()))
        yield row


def _samples(entry: ExportedCase, time_metric: str) -> Iterator[GoogleRow]:
    others = {
        name: dict(zip(metric.rounds, metric.samples, strict=True))
        for name, metric in entry.metrics.items()
        if name != time_metric
    }
    cpu = others.pop("cpu_time", {})
    time = entry.metrics[time_metric]
    for number, seconds in zip(time.rounds, time.samples, strict=True):
        row = {"real_time": seconds * 1e9, "cpu_time": cpu.get(number, seconds) * 1e9}
        for name, by_round in others.items():
            if number in by_round:
                counter = f"counter_{name}" if name in GOOGLE_ROW_KEYS else name
                row[counter] = by_round[number]
        yield row


def _not_measured(entry: ExportedCase) -> GoogleRow:
    """The library itself writes times of 0 in such a row, and compare.py needs them."""
    times = {"real_time": 0, "cpu_time": 0}
    if entry.case.status in ("skipped", "expected_failure"):
        return {"skipped": True, "skip_message": entry.case.message, **times}
    return {"error_occurred": True, "error_message": entry.case.message, **times}
