"""`bench.bolt`: the operator tests and models of the Bolt inference library."""

import re
from collections.abc import Iterable
from dataclasses import replace
from types import MappingProxyType
from typing import TYPE_CHECKING

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.suites.base import Needs, Plan, Suite
from benchlab.suites.bolt.options import BoltOptions
from benchlab.targets.address import NO_NAMES, NamedTargets

with lazy_imports():
    from benchlab.suites import devices
    from benchlab.suites.bolt import charts, plan

if TYPE_CHECKING:
    from benchlab.results.charts import ChartGroup
    from benchlab.results.record import Run

NO_BUILD = (
    "No Bolt build is named. Give the folder of its test programs, as in "
    "`bench.bolt -t BUILD/tests`, or set test under [suites.bolt] in lab.toml."
)


class BoltSuite(Suite[BoltOptions]):
    name = "bolt"
    summary = "Run Bolt's operator tests and models, by default on the only adb device."
    options = BoltOptions
    overrules = MappingProxyType(
        {
            "on": "device",
            "cpus": "cpu_mask",
            "cpu_mask": "cpus",
            "workdir": "path",
            "path": "workdir",
        }
    )

    def resolve(self, options: BoltOptions, named: NamedTargets = NO_NAMES, /) -> BoltOptions:
        on = _target(options, named)
        return replace(
            options,
            on=on,
            cpus=_cpus(options),
            workdir=_workdir(options),
            on_device=devices.names_device(on, named),
        )

    def needs(self, options: BoltOptions, /, *, local: bool) -> Needs:
        return Needs(isolated=True)

    def missing(
        self, options: BoltOptions, /, *, download: bool = False, installed: bool = False
    ) -> str | None:
        if options.test or (options.kit and options.model):
            return None
        return NO_BUILD

    def charts(self, run: "Run") -> Iterable["ChartGroup"]:
        return charts.charts(run)

    def plan(self, options: BoltOptions, /) -> Plan:
        if self.missing(options) and not options.dry_run:
            raise BadInput(NO_BUILD)
        return plan.make_plan(options)


def _target(options: BoltOptions, named: NamedTargets) -> str:
    serial = options.device
    if serial is None:
        return "adb" if options.on is None else options.on
    # A serial of wireless debugging can hold a space.
    if not re.fullmatch(r"[^\s,+]+( [^\s,+]+)*", serial):
        raise BadInput(
            f"--device takes one serial, not '{serial}'. For a pool, use --on adb:A,adb:B."
        )
    flag = f"--device {serial}"
    return devices.with_device(options.on, named, flag=flag, bridge="adb", serial=serial)


def _cpus(options: BoltOptions) -> list[int] | None:
    if not options.cpu_mask:
        return options.cpus
    mask = int(options.cpu_mask, 16)
    cpus = [cpu for cpu in range(mask.bit_length()) if mask >> cpu & 1]
    if options.cpus not in (None, cpus):
        raise BadInput("--cpu-mask conflicts with --cpus. Give one of them.")
    return cpus


def _workdir(options: BoltOptions) -> str | None:
    if options.path and options.workdir not in (None, options.path):
        raise BadInput("--path conflicts with --workdir. Give one of them.")
    return options.path or options.workdir
