"""A run's conversation with `remote/runner.sh`. `stream.py` and `calls.py` are its two kinds."""

import itertools
import os
import shlex
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NoReturn, Protocol

from benchlab.errors import BadInput, LabFault, LinkLost
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT, Command
from benchlab.targets.hops.base import Hop
from benchlab.targets.hops.process import Reply
from benchlab.targets.remote import runner
from benchlab.targets.remote.runner import COMMAND, Report, Setup

GLANCE = 0.1
"""How often a wait looks whether it should go on."""


class Job(Protocol):
    """A command or script that has been started."""

    def wait(self, seconds: float) -> Report | None:
        """Its report, if it ends within this time."""

    def fetch(self, stream: str, file: BinaryIO) -> None:
        """Copy `out` or `err` of a job that has ended."""


class Session(ABC):
    """Once the link is lost, every method but `close` raises the same error at once."""

    setup: Setup
    longest_request: int

    def __init__(self, hop: Hop, token: str, aborted: threading.Event) -> None:
        self.hop, self.token, self.aborted = hop, token, aborted
        self.lost: LabFault | None = None
        self._numbers = itertools.count(1)

    def open(self, parent: str) -> None:
        reply = self._call(runner.setup_script(self.token, parent))
        if reply.status:
            kind = BadInput if parent and "No space" not in reply.complaint else LabFault
            raise kind(
                f"Cannot make a work folder on {self.hop.name}. {reply.complaint} Choose one with --workdir."
            )
        self.setup = Setup.parse(reply.out)
        self._install(runner.scripts(self.setup, self.token, max(1, int(self.hop.silence / 5))))
        if not self.setup.detacher:
            raise LabFault(
                f"{self.hop.name} has no setsid, so no deadline could be kept. Install toybox or busybox."
            )

    @abstractmethod
    def close(self) -> None:
        """End the run's processes and remove its folder, if the link allows. Never raises."""

    @abstractmethod
    def upload(self, source: Path, destination: str) -> None: ...

    @abstractmethod
    def download(self, source: str, destination: Path) -> None: ...

    @abstractmethod
    def tell(self, *words: str) -> None:
        """Have the runner call one of its functions."""

    @abstractmethod
    def _call(self, script: str) -> Reply:
        """Run a script before the runner is there."""

    @abstractmethod
    def _install(self, scripts: dict[str, str]) -> None: ...

    @abstractmethod
    def _start(self, slot: str, request: str) -> Job: ...

    def run(self, command: Command, slot: str) -> tuple[Job, Report, bool]:
        """A job that has ended, its report, and whether it met its deadline."""
        self.check()
        job = self._start(
            slot, self._shortened(runner.request(command, COMMAND if slot == COMMAND else "script"))
        )
        deadline = time.monotonic() + command.timeout
        try:
            while (left := deadline - time.monotonic()) > 0:
                if report := job.wait(min(left, GLANCE)):
                    return job, report, report.status is not None or time.monotonic() < deadline
                if slot == COMMAND:
                    self.check_aborted()
        except BaseException:
            with suppress(LabFault):
                self._stop(job, slot, 2.0)
            raise
        report = self._stop(job, slot, self.hop.silence + HOUSEKEEPING_TIMEOUT)
        return job, report, report.status is not None

    def script(self, text: str, timeout: float) -> Reply:
        slot = str(next(self._numbers))
        # Linux takes at most 128 KiB in one argument.
        words = ["-c", text] if len(text) < 30_000 else [self.write(text)]
        job, report, in_time = self.run(Command(["sh", *words], timeout, cwd=self.setup.home), slot)
        if not in_time:
            raise LabFault(f"A script on {self.hop.name} did not end within {timeout:g} s.")
        if report.status is None:
            self.lose(LinkLost(f"A script on {self.hop.name} was killed."))
        streams = {"out": BytesIO(), "err": BytesIO()}
        for stream, file in streams.items():
            if stream[0] in report.written:
                job.fetch(stream, file)
        if report.status:
            self.confirm()
        return Reply(
            report.status, *(file.getvalue().decode(errors="replace") for file in streams.values())
        )

    def confirm(self) -> None:  # noqa: B027
        """Make sure that the runner outlived its job, which a shutdown or a scheduler may have ended first."""

    def check(self) -> None:
        if self.lost:
            raise self.lost.with_traceback(None)

    def check_aborted(self) -> None:
        if self.aborted.is_set():
            raise LabFault(f"{self.hop.name} was stopped.")

    def lose(self, error: LabFault) -> NoReturn:
        self.lost = self.lost or error
        raise self.lost

    def new_path(self) -> str:
        """For a file of our own there."""
        return f"{self.setup.home}/{next(self._numbers)}.file"

    @contextmanager
    def scratch_file(self) -> Iterator[Path]:
        """For a file of our own here."""
        self.hop.settings.scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.hop.settings.scratch) as folder:
            yield Path(folder, "file").absolute()

    def write(self, text: str, destination: str | None = None) -> str:
        """Put text in a file there, and return its path."""
        destination = destination or self.new_path()
        with self.scratch_file() as path:
            path.write_bytes(os.fsencode(text))
            self.upload(path, destination)
        return destination

    @property
    def _runner(self) -> str:
        """The start of a shell line that becomes the runner."""
        return shlex.join(
            [
                "exec",
                "env",
                f"BENCHLAB_RUN={self.token}:runner",
                "sh",
                f"{self.setup.home}/runner.sh",
            ]
        )

    def _stop(self, job: Job, slot: str, patience: float) -> Report:
        """Ask again and again, because a job that has not quite begun has no group to kill."""
        deadline = time.monotonic() + patience
        while True:
            self.tell("stop", slot)
            if report := job.wait(5 * GLANCE):
                return report
            if time.monotonic() >= deadline:
                self.lose(LinkLost(f"A command on {self.hop.name} could not be killed."))

    def _shortened(self, request: str) -> str:
        if len(os.fsencode(shlex.quote(shlex.quote(request)))) <= self.longest_request:
            return request
        return f'eval "$(cat {runner.word(self.write(request))})"'
