"""Digests of what a run depends on, by which a resume knows that nothing has changed."""

import hashlib
import os
import shlex
from collections.abc import Iterable, Mapping
from pathlib import Path

from benchlab.errors import BadInput
from benchlab.options import ON_TARGET, on_target
from benchlab.results.journal import NAME as JOURNAL
from benchlab.targets.base import Target

MAX_HASHED_BYTES = 256_000_000
"""Larger files are known by their size, and on this machine also by the time of their last change."""

_DIGEST = f"""digest() {{
    case $1 in /*) file=$1 ;; *) file=$(command -v "$1") ;; esac
    case $file in /*) [ -f "$file" ] && [ -r "$file" ] ;; *) false ;; esac || {{ echo; return; }}
    if [ -n "$(find -L "$file" -size +{MAX_HASHED_BYTES // 1024}k)" ]; then
        set -- $(ls -nL "$file"); echo "size:$5"
    elif sum=$(sha256sum <"$file" 2>/dev/null); then echo "sha256:${{sum%% *}}"
    else set -- $(cksum <"$file"); echo "cksum:$1"
    fi
}}
"""


def host_digests(inputs: Iterable[str]) -> dict[str, str]:
    """The digests of those inputs that exist on this machine."""
    return {
        place: digest(Path(place))
        for place in inputs
        if on_target(place) is None and os.path.exists(place)
    }


def target_digests(inputs: Iterable[str], target: Target) -> dict[str, str]:
    """The digests of those inputs that are files on the target."""
    places = [place for place in map(on_target, inputs) if place]
    if not places:
        return {}
    lines = target.shell(
        _DIGEST + "".join(f"digest {shlex.quote(place)}\n" for place in places), timeout=300
    )
    return {
        ON_TARGET + place: line
        for place, line in zip(places, lines.splitlines(), strict=False)
        if line
    }


def digest(path: Path) -> str:
    """Of a file, or of a folder's files apart from stored runs and caches."""
    try:
        if not path.is_dir():
            return _file_digest(path)
        total = hashlib.sha256()
        for folder, folders, files in os.walk(path):
            skipped = {".git", ".nox", ".venv", "__pycache__"}
            folders[:] = sorted(
                f for f in folders if f not in skipped and not Path(folder, f, JOURNAL).exists()
            )
            for file in sorted(Path(folder, name) for name in files):
                total.update(os.fsencode(f"{file.relative_to(path)}\0{_file_digest(file)}\0"))
        return f"sha256:{total.hexdigest()}"
    except OSError as error:
        raise BadInput(f"Cannot read {error.filename}: {error.strerror}.") from error


def _file_digest(path: Path) -> str:
    if not path.is_file():
        return "special"
    if (status := path.stat()).st_size > MAX_HASHED_BYTES:
        return f"size:{status.st_size},changed:{status.st_mtime_ns}"
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"


def require_unchanged(before: Mapping[str, str], after: Mapping[str, str]) -> None:
    for place in sorted(before.keys() | after.keys()):
        if before.get(place) != after.get(place):
            raise BadInput(
                f"{place} has changed since the run began. Put it back, or start a new run."
            )
