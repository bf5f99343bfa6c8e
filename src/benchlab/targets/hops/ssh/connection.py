"""One SSH connection, which ends itself when the other side falls silent."""

import logging
import os
import signal
import socket
import subprocess
import tempfile
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import IO, TypeVar

import paramiko

from benchlab.errors import LabFault, LinkLost
from benchlab.targets.hops.process import Process
from benchlab.targets.hops.ssh.channel import LINK_ERRORS, ChannelProcess
from benchlab.targets.hops.ssh.config import HostConfig
from benchlab.targets.hops.ssh.hostkeys import HostKeyCheck, key_algorithms
from benchlab.targets.hops.ssh.login import Login

T = TypeVar("T")
POLL_INTERVAL = 0.1
LOGIN_TIMEOUT = 120.0
"""A second factor may wait for the user's phone."""

logging.getLogger("paramiko").addHandler(logging.NullHandler())  # Or it prints tracebacks.


class WatchedSocket:
    """A socket that ends after a silence or an abort.

    paramiko waits without a deadline in many places, but always by polling its socket.
    """

    def __init__(
        self, inner: socket.socket | paramiko.Channel, max_silence: float, aborted: threading.Event
    ) -> None:
        self.max_silence = max_silence
        self.aborted = aborted
        self.timed_out = False
        self._inner = inner
        self._silence = 0.0
        self._closed = False

    def settimeout(self, seconds: float) -> None:
        self._inner.settimeout(POLL_INTERVAL)

    def recv(self, size: int) -> bytes:
        return self._watched(lambda: self._inner.recv(size))

    def send(self, data: bytes) -> int:
        return self._watched(lambda: self._inner.send(data), reset=False)

    def close(self) -> None:
        self._closed = True
        # Closing a channel could block. It ends with the connection to its jump host.
        if isinstance(self._inner, socket.socket):
            self._inner.close()

    def _watched(self, operation: Callable[[], T], *, reset: bool = True) -> T:
        if self._closed or self.aborted.is_set():
            raise EOFError
        try:
            result = operation()
        except TimeoutError:
            # Count polls, not time, so that a pause of this process is not blamed on the peer.
            self._silence += POLL_INTERVAL
            if self._silence < self.max_silence:
                raise
            self.timed_out = True
            raise EOFError from None
        if reset:
            self._silence = 0.0
        return result


class _Transport(paramiko.Transport):
    """Offers only the algorithms that ssh_config allows, and host certificates where they help."""

    def __init__(self, link: WatchedSocket, host: HostConfig) -> None:
        super().__init__(link)  # type: ignore[arg-type]
        self._key_algorithms = key_algorithms(host, super().preferred_keys)
        offered = {
            "kex": ("kexalgorithms", self.preferred_kex),
            "ciphers": ("ciphers", self.preferred_ciphers),
            "macs": ("macs", self.preferred_macs),
        }
        self.disabled_algorithms = {
            kind: [each for each in algorithms if not host.allows(keyword, each)]
            for kind, (keyword, algorithms) in offered.items()
        }

    @property
    def preferred_keys(self) -> tuple[str, ...]:
        return self._key_algorithms


