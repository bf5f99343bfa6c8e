"""Scales, ticks and labels that all plots share."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import EngFormatter, FuncFormatter, MaxNLocator

from benchlab.report.formatting import clipped
from benchlab.report.html.figures import WIDTH
from benchlab.units import quantity

_SHORT_UNITS = ("s", "B", "W", "J", "%")
"""Only these fit beside a tick. A caption names any other unit."""
_WIDEST_FONT = FontProperties(family=["DejaVu Sans"], size=9)
"""The browser chooses the font, so text is measured in the widest that it may choose."""


class _ByteTicks(MaxNLocator):
    """Ticks that are round in KiB or MiB."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        size = 1024 ** min(3, int(math.log(max(abs(vmin), abs(vmax), 1), 1024)))
        return [tick * size for tick in super().tick_values(vmin / size, vmax / size)]


def add_ticks(axis: Axis, unit: str, *, log: bool = False) -> None:
    """Give an axis a grid and a few ticks."""
    if unit in _SHORT_UNITS:
        axis.set_major_formatter(FuncFormatter(lambda value, _: quantity(value, unit)))
    else:
        axis.set_major_formatter(EngFormatter(sep=""))
    if not log:
        locator = _ByteTicks if unit == "B" else MaxNLocator
        axis.set_major_locator(locator(4, steps=[1, 2, 2.5, 5, 10]))
    axis.set_tick_params(
        which="minor", bottom=False, left=False, labelbottom=False, labelleft=False
    )
    axis.grid(True)


def limits(values: Sequence[float], min_range: float = 0.02) -> tuple[float, float]:
    """Return axis limits. `min_range`, a fraction of the values, keeps small noise small."""
    low, high = min(values), max(values)
    padding = max((high - low) * 0.06, (abs(high) * min_range - (high - low)) / 2) or 1
    return low - padding, high + padding


def needs_log_scale(values: Sequence[float]) -> bool:
    return min(values) > 0 and max(values) / min(values) > 30


def label_rows(axes: Axes, labels: Sequence[tuple[str, str]]) -> None:
    """Make rows at 0, 1, 2... from the top, with each one's name and value above it."""
    axes.set_ylim(len(labels) - 0.65, -0.7)
    axes.set_yticks([])
    axes.grid(False)
    transform = axes.get_yaxis_transform()
    for row, (name, value) in enumerate(labels):
        value = fitted(value, WIDTH / 2)
        name = fitted(name, WIDTH * axes.get_position().width - _text_width(value) - 8)
        axes.text(0, row - 0.28, name, transform=transform)
        axes.text(1, row - 0.28, value, transform=transform, ha="right")


def fitted(text: str, points: float) -> str:
    """Return as much of a text as fits into a width."""
    line = clipped(text, 80)
    while len(line) > 8:
        width = _text_width(line)
        if width <= points:
            break
        line = clipped(text, max(8, int(len(line) * points / width)))
    return line


def _text_width(line: str) -> float:
    return text_to_path.get_text_width_height_descent(line, _WIDEST_FONT, ismath=False)[0]
