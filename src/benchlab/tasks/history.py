"""`results.history`, and the flags with which it and `results.site` choose series."""

from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import FormatOptions, StoreOptions, amount, option, positive, switch
from benchlab.tasks.output import print_json
from benchlab.tasks.status import FAILED, OK, say
from benchlab.tasks.task import task

with lazy_imports():
    from benchlab.report import history as printing
    from benchlab.results import alerts, commits
    from benchlab.results import history as results
    from benchlab.workflows import catalog, history


@dataclass(frozen=True, kw_only=True)
class SeriesOptions(StoreOptions, FormatOptions):
    suite: str | None = option("Show only this suite.", metavar="NAME")
    machine: str | None = option("Show only this machine.", metavar="NAME")
    branch: str | None = option(
        "Show only this revision's first parents. Default: the current branch.", metavar="REV"
    )
    filter: list[str] = option(
        "Show only the cases whose name, or name[params], matches.", many="repeated", metavar="GLOB"
    )
    metric: list[str] = option(
        "The metrics to show. Default: each case's primary one.", many="list", metavar="NAME"
    )
    threshold: float | None = option(
        "The smallest change that counts, in percent. Default: 2, or the case's rule.",
        amount,
        metavar="PERCENT",
    )
    window: int = option(
        "The newest points in which to look for drift.", positive, 100, metavar="N"
    )

    @property
    def query(self) -> "history.HistoryQuery":
        return history.HistoryQuery(
            suite=self.suite,
            machine=self.machine,
            branch=self.branch,
            globs=self.filter,
            metrics=self.metric,
            threshold=self.threshold,
            window=self.window,
        )


@dataclass(frozen=True, kw_only=True)
class HistoryOptions(SeriesOptions):
    check: bool = option("Exit 1 while a regression stands or a case fails.", switch)


@task("results.history")
def _history(options: HistoryOptions) -> int:
    """Show each case over its commits, and what is still wrong."""

    def find(whole: "history.History") -> "tuple[list[results.Series], alerts.Status]":
        cases = list(whole.chosen_cases())
        status = whole.status(alert for case in cases for alert in case.alerts)
        return [series for case in cases for series in case.series], status

    series, status = history.ask(catalog.Catalog(Path(options.store), say), options.query, find)
    is_empty = not series and not status.entries
    if is_empty and options.check:
        raise BadInput(f"{options.store} has no measurement to check. `results.pull` fetches some.")
    if options.as_json:
        print_json({"cases": list(map(_series_as_json, series)), **status_as_json(status)})
    elif is_empty:
        say(f"There are no measurements in {options.store}. `bench.all` makes some.")
    else:
        if not options.check:
            printing.print_series(series)
        printing.print_status(status, with_past=not options.check)
    return FAILED if options.check and status.fails_check else OK


def status_as_json(status: "alerts.Status") -> dict[str, Any]:
    entries = [
        {
            "kind": entry.kind,
            "good": entry.span and entry.span.good,
            "bad": entry.span and entry.span.bad,
            "commit": entry.culprit and entry.culprit.commit,
            "commits": [
                {"commit": it.commit, "subject": it.subject, "author": it.author, "time": it.time}
                | {"link": commits.link_to(it) or None}
                for it in entry.commits
            ],
            "functions": list(entry.cause.functions) if entry.cause else None,
            "cases": [
                {
                    key: getattr(it, key)
                    for key in ("kind", "suite", "case", "machine", "metric", "text")
                }
                for it in entry.alerts
            ],
        }
        for entry in status.entries
    ]
    return {"branch": status.branch, "headline": status.headline, "entries": entries}


def _series_as_json(series: "results.Series") -> dict[str, Any]:
    """`asdict` copies each value, which is slow for thousands of points."""
    names = [each.name for each in fields(results.Point)]
    points = [{name: getattr(point, name) for name in names} for point in series.points]
    return asdict(replace(series, points=[])) | {"points": points}
