"""`results.history`, and the flags with which it and `results.site` choose series."""

from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from benchlab.lazy import lazy_imports
from benchlab.options import FormatOptions, StoreOptions, amount, option
from benchlab.tasks.output import print_json
from benchlab.tasks.status import OK, say
from benchlab.tasks.task import task

with lazy_imports():
    from benchlab.analysis import history
    from benchlab.report import verdicts
    from benchlab.results import history as results
    from benchlab.results import index
    from benchlab.workflows import catalog, git


@dataclass(frozen=True, kw_only=True)
class SeriesOptions(StoreOptions, FormatOptions):
    suite: str | None = option("Show only this suite.", metavar="NAME")
    machine: str | None = option("Show only this machine.", metavar="NAME")
    branch: str | None = option(
        "Show only the commits that this revision of the current checkout has.", metavar="REV"
    )
    filter: list[str] = option(
        "Show only the cases whose name, or name[params], matches.", many="repeated", metavar="GLOB"
    )
    metric: list[str] = option(
        "The metrics to show. Default: each case's primary one.", many="list", metavar="NAME"
    )
    threshold: float = option(
        "The smallest change that counts, in percent.", amount, 2.0, metavar="PERCENT"
    )


def filter_of(options: SeriesOptions) -> "catalog.SeriesFilter":
    commits = None
    if options.branch:
        repo = git.Checkout.open(Path.cwd())
        commits = set(repo.between([], repo.commit(options.branch)))
    return catalog.SeriesFilter(
        suite=options.suite,
        machine=options.machine,
        globs=options.filter,
        metrics=options.metric,
        commits=commits,
    )


@task("results.history")
def _history(options: SeriesOptions) -> int:
    """Show each case over its commits, with its change points."""
    series_filter = filter_of(options)

    def find(stored: "index.StoreIndex") -> "list[results.Series]":
        catalog.warn_of_unreadable(stored, say)
        found = []
        for keys in history.by_case(series_filter.keys(stored)):
            found += history.histories(series_filter.read(stored, keys), options.threshold)
        return found

    series = catalog.Catalog(Path(options.store), say).ask_about_series(find)
    if options.as_json:
        print_json({"cases": list(map(_to_json, series))})
    elif series:
        verdicts.print_history(series)
    else:
        say(f"There are no measurements in {options.store}. `bench.all` makes some.")
    return OK


def _to_json(series: "results.Series") -> dict[str, Any]:
    """`asdict` copies each value, which is slow for thousands of points."""
    names = [each.name for each in fields(results.Point)]
    points = [{name: getattr(point, name) for name in names} for point in series.points]
    return asdict(replace(series, points=[])) | {"points": points}
