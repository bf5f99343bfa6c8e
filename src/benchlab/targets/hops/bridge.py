"""What adb and hdc share: a command-line client on the outer hop, whose exit status means nothing."""

import secrets
import shlex
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from benchlab.errors import BadInput, LabFault, LinkLost
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT, Settings
from benchlab.targets.hops.base import TRANSFER_TIMEOUT, Hop
from benchlab.targets.hops.process import Output, Process, Reply

READY, OFFLINE, UNAUTHORISED = "ready", "offline", "unauthorised"


@dataclass(frozen=True)
class Device:
    serial: str
    state: str
    """`READY`, `OFFLINE`, `UNAUTHORISED`, or the client's own word."""
    model: str = ""


class BridgeHop(Hop):
    program: ClassVar[str]
    selector: ClassVar[str]
    """The client's flag that names a device."""
    install_hint: ClassVar[str]

    def __init__(self, name: str, argument: str, outer: Hop, settings: Settings) -> None:
        super().__init__(name, argument, outer, settings)
        self.serial: str = argument or settings.earlier.get("serial", "")
        """Stays the same once chosen, so that a reconnect or a resume never lands on another device."""
        self._was_ready = False

    @abstractmethod
    def devices(self) -> list[Device]:
        """Those that the client on the outer hop knows."""

    @abstractmethod
    def _connect(self) -> None:
        """Ask the server to connect to a device on the network, whatever comes of it."""

    @abstractmethod
    def _copy(self, source: str, destination: str, *, sending: bool) -> None:
        """Move a file between the outer hop and the device."""

    def open(self) -> None:
        devices = self.devices()
        self.serial = self.serial or self._only(devices)
        if (
            self.serial.rpartition(":")[2].isdigit()
            and ":" in self.serial
            and self._state(devices) in ("", OFFLINE)
        ):
            self._connect()
            devices = self.devices()
        self._require_ready(devices)
        self._was_ready = True

    def has_client(self) -> bool:
        return self.outer.call(f"command -v {self.program}").status == 0

    def facts(self) -> dict[str, Any]:
        return {"serial": self.serial}

    def upload(self, source: Path, destination: str) -> None:
        if self.outer.is_here:
            self._copy(str(source), destination, sending=True)
            return
        with self._outer_file() as relay:
            self.outer.upload(source, relay)
            self._copy(relay, destination, sending=True)

    def download(self, source: str, destination: Path) -> None:
        if self.outer.is_here:
            self._copy(source, str(destination), sending=False)
            return
        with self._outer_file() as relay:
            self._copy(source, relay, sending=False)
            self.outer.download(relay, destination)

    def _client(self, *words: str) -> str:
        return shlex.join([self.program, self.selector, self.serial, *words])

    def _ask(self, *words: str) -> Reply:
        """The client's answer about no device in particular. It may have to start its server first."""
        missing = f"command -v {self.program} >/dev/null || exit 127"
        timeout = max(self.start_timeout, 0 if self._was_ready else HOUSEKEEPING_TIMEOUT)
        reply = self.outer.call(f"{missing}; {shlex.join([self.program, *words])}", timeout=timeout)
        if reply.status == 127:
            raise BadInput(
                f"There is no {self.program} on the PATH of {self.outer.name}. {self.install_hint}"
            )
        return reply

    def _transfer(self, *words: str) -> Reply:
        """A transfer shows no progress and may take long, so the device is asked meanwhile whether it lives."""
        return self.outer.call(
            self._client(*words), timeout=TRANSFER_TIMEOUT, meanwhile=lambda: self.call(":")
        )

    def _transfer_fault(self, reply: Reply) -> LabFault:
        self.call(":")  # Raises if the link is to blame.
        said = " ".join(f"{reply.out} {reply.err}".split())[:500]
        kind = LabFault if any(sign in said.lower() for sign in _FILE_FAULTS) else LinkLost
        return kind(f"A transfer with {self.name} failed. {said}".strip())

    @contextmanager
    def _outer_file(self) -> Iterator[str]:
        """The client reads and writes files where it runs."""
        name = f"benchlab-{self.settings.token}-{secrets.token_hex(4)}"
        make = f'for d in "$TMPDIR" /tmp /data/local/tmp; do [ "$d" ] && mkdir -m 700 "$d/{name}" && break; done'
        folder = self.outer.check(f'{make} && echo "$d/{name}"').strip()
        try:
            yield f"{folder}/file"
        finally:
            with suppress(LabFault):
                self.outer.call(shlex.join(["rm", "-rf", folder]))

    def _only(self, devices: Sequence[Device]) -> str:
        """Devices that were once connected over the network stay listed as offline."""
        present = [device for device in devices if device.state != OFFLINE] or devices
        if not present:
            raise LinkLost(
                f"{self.program} finds no device on {self.outer.name}. Plug one in and turn on debugging."
            )
        if len(present) > 1:
            choices = ", ".join(f"{self.name}:{device.serial}" for device in present)
            raise BadInput(f"{self.program} finds several devices. Name one with --on: {choices}.")
        return present[0].serial

    def _state(self, devices: Sequence[Device]) -> str:
        return next((device.state for device in devices if device.serial == self.serial), "")

    def _require_ready(self, devices: Sequence[Device]) -> None:
        state, device = self._state(devices), f"The device {self.serial} on {self.outer.name}"
        if not state:
            others = ", ".join(each.serial for each in devices) or "no device"
            raise LinkLost(
                f"{device} is not found; {self.program} lists {others}. Check its name and its cable."
            )
        if state == OFFLINE:
            raise LinkLost(f"{device} is offline. Check its cable or network, or restart it.")
        if state == UNAUTHORISED:  # A device that reboots passes through this state.
            kind = LinkLost if self._was_ready else LabFault
            raise kind(
                f"{device} is unauthorised. Unlock it, and allow debugging in the dialog on its screen."
            )
        if state.startswith("no permissions"):
            raise LabFault(
                f"{device} cannot be opened: {state}. Add a udev rule for it, or join the group plugdev."
            )
        if state != READY:
            raise LinkLost(
                f"{device} is in the state '{state}'. Start its system, or wait until it has started."
            )


_FILE_FAULTS = (
    "no space",
    "read-only",
    "permission denied",
    "no such file",
    "not permitted",
    "too large",
    "quota",
)


class TerminalProcess(Process):
    """Undoes the CRLF that a terminal makes of each line's end."""

    def __init__(self, inner: Process) -> None:
        self._inner = inner

    def read(self, timeout: float) -> Output | None:
        output = self._inner.read(timeout)
        return output and (output[0], output[1].replace(b"\r", b""))

    def write(self, data: bytes) -> None:
        self._inner.write(data)

    def close_input(self) -> None:
        self._inner.close_input()

    def kill(self) -> None:
        self._inner.kill()
