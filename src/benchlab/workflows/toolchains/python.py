"""Gives each side of a Python project its own environment, which sees the user's dependencies."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from urllib.parse import unquote

from benchlab.engine.sessions import installer_variables
from benchlab.errors import BadInput
from benchlab.targets.local import remove_tree
from benchlab.workflows.git import Checkout
from benchlab.worktree import ENVIRONMENT, WORKTREE, Worktree

TIMEOUT = 300.0

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_BUILT = ("*.cpython-*.so", "*.abi3.so", "*.pypy*.so", "_version.py", "version.py")
_INTERPRETER = re.compile(r"(python|pypy)[\d.]*t?")
_STANDARD_LIBRARY = re.compile(r"/lib(64)?/(python|pypy)3[\d.]+t?(\.zip|/lib-dynload)?$")
_SCRIPT = "{start}\nimport sys\nfrom {module} import {name}\nsys.exit({function}())\n"
_LONGEST_FIRST_LINE = 127


@dataclass(frozen=True, eq=False)
class Distribution:
    name: str
    url: str
    """Where it was installed from, unless that was an index."""
    editable: bool
    folder: str
    record: str
    scripts: dict[str, str]

    @property
    def files(self) -> list[Path]:
        return [Path(line.rsplit(",", 2)[0]) for line in self.record.splitlines()]


@dataclass(frozen=True)
class Interpreter:
    """The user's Python, as `_describe_python.py` sees it."""

    prefix: str
    path: list[str]
    sites: list[str]
    distributions: list[Distribution]


def users_interpreter(words: Iterable[str], start: Path, default: str = "") -> str:
    """The interpreter that a task's words name, or whose scripts they name, or else PATH's."""
    for word in words:
        named = Path(os.path.abspath(start / word) if "/" in word else shutil.which(word) or "/")
        if _INTERPRETER.fullmatch(named.name) and os.access(named, os.X_OK) and named.is_file():
            return str(named)
        if "/" in word and (named.parent.parent / "pyvenv.cfg").exists():
            return str(named.with_name("python"))
    return default or shutil.which("python3") or shutil.which("python") or ""


