"""The adb hop."""

import re

from benchlab.errors import LinkLost
from benchlab.targets.hops.bridge import OFFLINE, READY, UNAUTHORISED, BridgeDevice, BridgeHop

_STATES = {
    "device": READY,
    "recovery": READY,
    "offline": OFFLINE,
    "unauthorized": UNAUTHORISED,
    "authorizing": UNAUTHORISED,
}
_OTHER_STATES = ("connecting", "bootloader", "rescue", "sideload", "host", "detached", "unknown")

# Only spaces part the columns, and a serial may hold some: wireless debugging adds " (2)" after a
# clash of names. So the serial ends where a known state begins.
_KNOWN_STATE = "|".join([r"no permissions[^;\[]*", *_STATES, *_OTHER_STATES])
_ROW = re.compile(rf"(?P<serial>\S.*?)\s+(?P<state>{_KNOWN_STATE})(?P<details>[\s;\[].*)?")
_ROW_WITH_NEW_STATE = re.compile(r"(?P<serial>\S+)\s+(?P<state>[a-z]+)(?P<details>\s.*)?")


class AdbHop(BridgeHop):
    program = "adb"
    selector = "-s"
    install_hint = (
        "Install Android's platform tools (apt install adb), or add their folder with an init line."
    )

    def open(self) -> None:
        if not self.serial:
            self.serial = self.outer.check('echo "$ANDROID_SERIAL"').strip()
        super().open()
        reply = self.outer.call(self._client_line("features"))
        if reply.status and re.search("offline|not found|closed|daemon", reply.error_text):
            raise self.explain(reply.error_text)
        # Before Android 7 a shell is a terminal: one stream, CRLF, and no end to its input.
        self.streams = "shell_v2" in reply.out and self.outer.streams

    def _shell_line(self, script: str) -> str:
        if self.streams:
            return self._client_line("shell", "-T", script)
        return self._client_line("shell", script)

    def devices(self) -> list[BridgeDevice]:
        reply = self._call_server("devices", "-l")
        if "List of devices" not in reply.out:
            cause = reply.error_text.splitlines()[-1]
            raise LinkLost(f"adb on {self.outer.name} cannot reach its server. {cause}")
        return parse_devices(reply.out)

    def _connect(self) -> None:
        reply = self._call_server("connect", self.serial)
        # The device is connected but offline, and adb itself retries too rarely.
        if "already connected" in reply.out:
            self._call_server("disconnect", self.serial)
            self._call_server("connect", self.serial)

    def _copy(self, source: str, destination: str, *, sending: bool) -> None:
        reply = self._transfer("push" if sending else "pull", source, destination)
        # A failed push can still say "1 file pushed".
        if reply.status or "adb: error:" in reply.out + reply.err:
            raise self._transfer_fault(reply)


def parse_devices(listing: str) -> list[BridgeDevice]:
    """Parse the output of `adb devices -l`."""
    devices = []
    for line in listing.partition("List of devices attached")[2].splitlines():
        row = _ROW.fullmatch(line) or _ROW_WITH_NEW_STATE.fullmatch(line)
        if not row or line.startswith("* "):  # The server's start-up messages have a star.
            continue
        details = row["details"] or ""
        state = _STATES.get(row["state"], row["state"].strip())
        model = _find(r" model:(\S+)", details)
        # The libusb backend leaves out the prefix of the USB path.
        usb_path = _find(r" (usb:\S+|\d+-[\d.]+)(?!\S)", details)
        devices.append(BridgeDevice(row["serial"], state, model, usb_path))
    return devices


def _find(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return match[1] if match else ""
