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
from typing import TypeVar

import paramiko

from benchlab.errors import LabFault, LinkLost
from benchlab.targets.hops.process import Process
from benchlab.targets.hops.ssh.channel import LINK_ERRORS, ChannelProcess
from benchlab.targets.hops.ssh.config import Host
from benchlab.targets.hops.ssh.hostkeys import check_key, entries_for
from benchlab.targets.hops.ssh.login import Login

T = TypeVar("T")
LOGIN_TIMEOUT = 120.0
"""A second factor may wait for the user's phone."""

logging.getLogger("paramiko").addHandler(logging.NullHandler())  # Or it prints tracebacks.


class Wire:
    """The socket as paramiko sees it. paramiko waits without end in many places, but always by polling this."""

    def __init__(
        self,
        inner: socket.socket | paramiko.Channel,
        start_timeout: float,
        aborted: threading.Event,
    ) -> None:
        self.start_timeout, self.aborted = start_timeout, aborted
        self.silent = False
        self._inner, self._poll, self._idle = inner, 0.1, 0.0
        self._closed = False

    def settimeout(self, seconds: float) -> None:
        self._inner.settimeout(self._poll)

    def recv(self, size: int) -> bytes:
        return self._watched(lambda: self._inner.recv(size))

    def send(self, data: bytes) -> int:
        return self._watched(lambda: self._inner.send(data), reset=False)

    def close(self) -> None:
        self._closed = True
        if isinstance(
            self._inner, socket.socket
        ):  # A channel goes with its jump host, without a wait.
            self._inner.close()

    def _watched(self, operation: Callable[[], T], *, reset: bool = True) -> T:
        if self._closed or self.aborted.is_set():
            raise EOFError
        try:
            result = operation()
        except TimeoutError:
            self._idle += (
                self._poll
            )  # Counted, not clocked: it is not the peer's fault if this process was stopped.
            if self._idle < self.start_timeout:
                raise
            self.silent = True
            raise EOFError from None
        self._idle = 0.0 if reset else self._idle
        return result


class Connection:
    def __init__(self, host: Host, silence: float, aborted: threading.Event) -> None:
        self._host, self._silence, self._aborted = host, silence, aborted
        self._resources = ExitStack()
        self._chores: list[threading.Thread] = []
        self._proxy_words: Callable[[], str] = str

    def open(self, through: "Connection | None", remembered: dict[str, str]) -> None:
        host = self._host
        start_timeout = float(host.get("connecttimeout") or 0) or self._silence
        try:
            wire = self._wire = Wire(
                self._dial(through, start_timeout), start_timeout, self._aborted
            )
            transport = self._transport = paramiko.Transport(wire)  # type: ignore[arg-type]
            self._resources.callback(transport.close)
            self._resources.callback(wire.close)
            self._shake_hands()
            wire.start_timeout = transport.auth_timeout = LOGIN_TIMEOUT
            Login(transport, host, remembered).run()
        except paramiko.ssh_exception.IncompatiblePeer as error:
            raise LabFault(
                f"{host.alias} offers no algorithm that paramiko has ({error}). Old boards know only SHA-1 or DSA, "
                "which were dropped: update its SSH server, or give it an Ed25519 or ECDSA host key."
            ) from error
        except LINK_ERRORS as error:
            raise LinkLost(self._why_not(error, start_timeout)) from error
        # The runner's heartbeat notices first. This ends the waits that it cannot reach.
        wire.start_timeout, wire.aborted = 1.5 * self._silence, threading.Event()
        threading.Thread(target=self._keep_alive, name=f"keep {host.alias}", daemon=True).start()

    def close(self) -> None:
        for chore in self._chores:
            chore.join(0.5 / len(self._chores))
        self._resources.close()

    def spawn(self, script: str) -> Process:
        try:
            return ChannelProcess(self._transport, script, self._silence, self._later)
        except LINK_ERRORS as error:
            raise LinkLost(f"The link to {self._host.alias} was lost. {error}".strip()) from error

    def _later(self, chore: Callable[[], None]) -> None:
        """Do what would block on a dead link."""
        thread = threading.Thread(target=chore, daemon=True)
        thread.start()
        self._chores = [*filter(threading.Thread.is_alive, self._chores), thread]

    def _dial(
        self, through: "Connection | None", timeout: float
    ) -> socket.socket | paramiko.Channel:
        if through:
            return through._transport.open_channel(
                "direct-tcpip", self._host.address, ("", 0), timeout=timeout
            )
        if command := self._host.get("proxycommand"):
            return self._start_proxy(self._host.expand(command))
        connection = socket.create_connection(self._host.address, timeout)
        connection.setsockopt(
            socket.IPPROTO_TCP, socket.TCP_NODELAY, 1
        )  # Or each request waits 40 ms.
        return connection

    def _start_proxy(self, command: str) -> socket.socket:
        ours, theirs = socket.socketpair()
        complaints = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._proxy_words = lambda: (
            os.pread(complaints.fileno(), 500, 0).decode(errors="replace").strip()
        )
        with theirs:
            # It keeps the terminal, where it may ask for a password, and must outlast Ctrl-C for the clean-up.
            argv = ["/bin/sh", "-c", f"trap '' INT; exec {command}"]
            proxy = subprocess.Popen(
                argv, stdin=theirs.fileno(), stdout=theirs.fileno(), stderr=complaints
            )
        self._resources.callback(proxy.wait)
        self._resources.callback(proxy.send_signal, signal.SIGKILL)
        return ours

    def _shake_hands(self) -> None:
        transport, entries = self._transport, entries_for(self._host)
        known = {entry.kind for entry in entries if not entry.marker}
        known |= {"rsa-sha2-512", "rsa-sha2-256"} if "ssh-rsa" in known else set()
        options = transport.get_security_options()
        options.key_types = sorted(options.key_types, key=lambda kind: kind not in known)
        transport.disabled_algorithms = {
            "keys": [kind for kind in transport.preferred_keys if "-cert-" in kind]
        }
        transport.banner_timeout = transport.handshake_timeout = LOGIN_TIMEOUT
        transport.start_client(timeout=LOGIN_TIMEOUT)
        key = transport.get_remote_server_key()
        check_key(self._host, entries, key.get_name(), key.get_base64())

    def _keep_alive(self) -> None:
        """paramiko's own keep-alives ask for no answer, and so prove nothing."""
        with suppress(*LINK_ERRORS):
            while self._transport.is_active():
                self._transport.join(self._silence / 4)
                self._transport.global_request("keepalive@openssh.com")

    def _why_not(self, error: BaseException, start_timeout: float) -> str:
        name, port = self._host.address
        silent = isinstance(error, TimeoutError) or (hasattr(self, "_wire") and self._wire.silent)
        reason = (
            f"no answer within {start_timeout:g} s"
            if silent
            else getattr(error, "strerror", None) or str(error)
        )
        reason = (self._proxy_words() or reason or "it hung up").rstrip(".")
        return f"Cannot reach {self._host.alias} ({name}, port {port}): {reason}. Try: ssh {self._host.ssh_words} true"
