"""Puts the running copy of benchlab on a lab host, where its own `run` makes the environment."""

import hashlib
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.lab.jobs import JobFolders
from benchlab.paths import DATA, PACKAGE
from benchlab.targets import archive
from benchlab.targets.base import Notify

SETUP_TIMEOUT = 1800.0
_DATA_ENTRIES = (
    "run",
    "pyproject.toml",
    "constraints.txt",
    "docker",
    "examples",
    "remote",
    "schemas",
)


def install(folders: JobFolders, scratch: str, notify: Notify) -> str:
    """Install benchlab through the host's private folder `scratch`, and return its interpreter."""
    files = dict(_files())
    contents = sorted((name, path.read_bytes()) for name, path in files.items())
    digest = hashlib.sha256(repr(contents).encode()).hexdigest()[:16]
    if folders.call(f"has_copy {digest}").status:
        notify(f"Setting benchlab up on {folders.host}.")
        sent = f"{scratch}/benchlab.tar.gz"
        with archive.packed(files, compressed=True) as bundle:
            folders.hop.upload(bundle, sent)
        _require(folders, shlex.join(["unpack_copy", digest, sent]))
    return _require(folders, f"prepare_copy {digest}")


def _require(folders: JobFolders, line: str) -> str:
    reply = folders.call(line, timeout=SETUP_TIMEOUT)
    if reply.status:
        raise BadInput(
            f"{folders.host} cannot run benchlab itself, which --detach needs. "
            f"Mend that, or leave out --detach.\n{reply.error_text}"
        )
    return reply.out.removesuffix("\n")


def _files() -> Iterator[tuple[str, Path]]:
    """The files of a checkout, also when this copy came from a wheel."""
    yield "README.md", Path(os.devnull)  # pyproject.toml names it.
    tops = {f"src/{PACKAGE.name}": PACKAGE} | {name: DATA / name for name in _DATA_ENTRIES}
    for name, top in tops.items():
        for path in (top, *top.rglob("*")):
            inner = path.relative_to(top)
            if path.is_file() and not {"__pycache__", "_data"} & set(inner.parts):
                yield str(name / inner), path
