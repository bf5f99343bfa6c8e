"""The interface of every target. `tests/targets/test_contract.py` tests each target against it."""

import shlex
import signal
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from benchlab.schema import from_dict
from benchlab.targets.trace import Access
from benchlab.text import log_lines, log_tail

HOUSEKEEPING_TIMEOUT = 30.0
INIT_TIMEOUT = 300.0
"""The seconds that the `init` line of a named target may take."""

Notify = Callable[[str], None]
"""Shows the user a line at once."""

_STATUS_MEANINGS = {126: "cannot be executed", 127: "not found"}
_STATUS_MEANINGS |= {128 + number: number.name for number in signal.Signals}


@dataclass(slots=True)
class Command:
    """A program to run, with no shell between. Its standard input is empty."""

    argv: Sequence[str]
    timeout: float
    env: Mapping[str, str | None] = field(default_factory=dict)
    """Changes to the target's own environment. None removes a variable."""
    cwd: str | None = None
    """The folder to run in. The default is the target's work folder."""
    cpus: Sequence[int] = ()
    scope: str | None = None
    """Lets a daemon outlive the command, until `Target.end_scope(scope)` or `Target.close`.

    A daemon is a process that left the command's process group, as after setsid. Without a scope,
    and at the deadline, it is killed when the command ends. The group itself is always killed.
    """

    def with_default_env(self, env: Mapping[str, str | None]) -> "Command":
        """The command's own variables win over these."""
        merged = {**env, **self.env}
        return Command(self.argv, self.timeout, merged, self.cwd, self.cpus, self.scope)

    def __str__(self) -> str:
        """The same command as a shell line."""
        words = []
        if self.env:
            words.append("env")
            words += [f"-u{name}" for name, value in self.env.items() if value is None]
            words += [f"{name}={value}" for name, value in self.env.items() if value is not None]
        if self.cpus:
            words += ["taskset", cpu_mask(self.cpus)]
        line = shlex.join([*words, *self.argv])
        if self.cwd:
            return f"cd {shlex.quote(self.cwd)} && {line}"
        return line


def cpu_mask(cpus: Sequence[int]) -> str:
    """The mask in bare hexadecimal, which is the only form that toybox's taskset takes."""
    return f"{sum(1 << cpu for cpu in cpus):x}"


@dataclass(slots=True)
class Outcome:
    """How a command ended. Its output is in files on this machine. Empty output may have none."""

    status: int
    """The shell's exit status: 127 if not found, 126 if not executable, 128 plus a signal."""
    wall_time: float
    """The elapsed seconds, by the target's clock."""
    stdout: Path
    stderr: Path
    timed_out: bool = False
    cpu_time: float | None = None
    peak_memory: int | None = None
    """The peak resident bytes. None where it cannot be measured."""
    left_running: bool = False
    """Whether a daemon lives on in the command's scope."""
    failure: str = ""
    """Why the command counts as failed whatever its status, such as too much output."""
    warnings: Sequence[str] = ()
    only_waited_for_core: bool = False
    """Whether the command is known to have only computed in one thread and waited for a core."""
    accesses: Sequence[Access] = ()
    """The files that the command used, if it was traced."""

    def lines(self) -> Iterator[str]:
        """Standard output, then standard error."""
        yield from log_lines(self.stdout)
        yield from log_lines(self.stderr)

    @property
    def tail(self) -> str:
        return "\n".join(filter(None, (log_tail(self.stdout), log_tail(self.stderr))))

    @property
    def ending(self) -> str:
        """The status in words, such as `exit status 139 (SIGSEGV)`."""
        if self.status in _STATUS_MEANINGS:
            return f"exit status {self.status} ({_STATUS_MEANINGS[self.status]})"
        return f"exit status {self.status}"


