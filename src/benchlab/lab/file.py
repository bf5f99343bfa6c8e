"""The lab file: defaults for each suite's options, and names for targets and pools."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchlab.errors import BadInput
from benchlab.options import Option, find_option
from benchlab.paths import CHECKOUT
from benchlab.targets.address import NamedTargets
from benchlab.text import suggestion
from benchlab.tomlfile import read_toml


@dataclass(frozen=True)
class Lab(NamedTargets):
    """A checked lab file. Without one, everything is empty."""

    suites: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def defaults(self, suite: str, options: Sequence[Option]) -> dict[str, Any]:
        """The values that `[suites.<suite>]` gives to these options."""
        values = {}
        for name, setting in self.suites.get(suite, {}).items():
            place = f"{self.path}: [suites.{suite}]"
            option = find_option(options, name)
            if not option:
                hint = suggestion(name, (option.name for option in options))
                raise BadInput(f"{place}: unknown key '{name}'. {hint}")
            try:
                value = option.read(setting, self.folder)
            except BadInput as error:
                raise BadInput(f"{place} {name}: {error}") from error
            if value is not None:
                values[option.key] = value
        return values

    @property
    def folder(self) -> Path:
        """Where the file's relative paths start."""
        return self.path.parent if self.path else Path.cwd()


def load_lab() -> Lab:
    """The file that `BENCHLAB_LAB` names, or else `lab.toml` here or in the checkout."""
    named = os.environ.get("BENCHLAB_LAB")
    if named:
        return read_lab(Path(named).absolute())
    for folder in (Path.cwd(), CHECKOUT):
        if folder and (folder / "lab.toml").exists():
            return read_lab(folder / "lab.toml")
    return Lab()


def read_lab(path: Path) -> Lab:
    document = read_toml(path, "lab")
    suites = {name.strip().lower(): table for name, table in document.get("suites", {}).items()}
    return Lab(path, document.get("targets", {}), document.get("pools", {}), suites)
