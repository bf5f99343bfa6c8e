"""`bench.ark`: micro-benchmarks in Panda assembly, on the ARK virtual machine."""

from collections.abc import Iterable
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, Option, Values, on_target, path, switch
from benchlab.suites.base import Plan, Suite
from benchlab.targets.names import NO_NAMES

if TYPE_CHECKING:
    from benchlab.results.record import Run

MODES = ("int", "jit", "aot")
INTERPRETERS = ("cpp", "irtoc", "llvm")

NO_TOOLCHAIN = (
    "No ARK toolchain is named. Give the folder of ark and ark_asm, as in `bench.ark --bindir BUILD/bin`, "
    "or set bindir under [suites.ark] in lab.toml."
)


class ArkSuite(Suite[Values]):
    name = "ark"
    summary = "Run micro-benchmarks on the ARK virtual machine."
    timeout = 5400.0
    pivot = ("mode", "interpreter")
    overrules = MappingProxyType({"test_list": "test_name"})
    options = (
        Option(
            "bindir",
            "The folder of ark, ark_asm and ark_aot, in a build tree or an SDK.",
            path,
            metavar="DIR",
        ),
        Option(
            "libdir",
            "The folder of the shared libraries and the standard library.",
            path,
            metavar="DIR",
        ),
        Option(
            "sourcedir",
            "The benchmarks. Default: the build tree's, else the shipped ones.",
            path,
            metavar="DIR",
        ),
        Option(
            "host-builddir",
            "A build tree on this machine: leads to the sources, gets logs.",
            path,
            metavar="DIR",
        ),
        Option(
            "mode",
            "Interpret, or compile just in or ahead of time.",
            default=["int"],
            choices=MODES,
            many="list",
        ),
        Option(
            "interpreter-type",
            "The interpreters.",
            default=["cpp"],
            choices=INTERPRETERS,
            many="list",
        ),
        Option(
            "target",
            "With device, --bindir and --libdir are on a device (hdc).",
            choices=("host", "device"),
        ),
        Option(
            "push", "With --target device, send --bindir and --libdir from this machine.", switch
        ),
        Option(
            "aot-options",
            "Options for ark_aot, without dashes and joined by commas.",
            metavar="LIST",
        ),
        Option(
            "runtime-options",
            "Options for ark, without dashes and joined by commas.",
            metavar="LIST",
        ),
        Option("test-name", "Run only this benchmark.", metavar="NAME"),
        Option(
            "test-list", "Run only the benchmarks in this file, one a line.", path, metavar="FILE"
        ),
        Option(
            "skiplist-dir",
            "The folder of skiplist_MODE_INTERPRETER.txt files.",
            path,
            ".",
            metavar="DIR",
        ),
        Option(
            "runtime",
            "core is for a VM without the ETS plugin.",
            default="ets",
            choices=("ets", "core"),
        ),
        Option(
            "shipped", "Run the shipped benchmarks even where the build tree has its own.", switch
        ),
        Option(
            "wrapper", "The program that goes in front of each benchmark.", path, metavar="FILE"
        ),
        Option(
            "ark-asm", "The assembler, where --bindir has none, as in an SDK.", path, metavar="FILE"
        ),
    )

    def resolve(self, values: Values) -> Values:  # type: ignore[override]
        from benchlab.suites.devices import names_device, with_device

        if values["target"] == "host" and names_device(values["on"], NO_NAMES):
            raise BadInput(f"--target host conflicts with --on {values['on']}. Give one of them.")
        if values["target"] != "device":
            return {}
        keys = () if values["push"] else ("bindir", "libdir", "ark_asm")
        there = {
            key: ON_TARGET + values[key]
            for key in keys
            if values[key] and not on_target(values[key])
        }
        return {
            "on": with_device(values["on"], NO_NAMES, flag="--target device", bridge="hdc"),
            **there,
        }

    def missing(self, values: Values) -> str | None:  # type: ignore[override]
        return None if values["bindir"] else NO_TOOLCHAIN

    def plan(self, values: Values) -> Plan:
        from benchlab.suites.ark.plan import make_plan

        if not values["bindir"] and not values["dry_run"]:
            raise BadInput(NO_TOOLCHAIN)
        return make_plan(values)

    def finish(self, run: "Run", folder: Path) -> Iterable[str]:
        from benchlab.suites.ark.closing import copy_logs, summary

        return [*copy_logs(run, folder), *summary(run)]
