"""The section that shows metrics against the numeric params that a run varies."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

from benchlab.report.html import plots
from benchlab.report.html.figures import Figure, Section
from benchlab.results.cases import case_title, grouped, measured
from benchlab.results.record import Case, Param, Run

MAX_SEARCHED_CHARACTERS = 300

Curve = dict[float, Case]
"""Cases that differ only in one param, by its value."""
Lines = dict[str, dict[float, list[float]]]
"""The samples of one metric, by curve and by the param's value."""


def curves(run: Run) -> Section:
    cases = [case for case, _ in measured(run)]
    ranked = []
    for param in dict.fromkeys(key for case in cases for key in case.params):
        found = _find_curves(cases, param)
        by_metric = _lines_by_metric(found)
        for position, ((name, unit, better), lines) in enumerate(by_metric.items()):
            caption = f"{better} is better"
            for number, batch in enumerate(_in_figures(lines, found)):
                plot = partial(plots.lines, {title: lines[title] for title in batch}, param, unit)
                ranked.append(((number, position), Figure(f"{name} by {param}", caption, plot)))
    ranked.sort(key=lambda pair: pair[0])  # Every metric gets one figure before any gets two.
    legend = "Medians against each parameter. A band spans the middle half of the samples."
    return Section("Sweeps", legend, [figure for _, figure in ranked])


def _in_figures(lines: Lines, found: Mapping[str, Curve]) -> list[list[str]]:
    """Share the lines among figures. The two sides of a case always get the same one."""

    def without_side(title: str) -> tuple[str, str]:
        case = next(iter(found[title].values()))
        return case.name, title.replace(f"({case.side}", "(") if case.side else title

    figures: list[list[str]] = [[]]
    for sides in grouped(lines, without_side).values():
        if len(figures[-1]) + len(sides) > len(plots.LINE_STYLES):
            figures.append([])
        figures[-1] += sides
    return figures


def _lines_by_metric(found: Mapping[str, Curve]) -> dict[tuple[str, str, str], Lines]:
    by_metric: dict[tuple[str, str, str], Lines] = {}
    for title, curve in found.items():
        for x, case in curve.items():
            for name in sorted(case.metrics, key=lambda name: name != case.main_metric):
                metric = case.metrics[name]
                if metric.samples:
                    lines = by_metric.setdefault((name, metric.unit, metric.better), {})
                    lines.setdefault(title, {})[x] = metric.samples
    return by_metric


def _find_curves(cases: Sequence[Case], param: str) -> dict[str, Curve]:
    """Group cases under the title that most of them could share."""
    candidates = []
    for case in cases:
        x = _number(case.params.get(param))
        if x is not None:
            titles = [case_title(case, [param], name) for name in _name_templates(case, param)]
            candidates.append((case, x, titles))
    counts = Counter(title for _, _, titles in candidates for title in titles)
    found: dict[str, Curve] = {}
    for case, x, titles in candidates:
        found.setdefault(max(titles, key=counts.__getitem__), {})[x] = case
    return {title: curve for title, curve in found.items() if len(curve) > 1}


def _name_templates(case: Case, param: str) -> list[str]:
    """Return the templates that may have given the case's name, as `sha1-{n}` gives `sha1-1`."""
    name, value, placeholder = case.name, str(case.params[param]), f"{{{param}}}"
    templates = [name]
    for match in re.finditer(re.escape(value), name[:MAX_SEARCHED_CHARACTERS]):
        templates.append(name[: match.start()] + placeholder + name[match.end() :])
    templates.append(name.replace(value, placeholder))
    return list(dict.fromkeys(templates))


def _number(value: Param | None) -> float | None:
    """Return a param as a number. It may be text, as hyperfine's numeric params are."""
    try:
        number = float(str(value))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
