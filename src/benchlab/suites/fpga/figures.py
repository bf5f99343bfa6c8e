"""From a card's profile to the metrics and details of its case."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, TypeVar

from benchlab.suites.base import Measurement, Result
from benchlab.suites.fpga.xrt.energy import energy_of, kernel_spans, used_cards
from benchlab.suites.fpga.xrt.model import Profile

T = TypeVar("T")

MAX_POWER_POINTS = 400
MAX_SPANS = 50

DEVICE_OF_FLOW = {"hw": "fpga", "hw_emu": "hw_emu", "sw_emu": "sw_emu"}
"""The `device` param, which keeps an emulator's figures from ever being compared with a card's as one case."""

_DESCRIPTIONS = {
    "hw": "FPGA {}",
    "hw_emu": "Hardware emulation of {} on the CPU, not an FPGA",
    "sw_emu": "Software emulation of {} on the CPU, not an FPGA",
}


def speed(seconds: float, patterns: int | None) -> dict[str, Measurement]:
    """The metrics that every device has, the primary one first."""
    rate = (
        {"patterns_per_second": Measurement(patterns / seconds, "patterns/s", "higher")}
        if patterns
        else {}
    )
    return {"kernel_time": Measurement(seconds, "s"), **rate}


def result_of(profile: Profile, patterns: int | None) -> Result:
    if not profile.kernel_ms:
        return Result(
            status="failed",
            message="The profile has no time for any kernel or compute unit. Did one run?",
        )
    metrics, details = speed(profile.kernel_ms / 1000, patterns), _details(profile)
    times = {"compute_unit_time": profile.busiest_unit_ms, "transfer_time": profile.transfer_ms}
    metrics |= {name: Measurement(ms / 1000, "s") for name, ms in times.items() if ms is not None}
    if energy := energy_of(profile):
        metrics |= {
            "mean_power": Measurement(energy.mean_w, "W"),
            "energy": Measurement(energy.joules, "J"),
        }
        details |= {"energy_unreliable": energy.doubt} if energy.doubt else {}
    return Result(metrics, details=details)


def _details(profile: Profile) -> dict[str, Any]:
    description = _DESCRIPTIONS.get(profile.flow or "", "A card or an emulator {}")
    details: dict[str, Any] = {
        "device": description.format(", ".join(profile.devices) or "(name not recorded)")
    }
    for table in ("kernels", "compute_units", "host_transfers", "kernel_transfers"):
        details[table] = [asdict(row) for row in getattr(profile, table)]
    for log in used_cards(profile)[:1]:
        details["power"] = {
            "ms": _thinned(log.ms, MAX_POWER_POINTS),
            "watts": [round(watts, 3) for watts in _thinned(log.watts, MAX_POWER_POINTS)],
            "kernel_ms": _joined(kernel_spans(profile)),
        }
    return details


def _thinned(items: Sequence[T], most: int) -> list[T]:
    """Evenly spaced items, with the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[index * (len(items) - 1) // (most - 1)] for index in range(most)]


def _joined(spans: Sequence[tuple[float, float]]) -> list[list[float]]:
    """Too many spans to draw become one."""
    return (
        [list(span) for span in spans] if len(spans) <= MAX_SPANS else [[spans[0][0], spans[-1][1]]]
    )
