"""The SSH hop."""

import shlex
import threading
from typing import TYPE_CHECKING

from benchlab.errors import LabFault, LinkLost
from benchlab.targets.base import Settings
from benchlab.targets.hops.base import Hop
from benchlab.targets.hops.process import Process
from benchlab.targets.hops.ssh.config import route

if TYPE_CHECKING:
    from benchlab.targets.hops.ssh.connection import Connection

_CLIENT = "exec ssh -T -o BatchMode=yes -o ServerAliveInterval=5"
_LASTING = (
    "Permission denied",
    "Host key verification failed",
    "ssh: not found",
    "ssh: inaccessible",
    "Could not resolve",
)


class SshHop(Hop):
    """One connection through paramiko, with the hop before it as a jump host if that is SSH too.

    Behind any other hop, such as a container, it is the `ssh` program there that logs in.
    """

    def __init__(self, name: str, argument: str, outer: Hop, settings: Settings) -> None:
        super().__init__(name, argument, outer, settings)
        self._direct: bool = outer.is_here or (isinstance(outer, SshHop) and outer._direct)
        self.streams = outer.streams
        self._connections: list[Connection] = []
        self._passwords: dict[str, str] = {}
        self._aborted = threading.Event()

    def open(self) -> None:
        if not self._direct:
            return
        from benchlab.targets.hops.ssh.connection import Connection

        through = self.outer._connections[-1] if isinstance(self.outer, SshHop) else None
        for host in route(self.argument, jumps=through is None):
            self._connections.append(connection := Connection(host, self.silence, self._aborted))
            connection.open(through, self._passwords)
            through = connection

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()
        self._aborted.clear()

    def abort(self) -> None:
        self._aborted.set()

    def start(self, script: str) -> Process:
        if not self._direct:
            return self.outer.spawn(
                f"{_CLIENT} {shlex.join([self.argument, f'exec sh -c {shlex.quote(script)}'])}"
            )
        if not self._connections:
            raise LinkLost(f"{self.name} is not connected.")
        return self._connections[-1].spawn(script)

    def _loss(self, output: str) -> LabFault:
        if not self._direct and any(sign in output for sign in _LASTING):
            return LabFault(f"{self.name}: {output.strip()[-500:]}")
        return super()._loss(output)
