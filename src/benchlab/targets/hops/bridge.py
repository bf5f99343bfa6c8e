"""What adb and hdc share: a client program on the outer hop, whose exit status means nothing."""

import re
import secrets
import shlex
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from benchlab.errors import BadInput, LabFault, LinkLost
from benchlab.targets.address import HopSpec
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT, Settings
from benchlab.targets.hops.base import TRANSFER_TIMEOUT, Hop
from benchlab.targets.hops.process import Output, Process, Reply
from benchlab.targets.scripts import script_call

READY = "ready"
OFFLINE = "offline"
UNAUTHORISED = "unauthorised"

_NETWORK_ADDRESS = re.compile(r"(?!usb:).*:\d+")
_FILE_ERRORS = re.compile(
    "no space|read-only|permission denied|no such file|not permitted|too large|quota", re.IGNORECASE
)
"""A transfer that fails with one of these would fail again after a reconnect."""


@dataclass(frozen=True)
class BridgeDevice:
    serial: str
    state: str
    """`READY`, `OFFLINE`, `UNAUTHORISED`, or the client's own word."""
    model: str = ""
    usb_path: str = field(default="", compare=False)
    """A path such as `usb:1-2`. adb takes it in place of the serial."""


def unique_name(device: BridgeDevice, devices: Sequence[BridgeDevice]) -> str:
    """What selects this device and no other. Cheap boards often share one serial."""
    if sum(other.serial == device.serial for other in devices) > 1:
        return device.usb_path or device.serial
    return device.serial


