"""The host's half of the scripts in `remote/`: what is sent to them, and what they answer. All of it is pure."""

import math
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cache

from benchlab.errors import BadInput
from benchlab.paths import DATA
from benchlab.targets.base import Command

COMMAND = "command"
"""The slot of the measured command. Each script has a slot of its own."""
INLINE_BYTES = 16384
NEWLINE = "bl_nl='\n'\n"
CLOCKS = {"EPOCHREALTIME": 1e-6, "date +%N": 1e-9, "/proc/uptime": 0.01, "date +%s": 1.0}
"""Each clock that `setup.sh` may choose, with its resolution in seconds."""

_VARIABLE = re.compile(
    r"(?!(bl_|BASH|KSH|EPOCH).*|(E?UID|PPID|RANDOM|SECONDS|LINENO|SHELLOPTS|GROUPS|OPTIND|COLUMNS|LINES|TMOUT|_)$)"
    r"[A-Za-z_][A-Za-z0-9_]*"
)
"""The names that any shell exports as they are given."""


@dataclass(frozen=True)
class Setup:
    """What `setup.sh` found."""

    home: str
    """The private folder, which holds the runner's files and the work folder."""
    usual: str
    hasher: str
    detacher: str
    date: str
    shell: str
    clock: str

    @classmethod
    def parse(cls, text: str) -> "Setup":
        return cls(
            **dict(re.findall(rf"^({'|'.join(cls.__annotations__)})=(.*)$", text, re.MULTILINE))
        )


@dataclass(frozen=True)
class Report:
    """How a job ended. One whose group was killed has neither status nor times."""

    written: str
    """Holds `o` and `e` for the streams that are not empty."""
    status: int | None = None
    wall_time: float = 0.0
    cpu_time: float | None = None
    pinned: bool = True

    @classmethod
    def parse(cls, words: Sequence[str]) -> "Report":
        """From the words after `@ended SLOT`. bash writes its locale's decimal comma."""
        written, _, *rest = (word.replace(",", ".") for word in words)
        if len(rest) < 3:
            return cls(written, pinned=rest != ["unpinned"])
        start, end = (_nanoseconds(reading) for reading in rest[1:3])
        times = [
            60 * int(minutes) + float(rest)
            for minutes, rest in re.findall(r"(\d+)m ?([\d.]+)s", " ".join(rest))
        ]
        status = int(rest[0])
        # ksh93 reports a signal as 256 plus its number.
        return cls(
            written,
            status - 128 * (status > 255),
            (end - start) / 1e9,
            sum(times[2:]) if times else None,
        )


def _nanoseconds(reading: str) -> int:
    seconds, _, fraction = reading.partition(".")
    return int(seconds + fraction.ljust(9, "0"))


def word(text: str) -> str:
    """One shell word on one line, for a shell that has run `NEWLINE`."""
    return shlex.quote(text).replace("\n", "'\"$bl_nl\"'")


def mask(cpus: Sequence[int]) -> str:
    """In bare hexadecimal, the only form that toybox's taskset takes."""
    return f"{sum(1 << cpu for cpu in cpus):x}" if cpus else ""


def request(command: Command, role: str) -> str:
    """The line that makes `job.sh` run a command."""
    plain = {name: value for name, value in command.env.items() if _VARIABLE.fullmatch(name)}
    changes = [
        f"unset {name}" if value is None else f"export {name}={word(value)}"
        for name, value in plain.items()
    ]
    odd = {name: value for name, value in command.env.items() if name not in plain}
    argv = [*_env_words(odd), *command.argv]
    values = {"limit": math.ceil(command.timeout), "cwd": command.cwd, "changes": ";".join(changes)}
    line = " ".join(
        [
            _assignments(values | {"mask": mask(command.cpus), "role": role}),
            "; set --",
            *map(word, argv),
        ]
    )
    if "\0" in line:
        raise BadInput("A command cannot hold a NUL character.")
    return line


def _env_words(env: Mapping[str, str | None]) -> list[str]:
    removed = [each for name, value in env.items() if value is None for each in ("-u", name)]
    return (
        ["env", *removed, *(f"{name}={value}" for name, value in env.items() if value is not None)]
        if env
        else []
    )


def _assignments(values: Mapping[str, object]) -> str:
    return " ".join(f"bl_{name}={word(str(value))}" for name, value in values.items())


def setup_script(token: str, parent: str) -> str:
    return f"token={shlex.quote(token)} parent={shlex.quote(parent)}\n{_source('sweep')}{_source('setup')}"


def scripts(setup: Setup, token: str, period: int) -> dict[str, str]:
    """The files that a run puts in its private folder, by name."""
    values = asdict(setup) | {"token": token, "period": period, "inline": INLINE_BYTES}
    head = f"{NEWLINE}{_assignments(values)}\n"
    return {
        "job.sh": head + _source("job"),
        "runner.sh": head + _source("sweep") + _source("runner"),
    }


@cache
def _source(name: str) -> str:
    """A script without its comments and indentation."""
    lines = (
        line.partition(" # ")[0].strip()
        for line in (DATA / "remote" / f"{name}.sh").read_text().splitlines()
    )
    return "".join(f"{line}\n" for line in lines if line and not line.startswith("#"))