@dataclass(frozen=True)
class Project:
    tree: Worktree
    files: Sequence[Path]
    users: Interpreter

    @classmethod
    def of(cls, tree: Worktree, files: Sequence[Path]) -> "Project | None":
        """None unless the tree has a package, or the user's Python imports from the checkout."""
        if not tree.python or not any(
            it.suffix == ".py" or it.name in _PROJECT_FILES for it in files
        ):
            return None
        users = _describe(tree.python)
        project = cls(tree, files, users) if users else None
        is_package = any(file.name in _PROJECT_FILES for file in files)
        return project if project and (is_package or project._source_folders) else None

    def make_environment(self) -> dict[str, str]:
        """Make the environment, and return the variables that put commands into it."""
        tree, folder = self.tree, self.tree.root / ENVIRONMENT
        remove_tree(folder)
        done = _run(tree.python, "-m", "venv", "--without-pip", str(folder))
        if done.returncode:
            raise BadInput(f"{tree.python} cannot make an environment: {done.stderr.strip()}")
        site = _site_packages(tree)
        # The name sorts last, so that what the build installs comes before the user's copy.
        (site / "~benchlab.pth").write_text("".join(f"{line}\n" for line in self._path_lines()))
        self._copy_finders(site)
        for distribution in reversed(self.users.distributions):
            for name, target in distribution.scripts.items():
                _write_script(folder / "bin" / name, target)
        _redirect_foreign_pip(folder)
        if not re.search(r"\b(venv|virtualenv|uv)\s", f"{tree.build} "):
            _link_environment(tree)
        environment = f"{WORKTREE}/{ENVIRONMENT}"
        # Another interpreter, such as a session's, finds the side's code through PYTHONPATH.
        search_path = [tree.portable(str(site)), *self._source_folders, *self._usual_folders()]
        variables = {"VIRTUAL_ENV": environment, "PATH": f"{environment}/bin"}
        # These would make uv and pip install into the user's own environment.
        neutral = dict.fromkeys(("UV_PYTHON", "PIP_PYTHON"), f"{environment}/bin/python")
        neutral |= dict.fromkeys(("UV_SYSTEM_PYTHON", "PIP_USER"), "0")
        neutral |= {"PIP_PREFIX": environment, "PIP_TARGET": tree.portable(str(site))}
        variables |= {name: value for name, value in neutral.items() if name in os.environ}
        if os.path.isabs(os.environ.get("UV_PROJECT_ENVIRONMENT", "")):
            variables["UV_PROJECT_ENVIRONMENT"] = environment
        return variables | {"PYTHONPATH": os.pathsep.join(dict.fromkeys(search_path))}

    def install_lines(self) -> list[str]:
        """With no build line, install the project if its sources are not what the user imports."""
        if self.tree.build:
            return []
        folders = {place for each, place in self._own.items() if self._needs_install(each)}
        if not folders and self._is_built_in_place():
            folders = {*self._own.values()} or {Path()}
        return [
            _install_line(folder)
            for folder in sorted(folders)
            if any((self.tree.root / folder / name).exists() for name in _PROJECT_FILES)
        ]

    @cached_property
    def _source_folders(self) -> list[str]:
        """The side's folders in place of those that an editable install puts on Python's path."""
        moved = (self.tree.redirect(entry) for entry in self.users.path)
        return [entry for entry in moved if entry.startswith(WORKTREE)]

    @cached_property
    def _own(self) -> dict[Distribution, Path]:
        """The folder in the checkout of each installed distribution that is the project's own."""
        name = None
        with suppress(OSError, ValueError, KeyError):
            name = tomllib.loads((self.tree.root / "pyproject.toml").read_text())["project"]["name"]
        own = {}
        for distribution in self.users.distributions:
            source = Path("/", unquote(distribution.url.removeprefix("file://"))).resolve()
            if source.is_relative_to(self.tree.repo) and source.is_dir():
                own[distribution] = source.relative_to(self.tree.repo)
            elif name and _normal(distribution.name) == _normal(name):
                own[distribution] = Path()
        return own

    def _needs_install(self, distribution: Distribution) -> bool:
        if any(file.suffix == ".so" for file in distribution.files):
            return True
        if distribution.editable:  # meson-python's loader builds at the first import.
            return any(file.name.endswith("_editable_loader.py") for file in distribution.files)
        is_python = any(file.suffix == ".py" for file in distribution.files)
        return is_python and self._folder_of(distribution) is None

    def _folder_of(self, distribution: Distribution) -> Path | None:
        """The side's folder that holds the sources of an installed distribution's modules."""
        modules = {file.parts for file in distribution.files if file.suffix == ".py"}
        votes = Counter(
            Path(*file.parts[:depth])
            for file in self.files
            for depth in range(len(file.parts))
            if file.parts[depth:] in modules
        )
        return max(votes, key=lambda it: (votes[it], -len(it.parts)), default=None)

    def _is_built_in_place(self) -> bool:
        """Whether the user's packages hold files that only a build makes, as after `pip -e`."""
        repo, root = self.tree.repo, self.tree.root
        folders = {file.parent for file in self.files if file.suffix == ".py"}
        found = (it for folder in folders for name in _BUILT for it in (repo / folder).glob(name))
        lacking = [str(it) for it in found if not (root / it.relative_to(repo)).exists()]
        if any(name.endswith(".so") for name in lacking):
            return True
        return bool(lacking and Checkout(repo).attempt("check-ignore", "--", *lacking).stdout)

    def _usual_folders(self) -> list[str]:
        folders = [*filter(None, map(self._folder_of, self._own))]
        if any(file.parts[0] == "src" and file.suffix == ".py" for file in self.files):
            folders.append(Path("src"))
        return [str(WORKTREE / folder) for folder in (*folders, Path())]

    def _path_lines(self) -> Iterator[str]:
        """The user's path, and then the hooks that the user's `.pth` files start."""
        # An isolated build of pip drops all that a `.pth` file names, even the standard library.
        added = (entry for entry in self.users.path if not _STANDARD_LIBRARY.search(entry))
        yield from (self.tree.expand(self.tree.redirect(entry)) for entry in added)
        # The hook of an install with compiled parts would load those of the user's own build.
        compiled = filter(self._needs_install, self._own)
        unwanted = {file.name for distribution in compiled for file in distribution.files}
        for site in self.users.sites:
            for file in sorted(Path(site).glob("*.pth")):
                lines = (
                    [] if file.name in unwanted else file.read_text(errors="replace").splitlines()
                )
                yield from (self._moved(line, site) for line in lines if line.startswith("import"))

    def _moved(self, code: str, site: str) -> str:
        """A hook of a namespace package reads the variable `sitedir` from its caller."""
        code = code.replace("sys._getframe(1).f_locals['sitedir']", repr(site))
        return self.tree.expand(self.tree.redirect(code))

    def _copy_finders(self, site: Path) -> None:
        """An editable install may map its packages to the checkout in a module of its own."""
        for distribution in self._own:
            if distribution.editable and not self._needs_install(distribution):
                for file in distribution.files:
                    if file.suffix == ".py" and len(file.parts) == 1:
                        code = Path(distribution.folder, file).read_text()
                        moved = self.tree.redirect(code, lambda _: False)
                        (site / file).write_text(self.tree.expand(moved))


