"""Spreads and long texts, as every kind of report shows them."""

import statistics
from collections.abc import Sequence

from benchlab.text import printable


def relative_spread(samples: Sequence[float]) -> float | None:
    """Return half the interquartile range as a fraction of the median, if there is one."""
    if len(samples) < 2:
        return None
    low, median, high = statistics.quantiles(samples, method="inclusive")
    if not median:
        return 0 if low == high else None
    return (high - low) / 2 / abs(median)


def format_spread(samples: Sequence[float]) -> str:
    spread = relative_spread(samples)
    return "" if spread is None else f"±{spread:.1%}"


def clipped(text: str, limit: int) -> str:
    """Return one printable line. The middle is cut, because names tend to differ at their ends."""
    line = " ".join(printable(text).split())
    if len(line) <= limit:
        return line
    return f"{line[: limit // 2]}…{line[-((limit - 1) // 2) :]}"
