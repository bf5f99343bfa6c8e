"""An XRT profile in a terminal."""

from collections.abc import Iterator, Mapping
from typing import Any

from benchlab.report.table import print_table
from benchlab.tasks.output import print_lines

MAX_API_CALLS = 10

_TOTAL = {"total_ms": "total ms"}
_TRANSFER = {
    "type": "type",
    "transfers": "transfers",
    "average_kb": "average KB",
    "rate_mb_s": "MB/s",
}
_TABLES = {
    "kernels": {"name": "kernel", "enqueues": "enqueues", **_TOTAL},
    "compute_units": {"name": "compute unit", "kernel": "kernel", "calls": "calls", **_TOTAL},
    "host_transfers": _TRANSFER | {"type": "host transfer", **_TOTAL},
    "kernel_transfers": {"port": "port", "memory": "memory", **_TRANSFER},
    "api_calls": {"name": "slowest API calls", "calls": "calls", **_TOTAL},
    "power": {"device": "card", "used": "used", "samples": "samples", "mean_w": "mean W"},
}
"""Each table's columns, with their titles."""
_TEXTS = ("name", "kernel", "type", "port", "memory", "device", "used")


def print_profile(document: Mapping[str, Any]) -> None:
    facts = {
        "Files": ", ".join(document["files"]),
        "Release": document["release"],
        "Flow": document["flow"],
    }
    facts["Device"] = ", ".join(document["devices"])
    print_lines(f"{name}: {value}" for name, value in facts.items() if value)
    slowest = sorted(document["api_calls"], key=lambda call: -(call["total_ms"] or 0))[
        :MAX_API_CALLS
    ]
    for table, columns in _TABLES.items():
        if rows := slowest if table == "api_calls" else document[table]:
            print_lines([""])
            numbers = [title for key, title in columns.items() if key not in _TEXTS]
            print_table(
                list(columns.values()),
                [[_cell(row[key]) for key in columns] for row in rows],
                right=numbers,
            )
    print_lines(["", *_totals(document), *document["notes"]])


def _cell(value: str | float | None) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.6g}" if isinstance(value, float) else "" if value is None else str(value)


def _totals(document: Mapping[str, Any]) -> Iterator[str]:
    if document["kernel_ms"]:
        yield f"Kernel time: {document['kernel_ms']:.6g} ms"
    if span := document["timeline"]:
        yield f"Timeline: from {span['start_ms']:.3f} to {span['end_ms']:.3f} ms"
    if document["energy_j"] is not None:
        yield f"Energy: {document['energy_j']:.5g} J, at {document['kernel_mean_w']:.4g} W while the kernel ran"
