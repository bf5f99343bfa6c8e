"""From a card's profile to the metrics and details of its case."""

from collections.abc import Sequence
from typing import Any

from benchlab.suites.base import Measurement, Result
from benchlab.suites.fpga.xrt.energy import energy_of, used_cards
from benchlab.suites.fpga.xrt.model import XrtProfile

MAX_POWER_POINTS = 400
MAX_SPANS = 50

DEVICE_OF_FLOW = {"hw": "fpga", "hw_emu": "hw_emu", "sw_emu": "sw_emu"}
"""The `device` param, which keeps an emulator's figures and a card's in different cases."""

_DESCRIPTIONS = {
    "hw": "FPGA {}",
    "hw_emu": "Hardware emulation of {} on the CPU, not an FPGA",
    "sw_emu": "Software emulation of {} on the CPU, not an FPGA",
}


def speed(seconds: float, patterns: int | None) -> dict[str, Measurement]:
    """The metrics that every device has, the primary one first."""
    metrics = {"kernel_time": Measurement(seconds, "s")}
    if patterns:
        metrics["patterns_per_second"] = Measurement(patterns / seconds, "patterns/s", "higher")
    return metrics


def result_of(profile: XrtProfile, patterns: int | None) -> Result:
    kernel_ms = profile.kernel_ms
    if not kernel_ms:
        message = "The profile has no time for any kernel or compute unit. Did one run?"
        return Result(status="failed", message=message)
    metrics = speed(kernel_ms / 1000, patterns)
    details = _details(profile)
    if profile.busiest_unit_ms is not None:
        metrics["compute_unit_time"] = Measurement(profile.busiest_unit_ms / 1000, "s")
    if profile.transfer_ms is not None:
        metrics["transfer_time"] = Measurement(profile.transfer_ms / 1000, "s")
    energy = energy_of(profile)
    if energy:
        metrics["mean_power"] = Measurement(energy.mean_w, "W")
        metrics["energy"] = Measurement(energy.joules, "J")
        if energy.unreliable:
            details["energy_unreliable"] = energy.unreliable
    return Result(metrics, details=details)


def _details(profile: XrtProfile) -> dict[str, Any]:
    description = _DESCRIPTIONS.get(profile.flow or "", "A card or an emulator {}")
    device = description.format(", ".join(profile.devices) or "(name not recorded)")
    details = {"device": device, **profile.tables_json()}
    cards = used_cards(profile)
    if cards:
        details["power"] = {
            "ms": _thinned(cards[0].ms),
            "watts": [round(watts, 3) for watts in _thinned(cards[0].watts)],
            "kernel_ms": _drawable(profile.kernel_spans),
        }
    return details


def _thinned(items: Sequence[float]) -> list[float]:
    """Evenly spaced items, with the first and the last."""
    count = min(len(items), MAX_POWER_POINTS)
    return [items[index * (len(items) - 1) // max(count - 1, 1)] for index in range(count)]


def _drawable(spans: Sequence[tuple[float, float]]) -> list[list[float]]:
    """The spans, or one that covers them all if there are too many to draw."""
    if len(spans) > MAX_SPANS:
        return [[spans[0][0], spans[-1][1]]]
    return [list(span) for span in spans]
