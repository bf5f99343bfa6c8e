"""Descriptions of charts. A suite returns them from `Suite.charts`, and the report draws them."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchlab.results.cases import case_title, grouped
from benchlab.results.record import Case, Metric

Span = tuple[float, float]
"""A start and an end on the horizontal axis."""


@dataclass(frozen=True)
class Bar:
    name: str
    value: float
    text: str
    """The value as it is printed beside the name."""
    hatched: bool = False


@dataclass(frozen=True)
class BarChart:
    """Horizontal bars from zero, in the order given."""

    title: str
    caption: str
    bars: Sequence[Bar]
    max_bars: int = 8
    full_scale: float | None = None
    """The value that spans the chart, so that several charts can share a scale."""


@dataclass(frozen=True)
class LineChart:
    """One line over a vertical axis that includes zero."""

    title: str
    caption: str
    x: Sequence[float]
    y: Sequence[float]
    x_unit: str = ""
    y_unit: str = ""
    shaded: Sequence[Span] = ()


@dataclass(frozen=True)
class Lane:
    name: str
    text: str
    spans: Sequence[Span]
    unfinished: Sequence[float] = ()
    """The starts of spans that never ended, which are hatched."""


@dataclass(frozen=True)
class Timeline:
    """Spans of time in seconds, in a lane for each thread or device."""

    title: str
    caption: str
    lanes: Sequence[Lane]


Chart = BarChart | LineChart | Timeline


@dataclass(frozen=True)
class Pivot:
    """Cases as a table, with a column for each setting of some params."""

    cases: Sequence[Case]
    keys: Sequence[str]
    """Params, and perhaps `member`."""
    metric: str | None = None
    """The metric to show. The default is each case's primary one."""

    def setting(self, case: Case) -> str:
        """Return the case's values of the keys, or "" if it has none of them."""
        known = {"member": case.member or "", **case.params}
        words = []
        for key in self.keys:
            value = known.get(key, "")
            # A word such as `jit` is clear without its param's name, and a number is not.
            words.append(value if isinstance(value, str) else f"{key}={value}")
        return " ".join(filter(None, words))

    def rows(self) -> dict[str, dict[str, Case]]:
        """Return the cases by their title without the keys, and then by their setting."""
        cases = [case for case in self.cases if self.setting(case)]
        # A pool may measure a case's settings on different members. They still share a row.
        hidden = [*self.keys, "member"]
        if len({(case_title(case, hidden), self.setting(case)) for case in cases}) < len(cases):
            hidden.pop()
        groups = grouped(cases, lambda case: case_title(case, hidden))
        return {
            title: {self.setting(case): case for case in group} for title, group in groups.items()
        }

    def value(self, case: Case) -> Metric | None:
        metric = case.metrics.get(self.metric or case.main_metric or "")
        if case.status == "passed" and metric and metric.samples:
            return metric
        return None


@dataclass(frozen=True)
class ChartGroup:
    """A section of the report. It is left out if it has no chart."""

    title: str
    legend: str
    charts: Sequence[Chart]
    """The most important first, because only the first `max_charts` are drawn."""
    max_charts: int = 6
    pivot: Pivot | None = None
    """A table to show with the charts."""
