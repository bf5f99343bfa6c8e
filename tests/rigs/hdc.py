"""A sandboxed device behind the stand-in for hdc's client. No package holds the real one."""

import fcntl
import json
import select
import shlex
import socket
import subprocess
import sys
import threading
from contextlib import suppress

import pytest

from tests.rigs.machine import OUTER_PROC, Device, install
from tests.support import ROOT, wait_until

_RELAY = """
import os, socket, sys
link = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
link.connect(sys.argv[1])
socket.send_fds(link, [b"\\0".join(map(os.fsencode, [os.getcwd(), *sys.argv[2:]]))], [1, 2])
link.recv(1)
"""
"""The sshd rig cannot enter the device's namespaces, so this has the client run outside it."""


class HdcDevice(Device):
    """`on` reaches it. `calls()` lists the client's calls, and `others` more devices' states."""

    key = serial = "FMR0223C13000649"
    on = f"hdc:{key}"

    def __init__(self, folder):
        super().__init__(folder / "board")
        self.others = {}
        self.program, self._file = folder / "bin" / "hdc", self.folder / "devices.json"
        self.owner = open(f"{self._file}.owner", "w")  # noqa: SIM115
        fcntl.flock(self.owner, fcntl.LOCK_EX)
        python = [sys.executable, "-I", "-S"]
        self._client = [*python, str(ROOT / "tests/standins/hdc.py"), str(self._file)]
        self.server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self.server.bind(str(folder / "hdc.sock"))
        self.server.listen()
        threading.Thread(target=self._serve, daemon=True).start()
        relay = shlex.join([*python, "-c", _RELAY, self.server.getsockname()])
        lines = [
            f"""printf '%s\\0' "$*" >>{self.log}""",
            f'[ ! -d {OUTER_PROC}/1 ] || exec {relay} "$@"',
        ]
        install(self.program, "\n".join([*lines, f'exec {shlex.join(self._client)} "$@"']))

    def boot(self):
        super().boot()
        self.restart()
        self.client("start")

    def client(self, *words):
        return subprocess.run([*self._client, *words], capture_output=True, text=True)

    def has_server(self):
        return not self.client("-p", "list", "targets").stderr

    def kill_server(self):
        self.client("kill")
        wait_until(lambda: not self.has_server(), "the hdc server to end")

    def set_state(self, state, *, frozen=False):
        """`Connected`, `Offline`, `Unauthorized`, or None for a device that is not listed."""
        devices = {self.key: {"state": state, "frozen": frozen, "pid": self.pid}} if state else {}
        devices |= {key: {"state": each, "pid": self.pid} for key, each in self.others.items()}
        draft = self._file.with_suffix(".new")
        draft.write_text(json.dumps(devices))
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

    def _serve(self):
        with suppress(OSError), self.server:
            while True:
                threading.Thread(
                    target=self._relay, args=[self.server.accept()[0]], daemon=True
                ).start()

    def _relay(self, link):
        message, (out, err), *_ = socket.recv_fds(link, 1 << 17, 2)
        cwd, *words = message.split(b"\0")
        with link, open(out) as stdout, open(err) as stderr:
            client = subprocess.Popen(
                [*self._client, *words], cwd=cwd, stdout=stdout, stderr=stderr
            )
            while client.poll() is None:
                if select.select([link], [], [], 0.005)[0]:
                    client.kill()


@pytest.fixture
def hdc(rig_folder):
    device = HdcDevice(rig_folder)
    device.boot()
    yield device
    device.server.shutdown(socket.SHUT_RDWR)
    device.owner.close()
    device.kill()
    device.power_off()
