"""The work of `fpga.profile`: finding the profile that a path means, and all that it says as JSON data."""

import statistics
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.suites.fpga import legacy
from benchlab.suites.fpga.xrt.energy import energy_of, kernel_spans, used_cards
from benchlab.suites.fpga.xrt.folder import TRACE_OF, is_profile_file, read_folder
from benchlab.suites.fpga.xrt.model import PowerLog, Profile

_TABLES = ("kernels", "compute_units", "host_transfers", "kernel_transfers", "api_calls")


def read_place(place: Path) -> Profile:
    if place.is_dir():
        return _read_folder(place if _holds_profile(place) else _only_profile_below(place))
    if not place.is_file():
        raise BadInput(f"There is no folder or file {place}.")
    if place.suffix.lower() == ".json":
        return _read_result(place)
    if not is_profile_file(place):
        raise BadInput(
            f"{place} is not named like a file of XRT's. A summary is one of: {', '.join(TRACE_OF)}."
        )
    return read_folder(place.parent, place.name.lower() if place.name.lower() in TRACE_OF else None)


def as_json(profile: Profile) -> dict[str, Any]:
    energy, spans = energy_of(profile), kernel_spans(profile)
    used = next(iter(used_cards(profile)), None)
    return {
        **{
            key: getattr(profile, key)
            for key in ("files", "release", "flow", "devices", "kernel_ms", "transfer_ms")
        },
        **{table: [asdict(row) for row in getattr(profile, table)] for table in _TABLES},
        "timeline": {
            "enqueues": len(profile.enqueues),
            "start_ms": spans[0][0],
            "end_ms": spans[-1][1],
        }
        if spans
        else None,
        "power": [
            _card(log, used=log is used)
            for log in sorted(profile.power, key=lambda log: log is not used)
        ],
        "energy_j": energy and energy.joules,
        "kernel_mean_w": energy and energy.mean_w,
        "energy_reliable": energy and not energy.doubt,
        "notes": [*profile.notes, *_remarks(profile)],
    }


def _card(log: PowerLog, *, used: bool) -> dict[str, Any]:
    extent = {
        "samples": len(log.ms),
        "start_ms": log.ms[0],
        "end_ms": log.ms[-1],
        "first_w": log.watts[0],
    }
    return {"device": log.device, "used": used, "mean_w": statistics.fmean(log.watts), **extent}


def _remarks(profile: Profile) -> Iterator[str]:
    if not profile.kernel_ms:
        yield "The profile has no time for any kernel or compute unit."
    elif not profile.kernels:
        yield "There is no kernel table, as with XRT's native API. The kernel time is the busiest compute unit's."
    if profile.flow in ("sw_emu", "hw_emu"):
        yield "This is emulation: its times are not a card's."
    energy = energy_of(profile)
    if energy and energy.doubt:
        yield f"The energy is unreliable. {energy.doubt}"
    if not energy and profile.power:
        yield "There is no energy figure: no trace shows a kernel running while the used card's power was logged."


def _holds_profile(folder: Path) -> bool:
    return folder.is_dir() and (
        any(map(is_profile_file, folder.iterdir())) or bool(legacy.run_files(folder))
    )


def _only_profile_below(place: Path) -> Path:
    """As in `<kernel>_results/<file>.len<L>/`."""
    found = [
        folder
        for depth in ("*", "*/*")
        for folder in sorted(place.glob(depth))
        if _holds_profile(folder)
    ]
    if not found:
        raise BadInput(
            f"{place} holds no profile: no {', '.join(TRACE_OF)}, trace, power file or run<n>.json."
        )
    if len(found) > 1:
        raise BadInput(f"{place} holds {len(found):,} profiles. Name one, such as {found[0]}.")
    return found[0]


def _read_folder(folder: Path) -> Profile:
    if any(map(is_profile_file, folder.iterdir())):
        return read_folder(folder)
    first, *others = legacy.run_files(folder).values()
    profile = _read_result(first)
    if others:
        profile.notes.append(
            f"This is {first.name}. Name another file, or read all of them with results.import."
        )
    return profile


def _read_result(path: Path) -> Profile:
    profile = legacy.read_run(path)
    if profile == Profile(files=profile.files):
        raise BadInput(
            f"{path} holds no measurement. benchmark_fpga.py writes such a file when it finds no profile."
        )
    return profile
