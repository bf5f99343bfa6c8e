"""`results.report`: gathers runs, their verdicts and their history, and has the HTML page written."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

from benchlab.engine.flags import STORE, VERDICT
from benchlab.errors import BadInput
from benchlab.options import Option, Values, path
from benchlab.paths import shown
from benchlab.tasks.bench import RUN
from benchlab.tasks.compare import stored_runs
from benchlab.tasks.output import print_lines
from benchlab.tasks.status import OK
from benchlab.tasks.task import Task

if TYPE_CHECKING:
    from benchlab.analysis.rule import Rule
    from benchlab.report.html.entry import Absent, Entry
    from benchlab.results.comparison import Comparison
    from benchlab.results.record import Run

NAME = "report.html"
MAX_HISTORY_BYTES = 50_000_000
"""Of stored records. Reading these takes a few seconds."""


def write_report(
    places: Sequence[Path], out: Path, values: Values, absent: Sequence["Absent"] = ()
) -> None:
    """Write the report on some runs and print its path. `values` has `store`, and may have the task's other flags."""
    from benchlab.report.html.page import render
    from benchlab.results.store import find, load, write_atomically

    store = Path(values["store"])
    runs = [load(place) for place in places]
    baseline = load(find(values["against"], store)) if values.get("against") else None
    past, unread = (stored_runs(store), 0) if baseline else _newest(store)
    pairs = zip(runs, places, strict=True)
    entries = [
        replace(_entry(run, place, baseline, past, values), unread=unread) for run, place in pairs
    ]
    out.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(out, render(entries, absent))
    print_lines([f"The report is in {shown(out)}"])


def _report(values: Values) -> int:
    from benchlab.results.store import find

    store = Path(values["store"])
    places = list(dict.fromkeys(find(name, store) for name in values["run"]))
    home = store if len(places) > 1 else places[0] if places[0].is_dir() else places[0].parent
    write_report(places, _checked(Path(values["out"])) if values["out"] else home / NAME, values)
    return OK


def _checked(out: Path) -> Path:
    if out.is_dir():
        return out / NAME
    if out.exists() and out.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"--out: {out} exists and is not an HTML file. Name another file.")
    for folder in filter(Path.is_file, out.parents):
        raise BadInput(f"--out: {folder} is a file, not a folder. Name another place.")
    return out


def _newest(store: Path) -> tuple[list["Run"], int]:
    """The newest readable runs, and how many older ones were not read."""
    from benchlab.results.store import RECORD, folders, load

    stored, runs = folders(store)[::-1], []
    count = sum(
        total <= MAX_HISTORY_BYTES
        for total in accumulate((at / RECORD).stat().st_size for at in stored)
    )
    for folder in stored[:count]:
        with suppress(BadInput):  # It may not be of this suite at all. `results.list` names it.
            runs.append(load(folder))
    return runs[::-1], len(stored) - count


def _entry(
    run: "Run", place: Path, baseline: "Run | None", past: list["Run"], values: Values
) -> "Entry":
    from benchlab.analysis.history import histories
    from benchlab.analysis.rule import Rule
    from benchlab.report.html.entry import Entry

    given = {
        key: values[key] for key in ("threshold", "metric") if values.get(key) not in (None, [])
    }
    rule = Rule.of(run.options | given)
    Rule.of(given).check(run.cases)
    others = [each for each in past if each.suite == run.suite and each.id != run.id]
    in_order = sorted([*others, run], key=lambda each: each.started or "") if others else []
    series = histories(in_order, rule.metrics, rule.threshold)
    own = [each for each in series if any(point.run == run.id for point in each.points)]
    comparison = (
        _against(baseline, run, past, rule)
        if baseline
        else _of_sides(run, place, rule, afresh=bool(given))
    )
    return Entry(run, comparison, baseline, own)


def _against(baseline: "Run", run: "Run", past: list["Run"], rule: "Rule") -> "Comparison":
    from benchlab.analysis.stored import compare_runs

    comparison = compare_runs(baseline, run, past, rule)
    if baseline.suite != run.suite and not comparison.cases:
        raise BadInput(
            f"--against: a run of {baseline.suite} shares no measured case with one of {run.suite}."
        )
    return comparison


def _of_sides(run: "Run", place: Path, rule: "Rule", *, afresh: bool) -> "Comparison | None":
    """The verdicts that the run was given. An unfinished run gets none: judging early would raise false alarms."""
    from benchlab.analysis.interleaved import compare_sides
    from benchlab.results import comparison

    if run.status == "unfinished" or not any(case.side for case in run.cases):
        return None
    return (
        comparison.load(place)
        if (place / comparison.NAME).exists() and not afresh
        else compare_sides(run, rule)
    )


_THRESHOLD, _METRIC, _ = VERDICT

_OPTIONS = (
    replace(RUN, many="repeated", default=("latest",)),
    Option(
        "out",
        f"The file. Default: {NAME} in the run's folder, or in the store for several.",
        path,
        metavar="FILE",
    ),
    Option("against", "Compare with this earlier run, as results.compare does.", metavar="RUN"),
    replace(_THRESHOLD, help=f"{_THRESHOLD.help} Default: the run's own.", default=None),
    replace(
        _METRIC,
        help="The metrics that decide verdicts and get a history. Default: the run's own choice.",
    ),
    STORE,
)

TASKS = (
    Task(
        "results.report",
        "Write one HTML file about some runs, which opens offline.",
        _OPTIONS,
        _report,
    ),
)
