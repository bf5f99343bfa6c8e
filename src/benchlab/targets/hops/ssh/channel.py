"""A process on an SSH channel."""

import os
import re
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import paramiko
from paramiko.common import cMSG_CHANNEL_REQUEST

from benchlab.targets.hops.process import CHUNK, STDERR, STDOUT, Output, Process

LINK_ERRORS = (paramiko.SSHException, EOFError, OSError)
PACKET = 32768
"""paramiko's `sendall` copies the unsent rest after each packet, so give it one at a time."""

_BEGUN = re.compile(rb"@begun (\d+)\n")


def login_line(script: str) -> str:
    """A line that makes any login shell execute `sh -c script`.

    Within single quotes, tcsh takes no newline and expands `!`, and fish reads backslashes.
    These characters therefore travel as printf's escapes.
    """
    escaped = re.sub(r"[\n!'\\%]|^-", lambda match: f"\\{ord(match[0]):03o}", script)
    return f"""exec sh -c 'exec sh -c "$(printf "$0")"' '{escaped}'"""


class _SharedEvent(threading.Event):
    """An event that a channel's two buffers set. Clearing it would hide the other's data."""

    def clear(self) -> None:
        pass

    def reset(self) -> None:
        super().clear()


class ChannelProcess(Process):
    """Reads both streams in one loop, because they share one flow-control window.

    What the login shell prints before the script starts, its greeting, is dropped.
    """

    def __init__(
        self,
        transport: paramiko.Transport,
        script: str,
        timeout: float,
        in_background: Callable[[Callable[[], None]], None],
    ) -> None:
        self._transport = transport
        self._timeout = timeout
        self._in_background = in_background
        self._channel = self._execute(f"echo @begun $$; {script}")
        self._data_arrived = _SharedEvent()
        self._channel.in_buffer.set_event(self._data_arrived)
        self._channel.in_stderr_buffer.set_event(self._data_arrived)
        self._greeting = b""
        self._group = 0
        self._killed = False

    def read(self, timeout: float) -> Output | None:
        channel = self._channel
        deadline = time.monotonic() + timeout
        while not self._killed:
            self._data_arrived.reset()
            ended = channel.eof_received or channel.closed
            try:
                if channel.recv_stderr_ready():
                    return STDERR, channel.recv_stderr(CHUNK)
                if channel.recv_ready():
                    data = self._without_greeting(channel.recv(CHUNK))
                    if data:
                        return STDOUT, data
                    continue
            except LINK_ERRORS:
                break
            if ended:
                break
            if not self._data_arrived.wait(deadline - time.monotonic()):
                raise TimeoutError
        # If the script never started, the greeting says why: "This account is not available."
        greeting, self._greeting = self._greeting, b""
        return (STDERR, greeting) if greeting else None

    def write(self, data: bytes) -> None:
        try:
            for start in range(0, len(data), PACKET):
                self._channel.sendall(data[start : start + PACKET])
        except LINK_ERRORS as error:
            raise BrokenPipeError from error

    def close_input(self) -> None:
        self._in_background(self._end_input)

    def kill(self) -> None:
        if not self._killed:
            self._killed = True
            self._data_arrived.set()
            self._in_background(self._hang_up)

    def _execute(self, script: str) -> paramiko.Channel:
        """Unlike `exec_command`, this waits for no answer. A refusal closes the channel."""
        channel = self._transport.open_session(timeout=self._timeout)
        request = paramiko.Message()
        request.add_byte(cMSG_CHANNEL_REQUEST)
        request.add(channel.remote_chanid, "exec", True, os.fsencode(login_line(script)))
        self._transport._send_user_message(request)  # type: ignore[attr-defined]
        return channel

    def _without_greeting(self, data: bytes) -> bytes:
        if self._group:
            return data
        self._greeting = self._greeting[-1000:] + data
        match = _BEGUN.search(self._greeting)
        if not match:
            return b""
        self._group = int(match[1])
        data = self._greeting[match.end() :]
        self._greeting = b""
        return data

    def _end_input(self) -> None:
        with suppress(*LINK_ERRORS):
            self._channel.shutdown_write()

    def _hang_up(self) -> None:
        """Close the channel and kill its process, which without a terminal would live on."""
        running = self._group and not self._channel.eof_received and not self._channel.closed
        with suppress(*LINK_ERRORS):
            self._channel.close()
            if running:
                with self._execute(f"kill -TERM -{self._group}") as killer:
                    killer.status_event.wait(self._timeout)
