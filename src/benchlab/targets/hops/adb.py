"""The adb hop."""

import re
from contextlib import suppress

from benchlab.errors import LinkLost
from benchlab.targets.hops.bridge import (
    OFFLINE,
    READY,
    UNAUTHORISED,
    BridgeHop,
    Device,
    TerminalProcess,
)
from benchlab.targets.hops.process import Process

_STATES = {"device": READY, "recovery": READY, "offline": OFFLINE, "unauthorized": UNAUTHORISED}
_ROW = re.compile(r"(\S+)\s+(no permissions[^;\[]*|[a-z]+\b)(.*)")


class AdbHop(BridgeHop):
    program, selector = "adb", "-s"
    install_hint = (
        "Install Android's platform tools (apt install adb), or add their folder with an init line."
    )

    def open(self) -> None:
        self.serial = self.serial or self.outer.check('echo "$ANDROID_SERIAL"').strip()
        super().open()
        reply = self.outer.call(self._client("features"))
        if reply.status and re.search("offline|not found|closed|daemon", reply.error_text):
            raise self.explain(reply.error_text)
        # Before Android 7 a shell is a terminal: one stream, CRLF, and no end to its input.
        self._modern = "shell_v2" in reply.out
        self.streams = self._modern and self.outer.streams

    def start(self, script: str) -> Process:
        if self.streams:
            return self.outer.spawn(f"exec {self._client('shell', '-T', script)}")
        return TerminalProcess(self.outer.spawn(f"exec {self._client('shell', script)} </dev/null"))

    def devices(self) -> list[Device]:
        reply = self._ask("devices", "-l")
        if "List of devices" not in reply.out:
            raise LinkLost(
                f"adb on {self.outer.name} cannot reach its server. {reply.error_text.splitlines()[-1]}"
            )
        return parse_devices(reply.out)

    def _connect(self) -> None:
        with suppress(LinkLost):
            if (
                "already connected" in self._ask("connect", self.serial).out
            ):  # And offline: adb retries too rarely.
                self._ask("disconnect", self.serial)
                self._ask("connect", self.serial)

    def _copy(self, source: str, destination: str, *, sending: bool) -> None:
        reply = self._transfer("push" if sending else "pull", source, destination)
        if (
            reply.status or "adb: error:" in reply.out + reply.err
        ):  # A failed push can still say "1 file pushed".
            raise self._transfer_fault(reply)


def parse_devices(listing: str) -> list[Device]:
    """From `adb devices -l`."""
    rows = map(_ROW.match, listing.partition("List of devices attached")[2].splitlines())
    return [
        Device(
            row[1],
            _STATES.get(row[2], row[2].strip()),
            "".join(re.findall(r" model:(\S+)", row[3])),
        )
        for row in rows
        if row and row[1] != "*"
    ]
