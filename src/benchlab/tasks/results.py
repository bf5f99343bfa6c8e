"""Tasks that list, show and check stored runs."""

from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import FormatOptions, StoreOptions, option, options_dataclass
from benchlab.output import Output, Table
from benchlab.paths import shown
from benchlab.tasks.compare import own_comparison
from benchlab.tasks.output import print_json, print_output
from benchlab.tasks.status import OK, say
from benchlab.tasks.task import Task
from benchlab.text import plural

with lazy_imports():
    from benchlab.report import terminal, verdicts
    from benchlab.results import comparison, store
    from benchlab.tasks import ranking

_RUN_HELP = "A run's folder, its id, or latest."
_LIST_COLUMNS = ("id", "suite", "status", "cases", "on", "revision", "started")


@options_dataclass
class ListOptions(StoreOptions, FormatOptions):
    pass


@options_dataclass
class ShowOptions(StoreOptions, FormatOptions):
    run: str = option(_RUN_HELP, default="latest", positional=True)


@options_dataclass
class RunsOptions(StoreOptions):
    run: list[str] = option(_RUN_HELP, default=("latest",), many="repeated", positional=True)


@options_dataclass
class ValidateOptions(RunsOptions, FormatOptions):
    pass


def _list(options: ListOptions) -> int:
    summaries = [_summary(folder) for folder in store.folders(Path(options.store))]
    if not summaries and options.format != "json":
        say(f"There are no runs in {options.store}. `bench.all` makes some.")
        return OK
    rows = [[str(summary.get(column) or "") for column in _LIST_COLUMNS] for summary in summaries]
    table = Table(_LIST_COLUMNS, rows, right=["cases"])
    return print_output(Output([table], data=summaries), as_json=options.format == "json")


def _summary(folder: Path) -> dict[str, Any]:
    try:
        run = store.load(folder)
        run = comparison.with_verdict(run, own_comparison(run, folder))
    except BadInput as error:
        say(f"warning: {error}")
        return {"id": folder.name, "folder": str(folder), "status": "unreadable"}
    return {
        "id": run.id,
        "suite": run.suite,
        "status": run.status,
        "message": run.message,
        "revision": run.revision,
        "started": run.started,
        "labels": run.labels,
        "cases": len(run.cases),
        "on": ",".join(member.name for member in run.members),
        "folder": str(folder),
    }


def _show(options: ShowOptions) -> int:
    place = store.find(options.run, Path(options.store))
    run = store.load(place)
    result = own_comparison(run, place)
    run = comparison.with_verdict(run, result)
    if options.format == "json":
        print_json(ranking.json_with_rankings(run))
        return OK
    terminal.print_run(run, place, heading=True)
    ranking.print_rankings(run)
    if result:
        verdicts.print_comparison(result)
    return OK


def _validate(options: ValidateOptions) -> int:
    places = [store.find(name, Path(options.store)) for name in options.run]
    lines = []
    for place in places:
        run = store.load(place)
        store.check_journal(place)
        status = comparison.with_verdict(run, own_comparison(run, place)).status
        lines.append(f"{shown(place)} is valid: {plural(len(run.cases), 'case')}, {status}.")
    data = {"valid": True, "runs": [str(place) for place in places]}
    return print_output(Output(lines, data=data), as_json=options.format == "json")


TASKS = (
    Task.of("results.list", "List the stored runs, oldest first.", ListOptions, _list),
    Task.of("results.show", "Show a run's table, failures and verdicts.", ShowOptions, _show),
    Task.of("results.validate", "Check runs against the schema.", ValidateOptions, _validate),
)
