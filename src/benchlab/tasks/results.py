"""Tasks that list, show and check stored runs."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from benchlab.engine.flags import FORMAT, STORE
from benchlab.errors import BadInput
from benchlab.options import Values
from benchlab.paths import shown
from benchlab.tasks.bench import RUN
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.status import OK, say
from benchlab.tasks.task import Task
from benchlab.text import plural


def _list(values: Values) -> int:
    from benchlab.report.table import print_table
    from benchlab.results.store import folders

    rows = [_summary(folder) for folder in folders(Path(values["store"]))]
    if values["format"] == "json":
        print_json(rows)
    elif rows:
        columns = ["id", "suite", "status", "cases", "on", "revision", "started"]
        cells = [[str(row.get(column) or "") for column in columns] for row in rows]
        print_table(columns, cells, right=["cases"])
    else:
        say(f"There are no runs in {values['store']}. `bench.all` makes some.")
    return OK


def _summary(folder: Path) -> dict[str, Any]:
    from benchlab.results.store import load

    try:
        run = load(folder)
    except BadInput as error:
        say(f"warning: {error}")
        return {"id": folder.name, "folder": str(folder), "status": "unreadable"}
    facts = {
        key: getattr(run, key) for key in ("id", "suite", "status", "revision", "started", "labels")
    }
    return facts | {
        "cases": len(run.cases),
        "on": ",".join(m.name for m in run.members),
        "folder": str(folder),
    }


def _show(values: Values) -> int:
    from benchlab.report.terminal import print_run
    from benchlab.results.record import to_json
    from benchlab.results.store import find, load

    place = find(values["run"], Path(values["store"]))
    run = load(place)
    if values["format"] == "json":
        print_json(to_json(run))
    else:
        print_run(run, place, heading=True)
    return OK


def _validate(values: Values) -> int:
    from benchlab.results.store import find, load

    places = [find(name, Path(values["store"])) for name in values["run"]]
    runs = [(place, load(place)) for place in places]
    if values["format"] == "json":
        print_json({"valid": True, "runs": [str(place) for place in places]})
    else:
        print_lines(
            f"{shown(at)} is valid: {plural(len(run.cases), 'case')}, {run.status}."
            for at, run in runs
        )
    return OK


_RUNS = replace(RUN, many="repeated", default=("latest",))

TASKS = (
    Task("results.list", "List the stored runs, oldest first.", (STORE, FORMAT), _list),
    Task("results.show", "Show a run's table and failures.", (RUN, STORE, FORMAT), _show),
    Task("results.validate", "Check runs against the schema.", (_RUNS, STORE, FORMAT), _validate),
)
