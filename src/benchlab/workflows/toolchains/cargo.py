"""Gives each side its own folders for cargo, where the user's settings name one for all."""

import os
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from benchlab.worktree import WORKTREE, Worktree

_VARIABLES = {
    "target-dir": ("CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"),
    "build-dir": ("CARGO_BUILD_BUILD_DIR",),
}
"""The keys of cargo's table `build`, and the variables that overrule them."""


def shared_folders() -> dict[str, str]:
    """The target folders that the user's settings name, by which a task may name a program."""
    return {str(folder): "target" for key, folder in _settings([]) if key == "target-dir"}


def variables(tree: Worktree) -> dict[str, str]:
    found = {}
    for key, folder in _settings([tree.root, *tree.root.parents]):
        if not folder.is_relative_to(tree.root):
            found[_VARIABLES[key][0]] = f"{WORKTREE}/target"
    return found


def _settings(folders: list[Path]) -> Iterator[tuple[str, Path]]:
    """The folders that variables name, or the files in cargo's home and in these folders."""
    for key, names in _VARIABLES.items():
        values = (os.environ.get(name, "") for name in names)
        yield from ((key, Path(value)) for value in values if value.startswith(("/", "..", "{")))
    home = Path(os.environ.get("CARGO_HOME") or os.path.expanduser("~/.cargo"))
    for place in (home, *(folder / ".cargo" for folder in folders)):
        for file in (place / "config.toml", place / "config"):
            with suppress(OSError, ValueError):  # Cargo itself will report a broken file.
                table = tomllib.loads(file.read_text()).get("build", {})
                for key in _VARIABLES.keys() & table.keys():
                    yield key, Path(os.path.normpath(place.parent / table[key]))
