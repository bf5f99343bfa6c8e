"""Translate logged calls into benchdnn's problems, and merge the calls that are one problem."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from benchlab.suites.onednn.attributes import attribute_options
from benchlab.suites.onednn.call import Call
from benchlab.suites.onednn.drivers import DRIVER_OF, driver_name
from benchlab.suites.onednn.log import Cost, costliest
from benchlab.suites.onednn.tensors import Inexpressible
from benchlab.suites.onednn.translation import Translation


@dataclass(frozen=True)
class Problem:
    """The arguments that make benchdnn repeat a call."""

    driver: str
    words: tuple[str, ...]
    notes: tuple[str, ...] = ()
    """How benchdnn's call is known to differ from the logged one."""
    inexact_bias: str = ""
    """The data type of a bias that `words` leave out or give another type."""

    def __str__(self) -> str:
        return " ".join(self.words)

    @property
    def line(self) -> str:
        """The line for a batch file, where options last until the next `--reset`."""
        return f"--reset {self}"


def translate(call: Call, *, has_bia_dt: bool = False) -> Problem:
    """The problem for a call. Raises `Inexpressible` if there is none."""
    driver = DRIVER_OF.get(call.prim_kind)
    if not driver or call.event.startswith("graph"):
        raise Inexpressible(f"benchdnn has no driver for {call.prim_kind}")
    if not "".join(call).isascii():
        raise Inexpressible("the line has characters that oneDNN never prints")
    if "*" in call.shapes:
        raise Inexpressible("its run-time dimensions have sizes only on exec lines")

    translation = Translation(call, has_bia_dt=has_bia_dt)
    options = driver.options(translation) | attribute_options(translation)
    shapes = ":".join(translation.shapes)
    if not re.fullmatch(driver.shapes, shapes):
        raise Inexpressible(f"benchdnn does not take the problem '{shapes}'")

    words = [f"--{name}={value}" for name, value in options.items() if value]
    if translation.has_rare_tags:
        words.insert(0, "--allow-enum-tags-only=0")
    notes = tuple(dict.fromkeys(translation.notes))
    return Problem(driver.name, (*words, shapes), notes, translation.inexact_bias)


@dataclass
class HotSpot:
    """The calls that are one problem, or a call that has no problem."""

    call: Call
    """The costliest of the calls."""
    problem: Problem | None
    reason: str | None = None
    """Why there is no problem."""
    cost: Cost = field(default_factory=Cost)

    @property
    def driver(self) -> str:
        return driver_name(self.call.prim_kind)

    @property
    def on_gpu(self) -> bool:
        return "gpu" in self.call.engine

    def to_json(self) -> dict[str, Any]:
        data: dict[str, Any] = {"driver": self.driver}
        if self.problem:
            data |= {"problem": str(self.problem), "notes": self.problem.notes}
        else:
            data["reason"] = self.reason
        return data | self.cost.to_json() | {"call": self.call._asdict()}


def hot_spots(costs: Mapping[Call, Cost], *, has_bia_dt: bool = False) -> list[HotSpot]:
    """Every call, with duplicates merged, costliest first."""
    spots: dict[object, HotSpot] = {}
    for call, cost in costliest(costs):
        key: object
        try:
            problem = translate(call, has_bia_dt=has_bia_dt)
        except Inexpressible as error:
            key = call._replace(event="")
            spot = HotSpot(call, None, str(error))
        else:
            key = call.engine, problem.driver, problem.words, problem.inexact_bias
            spot = HotSpot(call, problem)
        spots.setdefault(key, spot).cost.add(cost)
    return sorted(spots.values(), key=lambda spot: -spot.cost.total_ms)
