"""Finding the devices that adb and hdc see, on this machine and behind SSH hosts."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict
from itertools import takewhile
from pathlib import Path

from benchlab.engine.visit import Notify
from benchlab.errors import LabFault
from benchlab.lab import Lab
from benchlab.targets.adb import AdbHop
from benchlab.targets.address import Address, Hop, parse_on
from benchlab.targets.base import Settings
from benchlab.targets.chain import make_hops
from benchlab.targets.hdc import HdcHop


def hosts_in(lab: Lab) -> list[Address]:
    """This machine, and each host that the lab file's targets and pools name or pass through."""
    addresses = [address for name in ("local", *lab.targets, *lab.pools) for address in parse_on(name, lab)]
    hosts: dict[tuple[object, ...], Address] = {}
    # Named hosts come first, so that a device is shown under the name whose init line finds its client.
    for address in sorted(addresses, key=lambda each: any(hop.kind != "ssh" for hop in each.hops)):
        host = _up_to(address, len(list(takewhile(lambda hop: hop.kind == "ssh", address.hops))))
        if host.table.get("init") or all(known.hops != host.hops for known in hosts.values()):
            hosts.setdefault((host.hops, host.table.get("init")), host)
    return list(hosts.values())


def host_of(address: Address) -> Address:
    """The part of a chain before its device."""
    return _up_to(address, len(list(takewhile(lambda hop: hop.kind not in ("adb", "hdc"), address.hops))))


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
                    yield {"on": f"{bridge.name}:{device.serial}", "bridge": kind.program, **asdict(device)}
            except LabFault as fault:
                faults.append(str(fault))
    if faults:
        raise LabFault(" ".join(dict.fromkeys(faults)))


def _up_to(address: Address, length: int) -> Address:
    if length == len(address.hops):
        return address
    hops, tables = address.hops[:length], {at: table for at, table in address.outer_tables.items() if at < length}
    return Address("+".join(map(str, hops)) or "local", hops, tables.pop(length - 1, {}), tables)
