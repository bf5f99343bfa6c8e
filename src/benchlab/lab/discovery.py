"""Finding the devices that adb and hdc see, on this machine and behind SSH hosts."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from benchlab.errors import LabFault
from benchlab.lab.file import Lab
from benchlab.targets.address import Address, HopSpec, parse_on
from benchlab.targets.base import Notify, Settings
from benchlab.targets.chain import make_hops
from benchlab.targets.hops.adb import AdbHop
from benchlab.targets.hops.bridge import BridgeHop, unique_name
from benchlab.targets.hops.hdc import HdcHop


@dataclass(frozen=True)
class FoundDevice:
    on: str
    """The `--on` that reaches it."""
    bridge: str
    serial: str
    state: str
    model: str


def hosts_in(lab: Lab) -> list[Address]:
    """This machine, and each SSH host on the way to the lab file's targets and pools."""
    hosts: list[Address] = []
    for name in ("local", *lab.targets, *lab.pools):
        for address in parse_on(name, lab):
            host = _prefix(address, lambda hop: hop.kind == "ssh", lab)
            if not any(_adds_nothing(host, known) for known in hosts):
                hosts.append(host)
    return hosts


def _adds_nothing(host: Address, known: Address) -> bool:
    """The same host with another init line may find another client, and so other devices."""
    return host.hops == known.hops and host.table.get("init") in (None, known.table.get("init"))


def host_of(address: Address, lab: Lab) -> Address:
    """The part of a chain before its device."""
    return _prefix(address, lambda hop: hop.kind not in ("adb", "hdc"), lab)


def devices_on(host: Address, notify: Notify) -> Iterator[FoundDevice]:
    """The devices behind a host. If one bridge fails, the other's devices still come first."""
    settings = Settings(f"list-{os.urandom(6).hex()}", Path(), notify=notify)
    # Make the chain to a device, so that the host's own init line applies to the clients.
    tables = {**host.outer_tables, len(host.hops) - 1: host.table}
    *hops, device = make_hops(
        Address(host.name, (*host.hops, HopSpec("adb")), {}, tables), settings
    )
    prefix = "" if host.name == "local" else f"{host.name}+"
    faults = []
    with ExitStack() as opened:
        for hop in hops:
            opened.enter_context(closing(hop)).open()
        for kind in (AdbHop, HdcHop):
            try:
                yield from _devices(kind(f"{prefix}{kind.program}", "", device.outer, settings))
            except LabFault as fault:
                faults.append(str(fault))
    if faults:
        raise LabFault(" ".join(dict.fromkeys(faults)))


def _devices(bridge: BridgeHop) -> Iterator[FoundDevice]:
    if not bridge.has_client():
        return
    devices = bridge.devices()
    for device in devices:
        on = f"{bridge.name}:{unique_name(device, devices)}"
        yield FoundDevice(on, bridge.program, device.serial, device.state, device.model)


def _prefix(address: Address, belongs: Callable[[HopSpec], bool], lab: Lab) -> Address:
    """The first hops of a chain, under the lab file's name for them if they have one."""
    hops = tuple(takewhile(belongs, address.hops))
    if hops == address.hops:
        return address
    tables = {index: table for index, table in address.outer_tables.items() if index < len(hops)}
    own_table = tables.pop(len(hops) - 1, {})
    for name in lab.targets:
        named = parse_on(name, lab)[0]
        if named.hops == hops and named.table == own_table:
            return named
    return Address("+".join(map(str, hops)) or "local", hops, own_table, tables)
