"""Sets the usual toolchains up for a side, so that it shares no build folder or install."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchlab.workflows.git import Checkout
from benchlab.workflows.toolchains import cargo, node, python
from benchlab.workflows.toolchains.python import users_interpreter as users_interpreter
from benchlab.worktree import ENVIRONMENT, WORKTREE, Worktree

_INSTALL_FOLDERS = {"Cargo.toml": ("CARGO_INSTALL_ROOT", ""), "go.mod": ("GOBIN", "/bin")}
"""The variable that says where a project with such a file is installed, and its subfolder."""


def aliases(repo: Path) -> dict[str, str]:
    """The value of `Worktree.aliases`: cargo's folders, and the checkout as the shell spells it."""
    found = cargo.shared_folders()
    shown = Path(os.environ.get("PWD", repo))
    for folder in (shown, *shown.parents):
        if folder.is_absolute() and folder != repo and folder.resolve() == repo:
            found[str(folder)] = ""
    return found


def build_aliases(tree: Worktree) -> dict[str, str]:
    """Further aliases for the build line, which must not install into the user's environment."""
    if "VIRTUAL_ENV" not in tree.variables:
        return {}
    folder = Path(tree.python).parent
    programs = [*folder.glob("python*"), *folder.glob("pip*"), folder / "activate"]
    own = (it for it in programs if (tree.root / ENVIRONMENT / "bin" / it.name).exists())
    return {str(program): f"{ENVIRONMENT}/bin/{program.name}" for program in own}


def inputs(tree: Worktree) -> Iterator[Path]:
    """The files and folders of the user's from which `set_up` takes a side's dependencies."""
    files = _files_of(tree)
    yield from python.inputs(tree, files)
    yield from node.inputs(tree, files)


def set_up(tree: Worktree) -> tuple[Worktree, list[str]]:
    """Prepare a checked-out tree. Returns it with its variables, and the lines that install."""
    files = _files_of(tree)
    names = {file.name for file in files}
    variables = cargo.variables(tree) if "Cargo.toml" in names else {}
    for name in names & _INSTALL_FOLDERS.keys():
        variable, subfolder = _INSTALL_FOLDERS[name]
        variables[variable] = f"{WORKTREE}/{ENVIRONMENT}{subfolder}"
        variables["PATH"] = f"{WORKTREE}/{ENVIRONMENT}/bin"
    if "go.mod" in names and shutil.which("go"):
        variables["GOFLAGS"] = _go_flags()
    installs = node.set_up(tree, files)
    project = python.Project.of(tree, files)
    if project:
        variables |= project.make_environment()
        installs += project.install_lines()
    (tree.root / ".git/info/exclude").write_text(f"/{ENVIRONMENT}\n")
    return replace(tree, variables=variables), installs


def finish(tree: Worktree) -> None:
    """Complete a tree whose build has ended."""
    if "VIRTUAL_ENV" in tree.variables:
        python.finish(tree)


def _go_flags() -> str:
    """Go stamps a program with the commit and its state, which would move its data on one side."""
    asked = subprocess.run(
        ["go", "env", "GOFLAGS"], capture_output=True, errors="replace", cwd="/", timeout=60
    )
    return f"-buildvcs=false {asked.stdout}".strip()


def _files_of(tree: Worktree) -> list[Path]:
    """The tracked files, and what is at the top, where a new project's files may be untracked."""
    tracked = Checkout(tree.root).entries("ls-files", "-z")
    return list(map(Path, {*tracked, *os.listdir(tree.root)}))
