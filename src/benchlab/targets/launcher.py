"""The engine's end of the pipe to `_launcher.py`, which starts and times local commands."""

import marshal
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from benchlab.errors import LabFault
from benchlab.targets.base import HOUSEKEEPING_TIMEOUT, Command
from benchlab.targets.trace import TraceLog, helper_argv

MIN_QUEUED_SHARE = 0.1
"""A wait for a core matters from this share of the command's running time."""
MAX_OTHER_SHARE = 0.01
"""Sleep, or work in other threads, counts as none up to this share of the running time."""
SPAWN_SECONDS = 0.0003
"""Starting a command and waking at its end are part of its wall time."""


@dataclass(slots=True)
class LauncherReply:
    """What the launcher reports about one command."""

    status: int = 0
    wall_time: float = 0.0
    timed_out: bool = False
    cpu_time: float = 0.0
    peak_memory: int = 0
    memory_floor: int = 0
    """The launcher's own size. A `peak_memory` that is no larger is not the command's."""
    output_size: int = 0
    """The bytes in the larger of the two streams."""
    entered: bool = True
    """Whether the command's folder could be entered."""
    killed: Sequence[str] = ()
    """The names of some processes that had left the command's group, and were killed."""
    left_running: bool = False
    error: str = ""
    """Why the command could not be started, if the launcher is at fault."""
    schedstat: tuple[float, float] | None = None
    """The seconds that the command's first thread ran, and that it waited for a core."""

    @property
    def only_waited_for_core(self) -> bool:
        if not self.schedstat:
            return False
        running, queued = self.schedstat
        slack = MAX_OTHER_SHARE * running + SPAWN_SECONDS
        of_other_threads = self.cpu_time - running
        blocked = self.wall_time - running - queued
        return queued >= MIN_QUEUED_SHARE * running and max(of_other_threads, blocked) <= slack


class Abilities(NamedTuple):
    """What the launcher reports when it has started."""

    subreaper: bool
    """Whether the launcher finds the processes that leave their group."""
    memory_floor: int
    """The bytes below which a command's peak memory cannot be measured. 0 if unknown."""


class Launcher:
    """One launcher process. Closing it kills everything that its commands left running."""

    def __init__(
        self,
        environment: Mapping[str, str],
        *,
        schedstat: bool = False,
        log: TraceLog | None = None,
        filtered: bool = False,
    ) -> None:
        """With a `log`, the launcher runs under `_tracer.py`, which explains `filtered`."""
        self._is_traced = bool(log)
        self._schedstat = schedstat and sys.platform == "linux"
        self._process = subprocess.Popen(
            [*(log.tracer(filtered=filtered) if log else ()), *helper_argv("_launcher")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
            pass_fds=[log.descriptor] if log else (),
        )
        assert self._process.stdin
        assert self._process.stdout
        self._requests = self._process.stdin
        self._replies = self._process.stdout
        self._last_settings: object = None
        self._send(dict(environment))

    @cached_property
    def abilities(self) -> Abilities:
        """Read on first use, so that the engine can work while the launcher starts."""
        return Abilities(**self._receive())

    def run(
        self, command: Command, cwd: str, stdout: Path, stderr: Path, max_output: int
    ) -> LauncherReply:
        request: dict[str, Any] = {"argv": list(command.argv), "timeout": command.timeout}
        keep = command.scope is not None
        settings = dict(command.env), list(command.cpus), cwd, keep, stdout, stderr, max_output
        if settings != self._last_settings:  # Most commands differ only in their arguments.
            self._last_settings = settings
            request |= {
                "env": dict(command.env),
                "cwd": cwd,
                "cpus": list(command.cpus),
                "keep": keep,
                "subreaper": self.abilities.subreaper,
                "stdout": os.path.abspath(stdout),
                "stderr": os.path.abspath(stderr),
                "max_output": max_output,
                "schedstat": self._schedstat,
            }
        self._send(request)
        return LauncherReply(**self._receive())

    def end_trace(self) -> None:
        """Let this launcher's daemons run at full speed."""
        if self._is_traced:
            self._is_traced = False
            self._process.send_signal(signal.SIGUSR1)

    def abort(self) -> None:
        """Make the launcher kill its commands and exit. Any thread may call this."""
        with suppress(OSError):
            self._requests.close()

    def close(self) -> None:
        self.abort()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(HOUSEKEEPING_TIMEOUT)
        self._replies.close()

    def _send(self, message: dict[str, Any]) -> None:
        try:
            packed = marshal.dumps(message)
            self._requests.write(len(packed).to_bytes(4) + packed)
            self._requests.flush()
        except (OSError, ValueError):
            raise launcher_ended() from None

    def _receive(self) -> dict[str, Any]:
        packed = os.read(self._replies.fileno(), 65536)
        if not packed:
            raise launcher_ended()
        reply: dict[str, Any] = marshal.loads(packed)
        return reply


def launcher_ended() -> LabFault:
    return LabFault("The process that launches local commands was ended.")
