"""Ratios, spreads and long texts, as every kind of report shows them."""

import math
import statistics
from collections.abc import Sequence

from benchlab.results.comparison import Finding, format_ratio
from benchlab.results.history import ChangePoint, Point, Series, short
from benchlab.text import printable
from benchlab.units import quantity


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


def format_interval(finding: Finding) -> str:
    return " to ".join(map(format_ratio, finding.known_interval or ()))


def format_confidence(finding: Finding) -> str:
    """Rounded down, so that no interval claims 100%."""
    if not finding.known_interval:
        return ""
    return f"{min(math.floor(finding.confidence * 1000 + 1e-6), 999) / 10:g}%"


def explain_ratio(finding: Finding) -> str | None:
    """Say why a ratio is not that of the two medians beside it, if they clearly disagree."""
    before, after = finding.base.median, finding.changed.median
    if not finding.ratio or not before or not after or "of the means" in (finding.note or ""):
        return None
    of_medians = after / before
    is_opposite = (of_medians - 1) * (finding.ratio - 1) < 0
    if abs(of_medians / finding.ratio - 1) < (0.01 if is_opposite else 0.05):
        return None
    return f"the medians alone give {format_ratio(of_medians)}, and noise moves them more"


def describe_change(series: Series, change: ChangePoint) -> str:
    before, after = quantity(change.before, series.unit), quantity(change.after, series.unit)
    text = f"{change.verdict} from {before} to {after}"
    if change.ratio is not None:
        text += f" (ratio {format_ratio(change.ratio)})"
    return f"{text}, {change.place}"


def describe_runs(point: Point) -> str:
    others = len(point.runs) - 1
    return f"{point.run} and {others:,} more" if others > 0 else point.run


def describe_revision(point: Point) -> str:
    text = short(point.revision or "")
    return f"{text}-dirty" if point.dirty and not text.endswith("-dirty") else text


def clipped(text: str, limit: int) -> str:
    """Return one printable line. The middle is cut, because names tend to differ at their ends."""
    line = " ".join(printable(text).split())
    if len(line) <= limit:
        return line
    return f"{line[: limit // 2]}…{line[-((limit - 1) // 2) :]}"
