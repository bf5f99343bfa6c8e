"""A side's root and build, and every translation of paths into and out of that root."""

import json
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from benchlab.options import WORKTREE as WORKTREE

T = TypeVar("T")

ENVIRONMENT = ".benchlab-env"
"""The folder in a root into which its build installs: a Python environment, and `bin`."""

_REST_OF_PATH = r"(?![\w.-])([^\s:;,'\"|&<>()]*)"
_UNMOVED_VARIABLE = re.compile(r"HOME|OLDPWD|PWD|TMPDIR|_|(BENCHLAB|XDG)_\w+")
_TOOL_VARIABLE = re.compile(r"HOME|ROOT|PREFIX|CACHE|ENV|TOOLCHAIN")
"""A variable with such a name points to a tool or a cache, and not to a build's output."""


@dataclass(frozen=True)
class Built:
    """What a worktree's build did."""

    products: frozenset[str]
    """The files that it made or changed, relative to the root."""
    started: int
    ended: int
    """The times are in nanoseconds, as a file's `st_ctime_ns` is."""


@dataclass(frozen=True)
class Worktree:
    """A revision in a folder of its own, with all that is needed to make it again."""

    root: Path
    repo: Path
    """The user's checkout."""
    revision: str = ""
    """A commit's hash, followed by `-dirty-` and a digest if there are uncommitted changes."""
    build: str = ""
    python: str = ""
    """The user's interpreter, whose packages the side's own environment sees."""
    borrowed: Sequence[str] = ()
    """The checkout's files that the task names. They stand in where the revision lacks them."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Folders outside the checkout that the sides must not share, and their paths in the root."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """The toolchains' settings. A search path comes before the user's own."""
    made: int = 0
    """When the build began, which tells it from a later one in the same root."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Worktree":
        known = {key: stored[key] for key in cls.__dataclass_fields__ if key in stored}
        return cls(**{**known, "root": Path(stored["folder"]), "repo": Path(stored["repo"])})

    def to_json(self) -> dict[str, Any]:
        stored = asdict(self)
        return {"folder": str(stored.pop("root")), **stored, "repo": str(self.repo)}

    @property
    def build_file(self) -> Path:
        """The file beside the root that holds `Built`."""
        return self.root.with_name(f"{self.root.name}.built")

    @property
    def links(self) -> Path:
        """The folder beside the root with a record of each link command of its build."""
        return self.root.with_name(f"{self.root.name}.links")

    def built(self) -> Built | None:
        """None in a dry run, and on a lab host, which gets only the files that the task names."""
        if not self.revision or not self.build_file.is_file():
            return None
        stored = json.loads(self.build_file.read_bytes())
        return Built(frozenset(stored["products"]), stored["started"], stored["ended"])

    def portable(self, data: T, name: str = WORKTREE) -> T:
        """JSON data with `name` in place of the root."""
        whole_root = re.compile(rf"{re.escape(str(self.root))}(?![\w.-])")
        return map_text(data, lambda text: whole_root.sub(name, text))

    def expand(self, data: T, *, but: Collection[str] = ()) -> T:
        """JSON data with the root in place of `{worktree}`, but not under the keys in `but`."""
        return map_text(data, lambda text: text.replace(WORKTREE, str(self.root)), but)

    def redirect(self, text: str, stays: Callable[[Path], bool] = os.path.lexists) -> str:
        """Text in which each path into the checkout starts with `{worktree}` instead.

        A path that the side lacks is left alone if it `stays`: by default, if the checkout has it.
        That is so for ignored data, and for the user's own virtual environment.
        """
        places = {str(self.repo): "", **self.aliases}

        def replace(match: re.Match[str]) -> str:
            inside = f"/{places[match[1]]}".rstrip("/") + match[2]
            is_lacking = not os.path.lexists(f"{self.root}{inside}")
            is_in_a_side = self.root != self.repo and match[0].startswith(f"{self.root.parent}/")
            is_only_the_users = is_lacking and not places[match[1]] and stays(Path(match[0]))
            if is_only_the_users or (is_in_a_side and self.root.is_relative_to(self.repo)):
                return match[0]
            return WORKTREE + inside

        folders = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
        return re.sub(rf"(?:(?<![\w./}}-])|(?<=-[IL]))({folders}){_REST_OF_PATH}", replace, text)

    def environment(
        self, inherited: Mapping[str, str], *, building: bool = False
    ) -> dict[str, str]:
        """The changes that make a command with these variables use this side."""
        changed = {
            name: self._redirect_variable(name, value, building)
            for name, value in inherited.items()
            if not _UNMOVED_VARIABLE.fullmatch(name)
        }
        for name, value in self.variables.items():
            if name.endswith("PATH") and changed.get(name):
                entries = dict.fromkeys([*changed[name].split(os.pathsep), value])
                value = os.pathsep.join(sorted(entries, key=lambda entry: WORKTREE not in entry))
            changed[name] = value
        return self.expand(
            {name: value for name, value in changed.items() if value != inherited.get(name)}
        )

    def _redirect_variable(self, name: str, value: str, building: bool) -> str:
        if name.endswith("PATH") and name != "GOPATH":
            # The side's folder may be made later, by the build or by a setup.
            entries = []
            for entry in value.split(os.pathsep):
                own, shared = self.redirect(entry, lambda _: False), self.redirect(entry)
                entries += [own] if own == shared else [own, shared]
            return os.pathsep.join(entries)
        if building and not _TOOL_VARIABLE.search(name):
            return self.redirect(value, Path.is_file)  # A folder may be where the build writes.
        return self.redirect(value)


def map_text(data: T, change: Callable[[str], str], but: Collection[str] = ()) -> T:
    """JSON data with each text changed, but not the keys, nor anything under the keys in `but`."""
    if isinstance(data, Mapping):
        items = data.items()
        return cast(T, {key: it if key in but else map_text(it, change, but) for key, it in items})
    if isinstance(data, list | tuple):
        return cast(T, [map_text(item, change, but) for item in data])
    return cast(T, change(data)) if isinstance(data, str) else data
