"""`onednn.convert`: write a verbose log's calls as batch files for benchdnn."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.output import Output, Table
from benchlab.paths import shown
from benchlab.suites.base import TaskContext
from benchlab.suites.onednn.drivers import DRIVERS
from benchlab.suites.onednn.log import read_log, total
from benchlab.suites.onednn.options import ConvertOptions
from benchlab.suites.onednn.problems import HotSpot, hot_spots
from benchlab.text import plural
from benchlab.units import quantity

SIGNATURE = "# Written by benchlab onednn.convert."
MAX_LISTED_CALLS = 10


@dataclass
class Batch:
    """The batch file of one driver."""

    path: Path
    spots: list[HotSpot] = field(default_factory=list)

    @property
    def mixes_engines(self) -> bool:
        return len({spot.on_gpu for spot in self.spots}) > 1

    def text(self) -> str:
        command = f"--{self.path.stem} --mode=P --batch={self.path.name}"
        if all(spot.on_gpu for spot in self.spots):
            command = f"--engine=gpu {command}"
        lines = [f"{SIGNATURE} Run it with: benchdnn {command}"]
        if self.mixes_engines:
            lines.append(
                "# Note: the calls ran on different engines, and benchdnn runs a file on one."
            )
        for spot in self.spots:
            assert spot.problem
            calls = plural(spot.cost.calls, "call")
            comment = f"# {calls}, {spot.cost.total_ms:.6g} ms, {spot.call.impl}"
            if self.mixes_engines:
                comment += f" on {spot.call.engine}"
            notes = [f"# Note: {note}." for note in spot.problem.notes]
            lines += ["", comment, *notes, spot.problem.line]
        return "\n".join(lines) + "\n"


def convert(options: ConvertOptions, context: TaskContext) -> Output:
    log = read_log(options.log)
    spots = hot_spots(log.select(options.events), has_bia_dt=options.has_bia_dt)
    folder = Path(options.out)
    batches = _write_batches(spots, folder)

    for warning in [*log.warnings(), *_batch_warnings(batches, folder)]:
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


def _write_batches(spots: Sequence[HotSpot], folder: Path) -> list[Batch]:
    """Write `<driver>.batch` for each driver that has a problem."""
    batches: dict[str, Batch] = {}
    for spot in spots:
        if spot.problem:
            if spot.driver not in batches:
                batches[spot.driver] = Batch(folder / f"{spot.driver}.batch")
            batches[spot.driver].spots.append(spot)
    for batch in batches.values():
        if batch.path.exists() and not _has_signature(batch.path):
            raise BadInput(
                f"{batch.path} exists and onednn.convert did not write it. "
                "Move it, or choose another --out."
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another --out."
        ) from error
    for batch in batches.values():
        _write(batch)
    return list(batches.values())


def _write(batch: Batch) -> None:
    """Write all of the file or none of it. A cut-off shape would be a valid, different problem."""
    partial = batch.path.with_name(f".{batch.path.name}.partial")
    try:
        partial.write_text(batch.text(), encoding="utf-8")
        partial.replace(batch.path)
    except OSError as error:
        if partial.is_file():
            partial.unlink()
        raise BadInput(
            f"Cannot write {batch.path}: {error.strerror}. Choose another --out."
        ) from error


def _has_signature(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE.encode()


def _batch_warnings(batches: Sequence[Batch], folder: Path) -> list[str]:
    warnings = [
        f"{shown(batch.path)} mixes calls from the CPU and a GPU. Its comments tell them apart."
        for batch in batches
        if batch.mixes_engines
    ]
    written = {batch.path for batch in batches}
    for driver in DRIVERS:
        path = folder / f"{driver}.batch"
        if path not in written and _has_signature(path):
            warnings.append(f"{shown(path)} is from an earlier conversion.")
    return warnings


def _table(batches: Sequence[Batch]) -> Table:
    rows = []
    for batch in batches:
        cost = total(spot.cost for spot in batch.spots)
        time = quantity(cost.total_ms / 1000, "s")
        rows.append([shown(batch.path), f"{len(batch.spots):,}", f"{cost.calls:,}", time])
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
