"""A connection to `remote/runner.sh`. `stream.py` and `calls.py` hold its two kinds."""

import itertools
import os
import shlex
import tempfile
import time
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import BinaryIO, NoReturn, Protocol

from benchlab.errors import BadInput, LabFault, LinkLost
from benchlab.targets import messages
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT, Command
from benchlab.targets.hops.base import Hop
from benchlab.targets.hops.process import Reply
from benchlab.targets.remote import runner
from benchlab.targets.remote.runner import COMMAND_SLOT, SCRIPT_MARK, RunnerReport, Setup

POLL_INTERVAL = 0.1
"""How often a wait checks for an abort or a lost link."""

MAX_SCRIPT_ARGUMENT = 30_000
"""A longer script is sent as a file, because Linux takes at most 128 KiB in one argument."""


class Invocation(Protocol):
    """A command or script that has been started."""

    def wait(self, seconds: float) -> RunnerReport | None:
        """The report, if it ends within this time."""

    def fetch(self, stream: str, file: BinaryIO) -> None:
        """Copy `out` or `err` of an invocation that has ended."""


@dataclass(frozen=True)
class EndedInvocation:
    invocation: Invocation
    report: RunnerReport
    timed_out: bool


class RunnerLink(ABC):
    """A link to the runner. Once it is lost, every method but `close` raises the same error."""

    setup: Setup
    longest_request: int

    def __init__(self, hop: Hop, token: str) -> None:
        self.hop = hop
        self.token = token
        self.lost: LabFault | None = None
        self._numbers = itertools.count(1)
        self._free_slots = deque[str]()
        """Scripts reuse slots, so that a long run does not pile up their files."""

    def open(self, parent: str, max_output: int) -> None:
        """Make the private folder in `parent`, or in a usual place, and start the runner."""
        reply = self._call(runner.setup_script(self.token, parent))
        if reply.status:
            kind = BadInput if parent and "No space" not in reply.error_text else LabFault
            raise kind(
                f"Cannot make a work folder on {self.hop.name}. {reply.error_text} "
                "Choose one with --workdir."
            )
        self.setup = Setup.parse(reply.out)
        heartbeat = max(1, int(self.hop.silence / 5))
        self._install(runner.scripts(self.setup, self.token, heartbeat, max_output))
        if not self.setup.detacher:
            raise LabFault(
                f"{self.hop.name} has no setsid, so no deadline could be kept. "
                "Install toybox or busybox."
            )

    @abstractmethod
    def close(self) -> None:
        """Kill the run's processes and remove its folder, if the link allows. Never raises."""

    @abstractmethod
    def upload(self, source: Path, destination: str) -> None: ...

    @abstractmethod
    def download(self, source: str, destination: Path) -> None: ...

    @abstractmethod
    def call_runner(self, *words: str) -> None:
        """Call one of the runner's functions, and wait until it has returned."""

    @abstractmethod
    def _call(self, script: str) -> Reply:
        """Run a script before the runner is installed."""

    @abstractmethod
    def _install(self, scripts: dict[str, str]) -> None: ...

    @abstractmethod
    def _start(self, slot: str, request: str) -> Invocation: ...

    def run(self, command: Command, slot: str, mark: str) -> EndedInvocation:
        """Run an invocation until it ends or is killed at its deadline."""
        self.check()
        invocation = self._start(slot, self._fit_request(runner.request(command, mark)))
        deadline = time.monotonic() + command.timeout
        try:
            report = self._wait(invocation, deadline, abortable=slot == COMMAND_SLOT)
        except BaseException:
            with suppress(LabFault):
                self._stop(invocation, slot, 2.0)
            raise
        overdue = time.monotonic() >= deadline
        if not report:
            report = self._stop(invocation, slot, self.hop.silence + HOUSEKEEPING_TIMEOUT)
        if "full" in report.flags:
            raise messages.disk_full(self.hop.name, self.setup.home)
        return EndedInvocation(invocation, report, timed_out=overdue and report.status is None)

    def script(self, text: str, timeout: float) -> Reply:
        """Run a script in the private folder. Any thread may call this."""
        try:
            slot = self._free_slots.pop()
        except IndexError:
            slot = str(next(self._numbers))
        arguments = ["-c", text] if len(text) < MAX_SCRIPT_ARGUMENT else [self.write(text)]
        command = Command(["sh", *arguments], timeout, cwd=self.setup.home)
        ended = self.run(command, slot, SCRIPT_MARK)
        if ended.timed_out:
            raise LabFault(f"A script on {self.hop.name} did not end within {timeout:g} s.")
        if ended.report.status is None:
            self.lose(LinkLost(f"A script on {self.hop.name} was killed."))
        out = _read_stream(ended, "out")
        err = _read_stream(ended, "err")
        self._free_slots.append(slot)
        if ended.report.status:
            self.check_runner()
        return Reply(ended.report.status, out, err)

    @abstractmethod
    def check_runner(self) -> None:
        """Raise if the runner has ended. A shutdown or a scheduler may kill a command first."""

    def check(self) -> None:
        if self.lost:
            raise self.lost.with_traceback(None)

    def lose(self, error: LabFault) -> NoReturn:
        """Mark the link as lost. The first cause is the one that is kept."""
        self.lost = self.lost or error
        raise self.lost

    def folder_deleted(self) -> LinkLost:
        return messages.folder_deleted(self.hop.name, self.setup.home)

    def new_path(self) -> str:
        """An unused path in the private folder."""
        return f"{self.setup.home}/{next(self._numbers)}.file"

    def scratch(self) -> Path:
        """The run's folder for temporary files on this machine."""
        self.hop.settings.scratch.mkdir(parents=True, exist_ok=True)
        return self.hop.settings.scratch

    @contextmanager
    def scratch_file(self) -> Iterator[Path]:
        """A temporary path on this machine."""
        with tempfile.TemporaryDirectory(dir=self.scratch()) as folder:
            yield Path(folder, "file").absolute()

    def write(self, text: str, destination: str | None = None) -> str:
        """Put text in a file on the target, and return its path."""
        destination = destination or self.new_path()
        with self.scratch_file() as path:
            path.write_bytes(os.fsencode(text))
            self.upload(path, destination)
        return destination

    @property
    def _exec_runner(self) -> str:
        """The start of a shell line that executes the runner."""
        mark = f"BENCHLAB_RUN={self.token}:runner"
        return shlex.join(["exec", "env", mark, "sh", f"{self.setup.home}/runner.sh"])

    def _wait(
        self, invocation: Invocation, deadline: float, *, abortable: bool
    ) -> RunnerReport | None:
        while time.monotonic() < deadline:
            report = invocation.wait(max(0, min(deadline - time.monotonic(), POLL_INTERVAL)))
            if report:
                return report
            if abortable:
                self.hop.check_aborted()
        return None

    def _stop(self, invocation: Invocation, slot: str, timeout: float) -> RunnerReport:
        """Kill an invocation. The request is repeated, as one that is starting has no group yet."""
        deadline = time.monotonic() + timeout
        while True:
            self.call_runner("stop", slot)
            report = invocation.wait(5 * POLL_INTERVAL)
            if report:
                return report
            if time.monotonic() >= deadline:
                self.lose(LinkLost(f"A command on {self.hop.name} could not be killed."))

    def _fit_request(self, request: str) -> str:
        """A request that is too long for the link is sent as a file."""
        if len(os.fsencode(shlex.quote(shlex.quote(request)))) <= self.longest_request:
            return request
        return f'eval "$(cat {runner.quote(self.write(request))})"'


def _read_stream(ended: EndedInvocation, stream: str) -> str:
    content = BytesIO()
    if stream in ended.report.flags:
        ended.invocation.fetch(stream, content)
    return content.getvalue().decode(errors="replace")