class BridgeHop(Hop):
    program: ClassVar[str]
    selector: ClassVar[str]
    """The client's flag that names a device."""
    install_hint: ClassVar[str]
    client_flags: ClassVar[tuple[str, ...]] = ()
    """The flags that come first in every call of the client."""

    is_device = True

    def __init__(self, name: str, argument: str, outer: Hop, settings: Settings) -> None:
        super().__init__(name, argument, outer, settings)
        self.serial: str = argument or settings.earlier.get("serial", "")
        """The serial never changes, so that a reconnect or a resume reaches the same device."""
        self._was_ready = False

    @abstractmethod
    def devices(self) -> list[BridgeDevice]:
        """The devices that the client on the outer hop lists."""

    @abstractmethod
    def _shell_line(self, script: str) -> str:
        """A shell line that has the client run a script on the device."""

    @abstractmethod
    def _connect(self) -> None:
        """Ask the server to connect to a device on the network."""

    @abstractmethod
    def _copy(self, source: str, destination: str, *, sending: bool) -> None:
        """Move a file between the outer hop and the device."""

    def open(self) -> None:
        devices = self.devices()
        if not self.serial:
            self.serial = self._only_device(devices)
        if _NETWORK_ADDRESS.fullmatch(self.serial) and self._state(devices) in ("", OFFLINE):
            with suppress(LinkLost):  # The next listing shows whether it worked.
                self._connect()
            devices = self.devices()
        self._require_ready(devices)
        self._was_ready = True

    def start(self, script: str) -> Process:
        line = self._shell_line(script)
        if self.streams:
            return self.outer.spawn(f"exec {line}")
        return TerminalProcess(self.outer.spawn(f"exec {line} </dev/null"))

    def start_tethered(self, script: str) -> Process:
        if not self.outer.streams:
            return self.start(script)
        return self.outer.spawn(script_call("tether", self._shell_line(script)))

    def has_client(self) -> bool:
        return self.outer.call(f"command -v {self.program}").status == 0

    def facts(self) -> dict[str, Any]:
        return {"serial": self.serial}

    def upload(self, source: Path, destination: str) -> None:
        if self.outer.is_local:
            self._copy(str(source), destination, sending=True)
            return
        with self._outer_file() as relay:
            self.outer.upload(source, relay)
            self._copy(relay, destination, sending=True)

    def download(self, source: str, destination: Path) -> None:
        if self.outer.is_local:
            self._copy(source, str(destination), sending=False)
            return
        with self._outer_file() as relay:
            self._copy(source, relay, sending=False)
            self.outer.download(relay, destination)

    def _client_line(self, *words: str) -> str:
        """A shell line that calls the client for this device."""
        return shlex.join([self.program, *self.client_flags, self.selector, self.serial, *words])

    def _call_server(self, *words: str) -> Reply:
        """Call the client without naming a device."""
        return self._call_outer(shlex.join([self.program, *self.client_flags, *words]))

    def _call_outer(self, script: str) -> Reply:
        """Run a script that needs the client, on the outer hop."""
        timeout = self.start_timeout
        if not self._was_ready:  # The client may have to start its server first.
            timeout = max(timeout, HOUSEKEEPING_TIMEOUT)
        check = f"command -v {self.program} >/dev/null || exit 127"
        reply = self.outer.call(f"{check}; {script}", timeout=timeout)
        if reply.status == 127:
            raise self._no_client()
        return reply

    def _no_client(self) -> BadInput:
        message = f"There is no {self.program} on the PATH of {self.outer.name}."
        other = "hdc" if self.program == "adb" else "adb"
        if self.outer.call(f"command -v {other}").status == 0:
            chain = "" if self.outer.is_local else f"{self.outer.name}+"
            on = shlex.quote(f"{chain}{HopSpec(other, self.argument)}")
            message += f" If the device is one for {other}, which is there, name it with --on {on}."
        return BadInput(f"{message} {self.install_hint}")

    def _transfer(self, *words: str) -> Reply:
        """A transfer is silent and may take long, so check meanwhile that the device answers."""
        return self.outer.call(
            self._client_line(*words), timeout=TRANSFER_TIMEOUT, on_silence=lambda: self.call(":")
        )

    def _transfer_fault(self, reply: Reply) -> LabFault:
        self.call(":")  # This raises if the link is the cause.
        output = " ".join(f"{reply.out} {reply.err}".split())[:500]
        kind = LabFault if _FILE_ERRORS.search(output) else LinkLost
        return kind(f"A transfer with {self.name} failed. {output}".strip())

    @contextmanager
    def _outer_file(self) -> Iterator[str]:
        """A temporary path on the outer hop, because the client reads and writes files there."""
        name = f"benchlab-{self.settings.token}-{secrets.token_hex(4)}"
        folder = self.outer.check(script_call("temporary", name)).strip()
        try:
            yield f"{folder}/file"
        finally:
            with suppress(LabFault):
                self.outer.call(shlex.join(["rm", "-rf", folder]))

    def _only_device(self, devices: Sequence[BridgeDevice]) -> str:
        # A device that was once connected over the network stays listed as offline.
        present = [device for device in devices if device.state != OFFLINE] or devices
        if not present:
            raise LinkLost(
                f"{self.program} finds no device on {self.outer.name}. "
                "Plug one in and turn on debugging."
            )
        if len(present) > 1:
            raise BadInput(
                f"{self.program} finds several devices. {self._choices(present, devices)}"
            )
        return unique_name(present[0], devices)

    def _choices(self, choices: Sequence[BridgeDevice], devices: Sequence[BridgeDevice]) -> str:
        chain = self.name.removesuffix(f":{self.argument}")
        names = [shlex.quote(f"{chain}:{unique_name(device, devices)}") for device in choices]
        return f"Name one with --on: {', '.join(names)}."

    def _state(self, devices: Sequence[BridgeDevice]) -> str:
        """The state of the chosen device. Empty if it is not listed."""
        matches = [each for each in devices if self.serial in (each.serial, each.usb_path)]
        if len(matches) > 1:
            raise BadInput(
                f"Several devices have the serial {self.serial}. {self._choices(matches, devices)}"
            )
        return matches[0].state if matches else ""

    def _require_ready(self, devices: Sequence[BridgeDevice]) -> None:
        state = self._state(devices)
        device = f"The device {self.serial} on {self.outer.name}"
        if not state:
            listed = ", ".join(unique_name(each, devices) for each in devices) or "no device"
            raise LinkLost(
                f"{device} is not found; {self.program} lists {listed}. "
                "Check its name and its cable."
            )
        if state == OFFLINE:
            raise LinkLost(f"{device} is offline. Check its cable or network, or restart it.")
        if state == UNAUTHORISED:
            # A device that reboots passes through this state.
            kind = LinkLost if self._was_ready else LabFault
            raise kind(
                f"{device} is unauthorised. "
                "Unlock it, and allow debugging in the dialog on its screen."
            )
        if state.startswith("no permissions"):
            raise LabFault(
                f"{device} cannot be opened: {state}. "
                "Add a udev rule for it, or join the group plugdev."
            )
        if state != READY:
            raise LinkLost(
                f"{device} is in the state '{state}'. "
                "Start its system, or wait until it has started."
            )


class TerminalProcess(Process):
    """Removes the carriage return that a terminal adds to the end of each line."""

    def __init__(self, inner: Process) -> None:
        self._inner = inner

    def read(self, timeout: float) -> Output | None:
        output = self._inner.read(timeout)
        if not output:
            return None
        stream, data = output
        return stream, data.replace(b"\r", b"")

    def write(self, data: bytes) -> None:
        self._inner.write(data)

    def close_input(self) -> None:
        self._inner.close_input()

    def kill(self) -> None:
        self._inner.kill()
