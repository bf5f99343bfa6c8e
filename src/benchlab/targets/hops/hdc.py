"""The hdc hop. Its client always exits 0, and prints its errors among the device's output."""

import re
import threading
import time
from collections import defaultdict

from benchlab.errors import BadInput, LinkLost
from benchlab.targets.hops.bridge import OFFLINE, READY, UNAUTHORISED, BridgeDevice, BridgeHop
from benchlab.targets.scripts import script_source

MAX_KEY = 32
SERVER_START_SECONDS = 3.0
"""The time that a new server gets to listen and to find USB devices, which it seeks this often."""

_SERVER_LOCKS = defaultdict[str, threading.Lock](threading.Lock)
"""One lock for each host, so that the members of a pool do not all start a server there."""
_STATES = {"Connected": READY, "Offline": OFFLINE, "Unauthorized": UNAUTHORISED, "Ready": "waiting"}
_ROW = re.compile(r"^([^\s\[]\S*)\t\t(\w+)\t(\w+)", re.MULTILINE)


class HdcHop(BridgeHop):
    program = "hdc"
    selector = "-t"
    install_hint = (
        "Add the toolchains folder of the OpenHarmony SDK to it, on a lab host with an init line."
    )
    client_flags = ("-p",)  # Never start a server, which would be killed together with the call.
    streams = False

    def devices(self) -> list[BridgeDevice]:
        self._ensure_server()
        reply = self._call_server("list", "targets", "-v")
        devices = parse_devices(reply.out)
        if not devices and "[Empty]" not in reply.out and "\tUART\t" not in reply.out:
            raise LinkLost(f"hdc on {self.outer.name} cannot reach its server. {reply.error_text}")
        if len(self.serial) > MAX_KEY and not self._state(devices):
            raise BadInput(
                f"hdc takes keys of at most {MAX_KEY} characters. "
                "`lab.list` shows the devices' keys."
            )
        return devices

    def _ensure_server(self) -> None:
        with _SERVER_LOCKS[self.outer.name]:
            if "started" in self._call_outer(script_source("hdc_server")).out:
                time.sleep(SERVER_START_SECONDS)

    def _shell_line(self, script: str) -> str:
        # hdc takes a leading dash for a flag, and strips one outer pair of double quotes.
        return self._client_line("shell", f": ; {script}")

    def _connect(self) -> None:
        self._call_server("tconn", self.serial)

    def _copy(self, source: str, destination: str, *, sending: bool) -> None:
        reply = self._transfer("file", "send" if sending else "recv", source, destination)
        if "FileTransfer finish" not in reply.out or "[Fail]" in reply.out:
            raise self._transfer_fault(reply)


def parse_devices(listing: str) -> list[BridgeDevice]:
    """Parse `hdc list targets -v`, which also lists serial ports that nothing has answered on."""
    return [
        BridgeDevice(key, _STATES.get(state, state))
        for key, transport, state in _ROW.findall(listing)
        if (transport, state) != ("UART", "Ready")
    ]
