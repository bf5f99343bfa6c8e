"""Tasks that list, show and check stored runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchlab.lazy import lazy_imports
from benchlab.options import FormatOptions, StoreOptions, option
from benchlab.output import Output
from benchlab.paths import shown
from benchlab.report.table import print_columns
from benchlab.tasks.output import print_json
from benchlab.tasks.status import OK, say
from benchlab.tasks.task import task
from benchlab.text import plural

with lazy_imports():
    from benchlab.results import history, store
    from benchlab.tasks import conclusion, ranking
    from benchlab.workflows import catalog as catalogs
    from benchlab.workflows import stored_run

_RUN_HELP = "A run's folder, its id, or latest."
_LIST_KEYS = (
    *("id", "suite", "status", "verdict", "message", "revision", "started", "labels"),
    *("cases", "on", "machines"),
)
_STATUSES = ("passed", "failed", "undecided", "unfinished", "unreadable")
_VERDICTS = ("regressed", "improved", "inconclusive", "unchanged")


@dataclass(frozen=True, kw_only=True)
class RunListOptions(StoreOptions, FormatOptions):
    suite: str | None = option("List only this suite.", metavar="NAME")
    machine: str | None = option("List only this machine.", metavar="NAME")
    revision: str | None = option("List only revisions that start with this.", metavar="REV")
    label: dict[str, str] = option("List only runs with this label.", many="pairs")
    status: str | None = option(
        "List only runs with this status or verdict.", choices=(*_STATUSES, *_VERDICTS)
    )


@dataclass(frozen=True, kw_only=True)
class ShowOptions(StoreOptions, FormatOptions):
    run: str = option(_RUN_HELP, default="latest", positional=True)


@dataclass(frozen=True, kw_only=True)
class RunsOptions(StoreOptions):
    run: list[str] = option(_RUN_HELP, default=("latest",), many="repeated", positional=True)


@dataclass(frozen=True, kw_only=True)
class ValidateOptions(RunsOptions, FormatOptions):
    pass


@task("results.list")
def _list(options: RunListOptions) -> int:
    """List the stored runs, oldest first."""
    catalog = catalogs.Catalog(Path(options.store), say)
    # The index keeps the plain list ready to print, which spares making a summary of each run.
    is_plain = options == RunListOptions(store=options.store)
    cells = catalog.cells() if is_plain else []
    if cells:
        _print_list(cells)
        return OK
    stored = catalog.runs()
    runs = _filtered(stored, options)
    if options.as_json:
        print_json([_to_json(run, options.store) for run in runs])
    elif runs:
        _print_list([cell for run in runs for cell in run.cells])
    elif stored:
        say(f"None of the {plural(len(stored), 'run')} in {options.store} matches.")
    else:
        say(f"There are no runs in {options.store}. `bench.all` makes some.")
    return OK


def _filtered(
    runs: "list[history.RunSummary]", options: RunListOptions
) -> "list[history.RunSummary]":
    if options.suite:
        runs = [run for run in runs if run.suite == options.suite]
    if options.machine:
        runs = [run for run in runs if options.machine in run.machines]
    if options.revision:
        runs = [run for run in runs if (run.revision or "").startswith(options.revision)]
    if options.label:
        runs = [run for run in runs if options.label.items() <= run.labels.items()]
    if options.status:
        runs = [run for run in runs if options.status in (run.status, run.verdict)]
    return runs


def _print_list(cells: list[str]) -> None:
    """`cells` has the texts of one row after another."""
    titles = history.LIST_COLUMNS
    columns = [[title, *cells[at :: len(titles)]] for at, title in enumerate(titles)]
    print_columns(columns, right=["cases"])


def _to_json(run: "history.RunSummary", store_folder: str) -> dict[str, Any]:
    return {key: getattr(run, key) for key in _LIST_KEYS} | {
        "folder": f"{store_folder}/{run.folder}"
    }


@task("results.show")
def _show(options: ShowOptions) -> None:
    """Show a run in full: its samples' table, its failures and every verdict."""
    stored = stored_run.StoredRun.find(options.run, options.store)
    if options.as_json:
        print_json(ranking.json_with_rankings(stored.judged))
    else:
        conclusion.print_in_full(stored)


@task("results.validate")
def _validate(options: ValidateOptions) -> Output:
    """Check runs against the schema."""
    places = [store.find(name, Path(options.store)) for name in options.run]
    lines = []
    for place in places:
        stored = stored_run.StoredRun.load(place)
        store.check_journal(place)
        cases = plural(len(stored.run.cases), "case")
        lines.append(f"{shown(place)} is valid: {cases}, {stored.outcome}.")
    data = {"valid": True, "runs": [str(place) for place in places]}
    return Output(lines, data=data)
