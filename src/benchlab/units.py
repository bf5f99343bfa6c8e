"""Quantities as people read them."""

import re

_TIME = re.compile(
    r"(?:[munpµμ]|milli|micro|nano|pico)?(?:s|secs?|seconds?)|mins?|minutes?|h|hours?",
    re.IGNORECASE,
)
_SCALES = {
    "s": ((1.0, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")),
    "B": ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"), (1, "B")),
}


def quantity(value: float, unit: str) -> str:
    """Such as `12.35 ms`, `1.5 MiB` or `1,204,000 ops/s`."""
    for size, name in _SCALES.get(unit, ()):
        if abs(value) >= size:
            value, unit = value / size, name
            break
    digits = ",.0f" if 1e3 <= abs(value) < 1e15 else ".4g"
    return f"{value:{digits}} {unit}".rstrip()


def format_ratio(ratio: float | None) -> str:
    """Return three decimals, or three significant digits where that would show too few."""
    if ratio is None:
        return ""
    if 0.1 <= abs(ratio) < 1000:
        return f"{ratio:.3f}"
    return f"{ratio:.3g}"


def is_time(unit: str) -> bool:
    """Whether a unit is a duration, or a duration for each of something, such as `ns/op`."""
    return bool(_TIME.fullmatch(unit.partition("/")[0].strip()))


def may_be_clock_tick(step: float, unit: str) -> bool:
    """Whether a system clock may have this step. The coarsest, on Windows, is about 16 ms."""
    return step <= {"s": 0.02, "ms": 20}.get(unit, 0)
