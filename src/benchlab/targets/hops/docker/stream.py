"""The three streams of a process in a container, which the engine carries on one socket."""

import select
import socket
import ssl
import struct
from contextlib import suppress
from typing import Any

from benchlab.targets.hops.process import CHUNK, STDERR, STDOUT, Output, Process

_HEADER = struct.Struct(">BxxxL")
"""The stream and the size of the frame that follows."""


class Stream(Process):
    """Docker cannot kill an exec, so after `kill` the process ends with its input or container."""

    def __init__(self, sdk_socket: Any) -> None:
        self._owner = sdk_socket  # The SDK closes the socket when this is collected.
        self._socket = getattr(sdk_socket, "_sock", sdk_socket)
        self._socket.settimeout(None)
        self._received = bytearray()
        self._poll = select.poll()
        self._poll.register(self._socket, select.POLLIN)

    def read(self, timeout: float) -> Output | None:
        while not (frame := self._take_frame()):
            data = self._receive(timeout)
            if not data:
                return None
            self._received += data
        return frame

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def close_input(self) -> None:
        self._shut(socket.SHUT_WR)

    def kill(self) -> None:
        self._shut(socket.SHUT_RDWR)

    def _shut(self, how: int) -> None:
        # A TLS socket's own method would also stop decrypting what is still to come.
        kind = socket.socket if isinstance(self._socket, ssl.SSLSocket) else type(self._socket)
        with suppress(OSError, EOFError):
            kind.shutdown(self._socket, how)

    def _receive(self, timeout: float) -> bytes:
        if not self._poll.poll(min(timeout, 1e6) * 1000):
            raise TimeoutError
        try:
            return bytes(self._socket.recv(CHUNK))
        except OSError:
            return b""

    def _take_frame(self) -> Output | None:
        if len(self._received) < _HEADER.size:
            return None
        stream, size = _HEADER.unpack_from(self._received)
        end = _HEADER.size + size
        if len(self._received) < end:
            return None
        data = bytes(self._received[_HEADER.size : end])
        del self._received[:end]
        return STDOUT if stream == STDOUT else STDERR, data
