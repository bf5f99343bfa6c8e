"""Numbers as people read them."""

import statistics
from collections.abc import Sequence

_SCALES = {
    "s": ((1.0, "s"), (1e-3, "ms"), (1e-6, "us"), (1e-9, "ns")),
    "B": ((2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"), (1, "B")),
}


def quantity(value: float, unit: str) -> str:
    """Such as `12.35 ms`, `1.5 MiB` or `1,204,000 ops/s`."""
    scales = _SCALES.get(unit, ()) if value else ()
    scale, unit = next(((size, name) for size, name in scales if abs(value) >= size), (1, unit))
    number = value / scale
    return (
        f"{number:,.0f} {unit}".rstrip()
        if 1e3 <= abs(number) < 1e15
        else f"{number:.4g} {unit}".rstrip()
    )


def spread(samples: Sequence[float]) -> str:
    """Half the interquartile range, as a share of the median. One sample has no spread."""
    if len(samples) < 2:
        return ""
    low, median, high = statistics.quantiles(samples, method="inclusive")
    if not median:
        return "±0.0%" if low == high else ""
    return f"±{(high - low) / 2 / abs(median):.1%}"
