"""Options, declared once. Flags, help, lab defaults, `--versus` and the docs' tables all come from these."""

import math
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from benchlab.errors import BadInput
from benchlab.text import suggestion

Values = Mapping[str, Any]
"""Option values by `Option.key`. They are plain JSON data, so that a run can store them and resume."""

ON_TARGET = "target:"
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


def switch(text: str) -> bool:
    """A flag that takes no value. In a lab file or `--versus` it is true or false."""
    word = text.strip().lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        raise ValueError("true or false")
    return word in ("true", "yes", "on", "1")


def cpu_list(text: str) -> list[int]:
    """`0-3,6` as `[0, 1, 2, 3, 6]`."""
    cpus: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,4})\s*(?:-\s*([0-9]{1,4})\s*)?", part)
        if not match or not int(match[1]) <= int(match[2] or match[1]) <= MAX_CPU:
            raise ValueError("a list of CPUs such as 0-3,6")
        cpus.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    return sorted(cpus)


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
    many: Literal["list", "repeated", "pairs"] | None = None
    """`list` takes `a,b` or `a b`; `repeated` keeps commas; `pairs` collects `KEY=VALUE` into a dict."""
    positional: bool = False
    """A positional argument is required unless it has a default."""
    metavar: str | None = None

    @property
    def key(self) -> str:
        return self.name.replace("-", "_")

    @property
    def spelling(self) -> str:
        return self.placeholder if self.positional else f"--{self.name}"

    @property
    def placeholder(self) -> str:
        usual = (
            "KEY=VALUE"
            if self.many == "pairs"
            else "PATH"
            if self.kind is path
            else self.key.upper()
        )
        return self.metavar or "|".join(self.choices) or usual

    def convert(self, words: Iterable[str], base: Path) -> Any:
        """The value of these words. Relative paths start at `base`; of a single value the last word counts."""
        if self.many == "pairs":
            return dict(self._pair(word) for word in words)
        if self.many == "list":
            parts = [part.strip() for word in words for part in word.split(",") if part.strip()]
            if not parts:
                raise BadInput(f"{self.spelling} needs at least one value.")
            return [self._one(part, base) for part in parts]
        values = [self._one(word, base) for word in words]
        return values if self.many else values[-1]

    def initial(self, base: Path) -> Any:
        """The value when nobody gives one."""
        if self.default is None:
            return (
                {}
                if self.many == "pairs"
                else []
                if self.many
                else False
                if self.kind is switch
                else None
            )
        if self.many:
            return dict(self.default) if self.many == "pairs" else list(self.default)
        return self._one(self.default, base) if self.kind is path else self.default

    def _pair(self, word: str) -> tuple[str, str]:
        key, equals, value = word.partition("=")
        if not equals or not key.strip():
            raise BadInput(f"{self.spelling} takes {self.placeholder}, not '{word}'.")
        return key.strip(), value

    def _one(self, word: str, base: Path) -> Any:
        if self.choices:
            word = word.strip().lower()
            if word not in self.choices:
                raise BadInput(
                    f"{self.spelling} cannot be '{word}'. {suggestion(word, self.choices)}"
                )
        try:
            value = self.kind(word)
        except ValueError as error:
            raise BadInput(f"{self.spelling} takes {error}, not '{word}'.") from error
        return (
            os.path.abspath(base / value)
            if self.kind is path and on_target(value) is None
            else value
        )


def find_option(options: Iterable[Option], name: str) -> Option | None:
    """The option of this name, however its dashes and letter case are written."""
    key = name.strip().lstrip("-").lower().replace("-", "_")
    return next((option for option in options if option.key == key), None)
