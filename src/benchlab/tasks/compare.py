"""Tasks that judge stored runs: `results.compare` and `results.history`."""

from __future__ import annotations

from dataclasses import asdict, replace
from fnmatch import fnmatchcase
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import (
    COUNT_THRESHOLD,
    FormatOptions,
    StoreOptions,
    VerdictOptions,
    amount,
    option,
    options_dataclass,
    path,
)
from benchlab.tasks.output import print_json
from benchlab.tasks.status import FAILED, LAB_FAULT, OK, say
from benchlab.tasks.task import Task
from benchlab.text import suggestion

with lazy_imports():
    from benchlab.analysis import history, interleaved, rule, stored
    from benchlab.report import verdicts
    from benchlab.results import comparison, record, store


@options_dataclass
class CompareOptions(VerdictOptions, StoreOptions, FormatOptions):
    base: str = option("The earlier run: a folder, an id, or latest.", positional=True, metavar="A")
    changed: str = option(
        "The later run. Without it, A's own two sides.", default="", positional=True, metavar="B"
    )
    ignore_param: list[str] = option(
        "Pair the two runs' cases although this param differs.", many="repeated", metavar="NAME"
    )
    threshold: float | None = option(  # type: ignore[assignment]
        "The smallest change that counts, in percent. Default: 2, or 0.5 for counted runs.",
        amount,
        metavar="PERCENT",
    )
    out: str | None = option("Also write the comparison to this JSON file.", path, metavar="FILE")


@options_dataclass
class HistoryOptions(StoreOptions, FormatOptions):
    suite: str | None = option("Show only this suite.", metavar="NAME")
    filter: list[str] = option(
        "Show only the cases whose name, or name[params], matches.", many="repeated", metavar="GLOB"
    )
    metric: list[str] = option(
        "The metrics to show. Default: each case's primary one.", many="list", metavar="NAME"
    )
    threshold: float = option(
        "The smallest change that counts, in percent.", amount, 2.0, metavar="PERCENT"
    )


def stored_runs(folder: Path) -> list[record.Run]:
    """Return a store's runs, oldest first. One that cannot be read is left out with a warning."""
    runs = []
    for run_folder in store.folders(folder):
        try:
            runs.append(store.load(run_folder))
        except BadInput as error:
            say(f"warning: {error}")
    return runs


def own_comparison(
    run: record.Run, place: Path, other_rule: rule.Rule | None = None
) -> comparison.Comparison | None:
    """Return the verdicts that an A/B run was given, or those under another rule.

    An unfinished run has none, because judging early would raise false alarms.
    """
    if run.status == "unfinished" or not any(case.side for case in run.cases):
        return None
    if other_rule or not (place / comparison.NAME).exists():
        return interleaved.compare_sides(run, other_rule or rule.Rule.of(run.options))
    found = comparison.load(place)
    if run.status == "failed" and not found.failures:
        # An older comparison.json does not name the cases that failed only on the base.
        return replace(found, failures=[run.message or "The run failed."])
    return found


def _compare(options: CompareOptions) -> int:
    out = Path(options.out) if options.out else None
    if out and out.name == store.RECORD:
        raise BadInput(f"--out would overwrite a run's {store.RECORD}. Name another file.")
    compare = _compare_runs if options.changed else _compare_sides
    result = compare(options)
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        comparison.save(result, out)
    if options.format == "json":
        print_json(comparison.to_json(result))
    else:
        verdicts.print_comparison(result)
    if any(case.kind == "error" for case in result.unmatched):
        return LAB_FAULT
    return FAILED if result.failures else OK


def _rule(options: CompareOptions, run: record.Run) -> rule.Rule:
    threshold = options.threshold
    if threshold is None:
        threshold = COUNT_THRESHOLD if run.is_counted else rule.Rule.threshold
    return rule.Rule(threshold, options.metric, options.fail_on)


def _compare_runs(options: CompareOptions) -> comparison.Comparison:
    folder = Path(options.store)
    base = store.load(store.find(options.base, folder))
    changed = store.load(store.find(options.changed, folder))
    chosen_rule = _rule(options, base)
    chosen_rule.check(base.cases + changed.cases)
    past = stored_runs(folder)
    result = stored.compare_runs(base, changed, past, chosen_rule, options.ignore_param)
    if base.suite != changed.suite and not result.cases:
        raise BadInput(
            f"The runs share no measured case: one is of {base.suite}, and one of {changed.suite}."
        )
    return result


def _compare_sides(options: CompareOptions) -> comparison.Comparison:
    if options.ignore_param:
        raise BadInput("--ignore-param pairs the cases of two runs. Name a second run.")
    run = store.load(store.find(options.base, Path(options.store)))
    if not any(case.side for case in run.cases):
        raise BadInput(
            f"{run.id} was not made with --versus, so it has no sides. Name a second run."
        )
    if run.status == "unfinished":
        raise BadInput(
            f"{run.id} is unfinished, and a verdict must wait for all its rounds. "
            "Run `bench.resume`."
        )
    chosen_rule = _rule(options, run)
    chosen_rule.check(run.cases)
    return interleaved.compare_sides(run, chosen_rule)


def _history(options: HistoryOptions) -> int:
    runs = stored_runs(Path(options.store))
    if options.suite:
        runs = _of_suite(runs, options.suite)
    if options.filter:
        runs = _with_matching_cases(runs, options.filter)
    rule.Rule(metrics=options.metric).check(case for run in runs for case in run.cases)
    series = history.histories(runs, options.metric, options.threshold)
    if options.format == "json":
        print_json({"cases": list(map(asdict, series))})
    elif series:
        verdicts.print_history(series)
    else:
        say(f"There are no measurements in {options.store}. `bench.all` makes some.")
    return OK


def _of_suite(runs: list[record.Run], suite: str) -> list[record.Run]:
    suites = {run.suite for run in runs}
    if suite not in suites:
        raise BadInput(f"--suite: no stored run is of '{suite}'. {suggestion(suite, suites)}")
    return [run for run in runs if run.suite == suite]


def _with_matching_cases(runs: list[record.Run], globs: list[str]) -> list[record.Run]:
    def matches(case: record.Case) -> bool:
        names = case.name, case.label
        return any(name == glob or fnmatchcase(name, glob) for name in names for glob in globs)

    filtered = [replace(run, cases=list(filter(matches, run.cases))) for run in runs]
    if not any(run.cases for run in filtered):
        hint = suggestion(globs[0], {case.name for run in runs for case in run.cases})
        raise BadInput(f"--filter {' '.join(globs)} matches no case. {hint}")
    return filtered


TASKS = (
    Task.of(
        "results.compare", "Compare two stored runs, allowing for drift.", CompareOptions, _compare
    ),
    Task.of(
        "results.history",
        "Show each case over time, with its change points.",
        HistoryOptions,
        _history,
    ),
)
