"""Trying a target step by step, to find the step that has a fault."""

import os
import statistics
import time
from dataclasses import dataclass, field
from typing import Any, Literal

from benchlab.errors import BadInput, BenchlabError, LabFault
from benchlab.lab import noise
from benchlab.lab.access import holders_of, run_on, temporary_file, temporary_target
from benchlab.targets.address import Address
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT, Command, Notify, Outcome, Target
from benchlab.targets.hops.base import Hop
from benchlab.targets.remote.target import RemoteTarget

FIXED_LOOP = "i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done"
LOOP_REPEATS = 9


@dataclass
class Check:
    name: str
    status: Literal["passed", "failed", "not tried"] = "not tried"
    detail: str = ""


@dataclass
class Diagnosis:
    checks: list[Check]
    facts: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    fault: BenchlabError | None = None

    def finish_check(self, detail: str, status: Literal["passed", "failed"] = "passed") -> None:
        """Set the result of the first check that has none."""
        check = next(check for check in self.checks if check.status == "not tried")
        check.status = status
        check.detail = detail


def diagnose(address: Address, notify: Notify) -> Diagnosis:
    """Try each hop, and then all that a run needs. The first fault ends it."""
    names = [*map(str, address.hops), "work folder", "commands", "files", "machine"]
    diagnosis = Diagnosis([Check(name) for name in names])
    with temporary_target(address, notify) as target:
        try:
            _run_checks(target, diagnosis)
        except (BadInput, LabFault) as fault:
            diagnosis.finish_check(str(fault), "failed")
            diagnosis.fault = fault
    return diagnosis


def _run_checks(target: Target, diagnosis: Diagnosis) -> None:
    if isinstance(target, RemoteTarget):
        target.open(lambda hop: diagnosis.finish_check(_check_hop(hop)))
    else:
        target.open()
    diagnosis.finish_check(target.workdir)
    diagnosis.finish_check(_check_commands(target))
    diagnosis.finish_check(_check_files(target))
    facts = target.facts()
    diagnosis.facts = facts
    diagnosis.warnings = _warnings(target, facts)
    summary = [str(facts[key]) for key in ("model", "cpu", "kernel") if key in facts]
    diagnosis.finish_check(", ".join(summary))


def _check_hop(hop: Hop) -> str:
    started = time.monotonic()
    hop.check(":")
    return f"answers in {(time.monotonic() - started) * 1e3:.0f} ms"


def _check_commands(target: Target) -> str:
    outcome = _run(target, "sh", "-c", "echo out; echo err >&2; exit 7")
    if outcome.status != 7 or list(outcome.lines()) != ["out", "err"]:
        raise LabFault(
            f"A trial command ended with {outcome.ending}, not 7, or lost its output. "
            f"{outcome.tail}"
        )
    costs = []
    for _ in range(5):
        started = time.monotonic()
        _run(target, "true")
        costs.append(time.monotonic() - started)
    milliseconds = statistics.median(costs) * 1e3
    return f"status and output come back; an empty sample takes {milliseconds:.1f} ms"


def _check_files(target: Target) -> str:
    sent = temporary_file(target, "sent")
    returned = temporary_file(target, "returned")
    sent.write_bytes(b"#!/bin/sh\nexit 0\n" + os.urandom(65536))
    sent.chmod(0o755)
    target.put({f"{target.workdir}/probe": sent})
    target.get(f"{target.workdir}/probe", returned)
    if returned.read_bytes() != sent.read_bytes():
        raise LabFault("A file came back changed. Check the cable and the disk.")
    if _run(target, "test", "-x", "probe").status:
        raise LabFault(
            "Programs cannot run from the work folder. "
            "Choose another with `workdir` in the lab file."
        )
    return "go there and back unchanged, and can be executed"


def _warnings(target: Target, facts: dict[str, Any]) -> list[str]:
    holders = holders_of(target)
    warnings = [f"It is held by {holder}." for holder in holders]
    warnings += _run(target, "true").warnings
    warnings += noise.in_facts(facts)
    warnings += noise.features_of(target)
    if not holders:  # The loop would disturb a holder's samples.
        times = [_run(target, "sh", "-c", FIXED_LOOP).wall_time for _ in range(LOOP_REPEATS)]
        warnings += noise.in_timings(times)
    return warnings


def _run(target: Target, *argv: str) -> Outcome:
    return run_on(target, Command(argv, HOUSEKEEPING_TIMEOUT))
