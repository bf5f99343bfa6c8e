"""Figures as data for Plotly, which draws each in the browser when it comes into view."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from benchlab.report.html.tables import PageTable
from benchlab.results.alerts import Entry

_DRAWING_ERRORS = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)
"""A valid record can cause these: 1e308 fits on no axis, and a suite's details have no schema."""


@dataclass(frozen=True)
class Plot:
    traces: Sequence[Mapping[str, Any]]
    layout: Mapping[str, Any]
    height: int
    """The height in CSS pixels."""


@dataclass(frozen=True)
class Figure:
    """A plot with its text. Nothing is computed until `render_section` fills in `data`."""

    title: str
    caption: str
    plot: Callable[[], Plot]
    notes: Sequence[str] = ()
    is_needed: bool = False
    """Whether it is drawn however many figures there are, as one with a regression is."""
    data: str = ""
    height: int = 0


@dataclass(frozen=True)
class Section:
    """Figures of one kind, the most important first."""

    title: str
    legend: str
    figures: Sequence[Figure]
    max_figures: int | None = 6
    table: PageTable | None = None
    entries: Sequence[Entry] = ()
    """What a history says about the figures."""
    left_out: int = 0


def render_section(section: Section, share: float = 1) -> Section:
    """Return the section with its figures' data, cut to a share of its `max_figures`."""
    count = math.inf if section.max_figures is None else int(section.max_figures * share)
    chosen = [each for at, each in enumerate(section.figures) if at < count or each.is_needed]
    drawn = list(filter(None, map(_rendered, chosen)))
    return replace(section, figures=drawn, left_out=len(section.figures) - len(drawn))


def _rendered(figure: Figure) -> Figure | None:
    try:
        plot = figure.plot()
        document = {"data": plot.traces, "layout": plot.layout}
        text = json.dumps(document, separators=(",", ":"), allow_nan=False)
    except _DRAWING_ERRORS:
        return None
    # Nothing in a script element may look like its end.
    return replace(figure, data=text.replace("<", "\\u003c"), height=plot.height)
