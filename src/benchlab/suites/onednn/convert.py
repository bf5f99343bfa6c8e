"""`onednn.convert`: write a verbose log's calls as batch files for benchdnn."""

from collections.abc import Sequence
from pathlib import Path

from benchlab.output import Output, Table
from benchlab.paths import shown
from benchlab.suites.base import TaskContext
from benchlab.suites.onednn.batch_files import Batch, batch_warnings, write_batches
from benchlab.suites.onednn.log import read_log, total
from benchlab.suites.onednn.options import ConvertOptions
from benchlab.suites.onednn.problems import HotSpot, hot_spots
from benchlab.text import plural

MAX_LISTED_CALLS = 10


def convert(options: ConvertOptions, context: TaskContext) -> Output:
    log = read_log(options.log)
    spots = hot_spots(log.select(options.events), has_bia_dt=options.has_bia_dt)
    folder = Path(options.out)
    batches = write_batches(spots, folder, "onednn.convert")

    for warning in [*log.warnings(), *batch_warnings(batches, folder, "onednn.convert")]:
        context.say(f"warning: {warning}")
    if not batches:
        context.say("error: benchdnn can express none of the calls, so no batch file was written.")

    if options.format == "json":
        data = {
            "calls": sum(spot.cost.calls for spot in spots),
            **log.to_json(),
            "batches": [str(batch.path) for batch in batches],
            "problems": [spot.to_json() for spot in spots if spot.problem],
            "inexpressible": [spot.to_json() for spot in spots if not spot.problem],
        }
        return Output(data=data, failed=not batches)
    tables = [_table(batches)] if batches else []
    return Output([*tables, *_remark_lines(spots)], failed=not batches)


def _table(batches: Sequence[Batch]) -> Table:
    rows = []
    for batch in batches:
        cost = total(spot.cost for spot in batch.spots)
        rows.append([shown(batch.path), f"{len(batch.spots):,}", f"{cost.calls:,}", cost.time])
    figures = ["problems", "calls", "time"]
    return Table(["batch", *figures], rows, right=figures)


def _remark_lines(spots: Sequence[HotSpot]) -> list[str]:
    """The calls that were left out and then those that were changed, grouped by reason."""
    remarks: dict[str, list[HotSpot]] = {}
    for spot in spots:
        if not spot.problem:
            remarks.setdefault(f"Left out: {spot.reason}", []).append(spot)
    for spot in spots:
        if spot.problem:
            for note in spot.problem.notes:
                remarks.setdefault(f"Note: {note}", []).append(spot)

    whole = total(spot.cost for spot in spots)
    lines = []
    for remark, affected in remarks.items():
        cost = total(spot.cost for spot in affected)
        amount = f"{plural(cost.calls, 'call')}, {cost.share_of(whole):.1%} of the time"
        lines += ["", f"{remark} ({amount})."]
        lines += [f"  {spot.driver} {spot.call.shapes}" for spot in affected[:MAX_LISTED_CALLS]]
        if len(affected) > MAX_LISTED_CALLS:
            lines.append(
                f"  and {len(affected) - MAX_LISTED_CALLS:,} more; --format json lists all."
            )
    if any(spot.problem and spot.problem.inexact_bias for spot in spots):
        lines += ["", "For benchdnn 3.8 or later, --benchdnn-version 3.8 keeps every bias exactly."]
    return lines
