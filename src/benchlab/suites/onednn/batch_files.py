"""Writes hot spots as batch files for benchdnn, and overwrites only those of the same task."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchlab.errors import BadInput, LabFault
from benchlab.paths import shown
from benchlab.results.cases import grouped
from benchlab.results.store import write_atomically
from benchlab.suites.onednn.drivers import DRIVERS
from benchlab.suites.onednn.problems import HotSpot
from benchlab.text import plural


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


def write_batches(spots: Sequence[HotSpot], folder: Path, task: str) -> list[Batch]:
    """Write `<driver>.batch` for each driver that has a problem."""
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
