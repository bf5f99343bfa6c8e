"""`results.report`: gather runs with their verdicts, history and charts, and write the page."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import option, path
from benchlab.paths import shown
from benchlab.suites import find_suite
from benchlab.tasks.compare import JudgingOptions
from benchlab.tasks.output import print_lines
from benchlab.tasks.results import RunsOptions
from benchlab.tasks.status import say
from benchlab.tasks.task import task

with lazy_imports():
    from benchlab.report.html import assets, content, page
    from benchlab.results import charts, explanation, record, store
    from benchlab.workflows import catalog as catalogs
    from benchlab.workflows import history, stored_run

NAME = "report.html"


@dataclass(frozen=True, kw_only=True)
class ReportOptions(RunsOptions, JudgingOptions):
    out: str | None = option(
        f"The file. Default: {NAME} in the run's folder, or in the store for several.",
        path,
        metavar="FILE",
    )
    against: str | None = option(
        "Compare with this earlier run, as results.compare does.", metavar="RUN"
    )


def write_report(
    runs: Sequence[stored_run.StoredRun],
    out: Path,
    options: ReportOptions,
    missing: Sequence[content.MissingRun] = (),
) -> None:
    """Write the report on some runs, and print its path."""
    if out.is_file() and out.stat().st_size and not assets.generator_of(out):
        raise BadInput(f"{out} exists and is not an HTML file from benchlab. Name another --out.")
    catalog = catalogs.Catalog(Path(options.store), say)
    baseline = None
    if options.against:
        baseline = stored_run.StoredRun.find(options.against, options.store).run
    reported = [_gather(stored, baseline, catalog, options.ignore_param) for stored in runs]
    store.write_output(out, page.render(reported, missing), sources=())
    print_lines([f"The report is in {shown(out)}"])


@task("results.report")
def _report(options: ReportOptions) -> None:
    """Write one HTML file about some runs, which opens offline."""
    if options.ignore_param and not options.against:
        raise BadInput("--ignore-param pairs the cases of two runs. Name the other in --against.")
    runs = list({stored.folder: stored for stored in map(options.judging, options.run)}.values())
    if options.metric:
        for stored in runs:
            stored.rule.check(stored.run.cases)
    place = runs[0].folder if len(runs) == 1 else Path(options.store)
    default = (place.parent if place.is_file() else place) / NAME
    write_report(runs, _checked_file(Path(options.out)) if options.out else default, options)


def _checked_file(out: Path) -> Path:
    if out.is_dir():
        return out / NAME
    for parent in out.parents:
        if parent.is_file():
            raise BadInput(f"--out: {parent} is a file, not a folder. Name another place.")
    return out


def _gather(
    stored: stored_run.StoredRun,
    baseline: record.Run | None,
    catalog: catalogs.Catalog,
    ignored_params: Sequence[str],
) -> content.ReportedRun:
    run, folder = stored.run, stored.folder
    if baseline:
        reported = content.ReportedRun(
            run, catalog.compare(baseline, stored, ignored_params), baseline
        )
    elif stored.comparison:  # The page gives the gate's reasons from the comparison.
        explained = [explanation.with_stacks(case, folder) for case in explanation.load(folder)]
        reported = content.ReportedRun(run, stored.comparison, explained=explained)
    else:
        reported = content.ReportedRun(stored.judged)
    series, status = history.of_run(catalog, stored)
    reported = replace(reported, history=series, status=status)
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
