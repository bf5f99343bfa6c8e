"""The formats of services that track one value for each benchmark: Bencher and github-action-benchmark."""

import statistics
import zlib
from collections.abc import Iterator

from benchlab.results.exporting.source import Entry, Export, as_json, verdict_text
from benchlab.results.record import Metric
from benchlab.text import plural

MAX_BENCHMARK_NAME = 1024
MAX_MEASURE_NAME = 64

_TOOLS = {"lower": "customSmallerIsBetter", "higher": "customBiggerIsBetter"}


def bencher(export: Export) -> str:
    """The Bencher Metric Format. It holds only numbers, so a verdict is there as its ratio and interval."""
    return as_json(
        {
            _shortened(entry.title, MAX_BENCHMARK_NAME): {
                _shortened(name, MAX_MEASURE_NAME): measure for name, measure in _measures(entry)
            }
            for entry in export.measured
        }
    )


def github_action_benchmark(export: Export) -> str:
    """Direction is set for the whole file, so a file that mixed them would raise alarms on improvements."""
    metrics = [
        (entry, name, metric) for entry in export.measured for name, metric in entry.metrics.items()
    ]
    better = export.better or next((metric.better for _, _, metric in metrics), "lower")
    points = [
        _point(entry, name, metric) for entry, name, metric in metrics if metric.better == better
    ]
    export.notes.append(f"Set the action's tool to {_TOOLS[better]}.")
    if len(points) < len(metrics):
        others, other = (
            plural(len(metrics) - len(points), "metric"),
            "higher" if better == "lower" else "lower",
        )
        export.notes.append(
            f"Left out: {others} where {other} is better. --better {other} makes that file."
        )
    return as_json(points)


def _measures(entry: Entry) -> Iterator[tuple[str, dict[str, float]]]:
    for name, metric in entry.metrics.items():
        titled = f"{name} ({metric.unit or 'number'})"
        measure, scale = (
            ("latency", 1e9) if name == entry.time else (titled, 1)
        )  # Bencher's own, in nanoseconds.
        values = [sample * scale for sample in metric.samples]
        yield (
            measure,
            {
                "value": statistics.median(values),
                "lower_value": min(values),
                "upper_value": max(values),
            },
        )
    for name, finding in entry.findings.items():
        if finding.ratio is not None:
            interval = finding.interval if finding.confidence and finding.interval else ()
            bounds = zip(("lower_value", "upper_value"), interval, strict=False)
            yield f"{name} ratio", {"value": finding.ratio, **dict(bounds)}


def _shortened(name: str, limit: int) -> str:
    """A name within a limit of bytes, and still unlike the others."""
    data = name.encode(errors="replace")
    return (
        name
        if len(data) <= limit
        else f"{data[: limit - 9].decode(errors='ignore')}~{zlib.crc32(data):08x}"
    )


def _point(entry: Entry, name: str, metric: Metric) -> dict[str, object]:
    samples, finding = metric.samples, entry.findings.get(name)
    extra = [
        f"median of {plural(len(samples), 'sample')}",
        *([verdict_text(finding)] if finding else []),
    ]
    return {
        "name": f"{entry.title}: {name}",
        "unit": metric.unit,
        "value": statistics.median(samples),
        **({"range": f"± {statistics.stdev(samples):.3g}"} if len(samples) > 1 else {}),
        "extra": "\n".join(extra),
    }
