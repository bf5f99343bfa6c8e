"""The lab file: defaults for each suite's options, and names for targets and pools."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.options import Option, find_option
from benchlab.paths import CHECKOUT
from benchlab.targets.names import NamedTargets
from benchlab.text import suggestion
from benchlab.tomlfile import read_toml, word


@dataclass(frozen=True)
class Lab(NamedTargets):
    """A checked lab file. Without one, everything is empty."""

    suites: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def defaults(self, suite: str, options: Sequence[Option]) -> dict[str, Any]:
        """The values that `[suites.<suite>]` gives to these options."""
        values = {}
        for name, setting in self.suites.get(suite, {}).items():
            place = f"{self.path}: [suites.{suite}]"
            if not (option := find_option(options, name)):
                hint = suggestion(name, (option.name for option in options))
                raise BadInput(f"{place}: unknown key '{name}'. {hint}")
            try:
                if words := _words(setting, option):
                    values[option.key] = option.convert(words, self.folder)
            except BadInput as error:
                raise BadInput(f"{place} {name}: {error}") from error
        return values

    @property
    def folder(self) -> Path:
        """Where the file's relative paths start."""
        return self.path.parent if self.path else Path.cwd()


def load_lab() -> Lab:
    """The file that `BENCHLAB_LAB` names, or else `lab.toml` in the current folder or the checkout."""
    if named := os.environ.get("BENCHLAB_LAB"):
        return read_lab(Path(named).absolute())
    found = [at / "lab.toml" for at in (Path.cwd(), CHECKOUT) if at and (at / "lab.toml").exists()]
    return read_lab(found[0]) if found else Lab()


def read_lab(path: Path) -> Lab:
    document = read_toml(path, "lab")
    suites = {name.strip().lower(): table for name, table in document.get("suites", {}).items()}
    return Lab(path, document.get("targets", {}), document.get("pools", {}), suites)


def _words(setting: Any, option: Option) -> list[str]:
    if isinstance(setting, dict):
        if option.many != "pairs":
            raise BadInput("this cannot be a table.")
        return [f"{key}={word(value)}" for key, value in setting.items()]
    if isinstance(setting, list):
        words = [word(item) for item in setting]
        return words if option.many or not words else [",".join(words)]
    return [word(setting)]
