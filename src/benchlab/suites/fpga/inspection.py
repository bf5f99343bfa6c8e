"""`fpga.profile`: find the profile that a path means, and show it as tables or as JSON data."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.output import Output, Table
from benchlab.suites.fpga import legacy
from benchlab.suites.fpga.xrt.energy import Energy, energy_of, used_cards
from benchlab.suites.fpga.xrt.folder import TRACE_OF, is_profile_file, read_folder
from benchlab.suites.fpga.xrt.model import XrtProfile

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


def show_profile(place: Path) -> Output:
    document = as_json(read_place(place))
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
    return Output([*parts, "", *_totals(document), *document["notes"]], data=document)


def read_place(place: Path) -> XrtProfile:
    if place.is_dir():
        return _read_folder(_find_profile_folder(place))
    if not place.is_file():
        raise BadInput(f"There is no folder or file {place}.")
    if place.suffix.lower() == ".json":
        return _read_result(place)
    if not is_profile_file(place):
        raise BadInput(
            f"{place} is not named like a file of XRT's. "
            f"A summary is one of: {', '.join(TRACE_OF)}."
        )
    if place.name.lower() in TRACE_OF:
        return read_folder(place.parent, place.name.lower())
    return read_folder(place.parent)


def as_json(profile: XrtProfile) -> dict[str, Any]:
    energy = energy_of(profile)
    return {
        "files": profile.files,
        "release": profile.release,
        "flow": profile.flow,
        "devices": profile.devices,
        "kernel_ms": profile.kernel_ms,
        "transfer_ms": profile.transfer_ms,
        **profile.tables_json(),
        "api_calls": [asdict(call) for call in profile.api_calls],
        "timeline": _timeline(profile),
        "power": _cards(profile),
        "energy_j": energy and energy.joules,
        "kernel_mean_w": energy and energy.mean_w,
        "energy_reliable": energy and not energy.unreliable,
        "notes": [*profile.notes, *_notes(profile, energy)],
    }


def _timeline(profile: XrtProfile) -> dict[str, float] | None:
    spans = profile.kernel_spans
    if not spans:
        return None
    return {"enqueues": len(profile.enqueues), "start_ms": spans[0][0], "end_ms": spans[-1][1]}


def _cards(profile: XrtProfile) -> list[dict[str, Any]]:
    """A summary of each power log, the used card's first."""
    used = next(iter(used_cards(profile)), None)
    return [
        {
            "device": log.device,
            "used": log is used,
            "mean_w": statistics.fmean(log.watts),
            "samples": len(log.ms),
            "start_ms": log.ms[0],
            "end_ms": log.ms[-1],
            "first_w": log.watts[0],
        }
        for log in sorted(profile.power, key=lambda log: log is not used)
    ]


def _notes(profile: XrtProfile, energy: Energy | None) -> Iterator[str]:
    if not profile.kernel_ms:
        yield "The profile has no time for any kernel or compute unit."
    elif not profile.kernels:
        yield (
            "There is no kernel table, as with XRT's native API. "
            "The kernel time is the busiest compute unit's."
        )
    elif profile.kernel_time_warning:
        yield profile.kernel_time_warning
    elif profile.enqueues_overlap:
        yield "The enqueues overlap. The kernel time is the time in which any ran, not their sum."
    if profile.flow in ("sw_emu", "hw_emu"):
        yield "This is emulation: its times are not a card's."
    if energy and energy.unreliable:
        yield f"The energy is unreliable. {energy.unreliable}"
    if not energy and profile.power:
        yield (
            "There is no energy figure: "
            "no trace shows a kernel running while the used card's power was logged."
        )


def _holds_profile(folder: Path) -> bool:
    if not folder.is_dir():
        return False
    return any(map(is_profile_file, folder.iterdir())) or bool(legacy.run_files(folder))


def _find_profile_folder(place: Path) -> Path:
    """The folder, or the only one below it with a profile, as `KERNEL_results/FILE.lenL/`."""
    if _holds_profile(place):
        return place
    below = [*sorted(place.glob("*")), *sorted(place.glob("*/*"))]
    found = list(filter(_holds_profile, below))
    if not found:
        raise BadInput(
            f"{place} holds no profile: no {', '.join(TRACE_OF)}, trace, power file or run<n>.json."
        )
    if len(found) > 1:
        raise BadInput(f"{place} holds {len(found):,} profiles. Name one, such as {found[0]}.")
    return found[0]


def _read_folder(folder: Path) -> XrtProfile:
    if any(map(is_profile_file, folder.iterdir())):
        return read_folder(folder)
    first, *others = legacy.run_files(folder).values()
    profile = _read_result(first)
    if others:
        profile.notes.append(
            f"This is {first.name}. Name another file, or read all of them with results.import."
        )
    return profile


def _read_result(path: Path) -> XrtProfile:
    profile = legacy.read_run(path)
    if profile == XrtProfile(files=profile.files):
        raise BadInput(
            f"{path} holds no measurement. "
            "benchmark_fpga.py writes such a file when it finds no profile."
        )
    return profile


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
