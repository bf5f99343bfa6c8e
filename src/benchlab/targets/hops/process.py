"""A process at the end of some hops, seen through its three streams."""

import os
import select
import signal
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

STDOUT, STDERR = 1, 2
CHUNK = 1 << 16

Output = tuple[int, bytes]
"""Some bytes, with the stream that they came from."""


class Process(ABC):
    """One thread may read while another writes. Any thread may kill it, also more than once."""

    @abstractmethod
    def read(self, timeout: float) -> Output | None:
        """The next bytes of either stream, or None when both have ended. Raises `TimeoutError`."""

    @abstractmethod
    def write(self, data: bytes) -> None:
        """Send all of this to standard input. Raises `OSError` once the process has ended."""

    @abstractmethod
    def close_input(self) -> None:
        """End standard input. Never raises."""

    @abstractmethod
    def kill(self) -> None:
        """End the process and any pending `read` or `write`, even on a dead link. Never raises."""

    def output(self, timeout: float, *, silence: float | None = None) -> Iterator[Output]:
        """All output. Raises `TimeoutError` after `timeout` seconds, or `silence` without any."""
        deadline = time.monotonic() + timeout
        while True:
            left = deadline - time.monotonic()
            if left <= 0:
                raise TimeoutError
            output = self.read(min(left, silence or left))
            if not output:
                return
            yield output


@dataclass(frozen=True)
class Reply:
    """What a script printed, and its status as the shell there saw it."""

    status: int
    out: str
    err: str

    @property
    def error_text(self) -> str:
        """The end of its output, for an error message."""
        text = self.err.strip() or self.out.strip()
        return text[-1000:] or f"It ended with exit status {self.status}."


class LocalProcess(Process):
    """A child in a session of its own, so that it survives Ctrl-C and can serve the clean-up."""

    def __init__(self, argv: Sequence[str]) -> None:
        pipe = subprocess.PIPE
        self._child = subprocess.Popen(
            argv, stdin=pipe, stdout=pipe, stderr=pipe, bufsize=0, start_new_session=True
        )
        assert self._child.stdin
        assert self._child.stdout
        assert self._child.stderr
        self._input = self._child.stdin
        self._streams = {self._child.stdout.fileno(): STDOUT, self._child.stderr.fileno(): STDERR}
        self._poll = select.poll()
        for descriptor in self._streams:
            self._poll.register(descriptor, select.POLLIN)

    def read(self, timeout: float) -> Output | None:
        while self._streams:
            ready = self._poll.poll(min(timeout, 1e6) * 1000)
            if not ready:
                raise TimeoutError
            descriptor = ready[-1][0]
            data = os.read(descriptor, CHUNK)
            if data:
                return self._streams[descriptor], data
            self._poll.unregister(descriptor)
            del self._streams[descriptor]
        return None

    def write(self, data: bytes) -> None:
        rest = memoryview(data)
        try:
            while rest:
                rest = rest[self._input.write(rest) :]
        except ValueError as error:
            raise BrokenPipeError from error

    def close_input(self) -> None:
        self._input.close()

    def kill(self) -> None:
        if self._child.returncode is None:
            with suppress(OSError):
                os.killpg(self._child.pid, signal.SIGKILL)
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(5)
