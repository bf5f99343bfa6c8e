"""Shows the ranking of `bench.cmd` or `--scan`, which is computed from its record."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from benchlab.lazy import lazy_imports
from benchlab.output import Output, Table
from benchlab.results.record import Run, label, to_json
from benchlab.tasks.output import print_output
from benchlab.units import format_ratio, quantity

with lazy_imports():
    from benchlab.analysis import ranking as analysis


def json_with_rankings(run: Run) -> dict[str, Any]:
    rankings = _rankings(run)
    return to_json(run) | ({"rankings": list(map(asdict, rankings))} if rankings else {})


def print_rankings(run: Run) -> None:
    for ranking in _rankings(run):
        where = f" on {ranking.member}" if ranking.member else ""
        columns = [f"ranking{where}", ranking.metric, "ratio", "interval", "confidence", "standing"]
        rows = [_row(case, ranking) for case in ranking.cases]
        print_output(Output(["", Table(columns, rows, right=columns[1:5])]), as_json=False)


def _rankings(run: Run) -> list[analysis.Ranking]:
    is_ranked = run.details.get("ranked") or run.options.get("scan_variants")
    if not is_ranked or run.versus or run.status == "unfinished":
        return []
    return analysis.rank(run, run.options["threshold"])


def _row(case: analysis.RankedCase, ranking: analysis.Ranking) -> list[str]:
    is_ambiguous = sum(other.name == case.name for other in ranking.cases) > 1
    return [
        label(case.name, case.params) if is_ambiguous else case.name,
        quantity(case.median, ranking.unit),
        format_ratio(case.ratio),
        " to ".join(map(format_ratio, case.interval or ())),
        f"{case.confidence:.1%}" if case.confidence else "",
        case.standing,
    ]
