"""`bench.bolt`: the operator tests and models of the Bolt inference library."""

import re
from types import MappingProxyType

from benchlab.errors import BadInput
from benchlab.options import MAX_CPU, Option, Values, path, positive, switch
from benchlab.suites.base import Plan, Suite

NO_BUILD = (
    "No Bolt build is named. Give the folder of its test programs, as in `bench.bolt -t BUILD/tests`, "
    "or set test under [suites.bolt] in lab.toml."
)


def cpu_mask(text: str) -> str:
    """A mask as taskset takes it."""
    digits = text.strip().lower().removeprefix("0x")
    if not re.fullmatch("[0-9a-f]+", digits) or not 0 < int(digits, 16).bit_length() <= MAX_CPU + 1:
        raise ValueError("a hexadecimal mask with at least one CPU, such as 40 for CPU 6")
    return digits


class BoltSuite(Suite[Values]):
    name = "bolt"
    summary = "Run Bolt's operator tests and models, by default on the only adb device."
    overrules = MappingProxyType(
        {
            "on": "device",
            "cpus": "cpu_mask",
            "cpu_mask": "cpus",
            "workdir": "path",
            "path": "workdir",
        }
    )
    options = (
        Option(
            "test", "The folder of test_mmm and the other tests.", path, short="t", metavar="DIR"
        ),
        Option(
            "kit",
            "The folder of hdr and benchmark. Default: that of --test.",
            path,
            short="k",
            metavar="DIR",
        ),
        Option("lib", "The folder of Bolt's shared libraries.", path, short="l", metavar="DIR"),
        Option(
            "third-party",
            "A folder with other shared libraries, at any depth.",
            path,
            metavar="DIR",
        ),
        Option(
            "device",
            "The device: the same as ending --on with adb:SERIAL.",
            short="d",
            metavar="SERIAL",
        ),
        Option(
            "cpu-mask",
            "--cpus as a hexadecimal mask: 40 is CPU 6.",
            cpu_mask,
            short="c",
            metavar="MASK",
        ),
        Option("gpu", "Also run the GPU cases, and the models on the GPU.", switch, short="g"),
        Option(
            "path", "The same as --workdir. What is already there stays.", short="p", metavar="DIR"
        ),
        Option(
            "shape",
            "Run this in place of the usual cases: 'test_mmm 64 128 128'.",
            many="repeated",
            metavar="CALL",
        ),
        Option("shapes", "A file of such calls, one a line.", path, metavar="FILE"),
        Option(
            "model",
            "A .bolt model to run through Bolt's benchmark tool.",
            path,
            many="repeated",
            metavar="FILE",
        ),
        Option("loops", "Timed inferences in each sample of a model.", positive, 10, metavar="N"),
        Option(
            "threads", "Threads for a model. Default: Bolt's own choice.", positive, metavar="N"
        ),
    )

    def resolve(self, values: Values) -> Values:  # type: ignore[override]
        from benchlab.suites.devices import with_device

        changes = {"on": "adb" if values["on"] is None else values["on"]}
        if (serial := values["device"]) is not None:
            if not re.fullmatch(r"[^\s,+]+", serial):
                raise BadInput(
                    f"--device takes one serial, not '{serial}'. For a pool, use --on adb:A,adb:B."
                )
            changes["on"] = with_device(
                values["on"], flag=f"--device {serial}", bridge="adb", serial=serial
            )
        if values["cpu_mask"]:
            mask = int(values["cpu_mask"], 16)
            cpus = [cpu for cpu in range(mask.bit_length()) if mask >> cpu & 1]
            changes |= _alias(values, "--cpu-mask", "cpus", cpus)
        if values["path"]:
            changes |= _alias(values, "--path", "workdir", values["path"])
        return changes

    def missing(self, values: Values) -> str | None:  # type: ignore[override]
        return None if values["test"] or (values["kit"] and values["model"]) else NO_BUILD

    def plan(self, values: Values) -> Plan:
        from benchlab.suites.bolt.plan import make_plan

        if not values["dry_run"] and (reason := self.missing(values)):
            raise BadInput(reason)
        return make_plan(values)


def _alias(values: Values, flag: str, key: str, value: object) -> Values:
    if values[key] not in (None, value):
        raise BadInput(f"{flag} conflicts with --{key}. Give one of them.")
    return {key: value}
