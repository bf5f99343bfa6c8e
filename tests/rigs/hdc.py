"""A sandboxed device behind the stand-in for hdc's client. No package holds the real one."""

import json
import shlex
import sys

import pytest

from tests.rigs.machine import Device, install
from tests.support import ROOT


class HdcDevice(Device):
    """`on` reaches it. `calls()` lists what the client was asked, and `others` holds more devices' states by key."""

    key = serial = "FMR0223C13000649"
    on = f"hdc:{key}"

    def __init__(self, folder):
        super().__init__(folder / "board")
        self.others = {}
        self.program, self._file = folder / "bin" / "hdc", self.folder / "devices.json"
        client = shlex.join([sys.executable, "-I", "-S", str(ROOT / "tests/standins/hdc.py"), str(self._file)])
        install(self.program, f"""printf '%s\\0' "$*" >>{self.log}\nexec {client} "$@\"""")

    def boot(self):
        super().boot()
        self.restart()

    def set_state(self, state, *, frozen=False):
        """`Connected`, `Offline`, `Unauthorized`, or None for a device that is not listed."""
        devices = {self.key: {"state": state, "frozen": frozen, "pid": self.pid}} if state else {}
        devices |= {key: {"state": each, "pid": self.pid} for key, each in self.others.items()}
        (draft := self._file.with_suffix(".new")).write_text(json.dumps(devices))
        draft.replace(self._file)

    def kill(self):
        self.set_state("Offline")

    def freeze(self):
        self.set_state("Connected", frozen=True)

    def restart(self):
        self.set_state("Connected")

    thaw = restart

    def calls(self):
        return self.log.read_text(errors="replace").split("\0")[:-1]


@pytest.fixture
def hdc(rig_folder):
    device = HdcDevice(rig_folder)
    device.boot()
    yield device
    device.kill()
    device.power_off()
