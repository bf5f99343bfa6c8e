"""Gives each side the user's `node_modules`, in which the workspaces' links lead to its own."""

import filecmp
import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchlab.targets.local import remove_tree
from benchlab.worktree import Worktree

_INSTALLS = {
    "package-lock.json": "npm ci",
    "npm-shrinkwrap.json": "npm ci",
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install --frozen-lockfile",
    "bun.lock": "bun install --frozen-lockfile",
}
"""The line that installs exactly what each kind of lock file lists."""
_INSTALL_MARKS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml")
_INSTALLING = re.compile(r"\b(p?npm|yarn|bun)\b[^;&|]* (ci|i|install)\b|\byarn *($|[;&|])")
_CACHES = shutil.ignore_patterns(".cache", ".vite")
_SLACK_SECONDS = 2
"""A lock file may be this much newer than the install that wrote it."""


def inputs(tree: Worktree, files: Sequence[Path]) -> Iterator[Path]:
    for package in _packages(tree, files):
        modules = tree.repo / package / "node_modules"
        yield from (modules / name for name in (*_INSTALL_MARKS, *os.listdir(modules)))


def set_up(tree: Worktree, files: Sequence[Path]) -> list[str]:
    """Copy the dependencies. Where a side needs others, return the lines that install them."""
    if _INSTALLING.search(tree.build):
        return []
    installs: dict[Path, str] = {}
    for package in _packages(tree, files):
        lock = next((name for name in _INSTALLS if (tree.root / package / name).exists()), None)
        if lock and not _is_installed(tree, package / lock):
            installs[package] = f"cd {shlex.quote(str(package))} && {_INSTALLS[lock]}"
        elif lock or installs.keys().isdisjoint(package.parents):
            _copy(tree, package / "node_modules")
    return list(installs.values())


def _packages(tree: Worktree, files: Sequence[Path]) -> list[Path]:
    """The packages for which the user has installed dependencies that are not tracked."""
    tracked = {file.parent.parent for file in files if "node_modules" in file.parts}
    folders = (file.parent for file in files if file.name == "package.json")
    return sorted(
        folder
        for folder in folders
        if (tree.repo / folder / "node_modules").is_dir()
        and "node_modules" not in folder.parts
        and folder / "node_modules" not in tracked
    )


def _is_installed(tree: Worktree, lock: Path) -> bool:
    """Whether the user's dependencies are those of a side's lock file."""
    users = tree.repo / lock
    if not users.exists() or not filecmp.cmp(users, tree.root / lock, shallow=False):
        return False
    marks = filter(Path.exists, (users.parent / "node_modules" / name for name in _INSTALL_MARKS))
    return all(mark.stat().st_mtime + _SLACK_SECONDS >= users.stat().st_mtime for mark in marks)


def _copy(tree: Worktree, modules: Path) -> None:
    """Links would not do, because a linked package looks for the others where it really lies."""
    copy = tree.root / modules
    remove_tree(copy)
    shutil.copytree(tree.repo / modules, copy, symlinks=True, ignore=_CACHES, dirs_exist_ok=True)
    for link in (it for it in (*copy.glob("*"), *copy.glob("@*/*")) if it.is_symlink()):
        target = (tree.repo / link.relative_to(tree.root)).resolve()
        link.unlink()
        if target.is_relative_to(tree.repo):
            target = Path(os.path.relpath(tree.root / target.relative_to(tree.repo), link.parent))
        link.symlink_to(target)
