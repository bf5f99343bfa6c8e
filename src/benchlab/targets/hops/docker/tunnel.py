"""The engine of another host.

As with the `docker` command, each connection is a `docker system dial-stdio` on that host.
"""

import socket
import threading
from contextlib import suppress
from typing import Any

import docker
from docker.errors import DockerException
from docker.transport.basehttpadapter import BaseHTTPAdapter
from urllib3 import HTTPConnectionPool
from urllib3.connection import HTTPConnection

from benchlab.errors import LabFault, LinkLost
from benchlab.targets.hops.base import Hop
from benchlab.targets.hops.docker.daemon import CALL_TIMEOUT, Daemon, connect
from benchlab.targets.hops.process import CHUNK, STDOUT, Process

_FOREVER = 1e7


def daemon_at(host: Hop) -> Daemon:
    """The engine that the `docker` command would use on an open hop."""
    if host.is_local:
        return connect()
    try:
        return Daemon(_Client(host), f"on {host.name}")
    except DockerException as error:
        raise _why_unreachable(host) from error


def _why_unreachable(host: Hop) -> LabFault:
    reply = host.call("docker version >/dev/null")
    if reply.status == 127:
        return LabFault(
            f"{host.name} has no `docker` command. "
            "Install Docker there, or extend PATH in an `init` line."
        )
    if "permission denied" in reply.err.lower():
        return LabFault(
            f"You may not use the Docker engine on {host.name}. "
            f"Join its group there. {reply.error_text}"
        )
    return LinkLost(
        f"No Docker engine answers on {host.name}. Start one there. {reply.err.strip()[-500:]}"
    )


class _Client(docker.APIClient):
    def __init__(self, host: Hop) -> None:
        self._adapter = _Adapter(host)
        super().__init__("unix://tunnel", timeout=CALL_TIMEOUT)

    def mount(self, prefix: str, adapter: Any) -> None:
        """The SDK's constructor both mounts its adapter and makes the first call."""
        super().mount(prefix, self._adapter if prefix == "http+docker://" else adapter)


class _Adapter(BaseHTTPAdapter):
    """Keeps one idle connection. The SDK's keeps one for each URL, and sshd allows only ten."""

    def __init__(self, host: Hop) -> None:
        super().__init__()

        class Connection(HTTPConnection):
            def connect(self) -> None:
                self.sock = _socket_to(host.spawn("exec docker system dial-stdio"))
                self.sock.settimeout(CALL_TIMEOUT)

        self._pool = HTTPConnectionPool("localhost", maxsize=1)
        self._pool.ConnectionCls = Connection

    def get_connection(self, url: str | bytes, proxies: Any = None) -> HTTPConnectionPool:
        return self._pool

    def request_url(self, request: Any, proxies: Any) -> str:
        return str(request.path_url)

    def close(self) -> None:
        self._pool.close()


def _socket_to(process: Process) -> socket.socket:
    near, far = socket.socketpair()
    for pump in (_send, _receive):
        threading.Thread(target=pump, args=(far, process), daemon=True).start()
    return near


def _send(link: socket.socket, process: Process) -> None:
    with suppress(OSError):
        while data := link.recv(CHUNK):
            process.write(data)
    process.close_input()


def _receive(link: socket.socket, process: Process) -> None:
    with suppress(OSError):
        while output := process.read(_FOREVER):
            if output[0] == STDOUT:
                link.sendall(output[1])
    process.kill()
    with link, suppress(OSError):
        link.shutdown(socket.SHUT_RDWR)
