"""Bencher and github-action-benchmark, which track one value for each benchmark."""

import statistics
import zlib

from benchlab.results.exporting.source import (
    Export,
    ExportedCase,
    as_json,
    verdict_text,
)
from benchlab.text import plural

MAX_BENCHMARK_NAME = 1024
MAX_MEASURE_NAME = 64

_TOOLS = {"lower": "customSmallerIsBetter", "higher": "customBiggerIsBetter"}


def bencher(export: Export) -> str:
    """The Bencher Metric Format. It holds only numbers, so a verdict is its ratio and interval."""
    document = {}
    for entry in export.measured:
        measures = _measures(entry)
        document[_shortened(entry.title, MAX_BENCHMARK_NAME)] = {
            _shortened(name, MAX_MEASURE_NAME): measure for name, measure in measures.items()
        }
    return as_json(document)


def github_action_benchmark(export: Export) -> str:
    """The action has one direction for a file, so a mixed file would alarm on improvements."""
    directions = [metric.better for entry in export.measured for metric in entry.metrics.values()]
    better = export.better or next(iter(directions), "lower")
    points = [
        _point(entry, name)
        for entry in export.measured
        for name, metric in entry.metrics.items()
        if metric.better == better
    ]
    export.notes.append(f"Set the action's tool to {_TOOLS[better]}.")
    if len(points) < len(directions):
        left_out = plural(len(directions) - len(points), "metric")
        other = "higher" if better == "lower" else "lower"
        export.notes.append(
            f"Left out: {left_out} where {other} is better. --better {other} makes that file."
        )
    return as_json(points)


def _measures(entry: ExportedCase) -> dict[str, dict[str, float]]:
    measures = {}
    for name, metric in entry.metrics.items():
        title = f"{name} ({metric.unit or 'number'})"
        values = metric.samples
        if name == entry.time:
            title = "latency"  # Bencher's built-in measure, which is in nanoseconds.
            values = [sample * 1e9 for sample in values]
        measures[title] = {
            "value": statistics.median(values),
            "lower_value": min(values),
            "upper_value": max(values),
        }
    for name, finding in entry.findings.items():
        if finding.ratio is None:
            continue
        measure = {"value": finding.ratio}
        interval = finding.known_interval
        if interval:
            measure["lower_value"], measure["upper_value"] = interval
        measures[f"{name} ratio"] = measure
    return measures


def _shortened(name: str, limit: int) -> str:
    """Cut a name to a number of bytes. A checksum at its end keeps cut names distinct."""
    data = name.encode(errors="replace")
    if len(data) <= limit:
        return name
    return f"{data[: limit - 9].decode(errors='ignore')}~{zlib.crc32(data):08x}"


def _point(entry: ExportedCase, name: str) -> dict[str, object]:
    metric = entry.case.metrics[name]
    point: dict[str, object] = {
        "name": f"{entry.title}: {name}",
        "unit": metric.unit,
        "value": statistics.median(metric.samples),
    }
    if len(metric.samples) > 1:
        point["range"] = f"± {statistics.stdev(metric.samples):.3g}"
    extra = f"median of {plural(len(metric.samples), 'sample')}"
    if name in entry.findings:
        extra += f"\n{verdict_text(entry.findings[name])}"
    point["extra"] = extra
    return point
