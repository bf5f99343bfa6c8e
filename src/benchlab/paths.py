"""Where benchlab's own files are, in a checkout and in an installed wheel."""

import os
import shlex
import shutil
import sys
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
CHECKOUT = None if (PACKAGE / "_data").is_dir() else PACKAGE.parents[1]
DATA = CHECKOUT or PACKAGE / "_data"
"""Holds `docker/`, `examples/`, `remote/`, `schemas/`, and the files that `run` needs."""


def cache_folder() -> Path:
    """The folder for files that can be made again."""
    named = os.environ.get("BENCHLAB_CACHE")
    if named:
        return Path(named).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "benchlab"


def shown(path: Path) -> str:
    """A path as short as it can be written from the current folder without `..`."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def own_command() -> str:
    """How the user starts benchlab, for command lines that they will paste."""
    if shutil.which("benchlab"):
        return "benchlab"
    if CHECKOUT:
        return shlex.quote(os.path.join(".", shown(CHECKOUT / "run")))
    return shlex.join([sys.executable, "-m", "benchlab"])


def tree_size(top: Path) -> int:
    """The bytes in all files below a folder."""
    files = (os.path.join(folder, name) for folder, _, names in os.walk(top) for name in names)
    return sum(os.lstat(file).st_size for file in files)
