"""`results.export` and `results.import`: runs to and from other tools' formats."""

import sys
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchlab.engine.flags import FORMAT, STORE
from benchlab.errors import BadInput
from benchlab.options import Option, Values, path, switch
from benchlab.paths import shown
from benchlab.tasks.bench import RUN
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.status import OK, say
from benchlab.tasks.task import Task
from benchlab.text import plural

if TYPE_CHECKING:
    from benchlab.results.record import Better, Run

EXPORTS = {
    "junit": "results.exporting.junit:junit",
    "markdown": "report.markdown:markdown",
    "csv": "results.exporting.sheet:sheet",
    "bencher": "results.exporting.trackers:bencher",
    "github-action-benchmark": "results.exporting.trackers:github_action_benchmark",
    "google-benchmark": "results.exporting.google:google_benchmark",
    "lnt": "results.exporting.lnt:lnt",
}
_BY_SUFFIX = {".xml": "junit", ".md": "markdown", ".csv": "csv"}
_ONLY_FOR = {"better": "github-action-benchmark", "samples": "csv"}


def _export(values: Values) -> int:
    from benchlab.results.exporting.source import Export, load
    from benchlab.results.store import find

    module, _, function = EXPORTS[_format(values)].partition(":")
    place = find(values["run"], Path(values["store"]))
    export = Export(
        *load(place),
        better=values["better"],
        each_sample=values["samples"],
        stores=(Path(values["store"]), place.parent),
    )
    data = getattr(import_module(f"benchlab.{module}"), function)(export).encode(errors="replace")
    if values["out"]:
        _write(data, Path(values["out"]), place)
    else:
        sys.stdout.buffer.write(data)  # UTF-8 in any locale, as the formats require.
    for note in export.notes:
        say(note)
    return OK


def _format(values: Values) -> str:
    name: str | None = values["format"] or _BY_SUFFIX.get(Path(values["out"] or "").suffix.lower())
    if not name:
        raise BadInput(f"results.export needs --format. Choose from: {', '.join(EXPORTS)}.")
    for key, wanted in _ONLY_FOR.items():
        if values[key] and name != wanted:
            raise BadInput(f"--{key} is only for --format {wanted}. Leave it out.")
    return name


def _write(data: bytes, out: Path, source: Path) -> None:
    from benchlab.results import comparison, journal, store

    real = out.resolve()
    if real.exists() and (
        real == source.resolve() or real.name in (store.RECORD, comparison.NAME, journal.NAME)
    ):
        raise BadInput(
            f"{out} belongs to a run, which benchlab never overwrites. Name another --out."
        )
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_bytes(data)
    except (FileExistsError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise BadInput(f"Cannot write {out}: {error.strerror}. Name another --out.") from error
    say(f"Wrote {shown(out)}")


def _import(values: Values) -> int:
    from benchlab.results.importing.sources import read_sources
    from benchlab.results.importing.storing import Overrides, completed
    from benchlab.suites.fpga import legacy

    overrides = Overrides(
        values["suite"],
        values["machine"],
        values["revision"],
        values["date"],
        values["label"],
        _directions(values["better"]),
    )
    # Everything is read before anything is stored, so that one bad file leaves the store as it was.
    runs = [
        completed(source, overrides)
        for place in values["source"]
        for source in read_sources(Path(place), [legacy.import_results])
    ]
    if values["out"] and len(runs) > 1:
        raise BadInput(
            f"--out is one run's folder, and these are {len(runs)} runs. Use --store instead."
        )
    rows = [_store(run, values) for run in runs]
    if values["format"] == "json":
        print_json(rows)
    else:
        print_lines(map(_line, rows))
    return OK


def _directions(pairs: dict[str, str]) -> dict[str, "Better"]:
    directions: dict[str, Better] = {}
    for metric, word in pairs.items():
        if word not in ("lower", "higher"):
            raise BadInput(f"--better takes METRIC=lower or METRIC=higher, not '{metric}={word}'.")
        directions[metric] = "lower" if word == "lower" else "higher"
    return directions


def _store(run: "Run", values: Values) -> dict[str, Any]:
    from benchlab.results.importing.storing import add, earlier_import

    earlier = None if values["out"] else earlier_import(run, Path(values["store"]))
    folder = earlier or Path(values["out"] or Path(values["store"], run.id))
    if not earlier:
        add(run, folder)
        for warning in run.warnings:
            say(f"warning: {warning}")
    facts = {"id": earlier.name if earlier else run.id, "suite": run.suite, "status": run.status}
    return facts | {
        "cases": len(run.cases),
        "folder": str(folder),
        "new": not earlier,
        **run.details["imported"],
    }


def _line(row: dict[str, Any]) -> str:
    source, folder = shown(Path(row["path"])), shown(Path(row["folder"]))
    if not row["new"]:
        return f"{source} is already in {folder}"
    dated = ", dated by its file time" if row["dated_by"] == "file time" else ""
    cases = plural(row["cases"], "case")
    return f"{source}: {cases} from {row['tool']}, {row['status']}{dated}. The run is in {folder}"


def _date(text: str) -> str:
    from benchlab.results.importing.reading import moment, stamp

    if not (date := stamp(moment(text))):
        raise ValueError("a date such as 2026-01-31 or 2026-01-31T14:00+01:00")
    return date


_EXPORT_OPTIONS = (
    RUN,
    Option(
        "format",
        "The format. An --out that ends in .xml, .md or .csv implies it.",
        choices=tuple(EXPORTS),
    ),
    Option("out", "The file to write. Default: standard output.", path, metavar="FILE"),
    Option("samples", "For csv: a row for each sample, not for each metric.", switch),
    Option(
        "better",
        "For github-action-benchmark: the direction of the file's metrics. Default: the first metric's.",
        choices=("lower", "higher"),
    ),
    STORE,
)
_IMPORT_OPTIONS = (
    Option(
        "source",
        "Files or result folders. Each is known by its content.",
        path,
        many="repeated",
        positional=True,
    ),
    Option(
        "suite",
        "The suite's name, by which history groups runs. Default: by the source.",
        metavar="NAME",
    ),
    Option(
        "machine", "The machine that measured them. Default: as the source says.", metavar="NAME"
    ),
    Option("revision", "The revision of the measured project.", metavar="REV"),
    Option(
        "date",
        "When they were measured. Default: as the source says, or else its file's time.",
        _date,
    ),
    Option("label", "Store a label with each run.", many="pairs"),
    Option(
        "better",
        "Which way a metric improves. Default: by its name.",
        many="pairs",
        metavar="METRIC=lower|higher",
    ),
    Option("out", "The run's folder. Default: a new one in the store.", path, metavar="DIR"),
    STORE,
    FORMAT,
)

TASKS = (
    Task(
        "results.export",
        "Write a run in another tool's format, such as JUnit XML.",
        _EXPORT_OPTIONS,
        _export,
    ),
    Task("results.import", "Store other tools' results as runs.", _IMPORT_OPTIONS, _import),
)
