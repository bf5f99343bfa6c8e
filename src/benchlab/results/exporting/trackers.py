"""Bencher and github-action-benchmark, which track one value for each benchmark."""

import statistics
import zlib
from collections import defaultdict

from benchlab.results.exporting.source import Export, ExportedCase, as_json, verdict_text
from benchlab.results.record import Params
from benchlab.text import plural

MAX_BENCHMARK_NAME = 1024
MAX_MEASURE_NAME = 64
MAX_PARAMETERS = 8
MAX_PARAMETER_BYTES = 64

_TOOLS = {"lower": "customSmallerIsBetter", "higher": "customBiggerIsBetter"}


def bencher(export: Export) -> str:
    """Version 0 of the Bencher Metric Format, in which a benchmark's params are in its name."""
    export.notes.append(
        "This is version 0 of Bencher's format. A project on version 1, as new ones are, refuses "
        "it and needs --format bencher-v1."
    )
    return as_json(
        {_shortened(entry.title, MAX_BENCHMARK_NAME): _measures(entry) for entry in export.measured}
    )


def bencher_v1(export: Export) -> str:
    """Version 1 of the Bencher Metric Format, in which a benchmark is a list of its variants."""
    document = defaultdict(list)
    variants = set()
    for entry in export.measured:
        case = entry.case
        name, parameters = case.name + entry.title.removeprefix(case.label), case.params
        variant = name, frozenset(parameters.items())
        # Bencher would refuse the whole report, or let a later variant replace an earlier one.
        if variant in variants or not _are_parameters(parameters):
            name, parameters = entry.title, {}
        variants.add(variant)
        document[_shortened(name, MAX_BENCHMARK_NAME)].append(
            {"parameters": parameters, "measures": _measures(entry)}
        )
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


def _are_parameters(params: Params) -> bool:
    """Whether Bencher takes these params as a variant's parameters."""
    texts = [*params, *(value for value in params.values() if isinstance(value, str))]
    sizes = [len(text.encode(errors="replace")) for text in texts]
    return len(params) <= MAX_PARAMETERS and all(0 < size <= MAX_PARAMETER_BYTES for size in sizes)


def _measures(entry: ExportedCase) -> dict[str, dict[str, float]]:
    """A measure holds only numbers, so a verdict is its ratio and interval."""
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
    return {_shortened(name, MAX_MEASURE_NAME): measure for name, measure in measures.items()}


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
