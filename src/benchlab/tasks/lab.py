"""Tasks that find, diagnose, use and free targets."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchlab.engine.flags import FORMAT, ON
from benchlab.errors import BadInput, LabFault
from benchlab.options import Option, Values, cpu_list, path, seconds
from benchlab.tasks.output import print_json, print_lines
from benchlab.tasks.status import BAD_INPUT, INTERRUPTED, LAB_FAULT, OK, guarded, say
from benchlab.tasks.task import Task

if TYPE_CHECKING:
    from benchlab.lab.diagnosis import Diagnosis
    from benchlab.targets.address import Address


def _addresses(values: Values) -> list["Address"]:
    from benchlab.lab.file import load_lab
    from benchlab.targets.address import parse_on

    return parse_on(values["on"], load_lab())


def _on_each(values: Values, work: Callable[["Address"], None]) -> int:
    """One member's fault does not keep the others waiting. The gravest status counts."""

    def attempt(address: "Address") -> int:
        work(address)
        return OK

    worst = OK
    for address in _addresses(values):
        if (worst := max(worst, guarded(partial(attempt, address)))) >= INTERRUPTED:
            break
    return worst


def _list(values: Values) -> int:
    from benchlab.lab.discovery import devices_on, host_of, hosts_in
    from benchlab.lab.file import load_lab

    lab, devices, faults = load_lab(), list[dict[str, str]](), []
    hosts = (
        [host_of(address, lab) for address in _addresses(values)] if values["on"] else hosts_in(lab)
    )
    for host in {host.name: host for host in hosts}.values():
        try:
            devices.extend(devices_on(host, say))  # Keeps those that were found before a fault.
        except (BadInput, LabFault) as fault:
            faults.append({"host": host.name, "message": str(fault)})
    targets = [{"name": name, "on": table["on"]} for name, table in lab.targets.items()]
    pools = [{"name": name, "on": ",".join(members)} for name, members in lab.pools.items()]
    if values["format"] == "json":
        print_json({"targets": targets, "pools": pools, "devices": devices, "faults": faults})
    else:
        _print_listing(targets, pools, devices)
    for each in faults:
        say(f"{'error' if values['on'] else 'warning'}: {each['message']}")
    return LAB_FAULT if faults and values["on"] else OK


def _print_listing(
    targets: list[dict[str, Any]], pools: list[dict[str, Any]], devices: list[dict[str, str]]
) -> None:
    from benchlab.report.table import print_table

    rows = [["local", "this machine", "", ""]]
    rows += [[each["name"], each["on"], "", ""] for each in targets]
    rows += [[each["name"], f"a pool of {each['on']}", "", ""] for each in pools]
    rows += [
        [each["on"], f"an {each['bridge']} device", each["state"], each["model"]]
        for each in devices
    ]
    print_table(["--on", "is", "state", "model"], rows)
    if not devices:
        say("No adb or hdc device was found.")


def _check(values: Values) -> int:
    from benchlab.lab.diagnosis import diagnose

    reports, worst = [], OK
    for address in _addresses(values):
        found = diagnose(address, say)
        worst = max(
            worst,
            OK
            if not found.fault
            else BAD_INPUT
            if isinstance(found.fault, BadInput)
            else LAB_FAULT,
        )
        report = {"target": address.name, "status": "failed" if found.fault else "passed"}
        reports.append(
            {
                **report,
                "steps": list(map(asdict, found.steps)),
                "facts": found.facts,
                "warnings": found.warnings,
            }
        )
        if values["format"] != "json":
            _print_diagnosis(address.name, found)
        if found.fault:
            say(f"error: {found.fault}")
    if values["format"] == "json":
        print_json(reports)
    return worst


def _print_diagnosis(name: str, found: "Diagnosis") -> None:
    from benchlab.report.table import print_table

    rows = [
        [step.name, step.status, step.detail if step.status == "passed" else ""]
        for step in found.steps
    ]
    print_table([name, "status", "detail"], rows)
    print_lines(f"warning: {warning}" for warning in found.warnings)
    sys.stdout.flush()


def _run(values: Values) -> int:
    from benchlab.lab.command import run_once
    from benchlab.targets.base import Command

    if not (words := values["command"] + values["rest"]):
        raise BadInput("lab.run needs a command, as in `lab.run --on adb -- uname -a`.")
    argv = ["sh", "-c", words[0]] if len(words) == 1 else words
    command = Command(argv, values["timeout"], values["env"], cpus=values["cpus"] or ())
    files, several = list(map(Path, values["file"])), len(_addresses(values)) > 1

    def run(address: "Address") -> None:
        if several:
            say(f"== {address.name}")
        run_once(address, command, files, (sys.stdout.buffer, sys.stderr.buffer), say)

    return _on_each(values, run)


def _release(values: Values) -> int:
    from benchlab.lab.release import release

    def free(address: "Address") -> None:
        freed = [
            f"Freed {address.name}, which was held by {holder}." for holder in release(address, say)
        ]
        print_lines(freed or [f"{address.name} is free."])

    return _on_each(values, free)


_HOSTS = Option(
    "on", "Look behind these hosts. Default: this machine and the lab file's.", metavar="TARGET"
)
_RUN_OPTIONS = (
    Option(
        "command",
        "A shell line. Or give a program's words after --.",
        default=(),
        many="repeated",
        positional=True,
    ),
    ON,
    Option("file", "Send this file or folder into the command's folder.", path, many="repeated"),
    Option("cpus", "Pin the command to these CPUs, such as 0-3,6.", cpu_list, metavar="LIST"),
    Option("env", "Set a variable.", many="pairs"),
    Option("timeout", "The command's deadline.", seconds, 600.0, metavar="SECONDS"),
)

TASKS = (
    Task("lab.list", "List named targets, and find adb and hdc devices.", (_HOSTS, FORMAT), _list),
    Task(
        "lab.check", "Try a target hop by hop, and warn of sources of noise.", (ON, FORMAT), _check
    ),
    Task(
        "lab.run",
        "Run one command on a target, in a private folder.",
        _RUN_OPTIONS,
        _run,
        takes_rest=True,
    ),
    Task(
        "lab.release",
        "Free a target's lease. A run that still holds it soon stops.",
        (ON,),
        _release,
    ),
)
