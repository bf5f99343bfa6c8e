"""Options, declared once as the fields of a dataclass.

Flags, help, completion, lab defaults, `--versus` and the tables in the docs all come from them.
"""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from enum import Enum, auto
from functools import cache
from inspect import get_annotations
from pathlib import Path
from typing import Any, Literal, Self

from benchlab.acceptance import acceptance
from benchlab.errors import BadInput
from benchlab.text import require_known

Values = Mapping[str, Any]
"""Option values by `Option.key`, as the parser gives them and a run stores them: JSON data."""

Many = Literal["list", "repeated", "pairs"]

ON_TARGET = "target:"
WORKTREE = "{worktree}"
"""Stands for the root of a side that is a git revision."""
MAX_CPU = 4095


def on_target(location: str) -> str | None:
    """The path in `target:/path`, or None when the location is a path on this machine."""
    return location.removeprefix(ON_TARGET) if location.startswith(ON_TARGET) else None


def path(text: str) -> str:
    """A path on this machine, which `Option.convert` makes absolute, or `target:/path`."""
    if not text:
        raise ValueError("a path")
    return os.path.expanduser(text)


def _number(
    kind: Callable[[str], float], low: float, high: float, wanted: str
) -> Callable[[str], Any]:
    def convert(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            raise ValueError(wanted)
        return value

    return convert


count = _number(int, 0, 2**63 - 1, "a whole number, 0 or more")
positive = _number(int, 1, 2**63 - 1, "a whole number, 1 or more")
amount = _number(float, 0, 1e9, "a number, 0 or more")
seconds = _number(float, 1e-3, 1e7, "a number of seconds, from 0.001 to 10,000,000")


def percent_or_none(text: str) -> float | str:
    if text.strip().lower() == "none":
        return "none"
    return float(_number(float, 1e-9, 1e9, "a percentage above 0, or none")(text))


def part(text: str) -> str:
    """`K/N`, for the Kth of N parts."""
    match = re.fullmatch(r"\s*([0-9]{1,4})\s*/\s*([0-9]{1,4})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError("a part's number and the number of parts, such as 2/4")
    return f"{int(match[1])}/{int(match[2])}"


def switch(text: str) -> bool:
    """A flag that takes no value. In a lab file or `--versus` it is true or false."""
    word = text.strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("true or false")
    return word in ("true", "yes", "on", "1")


def settings(text: str) -> str:
    """A list such as `gc-type=stw,log-level=info`, of which `--versus` changes only those named."""
    return text


def shell_line(text: str) -> str:
    """A command line. It keeps its `{worktree}` until the suite can quote the root for it."""
    return text


def cpu_list(text: str) -> list[int]:
    """`0-3,6` as `[0, 1, 2, 3, 6]`."""
    cpus: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,4})\s*(?:-\s*([0-9]{1,4})\s*)?", part)
        if not match or not int(match[1]) <= int(match[2] or match[1]) <= MAX_CPU:
            raise ValueError("a list of CPUs such as 0-3,6")
        cpus.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return sorted(cpus)


class Role(Enum):
    """What a flag of a run decides. Every task that makes or compares runs goes by this."""

    WORKLOAD = auto()
    """What a side runs. Only such a flag can be changed by `--versus` or `--scan`."""
    CONDITIONS = auto()
    """Where and how all sides are measured."""
    CASES = auto()
    """Which cases are measured."""
    EFFORT = auto()
    """How many samples are taken."""
    VERDICT = auto()
    """How the samples are judged."""
    SIDES = auto()
    """What the sides are. A task that measures git revisions decides that itself."""
    HANDLING = auto()
    """Anything that changes no sample, such as where the run is stored or what is printed."""

    @property
    def affects_result(self) -> bool:
        """Whether two runs that differ in such a flag have measured different things."""
        return self in (Role.WORKLOAD, Role.CONDITIONS, Role.CASES)

    @property
    def is_incidental(self) -> bool:
        """Whether such a flag cannot explain a difference between two runs, as a warm-up can."""
        return not self.affects_result and self is not Role.EFFORT


