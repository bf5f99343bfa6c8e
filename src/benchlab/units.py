"""Quantities as people read them."""

import re
from decimal import Decimal

_TIME = re.compile(
    r"(?:[munpµμ]|milli|micro|nano|pico)?(?:s|secs?|seconds?)|mins?|minutes?|h|hours?",
    re.IGNORECASE,
)
_SCALES = {
    "s": ((1.0, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")),
    "B": ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"), (1, "B")),
    "B/s": ((2**30, "GiB/s"), (2**20, "MiB/s"), (2**10, "KiB/s")),
}
_SECONDS = {
    "1e-12": "ps",
    "1e-9": "ns nsec nanosecond",
    "1e-6": "us µs μs usec microsecond",
    "1e-3": "ms msec millisecond",
    "1": "s sec second",
    "60": "min minute",
    "3600": "h hr hour",
    "86400": "day",
}
SECONDS = {name: float(size) for size, names in _SECONDS.items() for name in names.split()}
"""The seconds in each unit of time that benchmark tools print."""
_PREFIXED = re.compile(r"(?P<prefix>[kKMGT]?)(?P<binary>i(?=B|$))? ?(?P<rest>.*)", re.DOTALL)


def conversion(printed: str, wanted: str) -> tuple[str, Decimal] | None:
    """The unit in which to keep a printed reading, and its factor. None if the two do not fit.

    Without a `wanted` unit, that is the printed one without its prefix, such as `s` or `B/s`.
    """
    base, size = _in_base_unit(printed)
    if not wanted:
        return base, size
    wanted_base, wanted_size = _in_base_unit(wanted)
    if printed == "m" and wanted_base == "s":
        base, size = "s", Decimal(60)
    elif not base and wanted_base == "B":  # du and ls print 4.0K for 4 KiB.
        base, size = _in_base_unit(f"{printed[0]}iB")
    return (wanted, size / wanted_size) if base in ("", wanted_base) else None


def _in_base_unit(unit: str) -> tuple[str, Decimal]:
    """Such as `B/s` and 1,000 for `kB/s`. A bare prefix, such as `k`, has no base unit."""
    head, slash, tail = (part.strip() for part in unit.partition("/"))
    if tail:
        (above, size), (below, per) = _in_base_unit(head), _in_base_unit(tail)
        return f"{above}{slash}{below}", size / per
    for seconds, names in _SECONDS.items():
        if {head, head.removesuffix("s")} & set(names.split()):
            return "s", Decimal(seconds)
    match = _PREFIXED.fullmatch(head)
    assert match
    rest = "B" if match["rest"] in ("byte", "bytes") else match["rest"]
    power = " KMGT".index(match["prefix"].upper() or " ")
    if power and rest not in ("", "B", "bit", "bits", "op", "ops", "req", "items"):
        return head, Decimal(1)  # The first letter of "keys" or "TPS" is no prefix.
    return rest, Decimal(1024 if match["binary"] else 1000) ** power


def shown_unit(value: float, unit: str) -> tuple[float, str]:
    """The size and name of the unit in which a value is shown, such as 0.001 and `ms`."""
    return next((each for each in _SCALES.get(unit, ()) if abs(value) >= each[0]), (1, unit))


def quantity(value: float, unit: str) -> str:
    """Such as `12.35 ms`, `1.5 MiB` or `1,204,000 ops/s`."""
    size, unit = shown_unit(value, unit)
    value /= size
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
