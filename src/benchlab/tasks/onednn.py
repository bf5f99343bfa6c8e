"""Tasks that read a oneDNN verbose log."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchlab.engine.flags import FORMAT
from benchlab.options import Option, Values, count, path
from benchlab.paths import shown
from benchlab.suites.onednn import LOG
from benchlab.suites.onednn.lines import EVENTS, KEYS
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.status import FAILED, OK, say
from benchlab.tasks.task import Task
from benchlab.text import plural

if TYPE_CHECKING:
    from benchlab.suites.onednn.convert import HotSpot
    from benchlab.suites.onednn.log import Log

MAX_TABLE_ROWS = 25
MAX_REMARKS = 10


def _breakdown(values: Values) -> int:
    from benchlab.suites.onednn.breakdown import FIGURES, break_down
    from benchlab.suites.onednn.log import read_log

    log, keys = read_log(values["log"]), list(dict.fromkeys(values["keys"]))
    found = break_down(log, values["events"], keys)
    usual = MAX_TABLE_ROWS if values["format"] == "table" else 0
    rows = found["rows"][: (usual if values["top"] is None else values["top"]) or None]
    if values["format"] == "json":
        print_json(found | {"rows": rows})
    elif values["format"] == "csv":
        _print_csv([*keys, *FIGURES], rows)
    else:
        _print_rows(keys, rows)
        print_lines(_findings(found, hidden=len(found["rows"]) - len(rows)))
    _warn_of_unread(log)
    return OK


def _print_csv(columns: list[str], rows: Sequence[Mapping[str, Any]]) -> None:
    import csv
    import sys

    from benchlab.results.exporting.sheet import safe_cell

    def cell(value: str | float) -> object:
        return safe_cell(value) if isinstance(value, str) else f"{value:.12g}"

    csv.writer(sys.stdout, lineterminator="\n").writerows(
        [columns, *([cell(row[c]) for c in columns] for row in rows)]
    )


def _print_rows(keys: list[str], rows: Sequence[Mapping[str, Any]]) -> None:
    from benchlab.report.table import print_table

    figures = {
        "calls": "calls",
        "total": "total_ms",
        "mean": "mean_ms",
        "share": "share",
        "sum": "cumulative_share",
    }
    cells = [
        [*(_figure(row, key) for key in figures.values()), *(row[key] for key in keys)]
        for row in rows
    ]
    print_table([*figures, *keys], cells, right=figures)


def _figure(row: Mapping[str, Any], key: str) -> str:
    return (
        _time(row[key])
        if key.endswith("_ms")
        else format(row[key], ".1%" if key.endswith("share") else ",")
    )


def _time(ms: float) -> str:
    from benchlab.report.numbers import quantity

    return quantity(ms / 1000, "s")


def _findings(found: Mapping[str, Any], *, hidden: int) -> Iterator[str]:
    def cost(part: Mapping[str, Any]) -> str:
        return f"{plural(part['calls'], 'call')}, {_time(part['total_ms'])}"

    reorders, reference = found["reorders"], found["reference"]
    if hidden:
        yield f"and {hidden:,} more; --top 0 shows all."
    yield ""
    yield f"In all ({', '.join(found['events'])}): {cost(found)}."
    yield f"Reorders, which only move data: {reorders['share']:.1%} ({cost(reorders)})."
    if reference["calls"]:
        yield f"Reference kernels, which are slow fallbacks: {reference['share']:.1%} ({cost(reference)})."
        for row in reference["rows"][:MAX_REMARKS]:
            yield f"  {row['share']:6.1%}  {row['prim_kind']} {row['impl']} {row['shapes']}"
        yield "  ONEDNN_VERBOSE=dispatch makes the library say why it turned down the others."
    else:
        yield "No reference kernel was used."
    if found["graph"]["calls"] and "graph_exec" not in found["events"]:
        yield f"Fused partitions, not counted because their primitives are: {cost(found['graph'])}."


def _convert(values: Values) -> int:
    from benchlab.suites.onednn.convert import earlier_batches, hot_spots, write_batches
    from benchlab.suites.onednn.log import read_log

    log, folder = read_log(values["log"]), Path(values["out"])
    spots = hot_spots(log.select(values["events"]))
    batches = write_batches(spots, folder)
    left_out = [spot for spot in spots if not spot.problem]
    if values["format"] == "json":
        problems = [spot.facts() for spot in spots if spot.problem]
        found = {
            "calls": sum(spot.cost.calls for spot in spots),
            **log.facts(),
            "batches": list(map(str, batches)),
        }
        print_json(
            found | {"problems": problems, "inexpressible": [spot.facts() for spot in left_out]}
        )
    else:
        _print_batches(batches)
        print_lines(_caveats(spots))
    _warn_of_unread(log)
    for file, its_spots in batches.items():
        if len({"gpu" in spot.call.engine for spot in its_spots}) > 1:
            say(
                f"warning: {shown(file)} mixes calls from the CPU and a GPU. Its comments tell them apart."
            )
    for stale in set(earlier_batches(folder)) - batches.keys():
        say(f"warning: {shown(stale)} is from an earlier conversion.")
    if not batches:
        say("error: benchdnn can express none of the calls, so no batch file was written.")
    return OK if batches else FAILED


def _print_batches(batches: Mapping[Path, Sequence["HotSpot"]]) -> None:
    from benchlab.report.table import print_table
    from benchlab.suites.onednn.log import total

    rows = []
    for file, spots in batches.items():
        cost = total(spot.cost for spot in spots)
        rows.append([shown(file), f"{len(spots):,}", f"{cost.calls:,}", _time(cost.total_ms)])
    if rows:
        print_table(
            ["batch", "problems", "calls", "time"], rows, right=["problems", "calls", "time"]
        )


def _caveats(spots: Sequence["HotSpot"]) -> Iterator[str]:
    """The calls that were left out, and those that were changed, by reason."""
    from benchlab.suites.onednn.log import total

    whole = total(spot.cost for spot in spots)
    reasons: dict[str, list[HotSpot]] = {}
    for spot in sorted(spots, key=lambda spot: bool(spot.problem)):
        notes = (
            [f"Note: {note}" for note in spot.problem.notes]
            if spot.problem
            else [f"Left out: {spot.reason}"]
        )
        for note in notes:
            reasons.setdefault(note, []).append(spot)
    for reason, affected in reasons.items():
        cost = total(spot.cost for spot in affected)
        yield ""
        yield f"{reason} ({plural(cost.calls, 'call')}, {cost.share_of(whole):.1%} of the time)."
        yield from (f"  {spot.driver} {spot.call.shapes}" for spot in affected[:MAX_REMARKS])
        if len(affected) > MAX_REMARKS:
            yield f"  and {len(affected) - MAX_REMARKS:,} more; --format json lists all."


def _warn_of_unread(log: "Log") -> None:
    if complaints := log.complaints():
        say("warning: " + "\n".join(complaints))


_EVENTS = Option(
    "events",
    "The kinds of line that count.",
    default=("exec",),
    short="e",
    choices=EVENTS,
    many="list",
)
_KEYS = Option(
    "keys",
    "What to group calls by: mds are the memory descriptors, and exts the attributes.",
    default=("prim_kind", "impl", "prop_kind", "shapes"),
    short="k",
    choices=KEYS,
    many="list",
)
_TOP = Option(
    "top",
    f"Only the N costliest rows; 0 means all. A table has {MAX_TABLE_ROWS}.",
    count,
    metavar="N",
)
_OUT = Option(
    "out",
    "The folder for the files, one <driver>.batch each.",
    path,
    "batches",
    short="o",
    metavar="DIR",
)

TASKS = (
    Task(
        "onednn.breakdown",
        "Show where the time in a oneDNN verbose log goes.",
        (LOG, _KEYS, _EVENTS, _TOP, replace(FORMAT, choices=("table", "csv", "json"))),
        _breakdown,
    ),
    Task(
        "onednn.convert",
        "Turn a oneDNN verbose log into batch files for benchdnn.",
        (LOG, _OUT, replace(_EVENTS, choices=EVENTS[:3]), FORMAT),
        _convert,
    ),
)
