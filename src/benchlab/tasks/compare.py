"""Tasks that judge stored runs: `results.compare` and `results.history`."""

from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from benchlab.engine.flags import FORMAT, STORE, VERDICT
from benchlab.errors import BadInput
from benchlab.options import Option, Values, path
from benchlab.tasks.output import print_json
from benchlab.tasks.status import OK, say
from benchlab.tasks.task import Task
from benchlab.text import suggestion

if TYPE_CHECKING:
    from benchlab.results.comparison import Comparison
    from benchlab.results.record import Case, Run


def stored_runs(store: Path) -> list["Run"]:
    """A store's runs, oldest first. One that cannot be read is left out with a warning."""
    from benchlab.results.store import folders, load

    runs = []
    for folder in folders(store):
        try:
            runs.append(load(folder))
        except BadInput as error:
            say(f"warning: {error}")
    return runs


def _compare(values: Values) -> int:
    from benchlab.report.verdicts import print_comparison
    from benchlab.results.comparison import save, to_json
    from benchlab.results.store import RECORD
    from benchlab.tasks.verdict import status_of

    if values["out"] and Path(values["out"]).name == RECORD:
        raise BadInput(f"--out would overwrite a run's {RECORD}. Name another file.")
    comparison = _two_runs(values) if values["changed"] else _two_sides(values)
    if values["out"]:
        Path(values["out"]).parent.mkdir(parents=True, exist_ok=True)
        save(comparison, Path(values["out"]))
    if values["format"] == "json":
        print_json(to_json(comparison))
    else:
        print_comparison(comparison)
    return status_of(comparison)


def _two_runs(values: Values) -> "Comparison":
    from benchlab.analysis.rule import Rule
    from benchlab.analysis.stored import compare_runs
    from benchlab.results.store import find, load

    store, rule = Path(values["store"]), Rule.of(values)
    base, changed = (load(find(values[key], store)) for key in ("base", "changed"))
    rule.check(base.cases + changed.cases)
    comparison = compare_runs(base, changed, stored_runs(store), rule)
    if base.suite != changed.suite and not comparison.cases:
        raise BadInput(
            f"The runs share no measured case: one is of {base.suite}, and one of {changed.suite}."
        )
    return comparison


def _two_sides(values: Values) -> "Comparison":
    from benchlab.analysis.interleaved import compare_sides
    from benchlab.analysis.rule import Rule
    from benchlab.results.store import find, load

    run, rule = load(find(values["base"], Path(values["store"]))), Rule.of(values)
    if not any(case.side for case in run.cases):
        raise BadInput(
            f"{run.id} was not made with --versus, so it has no sides. Name a second run."
        )
    if run.status == "unfinished":
        raise BadInput(
            f"{run.id} is unfinished, and a verdict must wait for all its rounds. Run `bench.resume`."
        )
    rule.check(run.cases)
    return compare_sides(run, rule)


def _history(values: Values) -> int:
    from benchlab.analysis.history import histories
    from benchlab.analysis.rule import Rule
    from benchlab.report.verdicts import print_history

    runs = _chosen(stored_runs(Path(values["store"])), values["suite"], values["filter"])
    Rule.of(values).check(case for run in runs for case in run.cases)
    series = histories(runs, values["metric"], values["threshold"])
    if values["format"] == "json":
        print_json({"cases": list(map(asdict, series))})
    elif series:
        print_history(series)
    else:
        say(f"There are no measurements in {values['store']}. `bench.all` makes some.")
    return OK


def _chosen(runs: list["Run"], suite: str | None, globs: list[str]) -> list["Run"]:
    def matches(case: "Case") -> bool:
        return any(
            name == glob or fnmatchcase(name, glob)
            for name in (case.name, case.label)
            for glob in globs
        )

    if suite and suite not in (suites := {run.suite for run in runs}):
        raise BadInput(f"--suite: no stored run is of '{suite}'. {suggestion(suite, suites)}")
    runs = [run for run in runs if suite in (None, run.suite)]
    if globs and not any(matches(case) for run in runs for case in run.cases):
        names = {case.name for run in runs for case in run.cases}
        raise BadInput(f"--filter {' '.join(globs)} matches no case. {suggestion(globs[0], names)}")
    return [replace(run, cases=list(filter(matches, run.cases))) for run in runs] if globs else runs


_THRESHOLD, _METRIC, _ = VERDICT

_COMPARE = (
    Option("base", "The earlier run: a folder, an id, or latest.", positional=True, metavar="A"),
    Option(
        "changed",
        "The later run. Without it, A's own two sides.",
        default="",
        positional=True,
        metavar="B",
    ),
    *VERDICT,
    Option("out", "Also write the comparison to this JSON file.", path, metavar="FILE"),
    STORE,
    FORMAT,
)
_HISTORY = (
    Option("suite", "Show only this suite.", metavar="NAME"),
    Option(
        "filter",
        "Show only the cases whose name, or name[params], matches.",
        many="repeated",
        metavar="GLOB",
    ),
    replace(_METRIC, help="The metrics to show. Default: each case's primary one."),
    _THRESHOLD,
    STORE,
    FORMAT,
)

TASKS = (
    Task("results.compare", "Compare two stored runs, allowing for drift.", _COMPARE, _compare),
    Task(
        "results.history", "Show each case over time, with its change points.", _HISTORY, _history
    ),
)
