"""Find the profile that a path means, and describe it as JSON data, for `fpga.profile`."""

import statistics
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.suites.fpga import legacy
from benchlab.suites.fpga.xrt.energy import energy_of, used_cards
from benchlab.suites.fpga.xrt.folder import TRACE_OF, is_profile_file, read_folder
from benchlab.suites.fpga.xrt.model import XrtProfile

_TABLES = ("kernels", "compute_units", "host_transfers", "kernel_transfers", "api_calls")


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
    document: dict[str, Any] = {
        "files": profile.files,
        "release": profile.release,
        "flow": profile.flow,
        "devices": profile.devices,
        "kernel_ms": profile.kernel_ms,
        "transfer_ms": profile.transfer_ms,
    }
    for table in _TABLES:
        document[table] = [asdict(row) for row in getattr(profile, table)]
    energy = energy_of(profile)
    return document | {
        "timeline": _timeline(profile),
        "power": _cards(profile),
        "energy_j": energy and energy.joules,
        "kernel_mean_w": energy and energy.mean_w,
        "energy_reliable": energy and not energy.unreliable,
        "notes": [*profile.notes, *_notes(profile)],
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


def _notes(profile: XrtProfile) -> Iterator[str]:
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
    energy = energy_of(profile)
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
