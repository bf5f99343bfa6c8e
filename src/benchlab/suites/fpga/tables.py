"""The lines and tables that `fpga.profile` shows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchlab.output import Table

MAX_API_CALLS = 10

_TOTAL = {"total_ms": "total ms"}
_TRANSFER = {"transfers": "transfers", "average_kb": "average KB", "rate_mb_s": "MB/s"}
_TABLES = {
    "kernels": {"name": "kernel", "enqueues": "enqueues", **_TOTAL},
    "compute_units": {"name": "compute unit", "kernel": "kernel", "calls": "calls", **_TOTAL},
    "host_transfers": {"type": "host transfer", **_TRANSFER, **_TOTAL},
    "kernel_transfers": {"port": "port", "memory": "memory", "type": "type", **_TRANSFER},
    "api_calls": {"name": "slowest API calls", "calls": "calls", **_TOTAL},
    "power": {"device": "card", "used": "used", "samples": "samples", "mean_w": "mean W"},
}
"""Each table's columns, with their titles."""
_TEXT_COLUMNS = ("name", "kernel", "type", "port", "memory", "device", "used")


def describe(document: Mapping[str, Any]) -> list[str | Table]:
    """Lay out the JSON data of `inspection.as_json`."""
    facts = {
        "Files": ", ".join(document["files"]),
        "Release": document["release"],
        "Flow": document["flow"],
        "Device": ", ".join(document["devices"]),
    }
    parts: list[str | Table] = [f"{name}: {value}" for name, value in facts.items() if value]
    for name, columns in _TABLES.items():
        rows = document[name]
        if name == "api_calls":
            rows = sorted(rows, key=lambda call: -(call["total_ms"] or 0))[:MAX_API_CALLS]
        if rows:
            parts += ["", _table(columns, rows)]
    return [*parts, "", *_totals(document), *document["notes"]]


def _table(columns: Mapping[str, str], rows: Sequence[Mapping[str, Any]]) -> Table:
    return Table(
        list(columns.values()),
        [[_cell(row[key]) for key in columns] for row in rows],
        right=[title for key, title in columns.items() if key not in _TEXT_COLUMNS],
    )


def _cell(value: str | float | None) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.6g}"
    return str(value)


def _totals(document: Mapping[str, Any]) -> Iterator[str]:
    if document["kernel_ms"]:
        yield f"Kernel time: {document['kernel_ms']:.6g} ms"
    span = document["timeline"]
    if span:
        yield f"Timeline: from {span['start_ms']:.3f} to {span['end_ms']:.3f} ms"
    joules, watts = document["energy_j"], document["kernel_mean_w"]
    if joules is not None:
        yield f"Energy: {joules:.5g} J, at {watts:.4g} W while the kernel ran"
