"""Render figures as SVG. Each is as wide as a phone, and a wider screen shows several in a row."""

import base64
import io
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import matplotlib.figure
import matplotlib.style
from matplotlib.axes import Axes

from benchlab.report.html.tables import PageTable

TEMPLATES = Path(__file__).with_name("templates")
WIDTH = 270
"""Lengths are in points. Three points are four CSS pixels."""
RIGHT_MARGIN = 14

BLACK, GREY, LIGHT_GREY = "#1c2128", "#6e7781", "#e4e7eb"
BLUE, RED, GREEN, AMBER, PURPLE = "#2563a8", "#b42318", "#1a7f4b", "#b26a00", "#7a4fb0"

_DRAWING_ERRORS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""A valid record can cause these: 1e308 fits on no axis, and a suite's details have no schema."""


@dataclass(frozen=True)
class Plot:
    """A function that draws, the height of its axes, and the margins around them."""

    draw: Callable[[Axes], None]
    height: float
    left: float = 4
    top: float = 4
    bottom: float = 18


@dataclass(frozen=True)
class Figure:
    """A plot with its text. Nothing is drawn until `render_section` fills in the image."""

    title: str
    caption: str
    plot: Plot
    image: str = ""


@dataclass(frozen=True)
class Section:
    """Figures of one kind, the most important first."""

    title: str
    legend: str
    figures: Sequence[Figure]
    max_figures: int = 6
    table: PageTable | None = None
    left_out: int = 0


def render_section(section: Section, share: float) -> Section:
    """Return the section with images, cut to a share of its `max_figures`."""
    wanted = section.figures[: int(section.max_figures * share)]
    rendered = [replace(figure, image=_data_url(figure.plot)) for figure in wanted]
    drawn = [figure for figure in rendered if figure.image]
    return replace(section, figures=drawn, left_out=len(section.figures) - len(drawn))


def _data_url(plot: Plot) -> str:
    """Return the plot's SVG as a data URL, or "" if it cannot be drawn.

    In an `img` element, a browser runs no script of an SVG and loads nothing for it.
    """
    height = plot.bottom + plot.height + plot.top
    width = WIDTH - plot.left - RIGHT_MARGIN
    box = plot.left / WIDTH, plot.bottom / height, width / WIDTH, plot.height / height
    no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    svg = io.BytesIO()
    with (
        matplotlib.style.context(["default", TEMPLATES / "figures.mplstyle"]),
        warnings.catch_warnings(action="ignore"),
    ):
        try:
            figure = matplotlib.figure.Figure(figsize=(WIDTH / 72, height / 72))
            plot.draw(figure.add_axes(box))
            figure.savefig(svg, format="svg", metadata=no_metadata)
        except _DRAWING_ERRORS:
            return ""
    compact = b" ".join(svg.getvalue().split())
    return "data:image/svg+xml;base64," + base64.b64encode(compact).decode()