class Connection:
    def __init__(self, host: HostConfig, silence: float, aborted: threading.Event) -> None:
        self._host = host
        self._silence = silence
        self._aborted = aborted
        self._resources = ExitStack()
        self._threads: list[threading.Thread] = []
        self._socket: WatchedSocket | None = None
        self._ip_address: str | None = None
        self._proxy_stderr: IO[bytes] | None = None

    def open(self, through: "Connection | None", secrets: dict[str, str]) -> None:
        """Connect, through a jump host if one is given, and log in."""
        host = self._host
        timeout = float(host.get("connecttimeout") or 0) or self._silence
        try:
            watched = WatchedSocket(self._connect(through, timeout), timeout, self._aborted)
            self._socket = watched
            self._resources.callback(watched.close)  # For when making the transport fails.
            self._transport = _Transport(watched, host)
            self._resources.callback(self._transport.close)
            self._resources.callback(watched.close)  # Then closing the transport cannot block.
            self._handshake()
            watched.max_silence = LOGIN_TIMEOUT
            self._transport.auth_timeout = LOGIN_TIMEOUT
            Login(self._transport, host, secrets).run()
        except paramiko.ssh_exception.IncompatiblePeer as error:
            raise LabFault(
                f"{host.alias} offers no algorithm that paramiko has and your ssh_config allows "
                f"({error}). "
                "Old boards know only SHA-1 or DSA, which were dropped: "
                "update its SSH server, or give it an Ed25519 or ECDSA host key."
            ) from error
        except LINK_ERRORS as error:
            raise LinkLost(self._failure_message(error, timeout)) from error
        # A missing heartbeat of the runner is noticed first. This limit ends the other waits.
        watched.max_silence = 1.5 * self._silence
        # From now on an abort must leave the connection open, for the clean-up.
        watched.aborted = threading.Event()
        threading.Thread(target=self._keep_alive, name=f"keep {host.alias}", daemon=True).start()

    def close(self) -> None:
        for thread in self._threads:
            thread.join(0.5 / len(self._threads))
        self._resources.close()

    def spawn(self, script: str) -> Process:
        try:
            return ChannelProcess(self._transport, script, self._silence, self._in_background)
        except LINK_ERRORS as error:
            raise LinkLost(f"The link to {self._host.alias} was lost. {error}".strip()) from error

    def _in_background(self, action: Callable[[], None]) -> None:
        """Run an action that would block on a dead link."""
        thread = threading.Thread(target=action, daemon=True)
        thread.start()
        self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]

    def _connect(
        self, through: "Connection | None", timeout: float
    ) -> socket.socket | paramiko.Channel:
        if through:
            return through._transport.open_channel(
                "direct-tcpip", self._host.address, ("", 0), timeout=timeout
            )
        command = self._host.get("proxycommand")
        if command:
            return self._start_proxy(self._host.expand(command))
        connection = socket.create_connection(self._host.address, timeout)
        # Without this, each request waits 40 ms for Nagle's algorithm.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._ip_address = connection.getpeername()[0]
        return connection

    def _start_proxy(self, command: str) -> socket.socket:
        ours, theirs = socket.socketpair()
        self._proxy_stderr = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        # The proxy keeps the terminal, where it may ask for a password. It must survive Ctrl-C,
        # because the clean-up needs it.
        argv = ["/bin/sh", "-c", f"trap '' INT; exec {command}"]
        with theirs:
            proxy = subprocess.Popen(
                argv, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=self._proxy_stderr
            )
        self._resources.callback(proxy.wait)
        self._resources.callback(proxy.send_signal, signal.SIGKILL)
        return ours

    def _handshake(self) -> None:
        transport = self._transport
        transport.banner_timeout = transport.handshake_timeout = LOGIN_TIMEOUT
        transport.start_client(timeout=LOGIN_TIMEOUT)
        HostKeyCheck(self._host, transport.get_remote_server_key()).run(self._ip_address)

    def _keep_alive(self) -> None:
        """paramiko's own keep-alives ask for no answer, so they cannot detect a dead link."""
        with suppress(*LINK_ERRORS):
            while self._transport.is_active():
                self._transport.join(self._silence / 4)
                self._transport.global_request("keepalive@openssh.com")

    def _failure_message(self, error: BaseException, timeout: float) -> str:
        reason = getattr(error, "strerror", None) or str(error) or "it hung up"
        if isinstance(error, TimeoutError) or (self._socket and self._socket.timed_out):
            reason = f"no answer within {timeout:g} s"
        if self._proxy_stderr:
            proxy_error = os.pread(self._proxy_stderr.fileno(), 500, 0).decode(errors="replace")
            reason = proxy_error.strip() or reason
        host = self._host
        name, port = host.address
        return (
            f"Cannot reach {host.alias} ({name}, port {port}): {reason.rstrip('.')}. "
            f"Try: ssh {host.ssh_words} true"
        )
