"""`results.report`: gather runs with their verdicts, history and charts, and write the page."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import amount, option, path
from benchlab.paths import shown
from benchlab.suites import find_suite
from benchlab.tasks.output import print_lines
from benchlab.tasks.results import RunsOptions
from benchlab.tasks.status import OK, say
from benchlab.tasks.task import Task

with lazy_imports():
    from benchlab.analysis import rule, stored
    from benchlab.report.html import content, page
    from benchlab.results import charts, explanation, record, store
    from benchlab.workflows import catalog as catalogs

NAME = "report.html"


@dataclass(frozen=True, kw_only=True)
class ReportOptions(RunsOptions):
    out: str | None = option(
        f"The file. Default: {NAME} in the run's folder, or in the store for several.",
        path,
        metavar="FILE",
    )
    against: str | None = option(
        "Compare with this earlier run, as results.compare does.", metavar="RUN"
    )
    ignore_param: list[str] = option(
        "With --against, pair cases although this param differs.", many="repeated", metavar="NAME"
    )
    threshold: float | None = option(
        "The smallest change that counts, in percent. Default: the run's own.",
        amount,
        metavar="PERCENT",
    )
    metric: list[str] = option(
        "The metrics that decide verdicts and get a history. Default: the run's own choice.",
        many="list",
        metavar="NAME",
    )


def write_report(
    places: Sequence[Path],
    out: Path,
    options: ReportOptions,
    missing: Sequence[content.MissingRun] = (),
) -> None:
    """Write the report on the runs at some places, and print its path."""
    catalog = catalogs.Catalog(Path(options.store), say)
    baseline = None
    if options.against:
        baseline = store.load(store.find(options.against, catalog.folder))
    reported = [_gather(store.load(place), place, baseline, catalog, options) for place in places]
    out.parent.mkdir(parents=True, exist_ok=True)
    store.write_atomically(out, page.render(reported, missing))
    print_lines([f"The report is in {shown(out)}"])


def _report(options: ReportOptions) -> int:
    if options.ignore_param and not options.against:
        raise BadInput("--ignore-param pairs the cases of two runs. Name the other in --against.")
    folder = Path(options.store)
    places = list(dict.fromkeys(store.find(name, folder) for name in options.run))
    if options.out:
        out = _checked_file(Path(options.out))
    elif len(places) > 1:
        out = folder / NAME
    elif places[0].is_dir():
        out = places[0] / NAME
    else:
        out = places[0].parent / NAME
    write_report(places, out, options)
    return OK


def _checked_file(out: Path) -> Path:
    if out.is_dir():
        return out / NAME
    if out.exists() and out.suffix.lower() not in (".html", ".htm"):
        raise BadInput(f"--out: {out} exists and is not an HTML file. Name another file.")
    for parent in out.parents:
        if parent.is_file():
            raise BadInput(f"--out: {parent} is a file, not a folder. Name another place.")
    return out


def _gather(
    run: record.Run,
    place: Path,
    baseline: record.Run | None,
    catalog: catalogs.Catalog,
    options: ReportOptions,
) -> content.ReportedRun:
    own_rule = chosen_rule = rule.Rule.of(run.options)
    if options.threshold is not None:
        chosen_rule = replace(chosen_rule, threshold=options.threshold)
    if options.metric:
        chosen_rule = replace(chosen_rule, metrics=options.metric)
        chosen_rule.check(run.cases)
    if baseline:
        past, unread = catalog.drift_runs(baseline, run, catalog.runs())
        ignored = options.ignore_param
        compared = stored.compare_runs(baseline, run, past, chosen_rule, ignored, unread)
        if baseline.suite != run.suite and not compared.cases:
            raise BadInput(
                f"--against: a run of {baseline.suite} shares no measured case "
                f"with one of {run.suite}."
            )
        reported = content.ReportedRun(run, compared, baseline)
    else:
        other_rule = None if chosen_rule is own_rule else chosen_rule
        explained = [explanation.with_stacks(case, place) for case in explanation.load(place)]
        compared_sides = catalogs.own_comparison(run, place, other_rule)
        reported = content.ReportedRun(run, compared_sides, explained=explained)
    reported = replace(reported, history=catalog.history_of(run, chosen_rule))
    try:
        return replace(reported, suite_charts=_suite_charts(run))
    except Exception as error:  # A fault in a suite's charts must not cost the whole report.
        warning = f"The charts of {run.suite} are left out: {type(error).__name__}: {error}"
        say(f"warning: {warning}")
        return replace(reported, warnings=[warning])


def _suite_charts(run: record.Run) -> list[charts.ChartGroup]:
    # An imported run was not made by its suite's task, so it is found by its suite's name.
    suite = find_suite(run.task or "") or find_suite(f"bench.{run.suite}")
    groups = list(suite.charts(run)) if suite else []
    for group in groups:
        if not all(isinstance(chart, charts.Chart) for chart in group.charts):
            raise TypeError("a chart must be a BarChart, a LineChart or a Timeline")
    return groups


TASKS = (
    Task.of(
        "results.report",
        "Write one HTML file about some runs, which opens offline.",
        ReportOptions,
        _report,
    ),
)
