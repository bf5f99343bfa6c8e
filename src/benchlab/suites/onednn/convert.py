"""`onednn.convert`: write a verbose log's calls as batch files for benchdnn."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchlab.errors import BadInput, LabFault
from benchlab.output import Output, Table
from benchlab.paths import shown
from benchlab.results.cases import grouped
from benchlab.results.store import write_atomically
from benchlab.suites.base import TaskContext
from benchlab.suites.onednn.drivers import DRIVERS
from benchlab.suites.onednn.log import read_log, total
from benchlab.suites.onednn.options import ConvertOptions
from benchlab.suites.onednn.problems import HotSpot, hot_spots
from benchlab.text import plural

MAX_LISTED_CALLS = 10


@dataclass
class Batch:
    """The batch file of one driver."""

    path: Path
    spots: list[HotSpot]

    @property
    def mixes_engines(self) -> bool:
        return len({spot.on_gpu for spot in self.spots}) > 1

    def text(self, task: str) -> str:
        command = f"--{self.path.stem} --mode=P --batch={self.path.name}"
        if all(spot.on_gpu for spot in self.spots):
            command = f"--engine=gpu {command}"
        lines = [f"{_signature(task)} Run it with: benchdnn {command}"]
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


def write_batches(spots: Sequence[HotSpot], folder: Path, task: str) -> list[Batch]:
    """Write `<driver>.batch` for each driver with a problem. Only a task's own is overwritten."""
    by_driver = grouped((spot for spot in spots if spot.problem), lambda spot: spot.driver)
    batches = [Batch(folder / f"{driver}.batch", own) for driver, own in by_driver.items()]
    for batch in batches:
        if batch.path.exists() and not _has_signature(batch.path, task):
            raise BadInput(
                f"{batch.path} exists and {task} did not write it. "
                "Move it, or choose another --out."
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for batch in batches:
            # A file that is cut off inside a shape would hold a valid, different problem.
            write_atomically(batch.path, batch.text(task))
    except OSError as error:
        raise BadInput(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another --out."
        ) from error
    except LabFault as fault:
        raise BadInput(f"{fault} Choose another --out.") from fault
    return batches


def _signature(task: str) -> str:
    return f"# Written by benchlab {task}."


def _has_signature(path: Path, task: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(_signature(task))) == _signature(task).encode()


def batch_warnings(batches: Sequence[Batch], folder: Path, task: str) -> list[str]:
    warnings = [
        f"{shown(batch.path)} mixes calls from the CPU and a GPU. Its comments tell them apart."
        for batch in batches
        if batch.mixes_engines
    ]
    written = {batch.path for batch in batches}
    for driver in DRIVERS:
        path = folder / f"{driver}.batch"
        if path not in written and _has_signature(path, task):
            warnings.append(f"{shown(path)} is from an earlier conversion.")
    return warnings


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
