"""Each suite's nox session: an environment that is made once for a set of requirements."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchlab.engine.inputs import host_digests
from benchlab.errors import BadInput, LabFault
from benchlab.paths import CHECKOUT, PACKAGE, cache_folder
from benchlab.suites.base import Needs
from benchlab.targets.base import Command, Settings
from benchlab.targets.local import LocalTarget

INSTALL_TIMEOUT = 3600.0
STAMP = "benchlab-session.json"
"""Written into a session's folder when it is complete."""

NOX_SESSION = "BENCHLAB_NOX_SESSION"
"""The variable in which the noxfile names the environment that nox made for this task."""

_PIP_TO_UV = {
    "PIP_INDEX_URL": "UV_DEFAULT_INDEX",
    "PIP_EXTRA_INDEX_URL": "UV_INDEX",
    "PIP_CERT": "SSL_CERT_FILE",
}
_UNSOLVABLE = ("No solution found", "Failed to parse", "Distribution not found", "Failed to build")


@dataclass(frozen=True)
class Session:
    """A complete environment. `run.json` has these fields under `session`."""

    name: str
    folder: str
    python: str
    """The version, such as `3.11.7`."""
    packages: dict[str, str]

    @property
    def interpreter(self) -> str:
        return f"{self.folder}/bin/python"

    def variables(self, environment: Mapping[str, str]) -> dict[str, str]:
        """The changes that put a command with this environment into the session.

        The session's programs come before the caller's, and after those that an `init` line added.
        """
        callers_path = os.environ.get("PATH", os.defpath)
        with_session = f"{self.folder}/bin{os.pathsep}{callers_path}"
        variables = {
            "BENCHLAB_SESSION": self.folder,
            "PATH": environment.get("PATH", os.defpath).replace(callers_path, with_session, 1),
        }
        if environment.get("VIRTUAL_ENV") == os.environ.get("VIRTUAL_ENV"):
            variables["VIRTUAL_ENV"] = self.folder
        return variables


def key_of(needs: Needs) -> str:
    """Changes with anything that would make a session stale."""
    local_packages = host_digests(filter(os.path.isabs, map(_location, needs.requirements)))
    python = needs.python or (os.path.realpath(sys.executable), sys.version)
    key = json.dumps([sorted(needs.requirements), local_packages, python, str(PACKAGE)])
    return hashlib.sha256(key.encode()).hexdigest()[:12]


def find(name: str, needs: Needs, *, keyed_only: bool = False) -> Session | None:
    """The complete session that holds what is needed, whether `nox -s NAME` or benchlab made it.

    `keyed_only` leaves out the first kind. The paths of the second all have one length, so that
    the sides of an A/B run get environments of one size.
    """
    key = key_of(needs)
    folders = [_keyed_folder(name, key)]
    if not keyed_only and os.environ.get(NOX_SESSION):
        folders.insert(0, Path(os.environ[NOX_SESSION]))
    elif not keyed_only and needs.requirements:
        folders.append(_home() / name)
    for folder in folders:
        if (folder / STAMP).exists() and (folder / "bin" / "python").exists():
            stamp = json.loads((folder / STAMP).read_bytes())
            if stamp.get("key") == key:
                return Session(name, str(folder), stamp["python"], stamp["packages"])
    return None


def ensure(
    name: str, needs: Needs, notify: Callable[[str], None], *, keyed_only: bool = False
) -> Session:
    """The session that holds what is needed. nox makes it if there is none."""
    session = find(name, needs, keyed_only=keyed_only)
    if session:
        return session
    key = key_of(needs)
    folder = _keyed_folder(name, key)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # The holder of the lock is bound by INSTALL_TIMEOUT.
        session = find(name, needs, keyed_only=True)
        if session:
            return session
        notify(", ".join([f"nox: making the session {name}", *needs.requirements]))
        _run_nox(needs, folder)
        return complete(name, folder, key)


def complete(name: str, folder: Path, key: str) -> Session:
    """Give a new environment the running copy of benchlab, and stamp it."""
    (site_packages,) = folder.glob("lib/*/site-packages")
    if not (site_packages / PACKAGE.name).exists():
        (site_packages / PACKAGE.name).symlink_to(PACKAGE)
    installed = sorted(site_packages.glob("*.dist-info"))
    packages = dict(path.stem.split("-", 1) for path in installed)
    banner = subprocess.check_output([folder / "bin" / "python", "-V"], text=True, timeout=60)
    python = banner.split()[-1]
    partial = folder / f"{STAMP}.{os.getpid()}"
    partial.write_text(json.dumps({"key": key, "python": python, "packages": packages}))
    partial.replace(folder / STAMP)
    return Session(name, str(folder), python, packages)


def installer_variables() -> dict[str, str]:
    """pip's settings under the names that uv reads."""
    return {
        uv_name: os.environ[pip_name]
        for pip_name, uv_name in _PIP_TO_UV.items()
        if pip_name in os.environ and uv_name not in os.environ
    }


def _location(requirement: str) -> str:
    """The part after `NAME @`, or else the whole."""
    return requirement.rpartition(" @ ")[2]


def _home() -> Path:
    if CHECKOUT and os.access(CHECKOUT, os.W_OK) and "BENCHLAB_CACHE" not in os.environ:
        return CHECKOUT / ".nox"
    return cache_folder() / "sessions"


def _keyed_folder(name: str, key: str) -> Path:
    return _home() / f"{re.sub('[^a-z0-9]+', '-', name.lower())}-{key}"


def _run_nox(needs: Needs, folder: Path) -> None:
    # nox renames an environment whose path is long. The noxfile is copied beside the environment,
    # so that the path can be a short, relative one.
    noxfile = folder.with_name(f"{folder.name}.py")
    shutil.copyfile(Path(__file__).with_name("_noxfile.py"), noxfile)
    argv = [sys.executable, "-m", "nox", "-f", str(noxfile), "-s", folder.name]
    argv += ["--envdir=.", "--reuse-venv=never", "--error-on-missing-interpreters", "--nocolor"]
    wanted = {"name": folder.name, "python": needs.python, "requirements": needs.requirements}
    env = installer_variables() | {"BENCHLAB_WANTED": json.dumps(wanted)}
    settings = Settings(f"{folder.name}-{os.getpid()}", folder.with_name(f"{folder.name}.tmp"))
    target = LocalTarget("local", settings)
    try:
        target.open()
        outcome = target.run(
            Command(argv, INSTALL_TIMEOUT, env),
            folder.with_name(f"{folder.name}.out"),
            folder.with_name(f"{folder.name}.err"),
        )
    finally:
        target.close()
    if not outcome.status:
        return
    message = "nox could not make the session. Check the requirements and the network."
    if any(text in line for line in outcome.lines() for text in _UNSOLVABLE):
        raise BadInput(f"{message}\n{outcome.tail}")
    raise LabFault(f"{message}\n{outcome.tail}")
