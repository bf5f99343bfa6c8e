"""Each suite's nox session: made once for a set of requirements, then only switched on."""

import fcntl
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from benchlab.engine.inputs import host_digests
from benchlab.errors import BadInput, LabFault
from benchlab.paths import CHECKOUT, PACKAGE, cache_folder
from benchlab.suites.base import Needs
from benchlab.targets.base import Command, Settings
from benchlab.targets.local import LocalTarget

INSTALL_TIMEOUT = 3600.0
STAMP = "benchlab-session.json"

_PIP_TO_UV = {
    "PIP_INDEX_URL": "UV_DEFAULT_INDEX",
    "PIP_EXTRA_INDEX_URL": "UV_INDEX",
    "PIP_CERT": "SSL_CERT_FILE",
}
_UNSOLVABLE = ("No solution found", "Failed to parse", "Distribution not found", "Failed to build")


def folder_of(name: str, needs: Needs) -> Path:
    """Where a session lives. Its name changes with anything that would make it stale."""
    local_packages = host_digests(line for line in needs.requirements if os.path.isabs(line))
    python = needs.python or (os.path.realpath(sys.executable), sys.version)
    key = json.dumps([sorted(needs.requirements), local_packages, python, str(PACKAGE)])
    in_checkout = CHECKOUT and os.access(CHECKOUT, os.W_OK) and "BENCHLAB_CACHE" not in os.environ
    home = CHECKOUT / ".nox" if CHECKOUT and in_checkout else cache_folder() / "sessions"
    return (
        home
        / f"{re.sub('[^a-z0-9]+', '-', name.lower())}-{hashlib.sha256(key.encode()).hexdigest()[:12]}"
    )


def is_ready(name: str, needs: Needs) -> bool:
    folder = folder_of(name, needs)
    return (folder / STAMP).exists() and (folder / "bin" / "python").exists()


@contextmanager
def active(name: str, needs: Needs, notify: Callable[[str], None]) -> Iterator[dict[str, Any]]:
    """Put a session's programs first on PATH and its packages last on `sys.path`, and describe it."""
    folder = folder_of(name, needs)
    if not is_ready(name, needs):
        _make(name, needs, folder, notify)
    packages = folder / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"
    changes = {
        "BENCHLAB_SESSION": str(folder),
        "VIRTUAL_ENV": str(folder),
        "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ.get('PATH', os.defpath)}",
    }
    before = {key: os.environ.get(key) for key in changes}
    os.environ.update(changes)
    sys.path.append(str(packages))
    try:
        yield {"name": name, "folder": str(folder)} | json.loads((folder / STAMP).read_bytes())
    finally:
        sys.path.remove(str(packages))
        for key, value in before.items():
            if value is None:
                del os.environ[key]
            else:
                os.environ[key] = value


def _make(name: str, needs: Needs, folder: Path, notify: Callable[[str], None]) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f"{folder.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # Its holder is under INSTALL_TIMEOUT.
        if not is_ready(name, needs):
            notify(
                f"nox: making the session {name}"
                + "".join(f", {line}" for line in needs.requirements)
            )
            _run_nox(needs, folder)
            _finish(folder)


def _run_nox(needs: Needs, folder: Path) -> None:
    wanted = {"name": folder.name, **asdict(needs)}
    env = {
        uv: os.environ[pip]
        for pip, uv in _PIP_TO_UV.items()
        if pip in os.environ and uv not in os.environ
    }
    # nox renames an environment whose path is long, so the noxfile goes beside it and the path stays relative.
    noxfile = shutil.copyfile(
        Path(__file__).with_name("_noxfile.py"), folder.with_name(f"{folder.name}.py")
    )
    nox = [sys.executable, "-m", "nox", "-f", str(noxfile), "-s", folder.name]
    flags = [
        "--envdir=.",
        "--reuse-venv=never",
        "--error-on-missing-interpreters",
        "--nocolor",
    ]
    command = Command(
        [*nox, *flags], INSTALL_TIMEOUT, env | {"BENCHLAB_WANTED": json.dumps(wanted)}
    )
    stdout, stderr = (folder.with_name(f"{folder.name}.{stream}") for stream in ("out", "err"))
    target = LocalTarget(
        "local", Settings(f"{folder.name}-{os.getpid()}", folder.with_name(f"{folder.name}.tmp"))
    )
    try:
        target.open()
        outcome = target.run(command, stdout, stderr)
    finally:
        target.close()
    if outcome.status:
        kind = (
            BadInput
            if any(text in line for line in outcome.lines() for text in _UNSOLVABLE)
            else LabFault
        )
        raise kind(
            f"nox could not make the session. Check the requirements and the network.\n{outcome.tail}"
        )


def _finish(folder: Path) -> None:
    """Give the session the running copy of benchlab, and mark it as whole."""
    (packages,) = folder.glob("lib/*/site-packages")
    if not (packages / PACKAGE.name).exists():
        (packages / PACKAGE.name).symlink_to(PACKAGE)
    installed = dict(path.stem.split("-", 1) for path in sorted(packages.glob("*.dist-info")))
    version = subprocess.check_output(
        [folder / "bin" / "python", "-V"], text=True, timeout=60
    ).split()[-1]
    partial = folder / f"{STAMP}.part"
    partial.write_text(json.dumps({"python": version, "packages": installed}))
    partial.replace(folder / STAMP)
