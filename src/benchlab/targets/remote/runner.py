"""The protocol of the scripts in `remote/`: the requests sent to them, and their reports."""

import math
import re
import shlex
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from benchlab.errors import BadInput, LabFault
from benchlab.schema import from_dict
from benchlab.targets.base import Command, cpu_mask
from benchlab.targets.messages import KEPT_OUTPUT_BYTES
from benchlab.targets.scripts import script_source

COMMAND_SLOT = "command"
"""The slot of the measured command. Each running script has a slot of its own."""

SCRIPT_MARK = "script"
UNSCOPED_MARK = "000"
"""The mark of a command whose daemons are killed when it ends. See `remote/marks.sh`."""
SCOPE_MARKS = [f"{number:03}" for number in range(1, 1000)]

INLINE_BYTES = 16384
"""Output up to this size comes with the report."""

CLOCK_RESOLUTIONS = {"EPOCHREALTIME": 1e-6, "date +%N": 1e-9, "/proc/uptime": 0.01, "date +%s": 1.0}
"""The resolution in seconds of each clock that `setup.sh` may choose."""

_DEFINE_NEWLINE = "bl_nl='\n'\n"

_SHELL_VARIABLES = re.compile(
    r"(bl_|BASH|KSH|EPOCH).*|E?UID|PPID|RANDOM|SECONDS|LINENO|SHELLOPTS|GROUPS|OPTIND"
    r"|COLUMNS|LINES|TMOUT|_"
)
"""Names that some shell, or invocation.sh, keeps for itself."""


@dataclass(frozen=True)
class Setup:
    """What `setup.sh` found on the target."""

    home: str
    """The private folder, which holds the runner's files and the work folder."""
    usual: str
    """The first of the usual temporary folders that can be written."""
    hasher: str
    detacher: str
    """`setsid`, `perl` or nothing: the program that starts a new process group."""
    procfs: str
    """`yes` if /proc lists processes, or nothing."""
    head_bytes: str
    """`yes` if `head` has `-c`, or nothing, as before Android 8.1."""
    date: str
    shell: str
    clock: str

    @classmethod
    def parse(cls, text: str) -> "Setup":
        found = dict(re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE))
        try:
            return from_dict(cls, found)
        except TypeError:
            raise LabFault(f"Something changes the target's output: {text[:200]!r}") from None


@dataclass(frozen=True)
class RunnerReport:
    """How an invocation ended. If its whole group was killed, it has no status and no times."""

    flags: frozenset[str]
    """The single words that the scripts print, such as `out`, `err` and `full`."""
    status: int | None = None
    wall_time: float = 0.0
    cpu_time: float | None = None
    clock_error: float = 0.0
    """The seconds by which the clock disagreed with uptime, which is never set."""

    @classmethod
    def parse(cls, words: Sequence[str]) -> "RunnerReport":
        """Parse the words after `@ended SLOT`."""
        text = " ".join(words).replace(",", ".")  # bash writes its locale's decimal comma.
        values = dict(re.findall(r"(\w+)=(\S+)", text))
        if "status" not in values:
            return cls(frozenset(words))
        status = int(values["status"])
        if status > 255:  # ksh93 reports a signal as 256 plus its number.
            status -= 128
        wall_time = _seconds_between(values["start"], values["end"])
        clock_error = 0.0
        if "uptime_start" in values and "uptime_end" in values:
            uptime = _seconds_between(values["uptime_start"], values["uptime_end"])
            longest = _seconds_between(values["before"], values["after"])
            clock_error = max(0.0, wall_time - uptime, uptime - longest)
        return cls(frozenset(words), status, wall_time, _children_cpu_time(text), clock_error)


def _seconds_between(start: str, end: str) -> float:
    return (_nanoseconds(end) - _nanoseconds(start)) / 1e9


def _nanoseconds(reading: str) -> int:
    seconds, _, fraction = reading.partition(".")
    return int(seconds + fraction.ljust(9, "0"))


def _children_cpu_time(text: str) -> float | None:
    """`times` prints the shell's user and system time, and then those of its children."""
    times = re.findall(r"(\d+)m ?([\d.]+)s", text)
    if not times:
        return None
    return sum(60 * int(minutes) + float(seconds) for minutes, seconds in times[2:])


def quote(text: str) -> str:
    """One shell word on one line, for a shell in which `bl_nl` holds a newline."""
    return shlex.quote(text).replace("\n", "'\"$bl_nl\"'")


def request(command: Command, mark: str) -> str:
    """The line that makes `invocation.sh` run a command."""
    changes = []
    through_env: dict[str, str | None] = {}
    for name, value in command.env.items():
        if not (name.isascii() and name.isidentifier()) or _SHELL_VARIABLES.fullmatch(name):
            through_env[name] = value
        elif value is None:
            changes.append(f"unset {name}")
        else:
            changes.append(f"export {name}={quote(value)}")
    variables = {
        "limit": math.ceil(command.timeout),
        "cwd": command.cwd,
        "changes": ";".join(changes),
        "mask": cpu_mask(command.cpus) if command.cpus else "",
        "mark": mark,
    }
    argv = [*_env_prefix(through_env), *command.argv]
    line = f"{_assignments(variables)}; set -- {' '.join(map(quote, argv))}"
    if "\0" in line:
        raise BadInput("A command cannot hold a NUL character.")
    return line


def _env_prefix(env: Mapping[str, str | None]) -> list[str]:
    if not env:
        return []
    words = ["env"]
    for name, value in env.items():
        if value is None:
            words += ["-u", name]
    return words + [f"{name}={value}" for name, value in env.items() if value is not None]


def _assignments(variables: Mapping[str, object]) -> str:
    return " ".join(f"bl_{name}={quote(str(value))}" for name, value in variables.items())


def _identity(token: str) -> dict[str, object]:
    """The variables by which `marks.sh` knows the run. With a mark, the id stays under 2**31."""
    return {"token": token, "id": 1_000_000 + zlib.crc32(token.encode()) % 1_147_000}


def setup_script(token: str, parent: str) -> str:
    head = f"{_assignments(_identity(token))} parent={shlex.quote(parent)}\n"
    return head + script_source("marks") + script_source("setup")


def scripts(setup: Setup, token: str, heartbeat: int, max_output: int) -> dict[str, str]:
    """The files that a run puts in its private folder, by name."""
    limits = {
        "period": heartbeat,
        "inline": INLINE_BYTES,
        "max_output": max_output // 1000 + 1,
        "kept_output": KEPT_OUTPUT_BYTES,
    }
    head = f"{_DEFINE_NEWLINE}{_assignments(asdict(setup) | _identity(token) | limits)}\n"
    return {
        "invocation.sh": head + script_source("invocation"),
        "runner.sh": head + script_source("marks") + script_source("runner"),
    }
