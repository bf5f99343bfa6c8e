"""Numbers as people read them."""

import statistics
from collections.abc import Sequence

from benchlab.units import quantity

__all__ = ["quantity", "spread"]


def spread(samples: Sequence[float]) -> str:
    """Half the interquartile range, as a share of the median. One sample has no spread."""
    if len(samples) < 2:
        return ""
    low, median, high = statistics.quantiles(samples, method="inclusive")
    if not median:
        return "±0.0%" if low == high else ""
    return f"±{(high - low) / 2 / abs(median):.1%}"
