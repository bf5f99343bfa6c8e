"""From logged calls to benchdnn's problems and batch files."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.suites.onednn.attributes import attribute_options
from benchlab.suites.onednn.drivers import DRIVER_OF, DRIVERS
from benchlab.suites.onednn.lines import Call
from benchlab.suites.onednn.log import Cost
from benchlab.suites.onednn.parts import Parts
from benchlab.suites.onednn.tensors import Inexpressible
from benchlab.text import plural

SIGNATURE = "# Written by benchlab onednn.convert."


@dataclass(frozen=True)
class Problem:
    """What makes benchdnn repeat a call."""

    driver: str
    words: tuple[str, ...]
    notes: tuple[str, ...] = ()
    """How its log line is known to differ from the call's."""

    def __str__(self) -> str:
        return " ".join(self.words)

    @property
    def line(self) -> str:
        """For a batch file, where options last until the next `--reset`."""
        return f"--reset {self}"


def translate(call: Call) -> Problem:
    """The problem for a call, or `Inexpressible`."""
    if not (driver := DRIVER_OF.get(call.prim_kind)) or call.event.startswith("graph"):
        raise Inexpressible(f"benchdnn has no driver for {call.prim_kind}")
    if not "".join(call).isascii():
        raise Inexpressible("the line has characters that oneDNN never prints")
    if "*" in call.shapes:
        raise Inexpressible("its run-time dimensions have sizes only on exec lines")
    parts = Parts(call)
    options = {**driver.options(parts), **attribute_options(parts)}
    if not re.fullmatch(driver.shapes, shapes := ":".join(parts.shapes)):
        raise Inexpressible(f"benchdnn does not take the problem '{shapes}'")
    permission = ["--allow-enum-tags-only=0"] if parts.has_rare_tags else []
    words = (
        *permission,
        *(f"--{name}={value}" for name, value in options.items() if value),
        shapes,
    )
    return Problem(driver.name, words, tuple(dict.fromkeys(parts.notes)))


@dataclass
class HotSpot:
    """Calls that are one problem, or one call that is none."""

    call: Call
    """The costliest of them."""
    problem: Problem | None
    reason: str | None = None
    """Why there is no problem."""
    cost: Cost = field(default_factory=Cost)

    @property
    def driver(self) -> str:
        return DRIVER_OF[kind].name if (kind := self.call.prim_kind) in DRIVER_OF else kind

    def facts(self) -> dict[str, Any]:
        """As JSON data."""
        outcome = (
            {"problem": str(self.problem), "notes": self.problem.notes} if self.problem else {}
        )
        costs = {"calls": self.cost.calls, "total_ms": self.cost.total_ms}
        return {
            "driver": self.driver,
            **(outcome or {"reason": self.reason}),
            **costs,
            "call": self.call._asdict(),
        }


def hot_spots(costs: Mapping[Call, Cost]) -> list[HotSpot]:
    """Every call, with duplicates merged, costliest first."""
    spots: dict[object, HotSpot] = {}
    for call, cost in sorted(costs.items(), key=lambda item: -item[1].total_ms):
        try:
            problem = translate(call)
            spot = spots.setdefault(
                (call.engine, problem.driver, problem.words), HotSpot(call, problem)
            )
        except Inexpressible as error:
            spot = spots.setdefault(call._replace(event=""), HotSpot(call, None, str(error)))
        spot.cost.add(cost)
    return sorted(spots.values(), key=lambda spot: -spot.cost.total_ms)


def write_batches(spots: Iterable[HotSpot], folder: Path) -> dict[Path, list[HotSpot]]:
    """Write `<driver>.batch` for each driver that has a problem, and return what each file holds."""
    batches: dict[Path, list[HotSpot]] = {}
    for spot in spots:
        if spot.problem:
            batches.setdefault(folder / f"{spot.driver}.batch", []).append(spot)
    for path in batches:
        if path.exists() and not _is_ours(path):
            raise BadInput(
                f"{path} exists and onednn.convert did not write it. Move it, or choose another --out."
            )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(
            f"Cannot make the folder {folder}: {error.strerror}. Choose another --out."
        ) from error
    for path, its_spots in batches.items():
        path.write_text(
            "".join(f"{line}\n" for line in _batch_lines(path, its_spots)), encoding="utf-8"
        )
    return batches


def earlier_batches(folder: Path) -> list[Path]:
    """The batch files in a folder that a conversion wrote."""
    return [path for name in DRIVERS if _is_ours(path := folder / f"{name}.batch")]


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(errors="replace") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE


def _batch_lines(path: Path, spots: list[HotSpot]) -> Iterator[str]:
    on_gpu = {"gpu" in spot.call.engine for spot in spots}
    engine = "--engine=gpu " if on_gpu == {True} else ""
    yield f"{SIGNATURE} Run it with: benchdnn {engine}--{path.stem} --mode=P --batch={path.name}"
    if len(on_gpu) > 1:
        yield "# Note: the calls ran on different engines, and benchdnn runs a file on one."
    for spot in spots:
        assert spot.problem
        yield ""
        place = f" on {spot.call.engine}" if len(on_gpu) > 1 else ""
        yield f"# {plural(spot.cost.calls, 'call')}, {spot.cost.total_ms:.6g} ms, {spot.call.impl}{place}"
        yield from (f"# Note: {note}." for note in spot.problem.notes)
        yield spot.problem.line
