"""Sources of noise on a target, each with what to do about it."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchlab.paths import DATA
from benchlab.targets.base import Target

BUSY, HOT, COARSE, UNSTEADY = 0.7, 60.0, 1e-3, 0.02
"""Limits: the load average, degrees Celsius, a clock's step in seconds, and half the quartile range over the median."""

FEATURES = {
    "smt": "Hardware threads share cores. Pin with --cpus, and keep each pinned CPU's sibling idle.",
    "boost": "Turbo boost is on, so speed follows temperature. Switch it off, or use --cool-to.",
    "mixed": "The cores differ in speed. Pin to one kind with --cpus.",
    "battery": "It runs on its battery, which may slow it. Plug it in.",
    "virtual": "It is a virtual machine, whose neighbours take time from it. Compare only with --versus.",
    "unpinned": "It has no taskset, so --cpus cannot be used.",
}
"""By the words that `remote/noise.sh` prints."""


def features_of(target: Target) -> list[str]:
    words = target.shell((DATA / "remote" / "noise.sh").read_text()).split()
    return [FEATURES[word] for word in words if word in FEATURES]


def in_facts(facts: Mapping[str, Any]) -> Iterator[str]:
    if facts.get("load", 0) > BUSY:
        yield f"Its load is {facts['load']:g}, so something else is running. Stop it, or pin away from it with --cpus."
    if facts.get("governor", "performance") != "performance":
        yield f"The CPU governor is {facts['governor']}, which may vary the frequency. Add --governor performance."
    if facts.get("temperature", 0) > HOT:
        yield f"It is at {facts['temperature']:g} °C and may throttle. Add --cool-to CELSIUS."
    yield from in_clock(facts)


def in_clock(facts: Mapping[str, Any]) -> Iterator[str]:
    if (step := facts.get("clock_resolution", 0)) > COARSE:
        yield f"Its clock moves in steps of {step * 1e3:g} ms. Measure commands of at least {100 * step:g} s."


def in_timings(seconds: Sequence[float]) -> Iterator[str]:
    """`seconds` are those of one fixed piece of work."""
    low, median, high = statistics.quantiles(seconds, method="inclusive")
    if median and (spread := (high - low) / 2 / median) > UNSTEADY:
        yield f"A fixed loop varied by ±{spread:.1%}. Small changes will need more --repeats."
