"""Trying a target step by step, so that a fault is pinned on the step that has it."""

import os
import statistics
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from benchlab.errors import BadInput, BenchlabError, LabFault
from benchlab.lab import noise
from benchlab.lab.connection import Notify, holders_of, logs_of, visiting
from benchlab.targets.address import Address
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT, Command, Outcome, Target
from benchlab.targets.hops.base import Hop
from benchlab.targets.remote.target import RemoteTarget

LOOP = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
LOOPS = 9


@dataclass
class Step:
    name: str
    status: Literal["passed", "failed", "not tried"] = "not tried"
    detail: str = ""


@dataclass
class Diagnosis:
    steps: list[Step]
    facts: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    fault: BenchlabError | None = None

    def end_step(self, detail: str, status: Literal["passed", "failed"] = "passed") -> None:
        step = next(step for step in self.steps if step.status == "not tried")
        step.status, step.detail = status, detail


def diagnose(address: Address, notify: Notify) -> Diagnosis:
    """Try each hop, and then all that a run needs. The first fault ends it."""
    found = Diagnosis(
        [Step(str(name)) for name in (*address.hops, "work folder", "commands", "files", "machine")]
    )
    with visiting(address, notify) as target:
        try:
            if isinstance(target, RemoteTarget):
                target.open(lambda hop: found.end_step(_answer(hop)))
            else:
                target.open()
            found.end_step(target.workdir)
            found.end_step(_commands(target))
            found.end_step(_files(target))
            found.facts = target.facts()
            found.warnings = _warnings(target, found.facts)
            found.end_step(
                ", ".join(
                    str(found.facts[key])
                    for key in ("model", "cpu", "kernel")
                    if key in found.facts
                )
            )
        except (BadInput, LabFault) as fault:
            found.end_step(str(fault), "failed")
            found.fault = fault
    return found


def _answer(hop: Hop) -> str:
    began = time.monotonic()
    hop.check(":")
    return f"answers in {(time.monotonic() - began) * 1e3:.0f} ms"


def _commands(target: Target) -> str:
    outcome = _run(target, "sh", "-c", "echo out; echo err >&2; exit 7")
    if (outcome.status, list(outcome.lines())) != (7, ["out", "err"]):
        raise LabFault(
            f"A trial command ended with {outcome.ending}, not 7, or lost its output. {outcome.tail}"
        )
    costs = []
    for _ in range(5):
        began = time.monotonic()
        _run(target, "true")
        costs.append(time.monotonic() - began)
    return f"status and output come back; an empty sample takes {statistics.median(costs) * 1e3:.1f} ms"


def _files(target: Target) -> str:
    sent, back = (logs_of(target)[0].with_name(name) for name in ("sent", "back"))
    sent.write_bytes(b"#!/bin/sh\nexit 0\n" + os.urandom(65536))
    sent.chmod(0o755)
    target.put({f"{target.workdir}/probe": sent})
    target.get(f"{target.workdir}/probe", back)
    if back.read_bytes() != sent.read_bytes():
        raise LabFault("A file came back changed. Check the cable and the disk.")
    if _run(target, "test", "-x", "probe").status:
        raise LabFault(
            "Programs cannot run from the work folder. Choose another with `workdir` in the lab file."
        )
    return "go there and back unchanged, and can be executed"


def _warnings(target: Target, facts: dict[str, Any]) -> list[str]:
    held = [f"It is held by {holder}." for holder in holders_of(target)]
    loops = (
        [] if held else [_run(target, "sh", "-c", LOOP).wall_time for _ in range(LOOPS)]
    )  # Disturb nobody.
    return [
        *held,
        *noise.in_facts(facts),
        *noise.features_of(target),
        *(noise.in_timings(loops) if loops else ()),
    ]


def _run(target: Target, *argv: str) -> Outcome:
    return target.run(Command(argv, HOUSEKEEPING_TIMEOUT), *logs_of(target))
