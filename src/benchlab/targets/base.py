"""What every target does. `tests/targets/test_contract.py` holds each of them to this."""

import shlex
import signal
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchlab.text import log_lines, log_tail

HOUSEKEEPING_TIMEOUT = 30.0


@dataclass(frozen=True, slots=True)
class Command:
    """A program to run, with no shell between. Its standard input is empty."""

    argv: Sequence[str]
    timeout: float
    env: Mapping[str, str | None] = field(default_factory=dict)
    """Changes to the target's own environment. None removes a variable."""
    cwd: str | None = None
    """By default, the target's work folder."""
    cpus: Sequence[int] = ()

    def __str__(self) -> str:
        """The same command as a shell line."""
        words = [f"-u{name}" for name, value in self.env.items() if value is None]
        words += [f"{name}={value}" for name, value in self.env.items() if value is not None]
        pinning = ["taskset", f"{sum(1 << cpu for cpu in self.cpus):x}"] if self.cpus else []
        line = shlex.join([*(["env", *words] if words else []), *pinning, *self.argv])
        return f"cd {shlex.quote(self.cwd)} && {line}" if self.cwd else line


@dataclass(frozen=True, slots=True)
class Outcome:
    """How a command ended. Its output is in files on this machine; an empty log may have no file."""

    status: int
    """As a shell reports it: 127 when the program is missing, 126 when it cannot run, 128 plus a signal."""
    wall_time: float
    """Seconds, by the target's clock."""
    stdout: Path
    stderr: Path
    timed_out: bool = False
    cpu_time: float | None = None
    peak_memory: int | None = None
    """Bytes. None where it cannot be measured."""

    def lines(self) -> Iterator[str]:
        """Standard output, then standard error."""
        yield from log_lines(self.stdout)
        yield from log_lines(self.stderr)

    @property
    def tail(self) -> str:
        return "\n".join(filter(None, (log_tail(self.stdout), log_tail(self.stderr))))

    @property
    def ending(self) -> str:
        """Such as `exit status 139 (SIGSEGV)`."""
        known = {126: "cannot be executed", 127: "not found"} | {
            128 + s: s.name for s in signal.Signals
        }
        return f"exit status {self.status}" + (
            f" ({known[self.status]})" if self.status in known else ""
        )


@dataclass(frozen=True)
class Settings:
    """What a target needs to know about the run that uses it."""

    token: str
    """Names this use of the target, and is the same after a reconnect or a resume. Safe in a file name."""
    scratch: Path
    """A folder on this machine that the target may make and must remove."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The run's options (`cpus`, `workdir`, Slurm's), over the target's table in the lab file (`init`)."""
    paths: Sequence[Path] = ()
    """The paths on this machine that the run's options name, for targets that mount instead of copying."""
    notify: Callable[[str], None] = lambda text: None
    """Tells the user what a long wait is for."""
    earlier: Mapping[str, Any] = field(default_factory=dict)
    """On a resume, what `facts()` said before the run was interrupted."""


class Target(ABC):
    """A place that runs commands and holds files.

    A failed command is an `Outcome`. Errors are for the lab: `LinkLost` when it is worth closing and opening
    the target again, `LabFault` when it is not, `BadInput` when it cannot do what was asked.
    """

    workdir: str
    """The run's private folder there, known once the target is open."""
    local = False
    """Whether commands run on this machine, in the suite's session."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.settings = settings

    @abstractmethod
    def open(self) -> None:
        """Connect, end whatever an earlier use of the same token left running, and make an empty work folder."""

    @abstractmethod
    def close(self, *, keep_files: bool = False) -> None:
        """End all processes, remove the work folder and disconnect. Never raises, whatever state it is in.

        `keep_files` asks for the work folder to stay, which only the local target grants.
        """

    @abstractmethod
    def abort(self) -> None:
        """From another thread, make the current `open` or `run` end soon with a `LabFault`."""

    @abstractmethod
    def run(self, command: Command, stdout: Path, stderr: Path) -> Outcome:
        """Run a command, with its output in these files. At its end or deadline its process group is killed."""

    @abstractmethod
    def shell(self, script: str, *, timeout: float = HOUSEKEEPING_TIMEOUT) -> str:
        """The output of a short POSIX script, or `LabFault` if it fails. Another thread may be in `run`."""

    @abstractmethod
    def put(self, files: Mapping[str, Path]) -> None:
        """Copy files or folders to these absolute paths there, with their exec bits, making parents."""

    @abstractmethod
    def get(self, source: str, destination: Path) -> None:
        """Copy a file or a folder from there to this path, or raise `FileNotFoundError`."""

    @abstractmethod
    def stage(self, source: Path) -> str:
        """The path there of a file or folder that commands only read or execute. It keeps its name."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What `remote/facts.sh` finds, the clock, and whatever else identifies the machine or its tools."""

    @property
    def python(self) -> str | None:
        """The interpreter for Python workloads, where there is one."""
        return self.settings.options.get("python")

    @property
    def hardware(self) -> "Target | None":
        """Where leases live and the CPU is tuned: a container's host, or None when a scheduler is in charge."""
        return self
