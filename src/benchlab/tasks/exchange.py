"""`results.export` and `results.import`: runs to and from other tools' formats."""

import sys
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import FormatOptions, StoreOptions, option, path, switch
from benchlab.output import Output
from benchlab.paths import shown
from benchlab.suites import all_suites
from benchlab.tasks.status import say
from benchlab.tasks.task import task
from benchlab.text import plural, require_known

with lazy_imports():
    from benchlab.report import markdown
    from benchlab.results import explanation, store
    from benchlab.results.exporting import google, junit, lnt, sheet, source, trackers
    from benchlab.results.importing import reading, storing
    from benchlab.suites.harnesses import importing
    from benchlab.workflows import stored_run

if TYPE_CHECKING:
    from benchlab.results.record import Better, Run

EXPORTS = (
    "junit",
    "markdown",
    "csv",
    "bencher",
    "bencher-v1",
    "github-action-benchmark",
    "google-benchmark",
    "lnt",
)
_FORMAT_OF_SUFFIX = {".xml": "junit", ".md": "markdown", ".csv": "csv"}


@dataclass(frozen=True, kw_only=True)
class ExportOptions(StoreOptions):
    run: str = option("A run's folder, its id, or latest.", default="latest", positional=True)
    format: str | None = option(
        "The format. An --out that ends in .xml, .md or .csv implies it.", choices=EXPORTS
    )
    out: str | None = option("The file to write. Default: standard output.", path, metavar="FILE")
    samples: bool = option("For csv: a row for each sample, not for each metric.", switch)
    better: "Better | None" = option(
        "For github-action-benchmark: the direction of the file's metrics. "
        "Default: the first metric's.",
        choices=("lower", "higher"),
    )


@task("results.export")
def _export(options: ExportOptions) -> None:
    """Write a run in another tool's format, such as JUnit XML."""
    format_name = _export_format(options)
    stored = stored_run.StoredRun.find(options.run, options.store)
    place = stored.folder
    export = source.Export(
        stored.judged,
        stored.comparison,
        better=options.better,
        each_sample=options.samples,
        stores=(Path(options.store), place.parent),
        explained=explanation.load(place),
    )
    data = _render(export, format_name).encode(errors="replace")
    if options.out:
        store.write_output(Path(options.out), data.decode(), [place])
        say(f"Wrote {shown(Path(options.out))}")
    else:
        sys.stdout.buffer.write(data)  # UTF-8 in any locale, as the formats require.
    for note in export.notes:
        say(note)


def _export_format(options: ExportOptions) -> str:
    name = options.format or _FORMAT_OF_SUFFIX.get(Path(options.out or "").suffix.lower())
    if not name:
        raise BadInput(f"results.export needs --format. Choose from: {', '.join(EXPORTS)}.")
    if options.better and name != "github-action-benchmark":
        raise BadInput("--better is only for --format github-action-benchmark. Leave it out.")
    if options.samples and name != "csv":
        raise BadInput("--samples is only for --format csv. Leave it out.")
    return name


def _render(export: "source.Export", format_name: str) -> str:
    writers = {
        "junit": junit.junit,
        "markdown": markdown.markdown,
        "csv": sheet.sheet,
        "bencher": trackers.bencher,
        "bencher-v1": trackers.bencher_v1,
        "github-action-benchmark": trackers.github_action_benchmark,
        "google-benchmark": google.google_benchmark,
        "lnt": lnt.lnt,
    }
    return writers[format_name](export)


def _date(text: str) -> str:
    date = reading.stamp(reading.moment(text))
    if not date:
        raise ValueError("a date such as 2026-01-31 or 2026-01-31T14:00+01:00")
    return date


@dataclass(frozen=True, kw_only=True)
class ImportOptions(StoreOptions, FormatOptions):
    source: list[str] = option(
        "Files or result folders. Each is known by its content.",
        path,
        many="repeated",
        positional=True,
    )
    suite: str | None = option(
        "The suite's name, by which history groups runs. Default: by the source.", metavar="NAME"
    )
    machine: str | None = option(
        "The machine that measured them. Default: as the source says.", metavar="NAME"
    )
    revision: str | None = option("The revision of the measured project.", metavar="REV")
    date: str | None = option(
        "When they were measured. Default: as the source says, or else its file's time.", _date
    )
    label: dict[str, str] = option("Store a label with each run.", many="pairs")
    better: dict[str, str] = option(
        "Whether a metric is better lower or higher. Default: by its name.",
        many="pairs",
        metavar="METRIC=WORD",
    )
    out: str | None = option(
        "The run's folder. Default: a new one in the store.", path, metavar="DIR"
    )


class _Imported(NamedTuple):
    """A row of `results.import --format json`."""

    id: str
    suite: str
    status: str
    cases: int
    folder: str
    new: bool
    tool: str
    path: str
    dated_by: str


@task("results.import")
def _import(options: ImportOptions) -> Output:
    """Store other tools' results as runs."""
    overrides = storing.Overrides(
        suite=options.suite,
        machine=options.machine,
        revision=options.revision,
        date=options.date,
        labels=options.label,
        better=_directions(options.better),
    )
    importers = [suite.import_results for suite in all_suites()]
    # Everything is read before anything is stored, so that one bad file leaves the store as it was.
    runs = [
        storing.completed(each, overrides)
        for place in options.source
        for each in importing.read_runs(Path(place), importers)
    ]
    metrics = {name for run in runs for case in run.cases for name in case.metrics}
    for name in options.better:
        require_known(name, metrics, f"--better: no case has the metric '{name}'.")
    if options.out and len(runs) > 1:
        raise BadInput(
            f"--out is one run's folder, and these are {len(runs)} runs. Use --store instead."
        )
    with nullcontext() if options.out else store.adding_runs(Path(options.store)):
        rows = [_store(run, options) for run in runs]
    return Output([_describe(row) for row in rows], data=[row._asdict() for row in rows])


def _directions(pairs: dict[str, str]) -> dict[str, "Better"]:
    directions: dict[str, Better] = {}
    for metric, word in pairs.items():
        if word not in ("lower", "higher"):
            raise BadInput(f"--better takes METRIC=lower or METRIC=higher, not '{metric}={word}'.")
        directions[metric] = "lower" if word == "lower" else "higher"
    return directions


def _store(run: "Run", options: ImportOptions) -> _Imported:
    earlier = None
    if not options.out:
        earlier = storing.earlier_import(run, Path(options.store))
    folder = earlier or Path(options.out or Path(options.store, run.id))
    if not earlier:
        storing.add(run, folder)
        for warning in run.warnings:
            say(f"warning: {warning}")
    return _Imported(
        id=earlier.name if earlier else run.id,
        suite=run.suite,
        status=run.status,
        cases=len(run.cases),
        folder=str(folder),
        new=not earlier,
        **run.details["imported"],
    )


def _describe(row: _Imported) -> str:
    origin = shown(Path(row.path))
    folder = shown(Path(row.folder))
    if not row.new:
        return f"{origin} is already in {folder}"
    text = f"{origin}: {plural(row.cases, 'case')} from {row.tool}, {row.status}"
    if row.dated_by == "file time":
        text += ", dated by its file time"
    return f"{text}. The run is in {folder}"
