"""Scales, ticks and labels that all plots share."""

from collections.abc import Sequence
from itertools import zip_longest

from benchlab.report.formatting import clipped
from benchlab.report.html.figures import Attributes, plain
from benchlab.results.cases import grouped

ROW_CHARACTERS = 44
"""What fits above a row of a figure on a phone."""

_SHORT_UNITS = ("s", "B", "W", "J", "%")
"""The units that fit beside a tick. A caption names any other unit."""


def value_axis(unit: str, *, log: bool = False) -> Attributes:
    axis: Attributes = {"type": "log" if log else "linear", "nticks": 5, "tickformat": "~s"}
    if unit in _SHORT_UNITS:
        axis["ticksuffix"] = unit
    if unit in ("", "%"):
        axis |= {"tickformat": "", "exponentformat": "SI"}
    if log:
        axis["dtick"] = 1
    return axis


def limits(values: Sequence[float], min_range: float = 0.02) -> list[float]:
    """Return axis limits. `min_range`, a fraction of the values, keeps small noise small."""
    low, high = min(values), max(values)
    padding = max((high - low) * 0.06, (abs(high) * min_range - (high - low)) / 2) or 1
    return [low - padding, high + padding]


def needs_log_scale(values: Sequence[float]) -> bool:
    return min(values) > 0 and max(values) / min(values) > 30


def row_layout(labels: Sequence[tuple[str, str]]) -> Attributes:
    """Return a layout with rows at 0, 1, 2... from the top, and each one's name and value above."""
    values = [clipped(value, ROW_CHARACTERS // 2) for _, value in labels]
    room = ROW_CHARACTERS - max(map(len, values), default=0)
    names = told_apart([name for name, _ in labels], room)
    notes = []
    for row, texts in enumerate(zip(names, values, strict=True)):
        for text, x, anchor in zip(texts, (0, 1), ("left", "right"), strict=True):
            place = {"xref": "paper", "x": x, "xanchor": anchor, "y": row - 0.2}
            notes.append({"text": plain(text), **place, "yanchor": "bottom", "showarrow": False})
    return {"yaxis": {"range": [len(labels) - 0.65, -0.75], "visible": False}, "annotations": notes}


def told_apart(names: Sequence[str], limit: int) -> list[str]:
    """Shorten names. Those that would then look the same show the part in which they differ."""
    shown = {name: clipped(name, limit) for name in names}
    for text, alike in grouped(shown, shown.__getitem__).items():
        if len(alike) == 1:
            continue
        columns = enumerate(zip_longest(*alike))
        differing = [index for index, letters in columns if len(set(letters)) > 1]
        start = max(0, differing[0] - limit // 8)
        for name in alike:
            shown[name] = f"{text[: limit // 4]}…{name[start : start + limit * 2 // 3]}…"
    return [shown[name] for name in names]
