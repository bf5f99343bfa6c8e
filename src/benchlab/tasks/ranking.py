"""Shows the ranking of `bench.cmd` or `--scan`, which is computed from its record."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from benchlab.lazy import lazy_imports
from benchlab.output import Output, Table
from benchlab.results.comparison import Subject
from benchlab.results.names import ShortNames
from benchlab.results.record import Run, to_json
from benchlab.tasks.output import print_output
from benchlab.units import format_ratio, is_time, quantity

with lazy_imports():
    from benchlab.analysis import ranking as analysis

_OTHER_STANDINGS = {"fastest": "best", "slower": "worse"}
"""The table's words for a metric that is no speed."""


def json_with_rankings(run: Run) -> dict[str, Any]:
    rankings = _rankings(run)
    return to_json(run) | ({"rankings": list(map(asdict, rankings))} if rankings else {})


def print_rankings(run: Run) -> None:
    rankings = _rankings(run)
    names = ShortNames(run.cases if rankings else (), run.cases)
    for ranking in rankings:
        where = f" on {ranking.member}" if ranking.member else ""
        columns = [f"ranking{where}", ranking.metric, "ratio", "interval", "confidence", "standing"]
        rows = [_row(case, ranking.unit, names) for case in ranking.cases]
        print_output(Output(["", Table(columns, rows, right=columns[1:5])]), as_json=False)


def is_ranked(run: Run) -> bool:
    has_rivals = run.details.get("ranked") or run.options.get("scan_variants")
    return bool(has_rivals) and not run.versus and run.status != "unfinished"


def _rankings(run: Run) -> list[analysis.Ranking]:
    if not is_ranked(run):
        return []
    return analysis.rank(run, run.options["threshold"], run.options.get("metric") or ())


def _row(case: analysis.RankedCase, unit: str, names: ShortNames) -> list[str]:
    is_speed = is_time(unit) or unit.endswith("/s")
    return [
        names.of(Subject(case.name, case.params)),
        quantity(case.median, unit),
        format_ratio(case.ratio),
        " to ".join(map(format_ratio, case.interval or ())),
        f"{case.confidence:.1%}" if case.confidence else "",
        case.standing if is_speed else _OTHER_STANDINGS.get(case.standing, case.standing),
    ]
