"""Scales, ticks and labels that all charts share."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import EngFormatter, FuncFormatter, MaxNLocator

from benchlab.report.html.canvas import WIDTH
from benchlab.report.html.entry import clipped
from benchlab.report.numbers import quantity

_WIDEST_FONT = FontProperties(family=["DejaVu Sans"], size=9)
"""The browser chooses the font, so room is made for the widest that it may take."""


class _ByteTicks(MaxNLocator):
    """Ticks that are round in KiB or MiB."""

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        size = 1024 ** min(3, int(math.log(max(abs(vmin), abs(vmax), 1), 1024)))
        return [tick * size for tick in super().tick_values(vmin / size, vmax / size)]


def measure(axis: Axis, unit: str, *, log: bool = False) -> None:
    """Give an axis a grid and a few ticks. Only short units fit beside a tick; captions name the others."""
    short = unit in ("s", "B", "W", "J", "%")
    axis.set_major_formatter(
        FuncFormatter(lambda at, _: quantity(at, unit)) if short else EngFormatter(sep="")
    )
    if not log:
        axis.set_major_locator(
            (_ByteTicks if unit == "B" else MaxNLocator)(4, steps=[1, 2, 2.5, 5, 10])
        )
    axis.set_tick_params(
        which="minor", bottom=False, left=False, labelbottom=False, labelleft=False
    )
    axis.grid(True)


def span(values: Sequence[float], least: float = 0.02) -> tuple[float, float]:
    """Limits around some values, at least a share of their size apart, so that nothing looks like a lot."""
    low, high = min(values), max(values)
    room = max((high - low) * 0.06, (abs(high) * least - (high - low)) / 2) or 1
    return low - room, high + room


def is_wide(values: Sequence[float]) -> bool:
    """Whether these values need a logarithmic axis."""
    return min(values) > 0 and max(values) / min(values) > 30


def label_rows(axes: Axes, labels: Sequence[tuple[str, str]]) -> None:
    """Make rows at 0, 1, 2... from the top, each with its name and its value above it, where they have room."""
    axes.set_ylim(len(labels) - 0.65, -0.7)
    axes.set_yticks([])
    axes.grid(False)
    across = axes.get_yaxis_transform()
    for row, (name, value) in enumerate(labels):
        value = fitted(value, WIDTH / 2)
        name = fitted(name, WIDTH * axes.get_position().width - _width(value) - 8)
        axes.text(0, row - 0.28, name, transform=across)
        axes.text(1, row - 0.28, value, transform=across, ha="right")


def fitted(text: str, room: float) -> str:
    """As much of a text as fits into some points."""
    line = clipped(text, 80)
    while len(line) > 8 and (width := _width(line)) > room:
        line = clipped(text, max(8, int(len(line) * room / width)))
    return line


def _width(line: str) -> float:
    return text_to_path.get_text_width_height_descent(line, _WIDEST_FONT, ismath=False)[0]
