"""The SSH hop."""

import shlex

from benchlab.errors import LabFault, LinkLost
from benchlab.targets.base import Settings
from benchlab.targets.hops.base import Hop
from benchlab.targets.hops.process import Process
from benchlab.targets.hops.ssh.channel import login_line
from benchlab.targets.hops.ssh.config import route
from benchlab.targets.hops.ssh.connection import Connection

_CLIENT = "exec ssh -T -o BatchMode=yes -o ServerAliveInterval=5"
_PERMANENT_ERRORS = (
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
        self._uses_paramiko: bool = outer.is_local
        if isinstance(outer, SshHop):
            self._uses_paramiko = outer._uses_paramiko
        self.streams = outer.streams
        self._connections: list[Connection] = []
        self._passwords: dict[str, str] = {}

    def open(self) -> None:
        if not self._uses_paramiko:
            return
        through = self.outer._connections[-1] if isinstance(self.outer, SshHop) else None
        for host in route(self.argument, jumps=through is None):
            connection = Connection(host, self.silence, self.aborted)
            self._connections.append(connection)
            connection.open(through, self._passwords)
            through = connection

    def close(self) -> None:
        while self._connections:
            self._connections.pop().close()

    def start(self, script: str) -> Process:
        if not self._uses_paramiko:
            return self.outer.spawn(f"{_CLIENT} {shlex.join([self.argument, login_line(script)])}")
        if not self._connections:
            raise LinkLost(f"{self.name} is not connected.")
        return self._connections[-1].spawn(script)

    def lost_link(self, output: str) -> LabFault:
        if not self._uses_paramiko and any(text in output for text in _PERMANENT_ERRORS):
            return LabFault(f"{self.name}: {output.strip()[-500:]}")
        return super().lost_link(output)
