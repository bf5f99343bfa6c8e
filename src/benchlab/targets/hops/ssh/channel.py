"""A process on an SSH channel."""

import os
import re
import shlex
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import paramiko

from benchlab.targets.hops.process import CHUNK, STDERR, STDOUT, Output, Process

LINK_ERRORS = (paramiko.SSHException, EOFError, OSError)
PACKET = 32768
"""One large `sendall` copies its rest again and again."""

_BEGUN = re.compile(rb"@begun (\d+)\n")


class _Bell(threading.Event):
    """Rung by both of a channel's buffers. Each would also clear it, and so hide the other's data."""

    def clear(self) -> None:
        pass

    def reset(self) -> None:
        super().clear()


class ChannelProcess(Process):
    """Drains both streams in one loop, as they share a window. What the login shell prints first is dropped."""

    def __init__(
        self,
        transport: paramiko.Transport,
        script: str,
        timeout: float,
        later: Callable[[Callable[[], None]], None],
    ) -> None:
        self._transport, self._timeout, self._later = transport, timeout, later
        self._channel = self._execute(f"echo @begun $$; {script}")
        self._bell = _Bell()
        self._channel.in_buffer.set_event(self._bell)
        self._channel.in_stderr_buffer.set_event(self._bell)
        self._greeting = b""
        self._group = 0
        self._killed = False

    def read(self, timeout: float) -> Output | None:
        channel, deadline = self._channel, time.monotonic() + timeout
        while not self._killed:
            self._bell.reset()
            ended = channel.eof_received or channel.closed
            try:
                if channel.recv_stderr_ready():
                    return STDERR, channel.recv_stderr(CHUNK)
                if channel.recv_ready():
                    if data := self._without_greeting(channel.recv(CHUNK)):
                        return STDOUT, data
                    continue
            except LINK_ERRORS:
                break
            if ended:
                break
            if not self._bell.wait(deadline - time.monotonic()):
                raise TimeoutError
        greeting, self._greeting = self._greeting, b""
        return (
            (STDERR, greeting) if greeting else None
        )  # Such as "This account is currently not available."

    def write(self, data: bytes) -> None:
        try:
            for start in range(0, len(data), PACKET):
                self._channel.sendall(data[start : start + PACKET])
        except LINK_ERRORS as error:
            raise BrokenPipeError from error

    def close_input(self) -> None:
        self._later(self._end_input)

    def kill(self) -> None:
        if not self._killed:
            self._killed = True
            self._bell.set()
            self._later(self._hang_up)

    def _execute(self, script: str) -> paramiko.Channel:
        channel = self._transport.open_session(timeout=self._timeout)
        channel.exec_command(os.fsencode(f"exec sh -c {shlex.quote(script)}"))
        return channel

    def _without_greeting(self, data: bytes) -> bytes:
        if self._group:
            return data
        self._greeting = self._greeting[-1000:] + data
        if not (match := _BEGUN.search(self._greeting)):
            return b""
        self._group, data, self._greeting = int(match[1]), self._greeting[match.end() :], b""
        return data

    def _end_input(self) -> None:
        with suppress(*LINK_ERRORS):
            self._channel.shutdown_write()

    def _hang_up(self) -> None:
        """Without a terminal, a process outlives its channel."""
        running = self._group and not self._channel.eof_received and not self._channel.closed
        with suppress(*LINK_ERRORS):
            self._channel.close()
            if running:
                with self._execute(f"kill -TERM -{self._group}") as killer:
                    killer.status_event.wait(self._timeout)
