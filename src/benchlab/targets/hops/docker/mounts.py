"""What a container sees of its host's files."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchlab.errors import BadInput

_SYSTEM_PATH = re.compile(
    r"/(tmp|opt|run|var|var/tmp|var/lib)?|/(bin|dev|etc|lib|lib32|lib64|proc|sbin|sys|usr)(/.*)?"
)
"""A mount at one of these paths would hide the image's own files."""
_MOUNT = re.compile(r"(?P<source>/[^:]*)(:(?P<destination>/[^:]*))?(:(?P<mode>ro|rw))?")


@dataclass(frozen=True)
class Mount:
    source: Path
    destination: Path
    writable: bool = False


def parse_mount(text: str) -> Mount:
    """`/host/path[:/container/path][:rw]`."""
    parts = _MOUNT.fullmatch(text.strip())
    if not parts:
        raise BadInput(
            f"Cannot mount '{text}'. Write /host/path, with :/container/path and :rw if wanted."
        )
    destination = parts["destination"] or parts["source"]
    return Mount(Path(parts["source"]), Path(destination), parts["mode"] == "rw")


def default_destination(path: Path) -> Path:
    """A folder keeps its path where it can, because programs may have that path built in."""
    if _SYSTEM_PATH.fullmatch(str(path)):
        return Path("/host", *path.parts[1:])
    return path


def mounts_for(paths: Iterable[Path], given: Sequence[Mount]) -> list[Mount]:
    """The given mounts, and read-only ones for the paths that they do not cover."""
    mounts = list(given)
    existing = list(filter(os.path.exists, paths))
    for path in sorted({*existing, *map(Path.resolve, existing)}):
        destination = default_destination(path)
        taken = any(mount.destination == destination for mount in mounts)
        if not taken and not _translate(path, mounts):
            mounts.append(Mount(path, destination))
    return mounts


def path_in_container(path: Path, mounts: Sequence[Mount]) -> Path | None:
    """Where a container with these mounts finds a path of the host, if it does."""
    inside = _translate(path, mounts)
    real = path.resolve()
    if path == real or any(mount.source == path for mount in mounts):
        return inside
    # A path through a link works only if both it and the link's target keep their places.
    if inside == path and _translate(real, mounts) == real:
        return inside
    return None


def _translate(path: Path, mounts: Sequence[Mount]) -> Path | None:
    for mount in mounts:
        if path.is_relative_to(mount.source):
            return mount.destination / path.relative_to(mount.source)
    return None
