"""What a container sees of its host's files."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchlab.errors import BadInput

_IMAGES_OWN = re.compile(
    r"/(tmp|opt|run|var|var/tmp|var/lib)?|/(bin|dev|etc|lib|lib32|lib64|proc|sbin|sys|usr)(/.*)?"
)
_WRITTEN = re.compile(r"(?P<source>/[^:]*)(:(?P<place>/[^:]*))?(:(?P<mode>ro|rw))?")


@dataclass(frozen=True)
class Mount:
    source: Path
    place: Path
    writable: bool = False


def parse_mount(text: str) -> Mount:
    """`/host/path[:/container/path][:rw]`."""
    if not (parts := _WRITTEN.fullmatch(text.strip())):
        raise BadInput(
            f"Cannot mount '{text}'. Write /host/path, with :/container/path and :rw if wanted."
        )
    return Mount(
        Path(parts["source"]), Path(parts["place"] or parts["source"]), parts["mode"] == "rw"
    )


def place_of(path: Path) -> Path:
    """A build keeps its path, which its programs may have built in, unless it would hide the image's own files."""
    return Path("/host", *path.parts[1:]) if _IMAGES_OWN.fullmatch(str(path)) else path


def mounts_for(paths: Iterable[Path], given: Sequence[Mount]) -> list[Mount]:
    """The given mounts, and read-only ones for those of the paths that they leave out."""
    mounts = list(given)
    existing = list(filter(os.path.exists, paths))
    for path in sorted({*existing, *map(Path.resolve, existing)}):
        if not _shown_at(path, mounts) and all(mount.place != place_of(path) for mount in mounts):
            mounts.append(Mount(path, place_of(path)))
    return mounts


def seen_at(path: Path, mounts: Sequence[Mount]) -> Path | None:
    """Where a container with these mounts finds a path. A link that leads out of them is of no use there."""
    place, real = _shown_at(path, mounts), path.resolve()
    if path == real or any(mount.source == path for mount in mounts):
        return place
    return place if place == path and _shown_at(real, mounts) == real else None


def _shown_at(path: Path, mounts: Sequence[Mount]) -> Path | None:
    holders = (mount for mount in mounts if path.is_relative_to(mount.source))
    return next((mount.place / path.relative_to(mount.source) for mount in holders), None)
