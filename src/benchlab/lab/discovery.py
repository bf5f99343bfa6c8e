"""Finding the devices that adb and hdc see, on this machine and behind SSH hosts."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path

from benchlab.errors import LabFault
from benchlab.lab.connection import Notify
from benchlab.lab.file import Lab
from benchlab.targets.address import Address, Hop, parse_on
from benchlab.targets.base import Settings
from benchlab.targets.chain import make_hops
from benchlab.targets.hops.adb import AdbHop
from benchlab.targets.hops.hdc import HdcHop


def hosts_in(lab: Lab) -> list[Address]:
    """This machine, and each SSH host that the lab file's targets and pools name or pass through."""
    addresses = [
        address for name in ("local", *lab.targets, *lab.pools) for address in parse_on(name, lab)
    ]
    hosts: list[Address] = []
    for address in addresses:
        host = _start_of(address, lambda hop: hop.kind == "ssh", lab)
        init = host.table.get("init")  # Another init line may find another client.
        if not any(
            known.hops == host.hops and init in (None, known.table.get("init")) for known in hosts
        ):
            hosts.append(host)
    return hosts


def host_of(address: Address, lab: Lab) -> Address:
    """The part of a chain before its device."""
    return _start_of(address, lambda hop: hop.kind not in ("adb", "hdc"), lab)


def devices_on(host: Address, notify: Notify) -> Iterator[dict[str, str]]:
    """Each device, with the `--on` that reaches it. A host without a bridge's client has none of its devices."""
    settings = Settings(f"survey-{os.urandom(6).hex()}", Path(), notify=notify)
    # The host's own init line is one that a chain passes through.
    tables = {**host.outer_tables, len(host.hops) - 1: host.table}
    *hops, adb = make_hops(Address(host.name, (*host.hops, Hop("adb")), {}, tables), settings)
    prefix, faults = "" if host.name == "local" else f"{host.name}+", []
    with ExitStack() as opened:
        for hop in hops:
            opened.enter_context(closing(hop)).open()
        for kind in (AdbHop, HdcHop):
            bridge = kind(f"{prefix}{kind.program}", "", adb.outer, settings)
            try:
                for device in bridge.devices() if bridge.has_client() else ():
                    yield {
                        "on": f"{bridge.name}:{device.serial}",
                        "bridge": kind.program,
                        **asdict(device),
                    }
            except LabFault as fault:
                faults.append(str(fault))
    if faults:
        raise LabFault(" ".join(dict.fromkeys(faults)))


def _start_of(address: Address, belongs: Callable[[Hop], bool], lab: Lab) -> Address:
    """The first hops of a chain, under the lab file's name for them if they have one."""
    hops = tuple(takewhile(belongs, address.hops))
    if hops == address.hops:
        return address
    tables = {at: table for at, table in address.outer_tables.items() if at < len(hops)}
    start = Address(
        "+".join(map(str, hops)) or "local", hops, tables.pop(len(hops) - 1, {}), tables
    )
    named = (parse_on(name, lab)[0] for name in lab.targets)
    return next((each for each in named if (each.hops, each.table) == (hops, start.table)), start)
