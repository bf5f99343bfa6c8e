"""The conditions of a build: all outside its worktree that may change what it makes."""

import glob
import hashlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from benchlab.masking.secrets import known, variables_in
from benchlab.workflows import toolchains
from benchlab.workflows.git import Checkout
from benchlab.worktree import WORKTREE, Worktree

VERSION_TIMEOUT = 60.0

FileState = tuple[str, int, int, int]
"""A file's path, inode, size and date."""

_TERMINALS_VARIABLE = re.compile(
    r"_|PWD|OLDPWD|SHLVL|COLUMNS|LINES|WINDOWID|STY|GPG_TTY|DISPLAY|DBUS_SESSION_BUS_ADDRESS"
    r"|(BENCHLAB|SSH|TERM|TMUX|XDG_SESSION|VSCODE|ITERM|KITTY|GNOME_TERMINAL)(_\w+)?"
)
"""Every variable counts but these, which only tell one terminal from the next."""
_SETTINGS = (
    *("/etc/ld.so.cache", "/etc/alternatives", "/usr/local/include/*", "/usr/local/lib/*"),
    *("/var/lib/dpkg/status", "/var/lib/rpm/*.sqlite", "/lib/apk/db/installed"),
    *("/var/lib/pacman/local", "$CONDA_PREFIX/conda-meta", "~/.conan2/profiles/*", "~/.bazelrc"),
    *("~/.cargo/config*", "$CARGO_HOME/config*", "~/.config/go/env", "~/.npmrc", "~/.R/Makevars"),
    *("~/.config/pip/pip.conf", "~/.config/uv/uv.toml", "~/.cabal/config"),
    *("~/.m2/settings.xml", "~/.gradle/gradle.properties"),
)
"""The system's lists of packages, and the usual tools' own settings."""
_COMPILERS = {
    "cc": "--version",
    "c++": "--version",
    "clang": "--version",
    "rustc": "--version",
    "go": "version",
    "javac": "-version",
    "node": "--version",
    "python3": "--version",
}
_PROXIES = ("rustup", "ccache", "sccache", "distcc", "mise", "volta-shim")
_PATH = re.compile(r"""[^\s:;,='"|&<>()]*/[^\s:;,='"|&<>()]+""")
_FLAGS_VARIABLE = re.compile(r"^(CC|CXX|LD)$|FLAGS|TOOLCHAIN")
_GIT_SETTINGS = r"^(core|filter|lfs|submodule)\."


def conditions_of(tree: Worktree, variables: Mapping[str, str]) -> str:
    """A digest of the conditions under which a checked-out tree would be built now."""
    repo = Checkout(tree.repo)
    parts: list[object] = [
        repo.attempt("config", "--get-regexp", _GIT_SETTINGS).stdout,
        repo.run("for-each-ref", "refs/tags"),
        _states(map(str, toolchains.inputs(tree))),
        [tree.revision, tree.python, tree.aliases],
    ]
    known().recover(variables_in(tree.build))  # The line may be that of a stored run.
    line = known().unmask(tree.build)
    env = {name: it for name, it in os.environ.items() if not _TERMINALS_VARIABLE.fullmatch(name)}
    env |= variables
    folders = dict.fromkeys(map(os.path.realpath, filter(os.path.isabs, os.get_exec_path())))
    patterns = [os.path.expandvars(os.path.expanduser(pattern)) for pattern in _SETTINGS]
    patterns += [f"{glob.escape(folder)}/*" for folder in folders]
    files = [file for pattern in patterns for file in glob.glob(pattern)]
    outside = (file for file in files if not file.startswith(f"{tree.repo}/"))
    parts += [line, sorted(env.items()), _states(outside), list(_hidden_versions(tree))]
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def named_inputs(tree: Worktree) -> list[FileState]:
    """The files outside a built tree that its build line or the tools' flags name.

    They may be scripts, toolchain files or libraries. A file that the build wrote is no input.
    """
    flags = [it for name, it in os.environ.items() if _FLAGS_VARIABLE.search(name)]
    words = _PATH.findall(os.path.expandvars(" ".join([known().unmask(tree.build), *flags])))
    paths = (os.path.expanduser(re.sub(r"^-[IL]", "", word)) for word in words)
    named = [path for path in paths if os.path.isabs(path) and WORKTREE not in tree.redirect(path)]
    files = [*filter(os.path.isfile, named), *(it for path in named for it in _sources_in(path))]
    return [state for state in _states(files) if state[-1] < tree.made]


def are_unchanged(states: Sequence[FileState]) -> bool:
    return _states(state[0] for state in states) == list(map(tuple, states))


def _sources_in(folder: str) -> list[str]:
    return glob.glob(f"{glob.escape(folder)}/*.[ha]") + glob.glob(f"{glob.escape(folder)}/*.so")


def _states(files: Iterable[str]) -> list[FileState]:
    states = []
    for file in sorted(files):
        with suppress(OSError):
            status = os.stat(file)
            states.append((file, status.st_ino, status.st_size, status.st_mtime_ns))
    return states


def _hidden_versions(tree: Worktree) -> Iterator[str]:
    """The versions of the compilers behind rustup, pyenv and the like, which choose by folder."""
    env = os.environ | {"RUSTUP_AUTO_INSTALL": "0"}
    for name, flag in _COMPILERS.items():
        program = shutil.which(name)
        if program and tree.build and _is_proxy(Path(program)):
            with suppress(OSError, subprocess.TimeoutExpired):
                yield subprocess.run(
                    [program, flag],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    errors="replace",
                    cwd=tree.root,
                    env=env,
                    timeout=VERSION_TIMEOUT,
                ).stdout


def _is_proxy(program: Path) -> bool:
    if program.resolve().name in _PROXIES or program.with_name("rustup").exists():
        return True
    with suppress(OSError), program.open("rb") as content:
        return content.read(2) == b"#!"
    return False
