"""Sources of noise on a target. Each warning says what to do about it."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from benchlab.results.cases import relative_spread
from benchlab.targets.base import Target
from benchlab.targets.scripts import script_source

MAX_LOAD_AVERAGE = 0.7
MAX_CELSIUS = 60.0
MAX_CLOCK_STEP = 1e-3
MAX_SPREAD = 0.02
"""Half the range between the quartiles, over the median."""

MIN_BUSY_CPUS = 0.7
MIN_BUSY_SHARE = 0.25
"""A machine is busy when other work takes both this many CPUs and this share of them."""

FEATURES = {
    "smt": "Hardware threads share cores. Pin with --cpus, and keep the sibling CPUs idle.",
    "boost": "Turbo boost is on, so speed follows temperature. Switch it off, or use --cool-to.",
    "mixed": "The cores differ in speed. Pin to one kind with --cpus.",
    "battery": "It runs on its battery, which may slow it. Plug it in.",
    "virtual": (
        "It is a virtual machine, whose neighbours take time from it. Compare only with --versus."
    ),
    "unpinned": "It has no taskset, so --cpus cannot be used.",
}
"""The warning for each word that `remote/noise.sh` prints."""


def features_of(target: Target) -> list[str]:
    words = target.shell(script_source("noise")).split()
    return [FEATURES[word] for word in words if word in FEATURES]


def busy_warning(target: Target) -> str | None:
    """A warning if other work takes the CPUs that the run uses. Call it between samples.

    The load average would not do: it lags by a minute, so it also counts the previous run.
    """
    pinned = target.settings.config.cpus
    output = target.shell(f"cpus={len(pinned)}\n{script_source('load')}")
    first, _, second = output.partition("later\n")
    shares = busy_shares(first, second)
    if pinned:
        shares = {cpu: share for cpu, share in shares.items() if cpu in pinned}
    if sum(shares.values()) < max(MIN_BUSY_CPUS, MIN_BUSY_SHARE * len(shares)):
        return None
    return (
        f"{target.name} is busy: other work took {statistics.mean(shares.values()):.0%} of the "
        "CPUs that the run may use. Stop it, or pin away from it with --cpus."
    )


def busy_shares(first: str, second: str) -> dict[int, float]:
    """Each CPU's share of time that was not idle, between two readings of /proc/stat."""
    before = _cpu_ticks(first)
    shares = {}
    for cpu, ticks in _cpu_ticks(second).items():
        if cpu not in before:  # It came online in between.
            continue
        spent = [new - old for new, old in zip(ticks, before[cpu], strict=True)]
        if sum(spent) > 0:
            idle, waiting_for_disk = spent[3:5]
            shares[cpu] = 1 - (idle + waiting_for_disk) / sum(spent)
    return shares


def _cpu_ticks(stat: str) -> dict[int, list[int]]:
    """The first eight columns of each CPU. The later ones count guests' time a second time."""
    rows = [line.split() for line in stat.splitlines()]
    return {int(row[0].removeprefix("cpu")): list(map(int, row[1:9])) for row in rows}


def in_facts(facts: Mapping[str, Any]) -> Iterator[str]:
    if facts.get("load", 0) > MAX_LOAD_AVERAGE:
        yield (
            f"Its load is {facts['load']:g}, so something else is running. "
            "Stop it, or pin away from it with --cpus."
        )
    if facts.get("governor", "performance") != "performance":
        yield (
            f"The CPU governor is {facts['governor']}, which may vary the frequency. "
            "Add --governor performance."
        )
    if facts.get("temperature", 0) > MAX_CELSIUS:
        yield f"It is at {facts['temperature']:g} °C and may throttle. Add --cool-to CELSIUS."
    yield from in_clock(facts)


def in_clock(facts: Mapping[str, Any]) -> Iterator[str]:
    step = facts.get("clock_resolution", 0)
    if step > MAX_CLOCK_STEP:
        yield (
            f"Its clock moves in steps of {step * 1e3:g} ms. "
            f"Measure commands of at least {100 * step:g} s."
        )


def in_timings(seconds: Sequence[float]) -> Iterator[str]:
    """`seconds` are the times of one fixed piece of work."""
    spread = relative_spread(seconds)
    if spread and spread > MAX_SPREAD:
        yield f"A fixed loop varied by ±{spread:.1%}. Small changes will need more --repeats."
