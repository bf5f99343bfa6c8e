"""One case under several settings, side by side: ARK's modes, Bolt's precisions, the members under `--each`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from benchlab.report.html import charts
from benchlab.report.html.canvas import Gallery, Picture
from benchlab.report.html.entry import grouped, median, title
from benchlab.report.html.tables import Cell, Table, make_table, median_cell
from benchlab.report.numbers import quantity
from benchlab.results.record import Case, Metric, Run

MAX_BARS = 12


@dataclass(frozen=True)
class Pivot:
    keys: Sequence[str]
    """Params, and perhaps `member`."""
    metric: str | None = None
    """By default, each case's primary one."""

    def rows(self, cases: Sequence[Case]) -> dict[str, dict[str, Case]]:
        """The cases by what they share and then by their setting."""
        groups = grouped(filter(self.setting, cases), lambda case: title(case, self.keys))
        return {
            name: {self.setting(case): case for case in group} for name, group in groups.items()
        }

    def value(self, case: Case) -> Metric | None:
        metric = case.metrics.get(self.metric or case.main_metric or "")
        return metric if case.status == "passed" and metric and metric.samples else None

    def setting(self, case: Case) -> str:
        known = {"member": case.member or "", **case.params}
        return " ".join(str(known[key]) for key in self.keys if key in known).strip()


PRECISION = Pivot(["precision"], "gflops")


def side_by_side(run: Run) -> Gallery:
    """A picture for each case. A numeric parameter gets none, since a sweep shows it better."""
    swept = {
        key
        for case in run.cases
        for key, value in case.params.items()
        if type(value) in (int, float)
    }
    pivot = Pivot(
        [key for key in run.pivot if key not in swept]
        + (["member"] if run.options.get("each") else [])
    )
    rows = {name: cases for name, cases in pivot.rows(run.cases).items() if len(cases) > 1}
    pictures = [
        _settings(pivot, name, cases)
        for name, cases in rows.items()
        if any(map(pivot.value, cases.values()))
    ]
    legend = f"Medians by {' and '.join(pivot.keys)}, with their ratios to the first."
    return Gallery("Side by side", legend, pictures, limit=12, table=_table(pivot, run.cases))


def precisions(run: Run) -> Gallery:
    """The best of each precision, and then a picture for each operator, which Bolt may test in several programs."""
    cases = [
        replace(it, name=re.sub("_(int8|bnn)$", "", it.name))
        for it in run.cases
        if PRECISION.setting(it)
    ]
    rated = [(case, metric) for case in cases if (metric := PRECISION.value(case))]
    best = [
        _rate(*max(pairs, key=lambda pair: median(pair[1])))
        for pairs in grouped(rated, lambda pair: PRECISION.setting(pair[0])).values()
    ]
    pictures = (
        [charts.top("The best of each precision", "GFLOPS", best, MAX_BARS)]
        if len(best) > 1
        else []
    )
    for name, pairs in grouped(rated, lambda pair: pair[0].name).items():
        bars = sorted((_rate(*pair, named=False) for pair in pairs), key=lambda bar: -bar.value)
        pictures.append(
            charts.top(name, "GFLOPS", bars, MAX_BARS, full=max(bar.value for bar in best))
        )
    table = _table(PRECISION, cases)
    return Gallery(
        "GFLOPS by precision",
        "Medians on one scale, the highest first.",
        pictures,
        limit=12,
        table=table,
    )


def _rate(case: Case, metric: Metric, *, named: bool = True) -> charts.Bar:
    others = [str(value) for key, value in case.params.items() if key != "precision"]
    words = filter(None, [case.name if named else "", *others, case.side, case.member])
    return charts.Bar(
        f"{PRECISION.setting(case)}: {' '.join(words)}",
        median(metric),
        quantity(median(metric), ""),
    )


def _settings(pivot: Pivot, name: str, cases: dict[str, Case]) -> Picture:
    first = next(filter(pivot.value, cases.values()))
    base = first.metrics[first.main_metric or ""]
    bars = [_bar(setting, case, pivot.value(case), base) for setting, case in cases.items()]
    return charts.top(name, f"{first.main_metric}, {base.better} is better", bars, MAX_BARS)


def _bar(setting: str, case: Case, metric: Metric | None, base: Metric) -> charts.Bar:
    if not metric:
        return charts.Bar(
            setting, 0, "no value" if case.status == "passed" else case.status.replace("_", " ")
        )
    ratio = (
        f" ({median(metric) / median(base):.3g}x)" if metric is not base and median(base) else ""
    )
    return charts.Bar(setting, median(metric), quantity(median(metric), metric.unit) + ratio)


def _table(pivot: Pivot, all_cases: Sequence[Case]) -> Table:
    rows = pivot.rows(all_cases)
    settings = list(dict.fromkeys(setting for cases in rows.values() for setting in cases))
    if not 1 < len(settings) <= MAX_BARS:
        return make_table([], [])
    columns = ["Case", *settings, *(f"{setting} / {settings[0]}" for setting in settings[1:])]
    return make_table(
        columns, [[Cell(name), *_cells(pivot, cases, settings)] for name, cases in rows.items()]
    )


def _cells(pivot: Pivot, cases: dict[str, Case], settings: Sequence[str]) -> list[Cell]:
    def cell(case: Case | None) -> Cell:
        if case and case.status != "passed":
            return Cell(case.status, badge=True)
        return median_cell(pivot.value(case) if case else None)

    first, *others = (cell(cases.get(setting)) for setting in settings)
    ratios = [
        each.number / first.number if first.number and each.number is not None else None
        for each in others
    ]
    return [
        first,
        *others,
        *(Cell() if ratio is None else Cell(f"{ratio:.3g}", ratio) for ratio in ratios),
    ]