@dataclass(frozen=True)
class Option:
    """One flag or positional argument of a task."""

    name: str
    """The long flag without its dashes. Underscores may stand for dashes on the command line."""
    help: str
    kind: Callable[[str], Any] = str
    """Converts one word, or raises `ValueError` with a description of what it takes."""
    default: Any = None
    short: str | None = None
    choices: tuple[str, ...] = ()
    many: Many | None = None
    """`list` takes `a,b` or `a b`, `repeated` keeps commas, and `pairs` makes a dict of `K=V`."""
    positional: bool = False
    """A positional argument is required unless it has a default."""
    metavar: str | None = None
    repeated_key_advice: str | None = None
    """For `pairs`: refuse a key that has two values, with this advice."""
    role: Role = Role.WORKLOAD
    local_paths: bool = True
    """Whether a path in the value is one on this machine, which `--detach` moves to the host."""
    for_all_suites: bool = True
    """Whether `bench.all` takes this common flag, and gives it to every suite."""

    @property
    def key(self) -> str:
        return self.name.replace("-", "_")

    @property
    def spelling(self) -> str:
        return self.placeholder if self.positional else f"--{self.name}"

    @property
    def placeholder(self) -> str:
        if self.metavar:
            return self.metavar
        if self.choices:
            return "|".join(self.choices)
        if self.many == "pairs":
            return "KEY=VALUE"
        if self.kind is path:
            return "PATH"
        return self.key.upper()

    @property
    def description(self) -> str:
        """The help, followed by the default."""
        if not self.default:
            return self.help
        if self.many:
            default = ",".join(map(str, self.default))
        elif self.default == ".":
            default = "the current folder"
        elif isinstance(self.default, float):
            default = f"{self.default:g}"
        else:
            default = str(self.default)
        return f"{self.help} Default: {default}."

    def convert(self, words: Iterable[str], base: Path) -> Any:
        """The value of these words. Relative paths start at `base`.

        Of an option that has a single value, the last word counts.
        """
        if self.many == "pairs":
            return self._convert_pairs(words)
        if self.many == "list":
            parts = [part.strip() for word in words for part in word.split(",") if part.strip()]
            if not parts:
                raise BadInput(f"{self.spelling} needs at least one value.")
            return [self._convert_word(part, base) for part in parts]
        values = [self._convert_word(word, base) for word in words]
        return values if self.many else values[-1]

    def read(self, setting: Any, base: Path) -> Any:
        """The value of a setting in a lab file or in a call from Python, or None if it is empty."""
        if isinstance(setting, Mapping):
            if self.many != "pairs":
                raise BadInput(f"{self.spelling} cannot be a table.")
            words = [f"{key}={as_word(value)}" for key, value in setting.items()]
        elif isinstance(setting, list | tuple):
            words = [as_word(item) for item in setting]
            if words and not self.many:
                words = [",".join(words)]
        else:
            words = [as_word(setting)]
        return self.convert(words, base) if words else None

    def initial(self, base: Path) -> Any:
        """The value when nobody gives one."""
        if self.many == "pairs":
            return dict(self.default or {})
        if self.many:
            return list(self.default or ())
        if self.default is None:
            return False if self.kind is switch else None
        if self.kind is path:
            return self._convert_word(self.default, base)
        return self.default

    def words(self, value: Any) -> list[str]:
        """The words on a command line that give this value. The default needs none."""
        if value is None or value == self.initial(Path.cwd()):
            return []
        if self.kind is switch:
            return [self.spelling]
        if self.many == "pairs":
            items = [f"{key}={item}" for key, item in value.items()]
        elif self.many == "list" or self.kind is cpu_list:
            items = [",".join(map(str, value))]
        elif self.many:
            items = [str(item) for item in value]
        else:
            items = [str(value)]
        if self.positional:
            return items
        return [f"{self.spelling}={item}" for item in items]

    def _convert_pairs(self, words: Iterable[str]) -> dict[str, str]:
        pairs: dict[str, str] = {}
        for word in words:
            key, equals, value = word.partition("=")
            key = key.strip()
            if not equals or not key:
                raise BadInput(f"{self.spelling} takes {self.placeholder}, not '{word}'.")
            if self.repeated_key_advice and pairs.get(key, value) != value:
                raise BadInput(f"{self.spelling} gives '{key}' twice. {self.repeated_key_advice}")
            pairs[key] = value
        return pairs

    def _convert_word(self, word: str, base: Path) -> Any:
        if self.choices:
            word = word.strip().lower()
            require_known(word, self.choices, f"{self.spelling} cannot be '{word}'.")
        try:
            value = self.kind(word)
        except ValueError as error:
            raise BadInput(f"{self.spelling} takes {error}, not '{word}'.") from error
        if self.kind is path and on_target(value) is None and not value.startswith(WORKTREE):
            return os.path.abspath(base / value)
        return value


