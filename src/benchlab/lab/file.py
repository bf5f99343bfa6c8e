"""The lab file and the project file: defaults for suites' options, and names for targets.

The project file also says what a repository builds and measures, and has rules for single cases.
"""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchlab.acceptance import Acceptance
from benchlab.errors import BadInput
from benchlab.options import Option, Values, find_option, merged
from benchlab.paths import CHECKOUT
from benchlab.targets.address import NamedTargets
from benchlab.text import read_text, suggestion
from benchlab.tomlfile import parse_toml, read_toml

PROJECT_FILE = "benchlab.toml"


@dataclass(frozen=True)
class SettingsFile(NamedTargets):
    """What both files may hold, checked. Without a file, everything is empty."""

    suites: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    def own_defaults(self, suite: str, options: Sequence[Option]) -> dict[str, Any]:
        """The values that this file's `[suites.<suite>]` gives to these options."""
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


@dataclass(frozen=True)
class Project(SettingsFile):
    build: str | None = None
    tasks: Sequence[str] = ()
    base: str | None = None
    rules: Sequence[Values] = ()
    """The tables of `[[rules]]`, as a run stores them and `analysis.rule.Rule` reads them."""
    accepted: Mapping[str, Sequence[Acceptance]] = field(default_factory=dict)
    """The slowdowns that were accepted after the fact, by their commits."""


@dataclass(frozen=True)
class Lab(SettingsFile):
    """The lab file, which wins over the project file. The targets and pools are those of both."""

    project: Project = field(default_factory=Project)

    def defaults(self, suite: str, options: Sequence[Option]) -> dict[str, Any]:
        return merged(self.project.own_defaults(suite, options), self.own_defaults(suite, options))

    @property
    def files(self) -> tuple[str | None, str | None]:
        """The lab file, and the project file if it names targets. `reread_lab` takes them."""
        project = self.project.path if self.project.targets or self.project.pools else None
        return str(self.path) if self.path else None, str(project) if project else None


def load_lab(project: Project | None = None) -> Lab:
    """The file that `BENCHLAB_LAB` names, or else `lab.toml` here or in the checkout.

    Under it lies `project`, by default that of the repository around the current folder.
    """
    project = project or find_project(Path.cwd())
    named = os.environ.get("BENCHLAB_LAB")
    if named:
        return read_lab(Path(named).absolute(), project)
    places = (folder / "lab.toml" for folder in (Path.cwd(), CHECKOUT) if folder)
    return read_lab(next(filter(Path.exists, places), None), project)


def reread_lab(lab: str | None, project: str | None) -> Lab:
    """The names of targets for a run that goes on later, or in another process."""
    return read_lab(Path(lab) if lab else None, _read_project(Path(project)) if project else None)


def read_lab(path: Path | None, project: Project | None = None) -> Lab:
    project = project or Project()
    document = read_toml(path, "lab") if path else {}
    targets = {**project.targets, **document.get("targets", {})}
    pools = {**project.pools, **document.get("pools", {})}
    for name in document.get("targets", {}).keys() - document.get("pools", {}).keys():
        pools.pop(name, None)  # A pool would win over the lab file's target of its name.
    return Lab(path, targets, pools, _suites(document), project)


def without_overruled(rules: Sequence[Values], flags: Collection[str]) -> list[Values]:
    """The rules without the settings that these flags give, because flags win."""
    keys = {"metrics" if flag == "metric" else flag for flag in flags}
    return [{key: table[key] for key in table if key not in keys} for table in rules]


def top_of_repository(folder: Path) -> Path:
    """The top of the repository around a folder. Outside any, the folder itself."""
    return next((each for each in (folder, *folder.parents) if (each / ".git").exists()), folder)


def find_project(folder: Path) -> Project:
    path = top_of_repository(folder) / PROJECT_FILE
    return _read_project(path) if path.exists() else Project()


def _read_project(path: Path) -> Project:
    return parse_project(read_text(path), path)


def parse_project(text: str, path: Path) -> Project:
    document = parse_toml(text, path, "project")
    table = document.get("project", {})
    return Project(
        path,
        document.get("targets", {}),
        document.get("pools", {}),
        _suites(document),
        build=table.get("build"),
        tasks=_as_list(table.get("task", [])),
        base=table.get("base"),
        rules=list(map(_rule, document.get("rules", ()))),
        accepted=_accepted(document.get("accepted", {}), path),
    )


def _accepted(table: Values, path: Path) -> dict[str, list[Acceptance]]:
    accepted = {}
    for commit, texts in table.items():
        try:
            accepted[commit] = list(map(Acceptance.parse, _as_list(texts)))
        except ValueError as error:
            raise BadInput(f"{path}: [accepted] {commit} takes {error}.") from None
    return accepted


def _suites(document: Values) -> dict[str, Values]:
    return {name.strip().lower(): table for name, table in document.get("suites", {}).items()}


def _rule(table: Values) -> Values:
    return {**table, **{key: _as_list(table[key]) for key in ("cases", "metrics") if key in table}}


def _as_list(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value
