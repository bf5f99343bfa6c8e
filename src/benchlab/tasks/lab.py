"""Tasks that find, diagnose, use and free targets."""

from __future__ import annotations

import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from benchlab.errors import BadInput, LabFault
from benchlab.lazy import lazy_imports
from benchlab.options import FormatOptions, Options, StoreOptions, cpu_list, option, path, seconds
from benchlab.output import Output, Table
from benchlab.run_options import OnOptions
from benchlab.tasks.output import print_json, print_lines, print_output
from benchlab.tasks.status import BAD_INPUT, INTERRUPTED, LAB_FAULT, OK, guarded, say
from benchlab.tasks.task import task

with lazy_imports():
    from benchlab.lab import access, diagnosis, discovery
    from benchlab.lab import file as lab_file
    from benchlab.targets import address as addresses
    from benchlab.targets import base as targets
    from benchlab.tasks import attaching


@dataclass(frozen=True, kw_only=True)
class TargetListOptions(FormatOptions):
    on: str | None = option(
        "Look behind these hosts. Default: this machine and the lab file's.", metavar="TARGET"
    )


@task("lab.list")
def list_targets(options: TargetListOptions) -> int:
    """List named targets, and find adb and hdc devices."""
    lab = lab_file.load_lab()
    if options.on:
        hosts = [discovery.host_of(address, lab) for address in addresses.parse_on(options.on, lab)]
    else:
        hosts = discovery.hosts_in(lab)
    devices: list[discovery.FoundDevice] = []
    faults = {}
    for host in {host.name: host for host in hosts}.values():
        try:
            devices.extend(discovery.devices_on(host, say))  # Keeps those found before a fault.
        except (BadInput, LabFault) as fault:
            faults[host.name] = str(fault)

    targets = {name: table["on"] for name, table in lab.targets.items()}
    pools = {name: ",".join(members) for name, members in lab.pools.items()}
    rows = [["local", "this machine", "", ""]]
    rows += [[name, on, "", ""] for name, on in targets.items()]
    rows += [[name, f"a pool of {on}", "", ""] for name, on in pools.items()]
    rows += [[each.on, f"an {each.bridge} device", each.state, each.model] for each in devices]
    data = {
        "targets": [{"name": name, "on": on} for name, on in targets.items()],
        "pools": [{"name": name, "on": on} for name, on in pools.items()],
        "devices": [asdict(device) for device in devices],
        "faults": [{"host": host, "message": message} for host, message in faults.items()],
    }
    print_output(
        Output([Table(["--on", "is", "state", "model"], rows)], data), as_json=options.as_json
    )
    if not devices and not options.as_json:
        say("No adb or hdc device was found.")
    for message in faults.values():
        say(f"{'error' if options.on else 'warning'}: {message}")
    return LAB_FAULT if faults and options.on else OK


@dataclass(frozen=True, kw_only=True)
class CheckOptions(OnOptions, FormatOptions):
    pass


@task("lab.check")
def check(options: CheckOptions) -> int:
    """Try a target hop by hop, and warn of sources of noise."""
    reports = []
    status = OK
    for address in _addresses(options):
        found = diagnosis.diagnose(address, say)
        reports.append(
            {
                "target": address.name,
                "status": "failed" if found.fault else "passed",
                "steps": [asdict(each) for each in found.checks],
                "facts": found.facts,
                "warnings": found.warnings,
            }
        )
        if not options.as_json:
            _print_diagnosis(address.name, found)
        if found.fault:
            say(f"error: {found.fault}")
            status = max(status, BAD_INPUT if isinstance(found.fault, BadInput) else LAB_FAULT)
    if options.as_json:
        print_json(reports)
    return status


def _print_diagnosis(name: str, found: diagnosis.Diagnosis) -> None:
    # The detail of a failed check is printed as the error.
    rows = [
        [each.name, each.status, each.detail if each.status == "passed" else ""]
        for each in found.checks
    ]
    warnings = [f"warning: {warning}" for warning in found.warnings]
    print_output(Output([Table([name, "status", "detail"], rows), *warnings]), as_json=False)
    sys.stdout.flush()


@dataclass(frozen=True, kw_only=True)
class CommandOptions(Options):
    """What `lab.run` and `toolchain.run` share."""

    command: list[str] = option(
        "A shell line. Or give a program's words after --.",
        default=(),
        many="repeated",
        positional=True,
    )
    cpus: list[int] | None = option("Use only these CPUs, such as 0-3,6.", cpu_list, metavar="LIST")
    env: dict[str, str] = option("Set a variable.", many="pairs")
    rest: list[str] = field(default_factory=list)

    def words(self, task: str, example: str) -> list[str]:
        """A program's words, or one word that is a shell line."""
        if not self.command + self.rest:
            raise BadInput(f"{task} needs a command, as in `{task} {example}`.")
        return self.command + self.rest


@dataclass(frozen=True, kw_only=True)
class LabRunOptions(CommandOptions, OnOptions):
    file: list[str] = option(
        "Send this file or folder into the command's folder.", path, many="repeated"
    )
    timeout: float = option("The command's deadline.", seconds, 600.0, metavar="SECONDS")


@task("lab.run")
def run_command(options: LabRunOptions) -> int:
    """Run one command on a target, in a private folder."""
    words = options.words("lab.run", "--on adb -- uname -a")
    argv = ["sh", "-c", *words] if len(words) == 1 else words
    command = targets.Command(argv, options.timeout, options.env, cpus=options.cpus or ())
    files = [Path(name) for name in options.file]
    places = _addresses(options)

    def run(address: addresses.Address) -> int:
        if len(places) > 1:
            say(f"== {address.name}")
        access.run_once(address, command, files, (sys.stdout.buffer, sys.stderr.buffer), say)
        return OK

    return _for_each(places, run)


@task("lab.release")
def release(options: OnOptions) -> int:
    """Free a target's lease. A run that still holds it soon stops."""

    def free(address: addresses.Address) -> int:
        holders = access.release(address, say)
        lines = [f"Freed {address.name}, which was held by {holder}." for holder in holders]
        print_lines(lines or [f"{address.name} is free."])
        return OK

    return _for_each(_addresses(options), free)


@dataclass(frozen=True, kw_only=True)
class JobsOptions(StoreOptions, FormatOptions):
    on: str | None = option(
        "Ask these hosts. Default: this machine, the lab file's, and those of the store's runs.",
        metavar="TARGET",
    )


@task("lab.jobs")
def list_jobs(options: JobsOptions) -> int:
    """List detached runs, with their states and owners."""
    return attaching.list_jobs(options.on, options.store, as_json=options.as_json)


def _addresses(options: OnOptions) -> list[addresses.Address]:
    return addresses.parse_on(options.on, lab_file.load_lab())


def _for_each(places: list[addresses.Address], action: Callable[[addresses.Address], int]) -> int:
    """Go on after one target's fault, and return the worst exit status."""
    status = OK
    for address in places:
        status = max(status, guarded(partial(action, address)))
        if status >= INTERRUPTED:
            break
    return status
