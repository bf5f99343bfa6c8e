"""Metrics against the numeric parameters that a run varies."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from benchlab.report.html import charts
from benchlab.report.html.canvas import Gallery, Picture
from benchlab.report.html.entry import batches, measured, title
from benchlab.results.record import Case, Param, Run

Family = dict[float, Case]
"""Cases that differ only in one parameter, by its value."""


def sweeps(run: Run) -> Gallery:
    cases = [case for case, _ in measured(run)]
    ranked = [
        ranked_picture
        for param in dict.fromkeys(key for case in cases for key in case.params)
        for ranked_picture in _pictures(param, _families(cases, param))
    ]
    pictures = [picture for _, picture in sorted(ranked, key=lambda pair: pair[0])]
    return Gallery(
        "Sweeps",
        "Medians against each parameter. A band spans the middle half of the samples.",
        pictures,
    )


def _pictures(param: str, families: dict[str, Family]) -> Iterator[tuple[tuple[int, int], Picture]]:
    """Each with its rank: every metric and parameter gets one picture before any gets a second."""
    kinds: dict[tuple[str, str, str], dict[str, dict[float, list[float]]]] = {}
    for name, family in families.items():
        for x, case in family.items():
            for key, metric in sorted(
                case.metrics.items(), key=lambda item: item[0] != case.main_metric
            ):
                if metric.samples:
                    kinds.setdefault((key, metric.unit, metric.better), {}).setdefault(name, {})[
                        x
                    ] = metric.samples
    for order, ((key, unit, better), series) in enumerate(kinds.items()):
        for page, some in enumerate(batches(list(series.items()), len(charts.PENS))):
            caption = f"{better} is better" + (f"; in {unit}" if unit not in ("", "s", "B") else "")
            yield (
                (page, order),
                Picture(f"{key} by {param}", caption, charts.lines(dict(some), param, unit)),
            )


def _families(cases: Sequence[Case], param: str) -> dict[str, Family]:
    swept = [(case, x) for case in cases if (x := _number(case.params.get(param))) is not None]
    candidates = [[title(case, [param], name) for name in _stems(case, param)] for case, _ in swept]
    counts = Counter(name for names in candidates for name in names)
    families: dict[str, Family] = {}
    for (case, x), names in zip(swept, candidates, strict=True):
        families.setdefault(max(names, key=counts.__getitem__), {})[x] = case
    return {name: family for name, family in families.items() if len(family) > 1}


def _stems(case: Case, param: str) -> list[str]:
    """What a case may have been called before its name took the value, as `sha1-{level}` became `sha1-1`."""
    name, value, gap = case.name, str(case.params[param]), f"{{{param}}}"
    single = [
        name[: at.start()] + gap + name[at.end() :]
        for at in re.finditer(re.escape(value), name[:300])
    ]
    return list(dict.fromkeys([name, *single, name.replace(value, gap)]))


def _number(value: Param | None) -> float | None:
    """hyperfine keeps its numeric parameters as text."""
    try:
        return number if math.isfinite(number := float(str(value))) else None
    except ValueError:
        return None
