"""`bench.ark`: micro-benchmarks in Panda assembly and ArkTS, on the ARK virtual machine."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from benchlab.errors import BadInput
from benchlab.lazy import lazy_imports
from benchlab.options import ON_TARGET, on_target
from benchlab.suites.ark.options import ArkOptions
from benchlab.suites.base import Plan, Suite
from benchlab.targets.address import NO_NAMES, NamedTargets

with lazy_imports():
    from benchlab.suites import devices
    from benchlab.suites.ark import plan, summary

if TYPE_CHECKING:
    from benchlab.results.record import Run

NO_TOOLCHAIN = (
    "No ARK toolchain is named. Give the folder of ark and ark_asm, as in "
    "`bench.ark --bindir BUILD/bin`, or set bindir under [suites.ark] in lab.toml."
)


class ArkSuite(Suite[ArkOptions]):
    name = "ark"
    summary = "Run micro-benchmarks on the ARK virtual machine."
    options = ArkOptions
    timeout = 5400.0
    pivot = ("mode", "interpreter")
    overrules = MappingProxyType({"test_list": "test_name"})

    def resolve(self, options: ArkOptions, named: NamedTargets = NO_NAMES, /) -> ArkOptions:
        if options.target == "host" and devices.names_device(options.on, named):
            raise BadInput(f"--target host conflicts with --on {options.on}. Give one of them.")
        if options.target != "device":
            return options
        on = devices.with_device(options.on, named, flag="--target device", bridge="hdc")
        if options.push:
            return replace(options, on=on)
        return replace(
            options,
            on=on,
            bindir=_on_device(options.bindir),
            libdir=_on_device(options.libdir),
            ark_asm=_on_device(options.ark_asm),
        )

    def missing(
        self, options: ArkOptions, /, *, download: bool = False, installed: bool = False
    ) -> str | None:
        if options.bindir:
            return None
        return NO_TOOLCHAIN

    def plan(self, options: ArkOptions, /) -> Plan:
        if not options.bindir and not options.dry_run:
            raise BadInput(NO_TOOLCHAIN)
        return plan.make_plan(options)

    def finish(self, run: "Run", folder: Path) -> Iterable[str]:
        return [*summary.copy_logs(run, folder), *summary.lines(run)]


def _on_device(location: str | None) -> str | None:
    if location and not on_target(location):
        return ON_TARGET + location
    return location
