"""From a plan for a figure to an image. Figures are as wide as a phone, and a wider screen shows several."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchlab.report.html.tables import Table

FILES = Path(__file__).with_name("templates")
WIDTH = 270
"""Lengths are in points, of which three make four CSS pixels."""

INK, GREY, PALE = "#1c2128", "#6e7781", "#e4e7eb"
BLUE, RED, GREEN, AMBER, PURPLE = "#2563a8", "#b42318", "#1a7f4b", "#b26a00", "#7a4fb0"

MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""What a valid record can still cause: a suite's details have no schema, and 1e308 fits on no axis."""


@dataclass(frozen=True)
class Chart:
    """What to draw, the height of its axes, and the room around them."""

    draw: Callable[[Axes], None]
    height: float
    left: float = 4
    top: float = 4
    bottom: float = 18


@dataclass(frozen=True)
class Picture:
    """A chart with its words. It costs next to nothing until `develop` gives it its image."""

    title: str
    caption: str
    chart: Chart
    image: str = ""


@dataclass(frozen=True)
class Gallery:
    """Pictures of one kind, the most telling first."""

    title: str
    legend: str
    pictures: Sequence[Picture]
    limit: int = 6
    table: Table | None = None
    left_out: int = 0


def develop(gallery: Gallery, share: float) -> Gallery:
    """The gallery with images, cut to a share of its limit."""
    wanted = gallery.pictures[: int(gallery.limit * share)]
    drawn = [
        replace(picture, image=image) for picture in wanted if (image := _image(picture.chart))
    ]
    return replace(gallery, pictures=drawn, left_out=len(gallery.pictures) - len(drawn))


def _image(chart: Chart) -> str:
    """SVG as an address for `img`, where a browser runs no script and loads nothing. Empty if it cannot be drawn."""
    height, svg = chart.bottom + chart.height + chart.top, io.BytesIO()
    with (
        matplotlib.style.context(["default", FILES / "figures.mplstyle"]),
        warnings.catch_warnings(action="ignore"),
    ):
        figure = Figure(figsize=(WIDTH / 72, height / 72))
        box = (
            chart.left / WIDTH,
            chart.bottom / height,
            1 - (chart.left + 14) / WIDTH,
            chart.height / height,
        )
        try:
            chart.draw(figure.add_axes(box))
            figure.savefig(
                svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
            )
        except MALFORMED:
            return ""
    return (
        "data:image/svg+xml;base64," + base64.b64encode(b" ".join(svg.getvalue().split())).decode()
    )