def option(
    help: str,
    kind: Callable[[str], Any] = str,
    default: Any = None,
    **details: Any,
) -> Any:
    """Declare a field of an `Options` dataclass. Its flag is the field's name with dashes.

    The keywords are the other fields of `Option`, such as `short`, `choices`, `many` and `role`.
    """
    flag = Option("", help, kind, default, **details)
    return field(default_factory=lambda: flag.initial(Path.cwd()), metadata={"flag": flag})


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base of every task's options. Each field holds JSON data, so that a run can store it.

    A field made with `option` is a flag. Any other needs a default, and is set by code.
    """

    @classmethod
    @cache
    def flags(cls) -> tuple[Option, ...]:
        """The class's own flags, then those that it inherits."""
        declared = {each.name: each.metadata.get("flag") for each in fields(cls)}
        names = dict.fromkeys(name for base in cls.__mro__ for name in get_annotations(base))
        flags = {name: declared.get(name) for name in names}
        return tuple(
            replace(flag, name=name.replace("_", "-")) for name, flag in flags.items() if flag
        )

    @classmethod
    def from_values(cls, values: Values) -> Self:
        """A missing key gets its default and an unknown one is ignored, as in older runs."""
        return cls(**{each.name: values[each.name] for each in fields(cls) if each.name in values})

    def to_values(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in fields(self)}


@dataclass(frozen=True, kw_only=True)
class FormatOptions(Options):
    format: str = option(
        "With json, only JSON goes to standard output.",
        default="table",
        choices=("table", "json"),
        role=Role.HANDLING,
    )

    @property
    def as_json(self) -> bool:
        return self.format == "json"


@dataclass(frozen=True, kw_only=True)
class StoreOptions(Options):
    store: str = option(
        "The folder that holds runs.", path, "results", metavar="DIR", role=Role.HANDLING
    )


@dataclass(frozen=True, kw_only=True)
class VerdictOptions(Options):
    threshold: float = option(
        "The smallest change that counts, in percent.",
        amount,
        2.0,
        metavar="PERCENT",
        role=Role.VERDICT,
    )
    tolerance: float | str | None = option(
        "The regression that a pass must rule out, in percent, or none. Default: 20, or twice the "
        "threshold if that is more.",
        percent_or_none,
        metavar="PERCENT",
        role=Role.VERDICT,
    )
    metric: list[str] = option(
        "The metrics that decide verdicts. Default: each case's primary one.",
        many="list",
        metavar="NAME",
        role=Role.VERDICT,
    )
    fail_on: list[str] = option(
        "Also exit 1 for these.",
        choices=("inconclusive", "skipped", "removed"),
        many="list",
        role=Role.VERDICT,
    )
    accept: list[str] = option(
        "Let these cases be slower by up to this much. A reason may follow.",
        acceptance,
        many="repeated",
        metavar="'GLOB +N%'",
        role=Role.VERDICT,
        local_paths=False,
        for_all_suites=False,
    )
    same_output: bool = option(
        "Fail a case whose sides print different output.",
        switch,
        role=Role.VERDICT,
        for_all_suites=False,
    )


def find_option(options: Iterable[Option], name: str) -> Option | None:
    """The option of this name, however its dashes and letter case are written."""
    key = name.strip().lstrip("-").lower().replace("-", "_")
    return next((option for option in options if option.key == key), None)


def merged(earlier: Values, later: Values) -> dict[str, Any]:
    """Both sets of values. The later wins, and pairs such as those of `--env` are joined."""
    values = {**earlier, **later}
    for key in earlier.keys() & later.keys():
        if isinstance(earlier[key], dict):
            values[key] = earlier[key] | later[key]
    return values


def as_word(value: object) -> str:
    """A TOML or Python value as it would be typed on a command line."""
    return str(value).lower() if isinstance(value, bool) else str(value)
