"""One case under several settings, side by side: ARK's modes, Bolt's precisions, the members under `--each`."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchlab.report.html import charts
from benchlab.report.html.canvas import Gallery, Picture
from benchlab.report.html.entry import grouped, median, title
from benchlab.report.html.tables import Cell, Table, make_table, median_cell
from benchlab.report.numbers import quantity
from benchlab.results.record import Case, Metric, Run

MAX_COLUMNS = 12


@dataclass(frozen=True)
class Pivot:
    keys: Sequence[str]
    """Params, and perhaps `member`."""
    metric: str | None = None
    """By default, each case's primary one."""

    def rows(self, run: Run) -> dict[str, dict[str, Case]]:
        """The cases by what they share and then by their setting."""
        groups = grouped(filter(self._setting, run.cases), lambda case: title(case, self.keys))
        return {name: {self._setting(case): case for case in cases} for name, cases in groups.items()}

    def value(self, case: Case) -> Metric | None:
        metric = case.metrics.get(self.metric or case.main_metric or "")
        return metric if case.status == "passed" and metric and metric.samples else None

    def _setting(self, case: Case) -> str:
        known = {"member": case.member or "", **case.params}
        return " ".join(str(known[key]) for key in self.keys if key in known).strip()


def side_by_side(run: Run) -> Gallery:
    """Nothing for a numeric parameter, which a sweep shows better."""
    pivot = _pivot_of(run)
    if all(isinstance(case.params.get(key), int | float) for case in run.cases for key in pivot.keys):
        return Gallery("", "", [])
    pictures = [picture for name, cases in pivot.rows(run).items() for picture in _picture(pivot, name, cases)]
    heading = f"{'GFLOPS' if pivot.metric else 'Side by side,'} by {' and '.join(pivot.keys)}"
    return Gallery(heading, "Medians, and their ratios to the first bar.", pictures, limit=12)


def pivot_table(run: Run) -> Table:
    pivot = _pivot_of(run)
    rows = pivot.rows(run)
    settings = list(dict.fromkeys(setting for cases in rows.values() for setting in cases))
    if not 1 < len(settings) <= MAX_COLUMNS:
        return make_table([], [])
    columns = ["Case", *settings, *(f"{setting} / {settings[0]}" for setting in settings[1:])]
    return make_table(columns, [[Cell(name), *_cells(pivot, cases, settings)] for name, cases in rows.items()])


def _pivot_of(run: Run) -> Pivot:
    members = ["member"] if run.options.get("each") else []
    if any("precision" in case.params and "gflops" in case.metrics for case in run.cases):
        return Pivot(["precision", *members], "gflops")
    return Pivot([*run.pivot, *members])


def _picture(pivot: Pivot, name: str, cases: dict[str, Case]) -> list[Picture]:
    metrics = {setting: metric for setting, case in cases.items() if (metric := pivot.value(case))}
    if not metrics or (len(cases) < 2 and not pivot.metric):
        return []
    setting, first = next(iter(metrics.items()))
    rows = [_bar(each, case, metrics.get(each), first) for each, case in list(cases.items())[:MAX_COLUMNS]]
    cut = f"; the first {MAX_COLUMNS} of {len(cases):,}" if len(cases) > MAX_COLUMNS else ""
    caption = f"{pivot.metric or cases[setting].main_metric}, {first.better} is better{cut}"
    return [Picture(name, caption, charts.bars(rows))]


def _bar(setting: str, case: Case, metric: Metric | None, first: Metric) -> charts.Bar:
    if not metric:
        return charts.Bar(setting, 0, "no value" if case.status == "passed" else case.status.replace("_", " "))
    ratio = f" ({median(metric) / median(first):.3g}x)" if metric is not first and median(first) else ""
    return charts.Bar(setting, median(metric), quantity(median(metric), metric.unit) + ratio)


def _cells(pivot: Pivot, cases: dict[str, Case], settings: Sequence[str]) -> list[Cell]:
    def cell(case: Case | None) -> Cell:
        if case and case.status != "passed":
            return Cell(case.status, badge=True)
        return median_cell(pivot.value(case) if case else None)

    first, *others = (cell(cases.get(setting)) for setting in settings)
    ratios = [each.number / first.number if first.number and each.number is not None else None for each in others]
    return [first, *others, *(Cell() if ratio is None else Cell(f"{ratio:.3g}", ratio) for ratio in ratios)]