@dataclass(frozen=True)
class TargetOptions:
    """The lab file's keys and the run's flags that targets read. See docs/targets.md."""

    init: str = ""
    python: str | None = None
    workdir: str = ""
    cache: str = ""
    silence: float = 10.0
    """The seconds without any output from the runner after which a link counts as lost."""
    max_output: float = 1000
    """The megabytes that a command may write to each of its two streams."""
    lease: str = "machine"
    cpus: Sequence[int] = ()
    reconnect: float = 0.0
    versus: Any = None
    """The changes of an A/B run's second side. None in other runs."""

    # Docker
    mounts: Sequence[str] = ()
    devices: Sequence[str] = ()
    network: str = "none"

    # Slurm
    account: str | None = None
    qos: str | None = None
    mem: str | int | None = None
    gres: str | None = None
    time: str | int | None = None
    constraint: str | None = None
    shared: bool = False

    hop: Mapping[str, Any] = field(default_factory=dict)
    """The `hop` table of a named target, for hops from other packages."""

    @cached_property
    def max_output_bytes(self) -> int:
        return round(self.max_output * 1e6)


@dataclass(frozen=True)
class Settings:
    """What a target needs to know about the run that uses it."""

    token: str
    """Names this use of the target, also after a reconnect or a resume. Safe in a file name."""
    scratch: Path
    """A folder on this machine that the target may make and must remove."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """The run's options, over the target's table in the lab file. Read them through `config`."""
    paths: Sequence[Path] = ()
    """The paths on this machine that the run's options name, for targets that mount them."""
    notify: Notify = lambda text: None
    """Tells the user what a long wait is for."""
    earlier: Mapping[str, Any] = field(default_factory=dict)
    """The `facts()` from before an interruption. Empty unless the run is resumed."""

    @cached_property
    def config(self) -> TargetOptions:
        """The options that concern targets, with their types and defaults."""
        given = {name: value for name, value in self.options.items() if value is not None}
        return from_dict(TargetOptions, given)


class Target(ABC):
    """A place that runs commands and holds files.

    A failed command is an `Outcome`, not an error. `LinkLost` means that closing and opening the
    target again may help, `LabFault` that it will not, and `BadInput` that the request is wrong.
    """

    workdir: str
    """The run's private folder there, known once the target is open."""
    local = False
    """Whether commands run on this machine, in the suite's session."""
    is_device = False
    """Whether this is a phone or a board behind adb or hdc."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self.settings = settings

    @abstractmethod
    def open(self) -> None:
        """Connect, kill what an earlier use of the token left, and make an empty work folder."""

    @abstractmethod
    def close(self, *, keep_files: bool = False) -> None:
        """Kill all processes, remove the work folder and disconnect. Never raises.

        `keep_files` asks for the work folder to stay, which only the local target grants.
        """

    @abstractmethod
    def abort(self) -> None:
        """Make another thread's `open` or `run` end soon with a `LabFault`."""

    @abstractmethod
    def run(self, command: Command, stdout: Path, stderr: Path) -> Outcome:
        """Run a command with its output in these files, and then kill all that it started."""

    def recover(self) -> None:  # noqa: B027
        """Take commands again after `abort` or an interrupted `run`. The work folder stays."""

    def begin_trace(self, *, thorough: bool) -> None:  # noqa: B027
        """Trace the next commands and their daemons, if this target can. See `_tracer.py`."""

    def end_trace(self) -> list[Access]:
        """Stop tracing, and return all that was used since `begin_trace`."""
        return []

    def end_scope(self, scope: str) -> bool:
        """Kill the daemons of the commands with this scope. Returns whether they had left any."""
        return False

    @abstractmethod
    def shell(self, script: str, *, timeout: float = HOUSEKEEPING_TIMEOUT) -> str:
        """The output of a short POSIX script, or `LabFault`. Another thread may be in `run`."""

    @abstractmethod
    def put(self, files: Mapping[str, Path]) -> None:
        """Copy files or folders to these absolute paths, with exec bits and parent folders."""

    @abstractmethod
    def get(self, source: str, destination: Path) -> None:
        """Copy a file or a folder from the target, or raise `FileNotFoundError`."""

    @abstractmethod
    def stage(self, source: Path) -> str:
        """The target's path for a file or folder that commands only read. It keeps its name."""

    @abstractmethod
    def facts(self) -> dict[str, Any]:
        """What `remote/facts.sh` finds, the clock, and what else identifies the machine."""

    @property
    def python(self) -> str | None:
        """The interpreter for Python workloads, where there is one."""
        return self.settings.config.python

    @property
    def hardware(self) -> "Target | None":
        """The machine to lease and tune: a container's host, or None under a scheduler."""
        return self