def inputs(tree: Worktree, files: Sequence[Path]) -> Iterator[Path]:
    project = Project.of(tree, files)
    for site in map(Path, project.users.sites if project else ()):
        yield from (*site.glob("*.pth"), *site.glob("*-info"))


def finish(tree: Worktree) -> None:
    """Put the installed extensions beside their sources too.

    `python -m` and pytest put the root first on the path, and a package without its extension
    may silently use a fallback.
    """
    _link_environment(tree)
    site = _site_packages(tree)
    for file in site.rglob("*") if any(site.glob("*.dist-info")) else ():
        name = file.relative_to(site)
        if file.is_file() and file.suffix != ".pyc":
            for top in (tree.root, tree.root / "src"):
                is_package = len(name.parts) > 1 and any((top / name.parts[0]).glob("*.py"))
                if is_package and not (top / name).exists():
                    (top / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(file, top / name)


def _link_environment(tree: Worktree) -> None:
    """A task may name the user's environment in the checkout, as in `.venv/bin/pytest`."""
    users = Path(tree.python).parent.parent
    if users.is_relative_to(tree.repo) and (users / "pyvenv.cfg").exists():
        link = tree.root / users.relative_to(tree.repo)
        if not os.path.lexists(link):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(tree.root / ENVIRONMENT)


def _site_packages(tree: Worktree) -> Path:
    folder = tree.root / ENVIRONMENT
    return next(folder.glob("lib/*/site-packages"), folder / "lib")


def _write_script(file: Path, target: str) -> None:
    module, _, function = target.partition("[")[0].replace(" ", "").partition(":")
    if function and not _INTERPRETER.fullmatch(file.name):
        python, name = str(file.with_name("python")), function.partition(".")[0]
        start = f"#!{python}"
        if " " in python or len(start) > _LONGEST_FIRST_LINE:  # The kernel takes no such line.
            start = f"#!/bin/sh\n'''exec' {shlex.quote(python)} \"$0\" \"$@\"\n' '''"
        file.write_text(_SCRIPT.format(start=start, module=module, name=name, function=function))
        file.chmod(0o755)


def _redirect_foreign_pip(environment: Path) -> None:
    """An environment from uv has no pip, and that on PATH would install into another Python."""
    for name in ("pip", "pip3"):
        own, foreign = environment / "bin" / name, shutil.which(name)
        if foreign and not own.exists():
            words = shlex.join([foreign, "--python", str(own.with_name("python"))])
            own.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
            own.chmod(0o755)


def _install_line(folder: Path) -> str:
    """The user's own build tools are tried first, because they need no network."""
    from uv import find_uv_bin

    settings = [f"{name}={value}" for name, value in installer_variables().items()]
    words = ["env", *settings, find_uv_bin(), "pip", "install", "--no-deps", "--reinstall"]
    line = shlex.join([*words, f"./{folder}"])
    return f"{line} --no-build-isolation || {line}"


@cache
def _describe(python: str) -> Interpreter | None:
    """None for an interpreter that does not work, which a project in another language may meet."""
    script = Path(__file__).with_name("_describe_python.py").read_text()
    try:
        described = json.loads(_run(python, "-c", script).stdout.splitlines()[-1])
    except (OSError, ValueError, IndexError):
        return None
    distributions = [Distribution(**each) for each in described.pop("distributions")]
    return Interpreter(**described, distributions=distributions)


def _run(python: str, *words: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [python, "-E", "-B", *words],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        cwd="/",
        timeout=TIMEOUT,
    )


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()
